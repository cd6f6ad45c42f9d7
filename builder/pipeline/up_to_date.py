"""The short path through a build: if every input of the last one is unchanged, there is nothing to do.

This module is imported before anything else, so it uses only the standard library and the lowest packages.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from builder.core.constants import CACHE_DIRECTORY
from builder.inputs.file_hashes import FileHashCache
from builder.inputs.installation import PACKAGE_DIRECTORY, get_import_path
from builder.inputs.snapshot import InputSnapshot
from builder.storage.store import Store
lazy from builder.core.parallel import get_core_count

_STAMP_NAME = "stamp"
_FILE_HASHES_NAME = "file-hashes"


class BuildOptions(NamedTuple):
    """What the author asked to be built."""

    root: Path
    output_directory: Path
    url: str | None = None
    includes_drafts: bool = False
    ignore_cache: bool = False
    worker_count: int | None = None
    can_execute: bool = True

    def get_worker_count(self) -> int:
        return self.worker_count or get_core_count()

    def get_identity(self) -> str:
        """Return a string that differs between any two builds that may not share a stamp."""
        return repr(
            (
                self.root,
                self.output_directory,
                self.url,
                self.includes_drafts,
                sys.version,
                PACKAGE_DIRECTORY,
                get_import_path(),
            )
        )


def load_file_hashes(cache: Store) -> FileHashCache:
    return FileHashCache(json.loads(cache.get(_FILE_HASHES_NAME) or "{}"))


def save_file_hashes(cache: Store, file_hashes: FileHashCache) -> None:
    if file_hashes.is_modified:
        file_hashes.prune_deleted_files()
        cache.put(_FILE_HASHES_NAME, json.dumps(file_hashes.entries).encode())
        file_hashes.is_modified = False


def check_stamp(options: BuildOptions) -> list[str] | None:
    """Return the notes that the last build left if its output is still up to date, or else None."""
    cache = Store(options.root / CACHE_DIRECTORY)
    stamp = None if options.ignore_cache else cache.get(_STAMP_NAME)
    if stamp is None:
        return None
    identity, notes, dependencies = json.loads(stamp)
    if identity != options.get_identity():
        return None
    snapshot = InputSnapshot(options.root, load_file_hashes(cache))
    snapshot.recorded_states = {(kind, name): state for kind, name, state in dependencies}
    is_unchanged = snapshot.is_unchanged()
    with suppress(OSError):
        save_file_hashes(cache, snapshot.file_hashes)
    return list(notes) if is_unchanged else None


def delete_stamp(cache: Store) -> None:
    """Call this before the output changes, so that a build that is killed is never taken for complete."""
    cache.delete(_STAMP_NAME)


def save_stamp(cache: Store, options: BuildOptions, snapshot: InputSnapshot, notes: list[str]) -> None:
    """Record every input and output of a build, unless an input changed during that build."""
    if snapshot.is_consistent:
        dependencies = [(kind, name, state) for (kind, name), state in snapshot.recorded_states.items()]
        cache.put(_STAMP_NAME, json.dumps([options.get_identity(), notes, dependencies]).encode())
