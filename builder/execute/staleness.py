"""Decides whether a result may be reused. Each function returns the reason if it may not, and changes nothing."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from builder.core.files import MISSING
from builder.execute.records import CodeSignature, RunRecord, hash_cells, select_labels
from builder.inputs import kinds
from builder.inputs.kinds import CollectionKind, Dependency, StaleReason
from builder.inputs.scan import FileStates
from builder.inputs.snapshot import InputSnapshot
from builder.protocol.expressions import may_have_side_effects, normalize_code
from builder.protocol.messages import Evaluation
from builder.source.model import ExecutionUnit

type EvaluationCheck = Callable[[tuple[Evaluation, ...], tuple[Evaluation, ...]], bool]


class StalenessContext(NamedTuple):
    """The current state of everything that a record can depend on."""

    runtime: dict[str, str]
    snapshot: InputSnapshot
    load_old_members: Callable[[str], FileStates]


def _describe_side_effects(evaluations: tuple[Evaluation, ...]) -> tuple[dict[str, list[str]], dict[int, list[str]]]:
    """Return the code with side effects that precedes each expression, and that follows each cell."""
    effects: dict[tuple[int, int], list[str]] = defaultdict(list)
    preceding_effects = {}
    for evaluation in sorted(evaluations, key=lambda item: item.variant):
        position = evaluation.preceding_cell_count
        preceding = effects[position, 0] + (effects[position, evaluation.variant] if evaluation.variant else [])
        for expression in evaluation.expressions:
            preceding_effects[expression.key] = preceding
        if may_have_side_effects(evaluation.expressions[0].text):
            effects[position, evaluation.variant].append(normalize_code(evaluation.expressions[0].text))
    return preceding_effects, {position: code for (position, variant), code in effects.items() if code and not variant}


def covers_evaluations(stored: tuple[Evaluation, ...], requested: tuple[Evaluation, ...]) -> bool:
    """Return whether a run of `stored` gives the values of `requested`. Deleting a pure expression needs no run."""
    if stored == requested:
        return True
    stored_preceding, stored_effects = _describe_side_effects(stored)
    requested_preceding, requested_effects = _describe_side_effects(requested)
    if stored_effects != requested_effects:
        return False
    return all(stored_preceding.get(key) == preceding for key, preceding in requested_preceding.items())


def get_code_change_reason(
    signature: CodeSignature, unit: ExecutionUnit, covers: EvaluationCheck = covers_evaluations
) -> StaleReason | None:
    """Return how the post's own text differs from what `signature` was made from."""
    if signature.cells != hash_cells(unit.program):
        return StaleReason("its code changed")
    if not covers(signature.evaluations, unit.program.evaluations):
        return StaleReason("its inline expressions changed")
    if signature.inputs != unit.inputs:
        return StaleReason("its inputs: list changed")
    if signature.labels != select_labels(signature.figure_text, unit.labels):
        return StaleReason("a figure's labels changed")
    return None


def get_stale_reason(
    record: RunRecord, unit: ExecutionUnit, context: StalenessContext, *, checks_site_files: bool = True
) -> StaleReason | None:
    """Return the first difference between what `record` was computed from and the present."""
    reason = get_code_change_reason(record.signature, unit)
    if reason:
        return reason
    for name, state in context.runtime.items():
        if record.runtime.get(name) != state:
            return StaleReason(f"{name} changed")
    for dependency in record.dependencies:
        kind = kinds.KINDS[dependency.kind]
        if kind is kinds.SITE_FILES and not checks_site_files:
            continue
        state = context.snapshot.get_state(kind, dependency.name)
        if kind.is_up_to_date(dependency.state, state):
            continue
        if isinstance(kind, CollectionKind):
            return _describe_member_change(kind, dependency, context)
        return kind.describe_change(dependency.name, dependency.state, state)
    return None


def _describe_member_change(kind: CollectionKind, dependency: Dependency, context: StalenessContext) -> StaleReason:
    old_members = context.load_old_members(dependency.state)
    new_members = context.snapshot.get_members(kind, dependency.name)
    differing = (
        name for name in old_members.keys() | new_members.keys() if old_members.get(name) != new_members.get(name)
    )
    member = min(differing, default=dependency.name)
    path = kind.get_member_path(dependency.name, member)
    return kind.describe_change(path, old_members.get(member, MISSING), new_members.get(member, MISSING))
