"""Runs jobs on a limited number of workers. No method waits for a job to end."""

import os
import shutil
import tempfile
from collections.abc import Container, Sequence
from functools import cached_property
from pathlib import Path

lazy from msgspec.structs import replace

from builder.core.parallel import get_core_count
from builder.execute.launchers import Launcher, ModuleNames, create_launcher

# Lazy, so that a new pool can start its launcher before these are loaded.
lazy from builder.execute.checkpoints import CheckpointStore
lazy from builder.execute.dependencies import find_changed_reads
lazy from builder.execute.import_scan import find_preloadable_modules
lazy from builder.execute.jobs import CompletedJob, JobRequest, RunningJob
lazy from builder.protocol.messages import Job, Program
lazy from builder.source.model import ExecutionUnit

_SHORT_JOB_NS = 250_000_000


class WorkerPool:
    """Holds at most one job for each post, from its submission until its result is taken."""

    def __init__(self, root: Path, worker_count: int | None, *, is_persistent: bool) -> None:
        """By default, there is a worker for each core.

        A persistent pool serves a preview: it follows each job step by step, and keeps checkpoints.
        """
        self.running_jobs: dict[str, RunningJob] = {}
        self.queued_requests: dict[str, tuple[JobRequest, Job]] = {}
        self._root = str(root)
        self._worker_count = worker_count or get_core_count()
        self._is_count_default = worker_count is None
        self._last_job_ns = _SHORT_JOB_NS
        self._is_persistent = is_persistent
        self._completed_jobs: dict[str, CompletedJob] = {}
        self._partial_results: dict[str, CompletedJob] = {}
        """For a job that only evaluates a translation's expressions, the run that it completes."""
        self._exclusive_source: str | None = None
        self._launcher: Launcher | None = None
        self._scratch_directory = ""

    @cached_property
    def _checkpoints(self) -> CheckpointStore:
        return CheckpointStore(Path(self._root))

    @property
    def is_busy(self) -> bool:
        """Whether any job has not been taken yet."""
        return bool(self.running_jobs or self.queued_requests or self._completed_jobs)

    def start_launcher(self) -> Launcher:
        """Return the launcher, which is started if it is not running."""
        if self._launcher is None:
            self._scratch_directory = os.path.realpath(tempfile.mkdtemp(prefix="builder-"))
            self._launcher = create_launcher(self._scratch_directory)
        return self._launcher

    def close(self) -> None:
        """End every process. The pool can be used again afterwards."""
        if self._launcher:
            self._launcher.close()
            self._launcher = None
            shutil.rmtree(self._scratch_directory, ignore_errors=True)
        for jobs in (self.running_jobs, self.queued_requests, self._completed_jobs, self._partial_results):
            jobs.clear()
        vars(self).pop("_checkpoints", None)

    def preload_libraries(self, preloads: Sequence[ModuleNames]) -> None:
        """Start importing libraries for jobs that are likely to follow."""
        self.start_launcher().prepare(
            preloads, is_eager=self._is_persistent or len(set(preloads)) <= self._worker_count
        )

    def submit_jobs(self, requests: Sequence[JobRequest]) -> None:
        """Queue a job for each request. A job that is running already goes on, unless it is out of date."""
        preloads = []
        for request in requests:
            unit = request.unit
            cell_sources = [cell.code for cell in unit.program.cells if cell.is_enabled]
            preload = find_preloadable_modules(self._root, unit.source, cell_sources)
            job = Job(self._root, unit.source, unit.program, unit.labels, preload, keeps_checkpoints=request.is_edited)
            if self.is_running_current(unit):
                self.running_jobs[unit.source].unit = unit
                continue
            self.cancel_job(unit.source)
            self.queued_requests[unit.source] = request, job
            preloads.append(preload)
        if preloads:
            self.start_launcher().prepare(preloads, is_eager=self._is_persistent)
            queue = sorted(self.queued_requests.items(), key=lambda item: _get_queue_position(*item[1]))
            self.queued_requests = dict(queue)
            self._start_queued_jobs()

    def is_running_current(self, unit: ExecutionUnit) -> bool:
        """Return whether a job is running the code of `unit`, and nothing that it has read has changed."""
        running = self.running_jobs.get(unit.source)
        if running is None or not is_same_code(running.unit, unit):
            return False
        return not find_changed_reads(running.read_events(), self._root)

    def cancel_job(self, source: str) -> None:
        """Stop or dequeue the job for `source`, if there is one."""
        for jobs in (self.queued_requests, self._completed_jobs, self._partial_results):
            jobs.pop(source, None)
        running = self.running_jobs.pop(source, None)
        if running:
            self._read_steps(running)
            running.stop(graceful=False)
            running.delete_directory()

    def cancel_other_jobs(self, sources: Container[str]) -> None:
        """Cancel the jobs, and discard the checkpoints, of every post that is not in `sources`."""
        for source in [*self.running_jobs, *self.queued_requests, *self._completed_jobs]:
            if source not in sources:
                self.cancel_job(source)
        self._checkpoints.discard_other_posts(sources)

    def poll(self, timeout_seconds: float) -> set[str]:
        """Wait up to `timeout_seconds` for a worker to exit. Return the sources of the jobs that made progress."""
        if self._launcher is None:
            return set()
        self._start_queued_jobs()
        exit_statuses = self._launcher.wait_for_exits(timeout_seconds)
        self._checkpoints.update_run_ahead_jobs(exit_statuses)
        progressed = set()
        for source, running in list(self.running_jobs.items()):
            running.update_status(exit_statuses)
            if self._is_persistent and self._read_steps(running):
                progressed.add(source)
            if running.exit_status is not None:
                self._finish_job(running)
                progressed.add(source)
        self._start_queued_jobs()
        return progressed

    def take_completed_jobs(self, sources: Container[str]) -> list[CompletedJob]:
        """Remove and return the results that are ready for `sources`."""
        return [self._completed_jobs.pop(source) for source in list(self._completed_jobs) if source in sources]

    def _read_steps(self, running: RunningJob) -> int:
        new_step_count = running.read_new_steps()
        self._checkpoints.add_checkpoints(running, new_step_count)
        return new_step_count

    def _start_queued_jobs(self) -> None:
        while self.queued_requests:
            source, (request, job) = next(iter(self.queued_requests.items()))
            # A job that runs alone counts until its result is taken, and with it the state of the files that it left.
            active_sources = self.running_jobs.keys() | self._completed_jobs.keys()
            must_run_alone = request.is_exclusive or (self._worker_count == 1 and not request.is_edited)
            if self._exclusive_source in active_sources or (must_run_alone and active_sources):
                return
            # In a preview, posts that never end must not keep all others from starting.
            limit = self._worker_count * (2 if self._is_persistent else 1)
            if self._is_count_default and self._last_job_ns < _SHORT_JOB_NS:
                limit += 1  # Between two short jobs, a core would be idle for a large part of the time.
            if len(self.running_jobs) >= limit and not request.is_edited:
                return
            del self.queued_requests[source]
            self._exclusive_source = source if request.is_exclusive else None
            running = self._create_job(request.unit, job)
            if request.is_exclusive:  # Its checkpoints may have read what another post wrote over its file.
                self._checkpoints.discard_post(source)
            if not self._checkpoints.resume_job(running):
                running.start()

    def _create_job(self, unit: ExecutionUnit, job: Job) -> RunningJob:
        launcher = self.start_launcher()
        self.running_jobs[unit.source] = RunningJob(unit, job, self._scratch_directory, launcher)
        return self.running_jobs[unit.source]

    def _finish_job(self, running: RunningJob) -> None:
        source = running.unit.source
        del self.running_jobs[source]
        completed = running.collect_result()
        self._last_job_ns = completed.end_time_ns - completed.start_time_ns
        earlier = self._partial_results.pop(source, None)
        if earlier:
            steps = [*earlier.steps, *(replace(step, outputs={}) for step in completed.steps[-2:])]
            completed = earlier._replace(steps=steps, events=earlier.events + completed.events, unit=completed.unit)
        elif running.job.keeps_checkpoints:
            job = self._checkpoints.plan_run_ahead(running, completed)
            if job:
                self._checkpoints.start_run_ahead(
                    RunningJob(running.unit, job, self._scratch_directory, self.start_launcher())
                )

        remaining_program = _get_remaining_program(completed)
        if remaining_program:
            self._partial_results[source] = completed
            job = replace(running.job, program=remaining_program, keeps_checkpoints=False)
            self._create_job(running.unit, job).start()
        else:
            self._completed_jobs[source] = completed


def _get_queue_position(request: JobRequest, job: Job) -> tuple[bool, bool, int]:
    """An explorer takes long, so it must not start last. Of other jobs, those whose fork server is ready first lead."""
    has_explorer = any("explore(" in cell.code for cell in job.program.cells)
    return not request.is_edited, not has_explorer, len(job.preloaded_modules)


def is_same_code(first: ExecutionUnit, second: ExecutionUnit) -> bool:
    """Return whether a run of one unit is also a run of the other."""
    return (first.program, first.labels, first.timeout) == (second.program, second.labels, second.timeout)


def _get_remaining_program(completed: CompletedJob) -> Program | None:
    """Return a program that ends with a translation's own expressions, if the worker could not isolate those."""
    if completed.failures:
        return None
    program = completed.unit.program
    evaluated_keys = {key for step in completed.steps for key in step.values}
    missing = [item for item in program.evaluations if item.expressions[0].key not in evaluated_keys]
    if not missing:
        return None
    position = missing[0].preceding_cell_count
    evaluations = [item for item in program.evaluations if not item.variant and item.preceding_cell_count <= position]
    for item in missing:
        if (item.preceding_cell_count, item.variant) == (position, missing[0].variant):
            evaluations.append(replace(item, variant=0))
    return Program(program.cells[:position], tuple(evaluations))
