"""Collects the outputs of a cell in the order in which they appear."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from builder.protocol.messages import FigureDefaults, LabelTranslations
from builder.protocol.outputs import Output, TextOutput
from builder.protocol.paths import SitePaths
from builder.tracing.import_hooks import register_post_import_hook
from builder.worker import values
from builder.worker.capture import StreamCapture
from builder.worker.formatters import OutputFormatter

if TYPE_CHECKING:
    from builder.worker.plots.collector import FigureCollector


class _Display(NamedTuple):
    """Outputs that an update with the same `display_id` replaces."""

    display_id: str | None
    outputs: list[Output]


class OutputCollector:
    """Receives everything that a worker shows or prints."""

    current: ClassVar[OutputCollector | None] = None
    """The collector of this worker, for `display`, `explore` and `plt.show`."""

    def __init__(self, capture: StreamCapture, paths: SitePaths, labels: LabelTranslations) -> None:
        self.labels = labels
        self.figure_text: set[str] = set()
        self.figure_defaults: FigureDefaults | None = None
        self.figures: FigureCollector | None = None
        """Set once matplotlib is imported."""
        self.formatter = OutputFormatter(paths)
        self.fork_context: Callable[[], AbstractContextManager[None]] | None = None
        """Pauses tracing, for a fork of builder's own. None in a worker that may not fork."""
        self._capture = capture
        self._paths = paths
        self._displays: list[_Display] = []
        self._cells: dict[int, list[_Display]] = {}
        self._changed_cell_numbers: set[int] = set()
        self._is_clear_pending = False

    def activate(self) -> None:
        """Make this the worker's collector."""
        OutputCollector.current = self
        values.set_path_redactor(self._paths.redact_paths)
        register_post_import_hook("matplotlib.figure", self._create_figure_collector)

    def _create_figure_collector(self, _module: object) -> None:
        from builder.worker.plots.collector import FigureCollector

        self.figures = FigureCollector(self)

    @contextmanager
    def collect_outputs(self) -> Iterator[list[Output]]:
        """Yield a list that has the outputs of the block once the block has ended."""
        self._flush_streams()
        outer_displays = self._displays
        self._displays = []
        outputs: list[Output] = []
        try:
            yield outputs
        finally:
            self._flush_streams()
            outputs += _join_displays(self._displays)
            self._displays = outer_displays
            self._is_clear_pending = False

    @contextmanager
    def collect_cell(self, cell_number: int, figure_defaults: FigureDefaults | None) -> Iterator[None]:
        """Collect the outputs of a cell, for `take_changed_cells`."""
        self.figure_defaults = figure_defaults
        if self.figures:
            self.figures.apply_defaults()
        with self.collect_outputs():
            self._cells[cell_number] = self._displays
            self._changed_cell_numbers.add(cell_number)
            yield

    def take_changed_cells(self) -> dict[int, tuple[Output, ...]]:
        """Return the outputs of each cell that ran or was updated since the last call."""
        changed = {number: tuple(_join_displays(self._cells[number])) for number in sorted(self._changed_cell_numbers)}
        self._changed_cell_numbers.clear()
        return changed

    def take_figure_text(self) -> tuple[str, ...]:
        """Return the strings that figures showed since the last call."""
        strings = tuple(sorted(self.figure_text))
        self.figure_text.clear()
        return strings

    def add_output(self, output: Output) -> None:
        """Append `output`, after anything that was printed before it."""
        self._flush_streams()
        self._append_display(_Display(None, [output]))

    def show_value(self, value: Any) -> None:
        """Show `value` as the last expression of a cell would be shown."""
        figures = self.figures.find_figures(value) if self.figures else []
        if self.figures and figures:
            self.figures.show_figures(figures)
        elif value is not None:
            for output in self.formatter.format_value(value):
                self.add_output(output)

    def show_final_values(self, *final_values: object) -> None:
        """Show the values that a cell or frame ended with, and the figures that it left open, each once."""
        for value in final_values:
            figures = self.figures.find_figures(value) if self.figures else []
            if self.figures and figures:
                self.figures.show_figures([figure for figure in figures if not self.figures.was_shown(figure)])
            else:
                self.show_value(value)
        if self.figures:
            self.figures.finish_cell()

    def add_display(self, display_id: str, outputs: list[Output]) -> None:
        """Append `outputs`, so that `update_display` can replace them."""
        self._flush_streams()
        self._append_display(_Display(display_id, list(outputs)))

    def update_display(self, display_id: str, outputs: list[Output]) -> None:
        """Replace the outputs of every display with `display_id`, in this cell or an earlier one."""
        for cell_number, displays in (*self._cells.items(), (0, self._displays)):
            for display in displays:
                if display.display_id == display_id:
                    display.outputs[:] = outputs
                    if cell_number:
                        self._changed_cell_numbers.add(cell_number)

    def clear_outputs(self, *, wait: bool) -> None:
        """Remove the outputs of this cell: now, or with `wait` when the next one appears."""
        self._flush_streams()
        self._is_clear_pending = wait
        if not wait:
            self._displays.clear()

    def _flush_streams(self) -> None:
        for output in self._capture.drain_streams():
            self._append_display(_Display(None, [TextOutput(self._paths.redact_paths(output.text), output.stream)]))

    def _append_display(self, display: _Display) -> None:
        if self._is_clear_pending:
            self._displays.clear()
            self._is_clear_pending = False
        self._displays.append(display)


def _join_displays(displays: list[_Display]) -> list[Output]:
    return [output for display in displays for output in display.outputs]
