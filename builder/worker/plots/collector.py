"""Finds the figures that a cell made, and shows each once."""

import logging
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy
from matplotlib._pylab_helpers import Gcf
from matplotlib.artist import Artist
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.figure import Figure

from builder.protocol.outputs import Output
from builder.worker.plots.export import export_figure, ignore_glyph_warnings
from builder.worker.plots.parallel import ParallelExporter

if TYPE_CHECKING:
    from builder.worker.display import OutputCollector

_MAX_SEARCH_DEPTH = 2
_MAX_SEARCHED_ITEMS = 16


class FigureCollector:
    """Tracks the open figures of one worker."""

    def __init__(self, collector: OutputCollector) -> None:
        self._collector = collector
        self._shown_figures: list[Figure] = []
        self._isolated_managers: dict[int, FigureManagerBase] = {}
        self._exporter: ParallelExporter | None = None
        self._applied_size: tuple[float, float] = (0, 0)
        if os.path.exists("matplotlibrc"):
            matplotlib.rcParams.update(matplotlib.rc_params_from_file("matplotlibrc", use_default_template=False))
        self._base_size = tuple(matplotlib.rcParams["figure.figsize"])
        Figure.show = lambda figure, warn=True: self.show_figures([figure])  # type: ignore[method-assign, assignment]
        ignore_glyph_warnings()
        logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
        self.apply_defaults()
        collector.formatter.discard_figure = Gcf.destroy_fig

    def apply_defaults(self) -> None:
        """Set the default figure size, if the current cell's options differ from the previous cell's."""
        defaults = self._collector.figure_defaults
        size = (defaults.width, defaults.height) if defaults else (0, 0)
        if size == self._applied_size:
            return
        if self._applied_size == (0, 0):
            self._base_size = tuple(matplotlib.rcParams["figure.figsize"])
        self._applied_size = size
        matplotlib.rcParams["figure.figsize"] = (size[0] or self._base_size[0], size[1] or self._base_size[1])

    def find_figures(self, value: Any, depth: int = 0) -> list[Figure]:
        """Return the figures that the return value of a plotting call belongs to."""
        if isinstance(value, Artist):
            figure = value.get_figure(root=True)
            return [figure] if isinstance(figure, Figure) else []
        if type(value).__module__.startswith(("seaborn.", "sklearn.")):
            figure = getattr(value, "figure", None) or getattr(value, "figure_", None)
            return [figure] if isinstance(figure, Figure) else []
        if isinstance(value, numpy.ndarray) and value.dtype == object:
            value = list(value.flat)
        elif isinstance(value, dict):
            value = list(value.values())
        if depth >= _MAX_SEARCH_DEPTH or not isinstance(value, list | tuple):
            return []
        if len(value) > _MAX_SEARCHED_ITEMS:
            value = (value[0], value[-1])
        return list(dict.fromkeys(figure for item in value for figure in self.find_figures(item, depth + 1)))

    def was_shown(self, figure: Figure) -> bool:
        """Return whether the current cell has shown `figure`."""
        return figure in self._shown_figures

    def show_figures(self, figures: list[Figure]) -> None:
        """Close each figure and add it to the outputs."""
        defaults = self._collector.figure_defaults
        dpi = defaults.dpi if defaults else 0
        for figure in figures:
            Gcf.destroy_fig(figure)
            for number, manager in list(self._isolated_managers.items()):
                if manager.canvas.figure is figure:
                    del self._isolated_managers[number]
            self._shown_figures.append(figure)
            if self._exporter:
                output = self._exporter.submit(figure, dpi)
            else:
                output, strings = export_figure(figure, self._collector.labels, dpi)
                self._collector.figure_text |= strings
            self._collector.add_output(output)

    def show_open_figures(self) -> None:
        self.show_figures([manager.canvas.figure for _, manager in sorted(Gcf.figs.items())])

    def finish_cell(self) -> None:
        """Show the figures that a cell or an explorer's frame left open."""
        self.show_open_figures()
        self._shown_figures = []

    def discard_open_figures(self) -> None:
        Gcf.destroy_all()

    def compute_frames(self, compute: Callable[[], list[list[Output]]]) -> list[list[Output]]:
        """Return `compute()`, with the open figures hidden from it. One that the frames show is not shown again."""
        shown_figures = self._shown_figures
        self._shown_figures = []
        self._isolated_managers = dict(Gcf.figs)
        Gcf.figs.clear()
        exporter = ParallelExporter(self._collector.labels, self._collector.fork_context)
        self._exporter = exporter
        try:
            frames = [[exporter.resolve_output(output) for output in frame] for frame in compute()]
            self._collector.figure_text |= exporter.figure_text
            return frames
        finally:
            exporter.close()
            self._exporter = None
            Gcf.figs.update(self._isolated_managers)
            self._isolated_managers = {}
            self._shown_figures = shown_figures
