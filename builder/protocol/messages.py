"""The job that a worker receives, and the result that it reports for each step.

Nothing here refers to a line of the page, so editing prose changes no job.
"""

from msgspec import Struct, field

from builder.core import limits
from builder.protocol.outputs import Output, Value

type LabelTranslations = dict[str, dict[str, str]]
"""For each language, the translation of each string."""

# A worker and its build communicate through these files in the job's directory, and the two stream files.
JOB_FILE = "job"
STEPS_FILE = "steps"
ACCESS_LOG_FILE = "access-log"
CRASH_DUMP_FILE = "crash-dump"
EXIT_STATUS_FILE = "exit-status"
"""Written by a checkpoint, for a job that it forked."""
STOP_FILE = "stop"
"""The name of a signal that a checkpoint is to send to the job that it forked."""
PID_FILE = "pid"
RESUME_FILE = "resume"
"""In a checkpoint's directory: the directory of the job to continue with."""

EXPRESSION_FILENAME = "<expression>"
OUTPUT_LIMIT_MESSAGE = f"the cell printed more than {limits.format_megabytes(limits.MAX_PRINTED_BYTES)}"

_CELL_FILENAME_PREFIX = "<cell "


class CellSpec(Struct, frozen=True):
    """A cell's code, and the options that affect how it runs."""

    code: str
    is_enabled: bool = True
    allow_error: bool = False
    figure_defaults: FigureDefaults | None = None


class Expression(Struct, frozen=True):
    """An inline expression. Frozen results store these fields and `key`."""

    text: str = field(name="text")
    preceding_cell_count: int = field(name="after")
    occurrence_index: int = field(name="repeat", default=0)
    """The number of times that the same text occurred since the last cell."""

    @property
    def key(self) -> str:
        """The name of the expression's value in a result."""
        return f"{self.preceding_cell_count}.{self.occurrence_index} {self.text}"


class Evaluation(Struct, frozen=True):
    """Code that is evaluated once, for one or more expressions that differ only in their format."""

    expressions: tuple[Expression, ...]
    variant: int = 0
    """0 for the original's script. Otherwise only one translation has it, and its side effects must be isolated."""

    @property
    def preceding_cell_count(self) -> int:
        return self.expressions[0].preceding_cell_count


type Step = CellSpec | tuple[Evaluation, ...]
"""A cell, or the evaluations of one variant between two cells."""


class Program(Struct, frozen=True):
    """The code of a post, in order."""

    cells: tuple[CellSpec, ...]
    evaluations: tuple[Evaluation, ...]

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return tuple(expression for evaluation in self.evaluations for expression in evaluation.expressions)

    def list_steps(self) -> list[Step]:
        """Return the steps in the order of execution."""
        groups: dict[tuple[int, int], list[Evaluation]] = {}
        for evaluation in self.evaluations:
            groups.setdefault((evaluation.preceding_cell_count, evaluation.variant), []).append(evaluation)
        steps: dict[tuple[int, int], Step] = {position: tuple(group) for position, group in groups.items()}
        steps |= {(number, -1): cell for number, cell in enumerate(self.cells, 1)}
        return [steps[position] for position in sorted(steps)]


class FigureDefaults(Struct, frozen=True, omit_defaults=True):
    """The `fig-width`, `fig-height` and `fig-dpi` options. 0 means unset."""

    width: float = 0
    height: float = 0
    dpi: float = 0


class Job(Struct, frozen=True):
    """One run of a program."""

    root: str
    source: str
    program: Program
    labels: LabelTranslations
    preloaded_modules: tuple[str, ...]
    keeps_checkpoints: bool = False
    pause_step: int | None = None
    """The index of the step before which the worker becomes a checkpoint, instead of forking one."""


class CheckpointInfo(Struct, frozen=True):
    """A paused process that can continue with the next step."""

    directory: str
    event_count: int
    """The length of the access log when the process paused."""
    written_files: dict[str, str]
    """The stat signature of each file that the job had written."""
    memory_bytes: int


class StackFrame(Struct, frozen=True):
    """A frame of the author's code."""

    origin: int | str
    """The number of a cell, from 1, or the path of a module."""
    line: int
    function: str = ""
    code: str = ""


class ExecutionFailure(Struct, frozen=True):
    """An exception, a crash or an exceeded limit."""

    step: int | str
    """The number of a cell, the key of an expression, or 0 before the first step."""
    message: str
    frames: tuple[StackFrame, ...] = ()
    hint: str = ""


class StepResult(Struct, frozen=True, omit_defaults=True):
    """What one cell or evaluation produced. The access log has its dependencies."""

    outputs: dict[int, tuple[Output, ...]] = {}
    """By cell number. A step can also update a display of an earlier cell."""
    values: dict[str, Value] = {}
    figure_text: tuple[str, ...] = ()
    failures: tuple[ExecutionFailure, ...] = ()
    seconds: float = 0
    checkpoint: CheckpointInfo | None = None
    """A checkpoint from after this step."""
    is_last: bool = False
    """True for the marker that follows the last step that ran."""


def get_cell_filename(cell_number: int) -> str:
    """Return the file name under which a cell is compiled."""
    return f"{_CELL_FILENAME_PREFIX}{cell_number}>"


def parse_cell_filename(filename: str) -> int | None:
    """Return the cell number in a name from `get_cell_filename`, or None for any other name."""
    if not filename.startswith(_CELL_FILENAME_PREFIX):
        return None
    return int(filename.removeprefix(_CELL_FILENAME_PREFIX).removesuffix(">"))
