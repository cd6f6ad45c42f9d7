"""Interprets the system calls of one job, each just before it happens."""

import os
import re
import socket
import struct
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from builder.core.files import MISSING, read_stat_signature
from builder.protocol.access_log import MEMORY_MAPPED, AccessKind
from builder.tracing.file_access import FileAccessRecorder
from builder.tracing.network import is_internal_socket
from builder.tracing.syscalls import Operation, PathArgument, Syscall

assert sys.platform == "linux"

# A thread asks for these paths, which do not exist, to mark accesses that are builder's own.
PAUSE_PATH = "/.builder-tracing/pause"
RESUME_PATH = "/.builder-tracing/resume"
REOPEN_PREFIX = "/.builder-tracing/reopen"
"""Followed by the path of the log to continue in."""

_PATH_MAX = 4096
_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_PROT_WRITE = 2
_MODIFY_EVENT_INTERVAL_NS = 50_000_000
_PROCESS_ALIAS = re.compile(r"/(?:proc/(?:self|thread-self)|dev(?=/fd/))/(cwd|root|fd/\d+)(?=/)")
_PROGRAMS_THAT_READ_METADATA = {"ls", "stat", "du", "find", "wc", "make", "tar", "rsync"}
_PROGRAMS_THAT_READ_THE_CLOCK = {"date", "cal"}


class SyscallDecoder:
    """Reads a call's arguments from the calling thread, and records what the call accesses."""

    def __init__(self, recorder: FileAccessRecorder) -> None:
        self.log = recorder.log
        self._recorder = recorder
        self._paused_threads: set[int] = set()
        self._metadata_readers: set[int] = set()
        self._last_write_times: dict[str, int] = {}
        """For each file that is open for update, when its last write was logged."""
        self._updated_names: dict[str, list[str]] = {}

    def record_call(self, thread_id: int, syscall: Syscall, arguments: Sequence[int]) -> None:
        """Record the accesses of one call."""
        match syscall.operation:
            case Operation.WRITE_DESCRIPTOR:
                self._record_write(thread_id, arguments[0], is_mapped=False)
            case Operation.MAP_DESCRIPTOR:
                if arguments[2] & _PROT_WRITE:
                    self._record_write(thread_id, arguments[4], is_mapped=True)
            case Operation.CONNECT:
                self._record_connection(_read_memory(thread_id, arguments[1], min(arguments[2], _PATH_MAX)))
            case Operation.SEND_TO:
                self._record_connection(_read_memory(thread_id, arguments[4], min(arguments[5], _PATH_MAX)))
            case Operation.LIST_DIRECTORY:
                if thread_id not in self._paused_threads:
                    self._recorder.record_access(
                        AccessKind.LIST_DIRECTORY, _get_descriptor_path(thread_id, arguments[0])
                    )
            case _:
                paths = [_read_path(thread_id, argument, arguments) for argument in syscall.paths]
                flags = 0 if syscall.flags is None else arguments[syscall.flags]
                if paths[0] == PAUSE_PATH:
                    self._paused_threads.add(thread_id)
                elif paths[0] == RESUME_PATH:
                    self._paused_threads.discard(thread_id)
                elif paths[0].startswith(REOPEN_PREFIX):
                    self.log.reopen(Path(paths[0].removeprefix(REOPEN_PREFIX)))
                    self._paused_threads.clear()
                    self._last_write_times.clear()
                elif all(paths) and thread_id not in self._paused_threads:
                    self._record_path_call(thread_id, syscall.operation, paths, flags)

    def _record_path_call(self, thread_id: int, operation: Operation, paths: list[str], flags: int) -> None:
        recorder = self._recorder
        path = paths[0]
        match operation:
            case Operation.OPEN:
                self._record_open(path, flags)
            case Operation.OPEN_WITH_STRUCT:
                self._record_open(path, int.from_bytes(_read_memory(thread_id, flags, 8), sys.byteorder))
            case Operation.CREATE_FILE | Operation.TRUNCATE:
                recorder.record_access(AccessKind.WRITE, path)
            case Operation.STAT | Operation.LSTAT:
                follows_symlinks = operation == Operation.STAT and not flags & _AT_SYMLINK_NOFOLLOW
                self._record_stat(thread_id, path, follow_symlinks=follows_symlinks)
            case Operation.READ_LINK:
                self._record_stat(thread_id, path, follow_symlinks=False)
            case Operation.EXECUTE:
                self._record_execution(thread_id, path)
            case Operation.CREATE_ENTRY:
                recorder.record_entry_change(path, must_exist=False)
            case Operation.REMOVE_ENTRY:
                recorder.record_entry_change(path, must_exist=True)
            case Operation.RENAME:
                recorder.record_entry_change(path, must_exist=True)
                recorder.record_entry_change(paths[1])
            case Operation.LINK:
                recorder.record_access(AccessKind.READ, path)
                recorder.record_entry_change(paths[1], must_exist=False)

    def _record_open(self, path: str, flags: int) -> None:
        if flags & (os.O_PATH | os.O_DIRECTORY):
            self._recorder.record_access(AccessKind.CHECK_EXISTENCE, path)
            return
        target = self._recorder.record_open(path, flags)
        if target:
            self._recorder.record_resolved(AccessKind.OPEN_FOR_UPDATE, target, path)
            self._updated_names[target] = self._recorder.get_names(target, path)

    def _record_stat(self, thread_id: int, path: str, *, follow_symlinks: bool) -> None:
        target = self._recorder.resolve_path(path, follow_symlinks=follow_symlinks)
        if target is None:
            return
        kinds = [AccessKind.CHECK_EXISTENCE]
        if not follow_symlinks:
            kinds.append(AccessKind.READ_LINK)
        if thread_id in self._metadata_readers:
            kinds += [AccessKind.READ_SIZE, AccessKind.READ_TIME]
        for kind in kinds:
            self._recorder.record_resolved(kind, target, path)

    def _record_execution(self, thread_id: int, path: str) -> None:
        self._recorder.record_access(AccessKind.READ, path)
        self.log.record_event(AccessKind.INHERIT_VARIABLES)
        program = os.path.basename(path)
        if program in _PROGRAMS_THAT_READ_METADATA:
            self._metadata_readers.add(thread_id)
        if program in _PROGRAMS_THAT_READ_THE_CLOCK:
            self.log.record_event(AccessKind.READ_CLOCK)

    def _record_write(self, thread_id: int, descriptor: int, *, is_mapped: bool) -> None:
        """Record a write to a file that is open for update. A database that is only queried has none."""
        if not self._updated_names or _to_signed(descriptor) < 0:
            return
        path = _get_descriptor_path(thread_id, descriptor)
        now = time.time_ns()
        if path not in self._updated_names:
            return
        if not is_mapped and now < self._last_write_times.get(path, 0) + _MODIFY_EVENT_INTERVAL_NS:
            return
        self._last_write_times[path] = now
        signature = read_stat_signature(path)
        for name in self._updated_names[path]:
            if signature != MISSING:
                self.log.record_event(AccessKind.WRITE, name, signature)
                self.log.append_event(AccessKind.MODIFY, name, MEMORY_MAPPED if is_mapped else str(now))

    def _record_connection(self, address: bytes) -> None:
        family = int.from_bytes(address[:2], sys.byteorder)
        is_external_local_socket = family == socket.AF_UNIX and not is_internal_socket(os.fsdecode(address[2:]))
        if family in (socket.AF_INET, socket.AF_INET6) or is_external_local_socket:
            self.log.record_event(AccessKind.USE_NETWORK)


def _to_signed(argument: int) -> int:
    """Return a 64-bit register as the C `int` in its low half."""
    return int(struct.unpack("i", struct.pack("I", argument & 0xFFFFFFFF))[0])


def _read_memory(thread_id: int, address: int, size: int) -> bytes:
    """Return up to `size` bytes of the thread's memory. An invalid `address` gives none."""
    descriptor = os.open(f"/proc/{thread_id}/mem", os.O_RDONLY)
    try:
        return os.pread(descriptor, size, address)
    except OSError, OverflowError:
        return b""
    finally:
        os.close(descriptor)


def _get_descriptor_path(thread_id: int, descriptor: int) -> str:
    number = _to_signed(descriptor)
    if number == _AT_FDCWD:
        return os.readlink(f"/proc/{thread_id}/cwd")
    return os.readlink(f"/proc/{thread_id}/fd/{number}")


def _read_path(thread_id: int, argument: PathArgument, arguments: Sequence[int]) -> str:
    """Return the absolute path that a call was given, or "" if it acts on a descriptor that is already open."""
    path = os.fsdecode(_read_memory(thread_id, arguments[argument.path], _PATH_MAX).partition(b"\0")[0])
    if not path:
        return ""
    if not path.startswith("/"):
        index = argument.directory_descriptor
        return f"{_get_descriptor_path(thread_id, _AT_FDCWD if index is None else arguments[index])}/{path}"
    alias = _PROCESS_ALIAS.match(path)
    if alias:
        return os.readlink(f"/proc/{thread_id}/{alias[1]}").rstrip("/") + path[alias.end() :]
    return path
