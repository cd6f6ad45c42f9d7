"""One job from its start to its result: the files in its directory, and the limits that apply to it."""

import os
import shutil
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import msgspec

from builder.core import limits
from builder.core.files import try_stat, write_atomically
from builder.execute.failures import describe_exit_status, parse_crash_dump
from builder.execute.launchers import Launcher
from builder.protocol import messages
from builder.protocol.access_log import AccessEvent, encode_events, read_access_log
from builder.protocol.messages import ExecutionFailure, Job, StepResult
from builder.protocol.outputs import STDERR, STDOUT, ExecutionResult
from builder.source.model import ExecutionUnit

_STOP_GRACE_SECONDS = 2
_KILLED_STATUS = -9
_STEP_DECODER = msgspec.json.Decoder(StepResult)


class JobRequest(NamedTuple):
    """A unit that has to run."""

    unit: ExecutionUnit
    is_exclusive: bool = False
    """No other job may run at the same time."""
    is_edited: bool = False
    """The author is waiting for it: it starts at once, and keeps checkpoints."""


class CompletedJob(NamedTuple):
    """What a run produced and accessed."""

    unit: ExecutionUnit
    steps: list[StepResult]
    events: list[AccessEvent]
    start_time_ns: int
    """On the file system's clock."""
    end_time_ns: int

    @property
    def failures(self) -> tuple[ExecutionFailure, ...]:
        return tuple(failure for step in self.steps for failure in step.failures)


def merge_steps(steps: list[StepResult], cell_count: int) -> ExecutionResult:
    """Return the result that `steps` add up to."""
    outputs = {number: cell for step in steps for number, cell in step.outputs.items()}
    return ExecutionResult(
        tuple(outputs.get(number, ()) for number in range(1, cell_count + 1)),
        {key: value for step in steps for key, value in step.values.items()},
        tuple(sorted({text for step in steps for text in step.figure_text})),
    )


class RunningJob:
    """The build's handle on a worker."""

    def __init__(self, unit: ExecutionUnit, job: Job, scratch_directory: str, launcher: Launcher) -> None:
        """Create the job's directory. `start` or `resume` then sets a worker to it."""
        self.unit = unit
        self.job = job
        self.directory = Path(tempfile.mkdtemp(dir=scratch_directory))
        self.steps: list[StepResult] = []
        self.exit_status: int | None = None
        self.process_key: str | None = str(self.directory)
        """What the launcher calls the worker. None if a checkpoint forked it."""
        (self.directory / messages.JOB_FILE).write_bytes(msgspec.json.encode(job))
        self.start_time_ns = (self.directory / messages.JOB_FILE).stat().st_mtime_ns
        self._launcher = launcher
        self._deadline = time.monotonic() + unit.timeout
        self._read_offset = 0
        self._stop_time: float | None = None
        self._stop_reason: tuple[str, str] | None = None

    def start(self) -> None:
        """Start a new worker."""
        self._launcher.start_job(str(self.directory), self.job.preloaded_modules)

    def resume(
        self, checkpoint_directory: str, process_key: str | None, steps: list[StepResult], events: list[AccessEvent]
    ) -> None:
        """Continue from a checkpoint, which has run `steps` with `events`."""
        self.steps = list(steps)
        self.process_key = process_key
        self._deadline -= sum(step.seconds for step in steps)
        (self.directory / messages.ACCESS_LOG_FILE).write_bytes(encode_events(events))
        write_atomically(Path(checkpoint_directory, messages.RESUME_FILE), str(self.directory).encode())

    def stop(self, *, graceful: bool) -> None:
        """Signal the worker."""
        if self.process_key:
            self._launcher.stop_job(self.process_key, graceful=graceful)
        elif self.directory.exists():
            write_atomically(self.directory / messages.STOP_FILE, b"SIGTERM" if graceful else b"SIGKILL")

    def update_status(self, exit_statuses: dict[str, int]) -> None:
        """Note the worker's exit, or else stop it if it has exceeded a limit."""
        if self.process_key in exit_statuses:
            self.exit_status = exit_statuses[self.process_key]
        elif not self.process_key and (self.directory / messages.EXIT_STATUS_FILE).exists():
            self.exit_status = int((self.directory / messages.EXIT_STATUS_FILE).read_bytes())
        elif self._stop_time is None:
            self._enforce_limits()
        elif time.monotonic() > self._stop_time + 2 * _STOP_GRACE_SECONDS:  # Its fork server is stuck in an import.
            self.exit_status = _KILLED_STATUS
        elif time.monotonic() > self._stop_time + _STOP_GRACE_SECONDS:
            self.stop(graceful=False)

    def _enforce_limits(self) -> None:
        statuses = (try_stat(f"{self.directory}/{name}") for name in (STDOUT, STDERR))
        if time.monotonic() > self._deadline:
            hint = "If it needs longer, set timeout: in the front matter."
            self._stop_reason = f"the post was still running after {self.unit.timeout:g} s", hint
        elif any(status and status.st_size > limits.MAX_PRINTED_BYTES for status in statuses):
            self._stop_reason = messages.OUTPUT_LIMIT_MESSAGE, ""
        else:
            return
        self._stop_time = time.monotonic()
        self.stop(graceful=True)

    def read_new_steps(self) -> int:
        """Add the steps that the worker has reported since the last call, and return their number."""
        try:
            with open(os.path.join(self.directory, messages.STEPS_FILE), "rb") as file:
                file.seek(self._read_offset)
                lines = file.read().split(b"\n")[:-1]
        except FileNotFoundError:
            return 0
        self._read_offset += sum(len(line) + 1 for line in lines)
        self.steps += map(_STEP_DECODER.decode, lines)
        return len(lines)

    def read_events(self) -> list[AccessEvent]:
        return read_access_log(self.directory / messages.ACCESS_LOG_FILE)

    def collect_result(self) -> CompletedJob:
        """Return the result of a job whose worker has exited, and delete its directory."""
        self.read_new_steps()
        events = self.read_events()
        if not self.steps or not self.steps[-1].is_last:
            message, hint = self._stop_reason or describe_exit_status(self.exit_status or 0, self.directory)
            failure = parse_crash_dump(self.directory, self.job.root, events, message, hint)
            self.steps.append(StepResult(failures=(failure,), is_last=True))
        self.delete_directory()
        return CompletedJob(self.unit, self.steps, events, self.start_time_ns, time.time_ns())

    def delete_directory(self) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)
