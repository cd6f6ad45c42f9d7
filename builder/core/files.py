"""File-system primitives: stat signatures, atomic writes and append-only JSON lines."""

import os
import stat
from pathlib import Path

# The states of a path that has no content hash. Frozen results store these values.
MISSING = "absent"
IS_DIRECTORY = "folder"
IS_FILE = "file"


def try_stat(path: str, *, follow_symlinks: bool = True) -> os.stat_result | None:
    """Return `os.stat(path)`, or None if that fails."""
    try:
        return os.stat(path, follow_symlinks=follow_symlinks)
    except OSError, ValueError:
        return None


def get_stat_signature(status: os.stat_result | None) -> str:
    """Return a string that changes whenever the file does. It includes the ctime, which `cp -p` cannot preserve."""
    if status is None:
        return MISSING
    if stat.S_ISDIR(status.st_mode):
        return IS_DIRECTORY
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def read_stat_signature(path: str) -> str:
    """Return the current stat signature of the file at `path`."""
    return get_stat_signature(try_stat(path))


def is_own_stream(path: str) -> bool:
    """Return whether this process's standard output or error is redirected to the file at `path`."""
    try:
        status = os.stat(path)
        return any(os.path.samestat(status, os.fstat(descriptor)) for descriptor in (1, 2))
    except OSError:
        return False


def write_atomically(path: Path, data: bytes, temp_directory: Path | None = None) -> None:
    """Replace the file at `path`, so that a crash leaves either the old content or `data`."""
    temp_path = (temp_directory or path.parent) / f".{path.name}.{os.getpid()}~"
    try:
        temp_path.write_bytes(data)
        os.replace(temp_path, path)
    except BaseException:
        temp_path.unlink(missing_ok=True)
        raise


class LineWriter:
    """Appends lines to a file without buffering, so that they survive a crash and processes can share the file."""

    def __init__(self, path: Path) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self._descriptor = os.open(path, flags)

    def write_line(self, line: bytes) -> None:
        """Append `line` and a newline."""
        remaining = line + b"\n"
        while remaining:
            remaining = remaining[os.write(self._descriptor, remaining) :]

    def close(self) -> None:
        os.close(self._descriptor)


def read_complete_lines(path: Path) -> list[bytes]:
    """Return the lines that a `LineWriter` finished writing to `path`."""
    try:
        return path.read_bytes().split(b"\n")[:-1]
    except FileNotFoundError:
        return []
