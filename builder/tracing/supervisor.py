"""The process that receives the system calls of every worker, logs them, and lets each continue.

It is an ancestor of all workers, which allows it to read their memory. It ends when the last of them has.
"""

import fcntl
import json
import os
import re
import select
import signal
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path

from builder.protocol.access_log import AccessKind, AccessLog
from builder.protocol.messages import ACCESS_LOG_FILE
from builder.protocol.paths import SitePaths
from builder.tracing import seccomp
from builder.tracing.file_access import FileAccessRecorder
from builder.tracing.syscalls import Architecture, get_architecture

if sys.platform == "linux":  # On other platforms, mypy sees no names in a module that asserts this one.
    from builder.tracing.syscall_decoder import PAUSE_PATH, REOPEN_PREFIX, RESUME_PATH, SyscallDecoder

assert sys.platform == "linux"

_MIN_KERNEL_VERSION = (5, 5)
_MAX_MESSAGE_BYTES = 65536
# `struct seccomp_notif` and `struct seccomp_notif_resp`, and the ioctls that take them.
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_RESPONSE = struct.Struct("QqiI")
_IOCTL_RECEIVE = 0xC0502100
_IOCTL_SEND = 0xC0182101
_IOCTL_SET_FLAGS = 0x40082104
_FLAG_CONTINUE = 1
_FLAG_SYNC_WAKE_UP = 1


class SupervisorConnection:
    """The workers' end of the socket to the supervisor."""

    def __init__(self, connection: socket.socket, architecture: Architecture) -> None:
        self._connection = connection
        self._architecture = architecture

    @classmethod
    def from_descriptor(cls, descriptor: int) -> SupervisorConnection:
        """Return the connection that a spawned worker inherited as `descriptor`."""
        architecture = get_architecture()
        assert architecture
        return cls(socket.socket(fileno=descriptor), architecture)

    def fileno(self) -> int:
        return self._connection.fileno()

    def start_tracing(self, root: str, job_directory: Path) -> bool:
        """Have this process and its children traced from now on. Return False if the kernel does not allow it."""
        message = json.dumps([root, str(job_directory)]).encode()
        with self._connection:
            try:
                listener = seccomp.install_filter(self._architecture)
            except OSError:
                return False
            # Not `socket.send_fds`: it imports a module, and that would block.
            self._connection.sendmsg([message], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener))])
        os.close(listener)
        return True

    @staticmethod
    def set_paused(is_paused: bool) -> None:
        """Stop or resume the logging of the calling thread's file accesses."""
        _check_access(PAUSE_PATH if is_paused else RESUME_PATH, os.F_OK)

    @staticmethod
    def reopen_log(path: Path) -> None:
        """Have the calls of this process and its relatives logged to `path` from now on."""
        _check_access(f"{REOPEN_PREFIX}{path}", os.F_OK)


_check_access = os.access  # Bound before the Python-level hooks wrap it.


def fork_supervisor(descriptors_to_close: list[int]) -> SupervisorConnection | None:
    """Fork: the parent becomes the supervisor and never returns. The child gets None if tracing is unavailable."""
    architecture = get_architecture()
    kernel_version = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    if not architecture or kernel_version < _MIN_KERNEL_VERSION or os.environ.get("BUILDER_TRACING") == "off":
        return None
    supervisor_end, worker_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    seccomp.become_subreaper()
    seccomp.prepare_filter()
    child_pid = os.fork()
    if child_pid == 0:
        supervisor_end.close()
        if worker_end.recv(1) == b"1":
            return SupervisorConnection(worker_end, architecture)
        return None
    worker_end.close()
    for descriptor in descriptors_to_close:
        os.close(descriptor)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    if _can_read_memory(child_pid):
        supervisor_end.send(b"1")
        _Supervisor(supervisor_end, architecture).run()
    supervisor_end.close()
    with suppress(ChildProcessError):
        os.waitpid(child_pid, 0)
    os._exit(0)


def _can_read_memory(pid: int) -> bool:
    try:
        os.close(os.open(f"/proc/{pid}/mem", os.O_RDONLY))
    except OSError:
        return False
    return True


class _Supervisor:
    """An event loop over the registration socket and one seccomp listener for each job."""

    def __init__(self, registrations: socket.socket, architecture: Architecture) -> None:
        self._registrations = registrations
        self._architecture = architecture
        self._decoders: dict[int, SyscallDecoder] = {}
        self._poller = select.poll()
        self._poller.register(registrations, select.POLLIN)

    def run(self) -> None:
        """Serve until no process is left that could register a job."""
        while True:
            for descriptor, events in self._poller.poll():
                if descriptor == self._registrations.fileno():
                    if not self._register_job():
                        return
                elif events & select.POLLIN:
                    self._handle_notification(descriptor)
                else:
                    self._poller.unregister(descriptor)
                    self._decoders.pop(descriptor).log.close()
                    os.close(descriptor)

    def _register_job(self) -> bool:
        """Start listening to a new job. Return False at the end of the stream."""
        message, listeners, _, _ = socket.recv_fds(self._registrations, _MAX_MESSAGE_BYTES, 1)
        if not message:
            return False
        root, job_directory = json.loads(message)
        listener = listeners[0]
        try:
            log = AccessLog(Path(job_directory, ACCESS_LOG_FILE))
        except FileNotFoundError:  # The job was cancelled.
            os.close(listener)
            return True
        with suppress(OSError):  # Only an optimization, from Linux 6.6.
            fcntl.ioctl(listener, _IOCTL_SET_FLAGS, _FLAG_SYNC_WAKE_UP)
        self._decoders[listener] = SyscallDecoder(FileAccessRecorder(log, SitePaths(root), job_directory))
        self._poller.register(listener, select.POLLIN)
        return True

    def _handle_notification(self, listener: int) -> None:
        buffer = bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(listener, _IOCTL_RECEIVE, buffer)
        except FileNotFoundError:  # The caller was killed or interrupted.
            return
        notification_id, thread_id, _, number, audit_id, _, *arguments = _NOTIFICATION.unpack(buffer)
        decoder = self._decoders[listener]
        if audit_id != self._architecture.audit_id:
            decoder.log.record_event(AccessKind.USE_UNTRACED_READER, "a program for another architecture")
        else:
            try:
                decoder.record_call(thread_id, self._architecture.syscalls[number], arguments)
            except FileNotFoundError, ProcessLookupError:
                pass  # The caller is gone, or its descriptor is invalid and the call will fail.
            except OSError:
                decoder.log.record_event(AccessKind.USE_UNTRACED_READER, "a process that cannot be inspected")
        with suppress(FileNotFoundError):
            fcntl.ioctl(listener, _IOCTL_SEND, _RESPONSE.pack(notification_id, 0, 0, _FLAG_CONTINUE))
