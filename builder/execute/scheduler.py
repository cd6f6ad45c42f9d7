"""The execute stage: a current result for every unit, by running only those that need it.

Posts that write what others read need no declared order. After a round of runs, every result is checked again, and
those that are now stale run again, until all are up to date at once.
"""

import logging
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from builder.core.diagnostics import Diagnostic
from builder.execute.dependencies import collect_dependencies, get_input_patterns
from builder.execute.failures import failure_to_diagnostic
from builder.execute.frozen.store import FrozenStore, create_frozen
from builder.execute.history import RunHistory, RunOutcome
from builder.execute.jobs import CompletedJob, JobRequest, merge_steps
from builder.execute.planner import Plan, Planner
from builder.execute.pool import WorkerPool, is_same_code
from builder.execute.records import RunRecord, RunRecordStore, create_signature
from builder.execute.result_diff import ValueChange, diff_results
from builder.execute.staleness import StalenessContext
from builder.inputs import kinds
from builder.inputs.snapshot import InputSnapshot
from builder.protocol.outputs import ExecutionResult
from builder.source.model import ExecutionUnit
from builder.storage.store import CacheCorruptionError

_POLL_SECONDS = 0.02
_MAX_JOBS_ASSUMED_EDITED = 2
_logger = logging.getLogger(__name__)


class RunReport(NamedTuple):
    """One run, for the author."""

    source: str
    reason: str
    seconds: float
    changes: list[ValueChange]


class ExecutionReporter(Protocol):
    def start_progress(self, description: str, total: int) -> None: ...

    def report_run(self, report: RunReport) -> None: ...

    def end_progress(self) -> None: ...


class ExecutionOptions(NamedTuple):
    ignore_cache: bool = False
    writes_frozen_files: bool = True
    check_cancelled: Callable[[], None] = lambda: None
    """Called between units. It may raise, to abandon the pass."""


@dataclass
class ExecutionSummary:
    """The state of each unit, by its source."""

    result_names: dict[str, str] = field(default_factory=dict)
    pending_sources: set[str] = field(default_factory=set)
    """The units that still have to run."""
    errors: list[Diagnostic] = field(default_factory=list)
    untraced_sources: list[str] = field(default_factory=list)
    uses_network: bool = False

    @property
    def is_reusable(self) -> bool:
        """Whether the next build can skip every unit, if no input changes."""
        return not (self.pending_sources or self.untraced_sources or self.uses_network)


class Scheduler:
    """Carries out the planner's decisions for one pass over a site."""

    def __init__(
        self,
        records: RunRecordStore,
        pool: WorkerPool,
        history: RunHistory,
        context: StalenessContext,
        options: ExecutionOptions,
        reporter: ExecutionReporter,
    ) -> None:
        self._records = records
        self._pool = pool
        self._history = history
        self._snapshot: InputSnapshot = context.snapshot
        self._runtime = context.runtime
        self._options = options
        self._reporter = reporter
        self._frozen_store = FrozenStore(context.snapshot, records.frozen_inputs)
        self._planner = Planner(records, self._frozen_store, history, context, options.ignore_cache)

    def summarize_stored_results(self, units: Sequence[ExecutionUnit]) -> ExecutionSummary:
        """Return the results that are current, without running anything."""
        return self._summarize(units, self._plan_units(units))

    def run_until_stable(self, units: Sequence[ExecutionUnit], on_idle: Callable[[], bool | None]) -> ExecutionSummary:
        """Run units until every result is current.

        `on_idle` is called whenever the workers have no news. While it returns True, it is called without a wait.
        """
        units_by_source = {unit.source: unit for unit in units}
        plans = self._plan_units(units)
        while requests := self._create_requests(units, plans, ()):
            self._reporter.start_progress("Running posts", len(requests))
            try:
                self._pool.submit_jobs(requests)
                while self._pool.is_busy:
                    if not self._pool.poll(0) and not on_idle():
                        self._pool.poll(_POLL_SECONDS)
                    for completed in self._pool.take_completed_jobs(units_by_source):
                        self._record_run(completed, plans[completed.unit.source])
            finally:
                self._reporter.end_progress()
            self._snapshot.invalidate_states()
            plans = self._plan_units(units)
        return self._summarize(units, plans)

    def advance(self, units: Sequence[ExecutionUnit], edited_sources: Container[str]) -> ExecutionSummary:
        """Record the runs that have ended and start those that are needed, without waiting for any."""
        units_by_source = {unit.source: unit for unit in units}
        for completed in self._pool.take_completed_jobs(units_by_source):
            unit = units_by_source[completed.unit.source]
            if is_same_code(completed.unit, unit):
                self._record_run(completed._replace(unit=unit), self._planner.plan_unit(unit))
        plans = self._plan_units(units)
        for source, plan in plans.items():
            # A job's own writes can make its previous result current again. It must finish, so that the run is counted.
            if not plan.reason and not self._pool.is_running_current(units_by_source[source]):
                self._pool.cancel_job(source)
        requests = self._create_requests(units, plans, edited_sources)
        if len(requests) <= _MAX_JOBS_ASSUMED_EDITED and not self._pool.is_busy:
            requests = [request._replace(is_edited=True) for request in requests]
        self._pool.submit_jobs(requests)
        return self._summarize(units, plans)

    def _plan_units(self, units: Sequence[ExecutionUnit]) -> dict[str, Plan]:
        plans = {}
        for unit in units:
            self._options.check_cancelled()
            plans[unit.source] = self._planner.plan_unit(unit)
        return plans

    def _create_requests(
        self, units: Sequence[ExecutionUnit], plans: dict[str, Plan], edited_sources: Container[str]
    ) -> list[JobRequest]:
        requests = []
        for unit in units:
            reason = plans[unit.source].reason
            if reason:
                is_exclusive = bool(self._history.find_other_writers(unit.source, reason.path))
                requests.append(JobRequest(unit, is_exclusive, unit.source in edited_sources))
        return requests

    def _record_run(self, completed: CompletedJob, plan: Plan) -> None:
        """Store a run, and report the published values that it changed."""
        unit = completed.unit
        found = collect_dependencies(completed, self._snapshot)
        result = merge_steps(completed.steps, len(unit.program.cells))
        has_result = all(isinstance(failure.step, str) for failure in completed.failures)
        record = RunRecord(
            unit.source,
            create_signature(unit, result.figure_text),
            self._runtime,
            found.dependencies,
            found.untraced_readers,
            found.used_network,
            self._records.save_result(result) if has_result else "",
        )
        previous = self._history.outcomes.get(unit.source)
        repeats_result = previous is not None and previous.record.result_name == record.result_name
        outcome = RunOutcome(
            record, completed.failures, found, completed.start_time_ns, completed.end_time_ns, repeats_result
        )
        unreliable_sources = self._history.add_outcome(outcome)
        for source in unreliable_sources:
            self._records.delete_record(source)
        self._records.save_members(record, self._snapshot)

        changes = []
        if not completed.failures and not unreliable_sources and not found.changed_files - found.untraced_changes:
            changes = self._diff_with_published(unit, plan, result)
            self._records.save_record(record)
        reason = plan.reason.message if plan.reason else "an input changed"
        seconds = (completed.end_time_ns - completed.start_time_ns) / 1e9
        self._reporter.report_run(RunReport(unit.source, reason, seconds, changes))

    def _diff_with_published(self, unit: ExecutionUnit, plan: Plan, result: ExecutionResult) -> list[ValueChange]:
        if plan.frozen:
            return diff_results(unit, plan.frozen.signature.cells, plan.frozen.result, result)
        record = self._records.load_record(unit.source)
        old_result = self._records.load_result(record.result_name) if record else None
        if record is None or old_result is None:
            return []
        return diff_results(unit, record.signature.cells, old_result, result)

    def _summarize(self, units: Sequence[ExecutionUnit], plans: dict[str, Plan]) -> ExecutionSummary:
        summary = ExecutionSummary()
        for unit in units:
            plan = plans[unit.source]
            if plan.errors:
                summary.errors += plan.errors
                self._records.delete_record(unit.source)
            elif plan.reason:
                summary.pending_sources.add(unit.source)
            elif plan.record:
                self._summarize_record(unit, plan.record, summary)
            elif plan.frozen:
                summary.result_names[unit.source] = self._records.save_result(plan.frozen.result)
                self._frozen_store.record_present_inputs(unit, plan.frozen)
        return summary

    def _summarize_record(self, unit: ExecutionUnit, record: RunRecord, summary: ExecutionSummary) -> None:
        if _logger.isEnabledFor(logging.INFO):
            lines = "".join(f"\n  {item.kind}: {item.name}" for item in record.dependencies)
            _logger.info("%s depends on:%s", unit.source, lines)
        outcome = self._history.outcomes.get(unit.source)
        errors = [failure_to_diagnostic(failure, unit) for failure in outcome.failures] if outcome else []
        for raw_pattern, pattern in get_input_patterns(unit, self._snapshot):
            if not errors and not self._snapshot.get_members(kinds.GLOB, pattern):
                hint = "Relative paths start at the post's own directory."
                errors.append(Diagnostic(unit.inputs_location, f"no file matches the input '{raw_pattern}'", hint))
        summary.errors += errors
        if record.result_name:
            summary.result_names[unit.source] = record.result_name
        if errors:
            return
        if not unit.freeze:
            summary.uses_network |= record.used_network
            if record.untraced_readers:
                summary.untraced_sources.append(unit.source)
        elif self._options.writes_frozen_files:
            result = self._records.load_result(record.result_name)
            if result is None:
                raise CacheCorruptionError(record.result_name)
            self._frozen_store.save_frozen(unit, create_frozen(unit, record.dependencies, result, self._snapshot))
