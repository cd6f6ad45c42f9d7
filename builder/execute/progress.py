"""What a preview shows for a post that is still running."""

from typing import NamedTuple

from builder.execute.jobs import RunningJob, merge_steps
from builder.execute.records import RunRecordStore, hash_cells
from builder.protocol.messages import CellSpec
from builder.protocol.outputs import ExecutionResult
from builder.source.model import ExecutionUnit


class ProvisionalResult(NamedTuple):
    """The outputs of the steps that have ended, and the previous run's for the others."""

    result: ExecutionResult
    current_cell_count: int
    current_keys: tuple[str, ...]


def count_finished_cells(running: RunningJob) -> int:
    return sum(isinstance(step, CellSpec) for step in running.job.program.list_steps()[: len(running.steps)])


def create_provisional_result(
    unit: ExecutionUnit, running: RunningJob | None, records: RunRecordStore
) -> ProvisionalResult:
    """Return the result to show while `unit` is queued or `running`."""
    cell_count = len(unit.program.cells)
    current = merge_steps(running.steps if running else [], cell_count)
    current_cell_count = count_finished_cells(running) if running else 0
    cells = list(current.cells)
    values = dict(current.values)
    record = records.load_record(unit.source)
    old = records.load_result(record.result_name) if record else None
    if record and old:
        old_cells = dict(zip(record.signature.cells, old.cells, strict=True))
        for index, cell_hash in list(enumerate(hash_cells(unit.program)))[current_cell_count:]:
            cells[index] = old.cells[index] if len(old.cells) == cell_count else old_cells.get(cell_hash, ())
        values = old.values | values
    return ProvisionalResult(ExecutionResult(tuple(cells), values), current_cell_count, tuple(current.values))
