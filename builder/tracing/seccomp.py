"""The seccomp filter that makes a worker's system calls wait for the supervisor. See seccomp_unotify(2)."""

import ctypes
import errno
import os
import struct
from functools import cache

from builder.tracing.syscalls import IO_URING_SETUP_NUMBER, Architecture, Operation, get_architecture

_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_SET_MODE_FILTER = 1
_FLAG_NEW_LISTENER = 1 << 3
_FLAG_WAIT_KILLABLE_RECV = 1 << 5
_FLAGS_ALL_THREADS = 1 << 0 | 1 << 4

ALLOW = 0x7FFF0000
NOTIFY = 0x7FC00000
FAIL_AS_UNSUPPORTED = 0x00050000 | errno.ENOSYS

# Classic BPF opcodes, and offsets in `struct seccomp_data`.
LOAD = 0x20
JUMP_IF_EQUAL = 0x15
JUMP_IF_GREATER = 0x25
JUMP_IF_ANY_BIT = 0x45
RETURN = 0x06
_NUMBER_OFFSET = 0
_ARCHITECTURE_OFFSET = 4
_ARGUMENTS_OFFSET = 16

_STDERR_DESCRIPTOR = 2
_MAP_SHARED = 1

type Instruction = tuple[int, int, int, int]
"""An opcode, the instructions to skip if true and if false, and an operand."""

# These calls are frequent, so the filter notifies only if an argument passes a test: its index, an opcode, an operand.
_CONDITIONS = {
    Operation.WRITE_DESCRIPTOR: (0, JUMP_IF_GREATER, _STDERR_DESCRIPTOR),
    Operation.MAP_DESCRIPTOR: (3, JUMP_IF_ANY_BIT, _MAP_SHARED),
    Operation.SEND_TO: (5, JUMP_IF_GREATER, 0),
}


class _FilterProgram(ctypes.Structure):
    """`struct sock_fprog`."""

    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def compile_filter(architecture: Architecture) -> list[Instruction]:
    """Return the BPF program that decides, for each system call, whether to notify the supervisor."""
    program = [
        (LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (JUMP_IF_EQUAL, 1, 0, architecture.audit_id),
        (RETURN, 0, 0, NOTIFY),
        (LOAD, 0, 0, _NUMBER_OFFSET),
        # Opens through io_uring would bypass the filter. Libraries fall back to plain calls where it is missing.
        (JUMP_IF_EQUAL, 0, 1, IO_URING_SETUP_NUMBER),
        (RETURN, 0, 0, FAIL_AS_UNSUPPORTED),
    ]
    for number, syscall in architecture.syscalls.items():
        action = [(RETURN, 0, 0, NOTIFY)]
        if syscall.operation in _CONDITIONS:
            index, opcode, operand = _CONDITIONS[syscall.operation]
            test = [(LOAD, 0, 0, _ARGUMENTS_OFFSET + 8 * index), (opcode, 0, 1, operand)]
            action = [*test, *action, (RETURN, 0, 0, ALLOW)]
        program += [(JUMP_IF_EQUAL, 0, len(action), number), *action]
    return [*program, (RETURN, 0, 0, ALLOW)]


@cache
def _load_libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _enable_process_flag(option: int) -> None:
    _load_libc().prctl(option, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def become_subreaper() -> None:
    """Adopt orphaned descendants. Where Yama is enabled, only an ancestor may read a process's memory."""
    _enable_process_flag(_PR_SET_CHILD_SUBREAPER)


@cache
def prepare_filter() -> _FilterProgram:
    """Return this machine's filter. A fork server calls this once for all its workers."""
    architecture = get_architecture()
    assert architecture
    instructions = compile_filter(architecture)
    return _FilterProgram(len(instructions), b"".join(struct.pack("HBBI", *item) for item in instructions))


def install_filter(architecture: Architecture) -> int:
    """Filter this process and its future children, and return the descriptor on which notifications arrive.

    Until the supervisor has that descriptor, any traced call blocks forever. Raise `OSError` if the kernel or a
    container does not allow the filter.
    """
    program = prepare_filter()
    _enable_process_flag(_PR_SET_NO_NEW_PRIVS)
    # Each optional flag needs a newer kernel than the one after it.
    for optional_flags in (_FLAG_WAIT_KILLABLE_RECV | _FLAGS_ALL_THREADS, _FLAGS_ALL_THREADS, 0):
        arguments = (architecture.seccomp_number, _SET_MODE_FILTER, _FLAG_NEW_LISTENER | optional_flags)
        listener: int = _load_libc().syscall(*map(ctypes.c_long, arguments), ctypes.byref(program))
        if listener >= 0:
            return listener
    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
