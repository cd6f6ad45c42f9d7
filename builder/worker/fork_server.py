"""A single-threaded process that imports libraries once, and forks a worker for each job.

The root server has no library loaded. It forks further servers, each with the imports that some posts share. A server
reads commands from its own socket. At the end of that stream, however the build ended, it kills its workers and exits.
"""

import json
import os
import select
import shutil
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from builder.tracing.tracer import ProcessObservers
from builder.worker.main import prepare_process, run_job
from builder.worker.preload import preload_modules, prime_caches

if sys.platform == "linux":  # On other platforms, mypy sees no names in a module that asserts this one.
    from builder.tracing.supervisor import fork_supervisor

assert sys.platform == "linux"

_MAX_MESSAGE_BYTES = 65536


class ForkServer:
    """Serves the commands of one connection."""

    def __init__(self, connection: socket.socket, observers: ProcessObservers) -> None:
        self._connection = connection
        self._observers = observers
        self._job_directories: dict[int, str] = {}
        self._wakeup_reader, self._wakeup_writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._wakeup_writer)

    def serve(self) -> None:
        """Handle commands and report exits until the connection closes."""
        try:
            with suppress(ConnectionError):
                while self._handle_next_event():
                    pass
        finally:
            for pid in self._job_directories:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)  # It may not lead a process group yet.
                    os.killpg(pid, signal.SIGKILL)

    def _handle_next_event(self) -> bool:
        """Return False at the end of the stream."""
        ready, _, _ = select.select([self._connection.fileno(), self._wakeup_reader], [], [])
        if self._wakeup_reader in ready:
            os.read(self._wakeup_reader, 4096)
            self._reap_children()
            return True
        message, descriptors, _, _ = socket.recv_fds(self._connection, _MAX_MESSAGE_BYTES, 1)
        if not message:
            return False
        match json.loads(message):
            case ["serve", modules, should_prime]:
                self._fork(lambda: self._become_server(descriptors[0], modules, should_prime))
                os.close(descriptors[0])
            case ["fork", job_directory]:
                self._start_worker(job_directory, lambda: run_job(Path(job_directory), self._observers, can_fork=True))
            case ["spawn", job_directory, command]:
                self._start_worker(job_directory, lambda: self._execute_program(command))
            case ["signal", job_directory, signal_name]:
                # The worker alone, so that its children do not add to its stack dump. They are killed at its exit.
                for pid, directory in self._job_directories.items():
                    if directory == job_directory:
                        os.kill(pid, signal.Signals[signal_name])
        return True

    def _fork(self, function: Callable[[], None]) -> int:
        """Call `function` in a child process, and return that process's id."""
        pid = os.fork()
        if pid:
            return pid
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            self._connection.close()
            os.close(self._wakeup_reader)
            os.close(self._wakeup_writer)
            function()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _start_worker(self, job_directory: str, function: Callable[[], None]) -> None:
        def run_in_new_session() -> None:
            os.setsid()
            function()

        self._job_directories[self._fork(run_in_new_session)] = job_directory

    def _become_server(self, descriptor: int, modules: list[str], should_prime: bool) -> None:
        preload_modules(modules)
        if should_prime:
            prime_caches()
        ForkServer(socket.socket(fileno=descriptor), self._observers).serve()

    def _execute_program(self, command: list[str]) -> None:
        if self._observers.supervisor:
            os.set_inheritable(self._observers.supervisor.fileno(), True)
            command = [*command, str(self._observers.supervisor.fileno())]
        os.execv(command[0], command)

    def _reap_children(self) -> None:
        with suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if not pid:
                    return
                if pid in self._job_directories:
                    with suppress(ProcessLookupError):
                        os.killpg(pid, signal.SIGKILL)
                    report = [self._job_directories.pop(pid), os.waitstatus_to_exitcode(status)]
                    self._connection.send(json.dumps(report).encode())


def main() -> NoReturn:
    """Start the root server. Its arguments are its socket's descriptor, and the scratch directory."""
    descriptor = int(sys.argv[1])
    scratch_directory = sys.argv[2]
    os.set_inheritable(descriptor, False)
    observers = prepare_process(fork_supervisor([descriptor]))
    ForkServer(socket.socket(fileno=descriptor), observers).serve()
    shutil.rmtree(scratch_directory, ignore_errors=True)  # A checkpoint exits once its directory is gone.
    os._exit(0)
