"""The ways to start a worker. A job is identified by its directory."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Protocol

from builder.core.parallel import can_fork
from builder.inputs.environment import THREAD_COUNT_VARIABLES
from builder.inputs.installation import PACKAGE_DIRECTORY

type ModuleNames = tuple[str, ...]

_MAX_FORK_SERVERS = 8
_MIN_JOBS_TO_PRIME = 3
_SPAWN_POLL_SECONDS = 0.005
_WORKER_VARIABLES = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "PYTHONUNBUFFERED": "1",
    "MPLBACKEND": "agg",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}


class Launcher(Protocol):
    """Starts and stops workers."""

    def prepare(self, preloads: Sequence[ModuleNames], *, is_eager: bool) -> None:
        """Get ready for jobs with these imports. With `is_eager`, do so even for imports that only one job has."""

    def start_job(self, job_directory: str, preload: ModuleNames) -> None: ...

    def stop_job(self, job_directory: str, *, graceful: bool) -> None:
        """With `graceful`, the worker dumps its stack first. Its children are killed once it has exited."""

    def wait_for_exits(self, timeout_seconds: float) -> dict[str, int]:
        """Return the exit status of each job that has ended since the last call."""

    def close(self) -> None: ...


def create_launcher(scratch_directory: str) -> Launcher:
    """Return the launcher for this platform."""
    if sys.platform == "linux" and (can_fork() or os.environ.get("BUILDER_TRACING") != "off"):
        return ForkLauncher(scratch_directory)
    return SpawnLauncher(scratch_directory)


def _get_python_command(module_name: str, *arguments: str) -> list[str]:
    # The path entry is for a builder that runs from its checkout without being installed.
    code = (
        f"import sys; sys.path.insert(0, {os.path.dirname(PACKAGE_DIRECTORY)!r}); import builder; del sys.path[0]; "
        f"from builder.worker.{module_name} import main; main()"
    )
    return [sys.executable, "-P", "-c", code, *arguments]


def _start_process(command: list[str], directory: str, **options: Any) -> subprocess.Popen[bytes]:
    # One BLAS thread: workers would compete for cores, and the last digits of a sum depend on the thread count.
    environment = dict.fromkeys(THREAD_COUNT_VARIABLES, "1") | dict(os.environ) | _WORKER_VARIABLES
    if environment.get("PYTHONPATH"):
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, environment["PYTHONPATH"].split(os.pathsep)))
    return subprocess.Popen(
        command, cwd=directory, env=environment, stdout=subprocess.DEVNULL, start_new_session=True, **options
    )


def choose_shared_prefixes(preloads: Sequence[ModuleNames], min_job_count: int) -> list[ModuleNames]:
    """Return the prefixes of `preloads` at which jobs end or diverge, the most used first."""
    counts = Counter(preload[:length] for preload in preloads for length in range(1, len(preload) + 1))
    subsumed = {prefix[:-1] for prefix, count in counts.items() if counts[prefix[:-1]] == count}
    prefixes = [prefix for prefix, count in counts.items() if count >= min_job_count and prefix not in subsumed]
    return sorted(prefixes, key=lambda prefix: (-counts[prefix], prefix))


class ForkLauncher:
    """Has a fork server start each worker. A worker's server has loaded nothing that the post does not import."""

    def __init__(self, scratch_directory: str) -> None:
        own_end, server_end = _create_socket_pair()
        with server_end:
            command = _get_python_command("fork_server", str(server_end.fileno()), scratch_directory)
            self._process = _start_process(
                command, scratch_directory, stdin=subprocess.DEVNULL, pass_fds=[server_end.fileno()]
            )
        self._servers: dict[ModuleNames, socket.socket] = {(): own_end}
        self._job_servers: dict[str, socket.socket] = {}

    def prepare(self, preloads: Sequence[ModuleNames], *, is_eager: bool) -> None:
        if sys.platform != "linux" or not can_fork():
            return
        prefixes = [
            prefix for prefix in choose_shared_prefixes(preloads, 1 if is_eager else 2) if prefix not in self._servers
        ]
        for prefix in sorted(prefixes[: _MAX_FORK_SERVERS + 1 - len(self._servers)], key=len):
            job_count = sum(preload[: len(prefix)] == prefix for preload in preloads)
            own_end, server_end = _create_socket_pair()
            with server_end:
                message = json.dumps(["serve", prefix, job_count >= _MIN_JOBS_TO_PRIME]).encode()
                socket.send_fds(self._find_server(prefix), [message], [server_end.fileno()])
            self._servers[prefix] = own_end

    def _find_server(self, preload: ModuleNames) -> socket.socket:
        """Return the server that has loaded the longest prefix of `preload`."""
        while preload not in self._servers:
            preload = preload[:-1]
        return self._servers[preload]

    def start_job(self, job_directory: str, preload: ModuleNames) -> None:
        server = self._find_server(preload)
        self._job_servers[job_directory] = server
        if can_fork():
            server.send(json.dumps(["fork", job_directory]).encode())
        else:
            server.send(json.dumps(["spawn", job_directory, _get_python_command("main", job_directory, "0")]).encode())

    def stop_job(self, job_directory: str, *, graceful: bool) -> None:
        if job_directory in self._job_servers:
            message = ["signal", job_directory, "SIGTERM" if graceful else "SIGKILL"]
            self._job_servers[job_directory].send(json.dumps(message).encode())

    def wait_for_exits(self, timeout_seconds: float) -> dict[str, int]:
        statuses = {}
        for server in select.select(list(self._servers.values()), [], [], timeout_seconds)[0]:
            message = server.recv(65536)
            # The process is the tracing supervisor. Without it, a job's log of accesses would be incomplete.
            if not message or self._process.poll() is not None:
                raise ChildProcessError("the process that starts the workers was killed")
            job_directory, status = json.loads(message)
            statuses[job_directory] = status
            del self._job_servers[job_directory]
        return statuses

    def close(self) -> None:
        if sys.platform != "linux":
            return
        for server in self._servers.values():
            server.close()
        if self._job_servers:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)  # A server that is still importing has no worker yet.
        self._process.wait()


def _create_socket_pair() -> tuple[socket.socket, socket.socket]:
    if sys.platform != "linux":
        raise NotImplementedError
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


class SpawnLauncher:
    """Starts a new interpreter for each worker."""

    def __init__(self, scratch_directory: str) -> None:
        self._scratch_directory = scratch_directory
        self._workers: dict[str, subprocess.Popen[bytes]] = {}

    def prepare(self, preloads: Sequence[ModuleNames], *, is_eager: bool) -> None:
        """Each worker imports its own libraries."""

    def start_job(self, job_directory: str, preload: ModuleNames) -> None:
        command = _get_python_command("main", job_directory, str(os.getpid()))
        self._workers[job_directory] = _start_process(command, self._scratch_directory, stdin=subprocess.PIPE)

    def stop_job(self, job_directory: str, *, graceful: bool) -> None:
        worker = self._workers.get(job_directory)
        if worker is None:
            return
        if sys.platform == "win32":
            if worker.poll() is None:  # Windows reuses process ids quickly.
                subprocess.run(["taskkill", "/f", "/t", "/pid", str(worker.pid)], capture_output=True)
        elif graceful:
            worker.terminate()
        else:
            with suppress(ProcessLookupError, PermissionError):  # macOS gives EPERM for a group of zombies.
                os.killpg(worker.pid, signal.SIGKILL)

    def wait_for_exits(self, timeout_seconds: float) -> dict[str, int]:
        time.sleep(min(timeout_seconds, _SPAWN_POLL_SECONDS))
        exited = [directory for directory, worker in self._workers.items() if worker.poll() is not None]
        return {directory: self._reap_worker(directory) for directory in exited}

    def _reap_worker(self, job_directory: str) -> int:
        self.stop_job(job_directory, graceful=False)
        with self._workers.pop(job_directory) as worker:
            return worker.wait()

    def close(self) -> None:
        for job_directory in list(self._workers):
            self._reap_worker(job_directory)
