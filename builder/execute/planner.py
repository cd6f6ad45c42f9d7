"""Decides, for one post, whether a stored result is used or the post runs."""

from typing import NamedTuple

from builder.core import limits
from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.execute.frozen.file_format import FrozenResult
from builder.execute.frozen.store import FrozenStore
from builder.execute.history import RunHistory, RunOutcome
from builder.execute.records import RunRecord, RunRecordStore
from builder.execute.staleness import StalenessContext, get_stale_reason
from builder.inputs.kinds import StaleReason
from builder.source.model import ExecutionUnit

_RUNS_TO_CONFIRM_CONFLICT = 3


class Plan(NamedTuple):
    """Exactly one of `reason` and `errors` is set, or else `record` or `frozen` is current."""

    reason: StaleReason | None = None
    errors: tuple[Diagnostic, ...] = ()
    record: RunRecord | None = None
    frozen: FrozenResult | None = None
    """If `reason` or `record` is set, this is out of date."""


class Planner(NamedTuple):
    """Makes plans from the stored results and the current inputs. It changes nothing."""

    records: RunRecordStore
    frozen_store: FrozenStore
    history: RunHistory
    context: StalenessContext
    ignore_cache: bool

    def plan_unit(self, unit: ExecutionUnit) -> Plan:
        try:
            frozen = self.frozen_store.load_frozen(unit) if unit.freeze else None
        except BuildError as error:
            return Plan(errors=tuple(error.diagnostics))
        frozen_reason = self.frozen_store.get_stale_reason(frozen, unit) if frozen else None
        if frozen and not frozen_reason:
            return Plan(frozen=frozen)

        outcome = self.history.outcomes.get(unit.source)
        record = outcome.record if outcome else self.records.load_record(unit.source)
        if outcome:
            reason = self._get_rerun_reason(outcome, unit)
        elif record:
            reason = get_stale_reason(record, unit, self.context) or self._get_reason_to_distrust(record)
        else:
            reason = StaleReason("no result is stored")
        if reason is None:
            return Plan(record=record, frozen=frozen)
        convergence_error = self._get_convergence_error(unit.source, reason)
        if convergence_error and outcome and outcome.failures:
            return Plan(record=record)
        if convergence_error:
            return Plan(errors=(convergence_error,))
        return Plan(reason if outcome else frozen_reason or reason, frozen=frozen)

    def _get_rerun_reason(self, outcome: RunOutcome, unit: ExecutionUnit) -> StaleReason | None:
        """Return why a run of this same session is out of date."""
        changed_files = set(outcome.found.changed_files)
        has_settled = self.history.has_untraced_post_settled(unit.source)
        if has_settled:
            changed_files -= outcome.found.untraced_changes
        if unit.source in self.history.overlapping_writes:
            changed_files.add(self.history.overlapping_writes[unit.source])
        if changed_files:
            return StaleReason(f"{min(changed_files)} changed while it ran", min(changed_files))
        return get_stale_reason(outcome.record, unit, self.context, checks_site_files=not has_settled)

    def _get_reason_to_distrust(self, record: RunRecord) -> StaleReason | None:
        """Return why the record of an earlier session cannot be reused, although nothing is known to have changed."""
        if self.ignore_cache:
            return StaleReason("--fresh was given")
        if record.used_network:
            return StaleReason("it uses the network")
        if record.untraced_readers:
            return StaleReason(f"the reads of {record.untraced_readers} cannot be traced here")
        return None

    def _get_convergence_error(self, source: str, reason: StaleReason) -> Diagnostic | None:
        run_count = self.history.run_counts[source]
        other_writers = self.history.find_other_writers(source, reason.path)
        if other_writers and run_count >= _RUNS_TO_CONFIRM_CONFLICT:
            message = f"this and {other_writers[0]} both write {reason.path}, with different content"
            return Diagnostic(Location(source), message, "Give each post its own file.")
        if run_count >= limits.MAX_RUNS_PER_POST:
            message = f"the result is still stale after {run_count} runs: {reason.message}"
            return Diagnostic(Location(source), message, "Build from a copy of the data.")
        return None
