"""The log of everything that a run accessed. The worker and the system-call tracer both append to it."""

import json
from collections.abc import Iterable
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple

from builder.core.files import LineWriter, read_complete_lines

MEMORY_MAPPED = "mapped"
"""In place of the time of a `MODIFY` event: the file can be written at any time, without a system call."""


class AccessKind(StrEnum):
    """The kinds of event. For those that name a file, `observed` is its stat signature just before the access."""

    STEP = auto()
    """A cell or evaluation starts. The events up to the next `STEP` are that step's."""
    READ = auto()
    IMPORT_SOURCE = auto()
    CHECK_EXISTENCE = auto()
    READ_SIZE = auto()
    READ_TIME = auto()
    READ_LINK = auto()
    LIST_DIRECTORY = auto()
    """`observed` has the entries, separated by slashes."""
    WRITE = auto()
    """A file was created, replaced or removed."""
    APPEND = auto()
    OPEN_FOR_UPDATE = auto()
    """A file was opened for reading and writing."""
    ASSUME_WRITE = auto()
    """Without system-call tracing: if this file changed, the post is assumed to have written it."""
    MODIFY = auto()
    """A write to a file that was opened for reading and writing. `observed` is the time in nanoseconds."""
    FIND_MODULES = auto()
    """The name is that of an `IMPORTS` dependency."""
    FIND_PACKAGES = auto()
    READ_VARIABLE = auto()
    INHERIT_VARIABLES = auto()
    READ_CLOCK = auto()
    USE_NETWORK = auto()
    USE_UNTRACED_READER = auto()
    """The name says what may have read files without being traced."""


WRITE_KINDS = (AccessKind.WRITE, AccessKind.APPEND, AccessKind.OPEN_FOR_UPDATE)


class AccessEvent(NamedTuple):
    """One line of the log."""

    kind: AccessKind
    name: str
    observed: str


class AccessLog:
    """Appends events to a job's log."""

    def __init__(self, path: Path) -> None:
        self._writer = LineWriter(path)
        self._recorded: set[tuple[AccessKind, str]] = set()

    def has_event(self, kind: AccessKind, name: str) -> bool:
        """Return whether this process has recorded the event."""
        return (kind, name) in self._recorded

    def record_event(self, kind: AccessKind, name: str = "", observed: str = "") -> None:
        """Append an event, unless one with the same `kind` and `name` was recorded."""
        if (kind, name) not in self._recorded:
            self.append_event(kind, name, observed)

    def record_events(self, kind: AccessKind, names: Iterable[str]) -> None:
        """Record an event for each of `names` with one write, because each write waits for the system-call tracer."""
        new_names = [name for name in dict.fromkeys(names) if (kind, name) not in self._recorded]
        if new_names:
            self._recorded.update((kind, name) for name in new_names)
            self._writer.write_line(encode_events([AccessEvent(kind, name, "") for name in new_names])[:-1])

    def append_event(self, kind: AccessKind, name: str, observed: str) -> None:
        """Append an event, even if it is a repeat."""
        self._recorded.add((kind, name))
        self._writer.write_line(json.dumps([kind, name, observed]).encode())

    def reopen(self, path: Path) -> None:
        """Continue in the log of another job, which a checkpoint has resumed."""
        self.close()
        self._writer = LineWriter(path)
        self._recorded.clear()

    def close(self) -> None:
        self._writer.close()


def read_access_log(path: Path) -> list[AccessEvent]:
    """Return the events in the log at `path`, in order."""
    rows = json.loads(b"[" + b",".join(read_complete_lines(path)) + b"]")
    return [AccessEvent(AccessKind(kind), name, observed) for kind, name, observed in rows]


def encode_events(events: list[AccessEvent]) -> bytes:
    """Return the content of a log that has `events`."""
    return "".join(f"{json.dumps(event)}\n" for event in events).encode()
