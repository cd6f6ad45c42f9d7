"""Reports the paths that have changed under a site's root."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue

import watchfiles

from builder.core.constants import CACHE_DIRECTORY, OUTPUT_DIRECTORY
from builder.inputs.scan import is_editor_temp_file, is_ignored_directory

_DEBOUNCE_STEP_MILLISECONDS = 12
"""How long to wait for the rest of a save, which an editor may make in several steps."""
_MAX_DEBOUNCE_MILLISECONDS = 200


class ChangeQueue:
    """True while it has changes."""

    def __init__(self) -> None:
        self._batches: SimpleQueue[set[str]] = SimpleQueue()

    def __bool__(self) -> bool:
        return not self._batches.empty()

    def add_paths(self, paths: set[str]) -> None:
        self._batches.put(paths)

    def take_paths(self, timeout_seconds: float) -> set[str]:
        """Return all the changed paths, waiting up to `timeout_seconds` for the first."""
        paths: set[str] = set()
        with suppress(Empty):
            paths |= self._batches.get(timeout=timeout_seconds)
            while True:
                paths |= self._batches.get_nowait()
        return paths


def _is_watched_path(path: str) -> bool:
    *directories, name = path.split("/")
    if path.partition("/")[0] in (OUTPUT_DIRECTORY, CACHE_DIRECTORY):
        return False
    return not any(map(is_ignored_directory, directories)) and not is_editor_temp_file(name)


@contextmanager
def watch_site(root: Path) -> Iterator[ChangeQueue]:
    changes = ChangeQueue()
    stop_event = threading.Event()

    def watch() -> None:
        # If the system has no watches to spare, the rebuilder's own polling still finds every change.
        with suppress(OSError):
            for batch in watchfiles.watch(
                root,
                watch_filter=None,
                stop_event=stop_event,
                step=_DEBOUNCE_STEP_MILLISECONDS,
                debounce=_MAX_DEBOUNCE_MILLISECONDS,
                ignore_permission_denied=True,
            ):
                paths = set(
                    filter(_is_watched_path, (os.path.relpath(path, root).replace(os.sep, "/") for _, path in batch))
                )
                if paths:
                    changes.add_paths(paths)

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield changes
    finally:
        stop_event.set()
        thread.join()
