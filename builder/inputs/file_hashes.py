"""A cache of content hashes, keyed by stat signature, so that an unchanged file is not read again."""

import os
import stat
import time
from collections.abc import Callable

from builder.core.files import IS_DIRECTORY, MISSING, get_stat_signature, try_stat
from builder.core.hashing import compute_file_digest

_SECOND_NS = 1_000_000_000
_CLOCK_TICK_NS = _SECOND_NS // 50
_UNREADABLE = "unreadable"


class FileHashCache:
    """Maps a file's path to its stat signature and its hash."""

    def __init__(self, entries: dict[str, list[str]]) -> None:
        self.entries = entries
        self.is_modified = False
        self._used_keys: set[str] = set()

    def get_file_hash(self, path: str, summarize: Callable[[bytes], str] | None = None) -> str:
        """Return the hash of the file at `path`, or `summarize(content)` if that is given."""
        status = try_stat(path)
        if status and stat.S_ISDIR(status.st_mode):
            return IS_DIRECTORY
        if status is None or not stat.S_ISREG(status.st_mode):
            return MISSING
        key = f"{getattr(summarize, '__name__', '')}|{path}"
        self._used_keys.add(key)
        signature = get_stat_signature(status)
        entry = self.entries.get(key)
        if entry and entry[0] == signature:
            return entry[1]
        is_cacheable = _is_signature_reliable(status)
        try:
            with open(path, "rb") as file:
                file_hash = summarize(file.read()) if summarize else compute_file_digest(file)
        except OSError:
            return _UNREADABLE
        if is_cacheable:
            self.entries[key] = [signature, file_hash]
            self.is_modified = True
        return file_hash

    def prune_deleted_files(self) -> None:
        """Drop the entries of files that no longer exist."""
        for key in self.entries.keys() - self._used_keys:
            if not os.path.exists(key.partition("|")[2]):
                del self.entries[key]


def _is_signature_reliable(status: os.stat_result) -> bool:
    """Return whether any later edit to the file is certain to change its stat signature."""
    if os.name == "nt":  # Windows has no timestamp that a program cannot restore.
        return False
    has_whole_second_timestamps = status.st_ctime_ns % _SECOND_NS == 0
    resolution_ns = 2 * _SECOND_NS if has_whole_second_timestamps else _CLOCK_TICK_NS
    return status.st_ctime_ns + resolution_ns < time.time_ns()
