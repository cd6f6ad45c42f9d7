"""The paused workers of a preview, and the rules for when a job may resume from one."""

import logging
import os
import shutil
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from builder.core import limits
from builder.core.files import read_stat_signature
from builder.execute.dependencies import collect_dependencies
from builder.execute.jobs import CompletedJob, RunningJob
from builder.execute.records import select_labels
from builder.inputs import kinds
from builder.inputs.file_hashes import FileHashCache
from builder.inputs.kinds import Dependency
from builder.inputs.snapshot import InputSnapshot
from builder.protocol.access_log import WRITE_KINDS, AccessEvent, AccessKind
from builder.protocol.messages import PID_FILE, CellSpec, CheckpointInfo, Job, Step, StepResult

_MIN_RUN_AHEAD_SECONDS = 0.5
_logger = logging.getLogger(__name__)


class _Checkpoint(NamedTuple):
    info: CheckpointInfo
    job: Job
    results: list[StepResult]
    events: list[AccessEvent]
    dependencies: tuple[Dependency, ...]
    process_key: str | None
    """Set for a worker that ran ahead, and can therefore be used only once."""


class CheckpointStore:
    """Keeps the most recently used checkpoints, within a count and a memory budget."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._file_hashes = FileHashCache({})
        self._checkpoints: list[_Checkpoint] = []
        self._run_ahead_jobs: dict[str, RunningJob] = {}
        self._previous_steps: dict[str, list[Step]] = {}

    def add_checkpoints(self, running: RunningJob, new_step_count: int) -> None:
        """Take over the checkpoints in the last `new_step_count` steps of a job."""
        for step_count in range(len(running.steps) - new_step_count + 1, len(running.steps) + 1):
            info = running.steps[step_count - 1].checkpoint
            if info is None:
                continue
            results = running.steps[:step_count]
            events = running.read_events()[: info.event_count]
            snapshot = InputSnapshot(self._root, self._file_hashes)
            found = collect_dependencies(
                CompletedJob(running.unit, results, events, running.start_time_ns, 0), snapshot
            )
            process_key = running.process_key if step_count == running.job.pause_step else None
            dependencies = (*found.dependencies, snapshot.get_dependency(kinds.DATE, ""))
            self._checkpoints.append(_Checkpoint(info, running.job, results, events, dependencies, process_key))
            if found.changed_files - found.untraced_changes:
                self._discard(self._checkpoints[-1])
        while len(self._checkpoints) > limits.MAX_CHECKPOINTS or self._get_memory_bytes() > limits.MAX_CHECKPOINT_BYTES:
            self._discard(self._checkpoints[0])

    def _get_memory_bytes(self) -> int:
        return sum(checkpoint.info.memory_bytes for checkpoint in self._checkpoints)

    def _discard(self, checkpoint: _Checkpoint) -> None:
        """The process exits once its directory is gone."""
        self._checkpoints = [other for other in self._checkpoints if other is not checkpoint]
        shutil.rmtree(checkpoint.info.directory, ignore_errors=True)

    def discard_other_posts(self, sources: Container[str]) -> None:
        """Discard the checkpoints of every post that is not in `sources`."""
        for source in {*self._run_ahead_jobs, *(checkpoint.job.source for checkpoint in self._checkpoints)}:
            if source not in sources:
                self.discard_post(source)

    def discard_post(self, source: str) -> None:
        self._cancel_run_ahead(source)
        for checkpoint in self._checkpoints:
            if checkpoint.job.source == source:
                self._discard(checkpoint)

    def resume_job(self, running: RunningJob) -> bool:
        """Continue `running` from the last valid checkpoint of its post. Return False if there is none."""
        source = running.job.source
        self._cancel_run_ahead(source)
        best = None
        for checkpoint in self._checkpoints:
            if checkpoint.job.source != source:
                continue
            if not self._is_valid(checkpoint, running.job):
                self._discard(checkpoint)
            elif best is None or len(checkpoint.results) > len(best.results):
                best = checkpoint
        if best is None:
            return False
        self._checkpoints = [other for other in self._checkpoints if other is not best]
        if best.process_key is None:
            self._checkpoints.append(best)
        _logger.info("%s resumes after step %d", source, len(best.results))
        running.resume(best.info.directory, best.process_key, best.results, best.events)
        return True

    def _is_valid(self, checkpoint: _Checkpoint, job: Job) -> bool:
        """Return whether a clean run of `job` would reach the state that `checkpoint` is in."""
        step_count = len(checkpoint.results)
        if checkpoint.job.program.list_steps()[:step_count] != job.program.list_steps()[:step_count]:
            return False
        if not set(checkpoint.job.preloaded_modules) <= set(job.preloaded_modules):
            return False
        figure_text = [text for result in checkpoint.results for text in result.figure_text]
        if select_labels(figure_text, checkpoint.job.labels) != select_labels(figure_text, job.labels):
            return False
        for name, signature in checkpoint.info.written_files.items():
            if read_stat_signature(os.path.join(self._root, name)) != signature:
                return False
        snapshot = InputSnapshot(self._root, self._file_hashes)
        if any(snapshot.get_state(kinds.KINDS[kind], name) != state for kind, name, state in checkpoint.dependencies):
            return False
        return _is_alive(os.path.join(checkpoint.info.directory, PID_FILE))

    def plan_run_ahead(self, finished: RunningJob, completed: CompletedJob) -> Job | None:
        """Return a job that runs up to the step being edited and pauses there, if no fork covers that much."""
        job = finished.job
        steps = job.program.list_steps()
        previous_steps = self._previous_steps.get(job.source, steps)
        self._previous_steps[job.source] = steps
        results = [result for result in completed.steps if not result.is_last]
        edited_index = next(
            (index for index, pair in enumerate(zip(steps, previous_steps, strict=False)) if pair[0] != pair[1]),
            len(steps),
        )
        saved_count = max((len(c.results) for c in self._checkpoints if c.job.source == job.source), default=0)
        costly_counts = [
            index + 1
            for index, result in enumerate(results[:edited_index])
            if isinstance(steps[index], CellSpec)
            and not result.failures
            and result.seconds > _MIN_RUN_AHEAD_SECONDS / 5
        ]
        if (
            not costly_counts
            or sum(result.seconds for result in results[saved_count : costly_counts[-1]]) < _MIN_RUN_AHEAD_SECONDS
        ):
            return None
        pause_step = costly_counts[-1]
        cell_count = sum(isinstance(step, CellSpec) for step in steps[:pause_step])
        for event in completed.events:
            if event.kind == AccessKind.STEP and event.name == str(cell_count + 1):
                break
            if event.kind in WRITE_KINDS or event.kind == AccessKind.USE_NETWORK:
                return None
        return replace(job, pause_step=pause_step, keeps_checkpoints=False)

    def start_run_ahead(self, running: RunningJob) -> None:
        self._cancel_run_ahead(running.job.source)
        self._run_ahead_jobs[running.job.source] = running
        running.start()

    def update_run_ahead_jobs(self, exit_statuses: dict[str, int]) -> None:
        """Turn each worker that has reached its pause into a checkpoint."""
        for source, running in list(self._run_ahead_jobs.items()):
            self.add_checkpoints(running, running.read_new_steps())
            running.update_status(exit_statuses)
            if running.exit_status is not None or (running.steps and running.steps[-1].checkpoint):
                _logger.info("%s has run ahead by %d steps", source, len(running.steps))
                del self._run_ahead_jobs[source]

    def _cancel_run_ahead(self, source: str) -> None:
        running = self._run_ahead_jobs.pop(source, None)
        if running:
            running.stop(graceful=False)
            running.delete_directory()


def _is_alive(pid_file: str) -> bool:
    """Return whether the checkpoint has written its process id, and that process still exists."""
    try:
        pid = int(Path(pid_file).read_text())
        if os.name == "posix":
            os.kill(pid, 0)
    except OSError, ValueError:
        return False
    return True
