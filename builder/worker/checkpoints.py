"""Copies of a worker's state: a fork that isolates side effects, and a paused process that a later job resumes."""

import os
import random
import signal
import stat
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from builder.core.files import read_stat_signature, write_atomically
from builder.protocol.access_log import WRITE_KINDS
from builder.protocol.messages import EXIT_STATUS_FILE, PID_FILE, RESUME_FILE, STOP_FILE, CheckpointInfo
from builder.tracing.tracer import Tracer

MIN_SAVED_SECONDS = 0.1
"""A checkpoint is taken once the steps since the last one took this long."""
_POLL_SECONDS = 0.01
_ASSUMED_MEMORY_BYTES = 500_000_000


class _ProcessState:
    """What a fork shares with its parent or resets: the offsets of open files, and the state of `random`."""

    def __init__(self) -> None:
        self._random_state = random.getstate()
        self._offsets = {}
        for descriptor, status in _list_descriptors().items():
            if stat.S_ISREG(status.st_mode):
                self._offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)

    def restore(self) -> None:
        random.setstate(self._random_state)
        for descriptor, offset in self._offsets.items():
            os.lseek(descriptor, offset, os.SEEK_SET)


def _list_descriptors() -> dict[int, os.stat_result]:
    statuses = {}
    for name in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            statuses[int(name)] = os.fstat(int(name))
    return statuses


def is_fork_safe(tracer: Tracer) -> bool:
    """Return whether a fork would be a complete and independent copy: no thread, child process, pipe or socket."""
    with tracer.pause():
        try:
            if len(os.listdir("/proc/self/task")) > 1:
                return False
            statuses = [status for descriptor, status in _list_descriptors().items() if descriptor > 2]
        except OSError:
            return False
    return not any(stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode) for status in statuses)


def _fork() -> int:
    if sys.platform == "win32":
        raise NotImplementedError
    with warnings.catch_warnings(action="ignore"):
        return os.fork()


def call_in_fork(function: Callable[[], bytes], tracer: Tracer) -> bytes:
    """Return `function()`, computed in a fork so that it changes nothing in this process. A crash gives b""."""
    with tracer.pause():
        state = _ProcessState()
        reader, writer = os.pipe()
        pid = _fork()
    if pid == 0:
        try:
            state.restore()
            data = function()
            with open(writer, "wb") as pipe:
                pipe.write(data)
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        data = pipe.read()
    os.waitpid(pid, 0)
    state.restore()
    return data


def create_checkpoint_info(job_directory: Path, step_count: int, root: str, tracer: Tracer) -> CheckpointInfo:
    """Create the directory of a checkpoint, and describe the state of this process."""
    directory = Path(f"{job_directory}-checkpoint-{step_count}")
    directory.mkdir()
    events = tracer.read_events()
    written_files = {
        event.name: read_stat_signature(os.path.join(root, event.name)) for event in events if event.kind in WRITE_KINDS
    }
    memory_bytes = _ASSUMED_MEMORY_BYTES
    if sys.platform == "linux":
        memory_bytes = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return CheckpointInfo(str(directory), len(events), written_files, memory_bytes)


def wait_for_job(directory: Path) -> Path:
    """Return the directory of the job that resumes the checkpoint in `directory`. Exit if `directory` is deleted."""
    with suppress(FileNotFoundError):
        write_atomically(directory / PID_FILE, b"%d" % os.getpid())
    while True:
        try:
            if RESUME_FILE in os.listdir(directory):
                job_directory = (directory / RESUME_FILE).read_text()
                (directory / RESUME_FILE).unlink()
                return Path(job_directory)
        except FileNotFoundError:
            os._exit(0)
        time.sleep(_POLL_SECONDS)


def fork_checkpoint(directory: Path) -> Path | None:
    """Fork a checkpoint. Return None in this process, and a job's directory in each fork of the checkpoint."""
    if sys.platform == "win32":
        raise NotImplementedError
    state = _ProcessState()
    # Forking twice keeps the checkpoint out of the children that a cell may wait for.
    pid = _fork()
    if pid:
        os.waitpid(pid, 0)
        return None
    os.setsid()
    if _fork():
        os._exit(0)
    while True:
        job_directory = wait_for_job(directory)
        pid = _fork()
        if pid == 0:
            os.setsid()
            state.restore()
            return job_directory
        _supervise_job(pid, job_directory)


def _supervise_job(pid: int, job_directory: Path) -> None:
    """Pass on requests to stop the job, and report its exit status."""
    if sys.platform == "win32":
        raise NotImplementedError
    while True:
        exited_pid, status = os.waitpid(pid, os.WNOHANG)
        if exited_pid:
            break
        try:
            if STOP_FILE in os.listdir(job_directory):
                os.kill(pid, signal.Signals[(job_directory / STOP_FILE).read_text()])
                (job_directory / STOP_FILE).unlink()
        except FileNotFoundError:
            os.kill(pid, signal.SIGKILL)
        time.sleep(_POLL_SECONDS / 2)
    with suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    with suppress(OSError):
        write_atomically(job_directory / EXIT_STATUS_FILE, b"%d" % os.waitstatus_to_exitcode(status))
