"""The Linux system calls that are traced, with their numbers on each architecture."""

import platform
from enum import Enum, auto
from typing import NamedTuple


class Operation(Enum):
    """What a system call does, as far as dependencies are concerned."""

    OPEN = auto()
    OPEN_WITH_STRUCT = auto()
    CREATE_FILE = auto()
    STAT = auto()
    LSTAT = auto()
    READ_LINK = auto()
    LIST_DIRECTORY = auto()
    EXECUTE = auto()
    CREATE_ENTRY = auto()
    REMOVE_ENTRY = auto()
    RENAME = auto()
    LINK = auto()
    TRUNCATE = auto()
    WRITE_DESCRIPTOR = auto()
    MAP_DESCRIPTOR = auto()
    CONNECT = auto()
    SEND_TO = auto()


class PathArgument(NamedTuple):
    """The indexes of the arguments that give a path."""

    path: int
    directory_descriptor: int | None = None


class Syscall(NamedTuple):
    """How to interpret one system call."""

    operation: Operation
    x86_64: int
    aarch64: int | None
    paths: tuple[PathArgument, ...] = ()
    flags: int | None = None
    """The index of the flags argument."""


class Architecture(NamedTuple):
    """The constants that differ between processors."""

    audit_id: int
    seccomp_number: int
    syscalls: dict[int, Syscall]


IO_URING_SETUP_NUMBER = 425

_FIRST = (PathArgument(0),)
_AT = (PathArgument(1, 0),)
_TWO = (PathArgument(0), PathArgument(1))
_TWO_AT = (PathArgument(1, 0), PathArgument(3, 2))

SYSCALLS = {
    "open": Syscall(Operation.OPEN, 2, None, _FIRST, flags=1),
    "openat": Syscall(Operation.OPEN, 257, 56, _AT, flags=2),
    "openat2": Syscall(Operation.OPEN_WITH_STRUCT, 437, 437, _AT, flags=2),
    "creat": Syscall(Operation.CREATE_FILE, 85, None, _FIRST),
    "stat": Syscall(Operation.STAT, 4, None, _FIRST),
    "lstat": Syscall(Operation.LSTAT, 6, None, _FIRST),
    "newfstatat": Syscall(Operation.STAT, 262, 79, _AT, flags=3),
    "statx": Syscall(Operation.STAT, 332, 291, _AT, flags=2),
    "access": Syscall(Operation.STAT, 21, None, _FIRST),
    "faccessat": Syscall(Operation.STAT, 269, 48, _AT),
    "faccessat2": Syscall(Operation.STAT, 439, 439, _AT, flags=3),
    "chdir": Syscall(Operation.STAT, 80, 49, _FIRST),
    "readlink": Syscall(Operation.READ_LINK, 89, None, _FIRST),
    "readlinkat": Syscall(Operation.READ_LINK, 267, 78, _AT),
    "getdents": Syscall(Operation.LIST_DIRECTORY, 78, None),
    "getdents64": Syscall(Operation.LIST_DIRECTORY, 217, 61),
    "execve": Syscall(Operation.EXECUTE, 59, 221, _FIRST),
    "execveat": Syscall(Operation.EXECUTE, 322, 281, _AT),
    "mkdir": Syscall(Operation.CREATE_ENTRY, 83, None, _FIRST),
    "mkdirat": Syscall(Operation.CREATE_ENTRY, 258, 34, _AT),
    "symlink": Syscall(Operation.CREATE_ENTRY, 88, None, (PathArgument(1),)),
    "symlinkat": Syscall(Operation.CREATE_ENTRY, 266, 36, (PathArgument(2, 1),)),
    "unlink": Syscall(Operation.REMOVE_ENTRY, 87, None, _FIRST),
    "unlinkat": Syscall(Operation.REMOVE_ENTRY, 263, 35, _AT),
    "rmdir": Syscall(Operation.REMOVE_ENTRY, 84, None, _FIRST),
    "rename": Syscall(Operation.RENAME, 82, None, _TWO),
    "renameat": Syscall(Operation.RENAME, 264, 38, _TWO_AT),
    "renameat2": Syscall(Operation.RENAME, 316, 276, _TWO_AT),
    "link": Syscall(Operation.LINK, 86, None, _TWO),
    "linkat": Syscall(Operation.LINK, 265, 37, _TWO_AT),
    "truncate": Syscall(Operation.TRUNCATE, 76, 45, _FIRST),
    "write": Syscall(Operation.WRITE_DESCRIPTOR, 1, 64),
    "writev": Syscall(Operation.WRITE_DESCRIPTOR, 20, 66),
    "pwrite64": Syscall(Operation.WRITE_DESCRIPTOR, 18, 68),
    "pwritev": Syscall(Operation.WRITE_DESCRIPTOR, 296, 70),
    "pwritev2": Syscall(Operation.WRITE_DESCRIPTOR, 328, 287),
    "ftruncate": Syscall(Operation.WRITE_DESCRIPTOR, 77, 46),
    "fallocate": Syscall(Operation.WRITE_DESCRIPTOR, 285, 47),
    "mmap": Syscall(Operation.MAP_DESCRIPTOR, 9, 222),
    "connect": Syscall(Operation.CONNECT, 42, 203),
    "sendto": Syscall(Operation.SEND_TO, 44, 206),
}

ARCHITECTURES = {
    "x86_64": Architecture(0xC000003E, 317, {call.x86_64: call for call in SYSCALLS.values()}),
    "aarch64": Architecture(0xC00000B7, 277, {call.aarch64: call for call in SYSCALLS.values() if call.aarch64}),
}


def get_architecture() -> Architecture | None:
    """Return this machine's architecture, or None if tracing does not support it."""
    return ARCHITECTURES.get(platform.machine())
