"""Turns a job's access log into the dependencies of its result, and finds the files that changed while it ran."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from builder.core.files import IS_DIRECTORY, MISSING, read_stat_signature, try_stat
from builder.execute.jobs import CompletedJob
from builder.inputs import kinds
from builder.inputs.kinds import CollectionKind, Dependency, DependencyKind
from builder.inputs.scan import list_directory
from builder.inputs.snapshot import InputSnapshot
from builder.protocol.access_log import MEMORY_MAPPED, AccessEvent, AccessKind
from builder.protocol.paths import is_outside_site
from builder.source.model import ExecutionUnit

_FILE_KINDS: dict[AccessKind, DependencyKind] = {
    AccessKind.READ: kinds.FILE,
    AccessKind.READ_SIZE: kinds.FILE,
    AccessKind.IMPORT_SOURCE: kinds.MODULE,
    AccessKind.CHECK_EXISTENCE: kinds.EXISTENCE,
    AccessKind.READ_TIME: kinds.MODIFICATION_TIME,
    AccessKind.READ_LINK: kinds.SYMLINK,
    AccessKind.LIST_DIRECTORY: kinds.DIRECTORY,
}
_OTHER_KINDS: dict[AccessKind, DependencyKind] = {
    AccessKind.FIND_MODULES: kinds.IMPORTS,
    AccessKind.FIND_PACKAGES: kinds.PACKAGES,
    AccessKind.READ_VARIABLE: kinds.VARIABLE,
    AccessKind.INHERIT_VARIABLES: kinds.INHERITED_VARIABLES,
}
_CONTENT_READS = (AccessKind.READ, AccessKind.READ_SIZE, AccessKind.IMPORT_SOURCE, AccessKind.READ_TIME)
_USER_CACHE_PATH = re.compile(r"/(\.cache|Library/Caches|AppData/Local|\.duckdb)(/|$)")
_WRITE_SLACK_NS = 500_000_000


class RunDependencies(NamedTuple):
    """What a run's result depends on."""

    dependencies: tuple[Dependency, ...]
    written_files: frozenset[str]
    changed_files: frozenset[str]
    """Dependencies that something else changed during the run. Unless this is empty, the result may be stale."""
    untraced_changes: frozenset[str]
    """Those of `changed_files` that untraced code of the run may have written itself."""
    untraced_readers: str
    """What may have read files without being traced, if the post lists no `inputs`."""
    used_network: bool


def get_input_patterns(unit: ExecutionUnit, snapshot: InputSnapshot) -> Iterator[tuple[str, str]]:
    """Yield each of a post's `inputs` as written, and as a glob pattern from the site's root."""
    directory = posixpath.dirname(unit.inputs_location.path or unit.source)
    for raw_pattern in unit.inputs or ():
        pattern = os.path.expanduser(raw_pattern).replace("\\", "/")
        literal_path = posixpath.normpath(posixpath.join(directory, pattern))
        state = snapshot.get_state(kinds.EXISTENCE, literal_path)
        if state == MISSING:
            yield raw_pattern, posixpath.normpath(posixpath.join(glob.escape(directory), pattern))
        elif state == IS_DIRECTORY:
            yield raw_pattern, f"{glob.escape(literal_path)}/**"
        else:
            yield raw_pattern, glob.escape(literal_path)


def _find_first_writes(events: list[AccessEvent], root: str) -> dict[str, str]:
    """Return the stat signature that each file written by the job had before the first write."""
    signatures: dict[str, str] = {}
    for kind, name, observed in events:
        is_assumed = kind == AccessKind.ASSUME_WRITE and observed != read_stat_signature(os.path.join(root, name))
        if is_assumed or kind in (AccessKind.WRITE, AccessKind.APPEND):
            signatures.setdefault(name, observed)
    return signatures


def _is_in_new_entry(name: str, first_writes: dict[str, str]) -> bool:
    """Return whether the job created `name` or a directory above it."""
    while name and first_writes.get(name) != MISSING:
        name = name.rpartition("/")[0]
    return bool(name)


def find_changed_reads(events: list[AccessEvent], root: str) -> set[str]:
    """Return the paths that are no longer as the job saw them, other than through its own writes."""
    first_writes = _find_first_writes(events, root)
    written_so_far = set()
    changed = set()
    last_write_times: dict[str, str] = {}
    for kind, name, observed in events:
        if kind in (AccessKind.WRITE, AccessKind.APPEND):
            written_so_far.add(name)
        elif kind == AccessKind.MODIFY and last_write_times.get(name) != MEMORY_MAPPED:
            last_write_times[name] = observed
        if kind not in _FILE_KINDS or name in written_so_far or _is_in_new_entry(name, first_writes):
            continue
        path = os.path.join(root, name)
        if kind == AccessKind.LIST_DIRECTORY:
            differing = set(filter(None, observed.split("/"))) ^ list_directory(root, name).keys()
            changed |= {posixpath.normpath(f"{name}/{entry}") for entry in differing} - first_writes.keys()
        elif kind == AccessKind.READ_LINK:
            if name not in first_writes and observed != (os.readlink(path) if os.path.islink(path) else MISSING):
                changed.add(name)
        else:
            signature = first_writes.get(name) or read_stat_signature(path)
            is_same_type = not {signature, observed} & {MISSING, IS_DIRECTORY}
            if signature != observed and (kind in _CONTENT_READS or not is_same_type):
                changed.add(name)
    for name, write_time in last_write_times.items():
        status = try_stat(os.path.join(root, name))
        if status and write_time != MEMORY_MAPPED and status.st_ctime_ns > int(write_time) + _WRITE_SLACK_NS:
            changed.add(name)
    return changed


def collect_dependencies(completed: CompletedJob, snapshot: InputSnapshot) -> RunDependencies:
    """Return the dependencies of a run, with their states as the run left them."""
    root = str(snapshot.root)
    events = completed.events
    first_writes = _find_first_writes(events, root)
    dependencies = [snapshot.refresh_dependency(*key) for key in _list_file_keys(events, first_writes, root)]
    dependencies += _list_other_dependencies(completed, snapshot)

    collections: list[tuple[CollectionKind, str]] = [
        (kinds.GLOB, pattern) for _, pattern in get_input_patterns(completed.unit, snapshot)
    ]
    untraced_readers = dict.fromkeys(event.name for event in events if event.kind == AccessKind.USE_UNTRACED_READER)
    if completed.unit.inputs is not None:
        untraced_readers.clear()
    if untraced_readers:
        collections.append((kinds.SITE_FILES, ""))
    if collections:
        snapshot.invalidate_states()
    dependencies += [snapshot.get_dependency(kind, name) for kind, name in collections]

    # These checks come after the hashing, so that no edit can fall between the two.
    changed_files = find_changed_reads(events, root)
    untraced_changes = set()
    for kind, name in collections:
        changed_members = _find_changed_since(snapshot.get_members(kind, name), completed.start_time_ns, root)
        if kind is kinds.SITE_FILES:
            untraced_changes = changed_members - first_writes.keys()
        changed_files |= changed_members - first_writes.keys()
    written_files = [name for name in first_writes if not os.path.isdir(os.path.join(root, name))]
    return RunDependencies(
        tuple(dict.fromkeys(dependencies)),
        frozenset(written_files),
        frozenset(changed_files),
        frozenset(untraced_changes),
        " and ".join(untraced_readers),
        any(event.kind == AccessKind.USE_NETWORK for event in events),
    )


def _list_file_keys(
    events: list[AccessEvent], first_writes: dict[str, str], root: str
) -> dict[tuple[DependencyKind, str], None]:
    keys: dict[tuple[DependencyKind, str], None] = {}
    for access_kind, name, _ in events:
        # What the job wrote counts too: if it is deleted or edited, a clean build would bring it back.
        kind = kinds.FILE if access_kind == AccessKind.WRITE else _FILE_KINDS.get(access_kind)
        if kind is None:
            continue
        is_new = _is_in_new_entry(name, first_writes)
        if is_new and not os.path.lexists(os.path.join(root, name)):  # A temporary file.
            continue
        is_library_cache = is_outside_site(name) and _USER_CACHE_PATH.search(name)
        if is_library_cache or (os.path.isabs(name) and (is_new or name in first_writes)):
            if access_kind == AccessKind.READ:
                keys[kinds.CACHED_FILE, name] = None
        else:
            keys[kind, name] = None
    return keys


def _list_other_dependencies(completed: CompletedJob, snapshot: InputSnapshot) -> Iterator[Dependency]:
    for access_kind, name, _ in completed.events:
        if access_kind in _OTHER_KINDS:
            yield snapshot.get_dependency(_OTHER_KINDS[access_kind], name)
        elif access_kind == AccessKind.READ_CLOCK:
            yield Dependency(kinds.DATE.name, "", kinds.format_local_date(completed.start_time_ns / 1e9))


def _find_changed_since(names: dict[str, str], time_ns: int, root: str) -> set[str]:
    """Return the files among `names` that changed at or after `time_ns`."""
    changed = set()
    for name in names:
        status = try_stat(os.path.join(root, name))
        if status is None or max(status.st_mtime_ns if os.name == "nt" else 0, status.st_ctime_ns) >= time_ns:
            changed.add(name)
    return changed
