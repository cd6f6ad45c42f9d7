"""Renders the figures of an explorer on other cores.

The author's function still runs once for each frame, in order and in the worker. Only the rendering of a finished
figure moves to a fork, which has the same state, and so gives the same SVG.
"""

import os
import sys
import warnings
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple
from weakref import WeakSet

import msgspec
from matplotlib.figure import Figure

from builder.core.parallel import get_core_count
from builder.protocol import outputs
from builder.protocol.messages import LabelTranslations
from builder.protocol.outputs import Output, SvgImage
from builder.worker.plots.export import export_figure

# A fork costs as much as the export of a small figure. The size of the SVG stands for the time, because it repeats.
_MIN_SVG_LENGTH_TIMES_SPARE_CORES = 40_000


class _Task(NamedTuple):
    placeholder: outputs.Figure
    figure: Figure
    dpi: float
    pid: int
    pipe_descriptor: int


class ParallelExporter:
    """Exports figures in forks, and gives a placeholder for each until its result is needed."""

    def __init__(
        self, labels: LabelTranslations, fork_context: Callable[[], AbstractContextManager[None]] | None
    ) -> None:
        """`fork_context` pauses tracing. It is None in a worker that may not fork."""
        self.figure_text: set[str] = set()
        self._labels = labels
        self._fork_context = fork_context
        self._process_count = get_core_count()
        self._submitted_figures: WeakSet[Figure] = WeakSet()
        self._submitted_count = 0
        self._last_svg_length = 0
        self._tasks: deque[_Task] = deque()
        self._results: dict[SvgImage, outputs.Figure] = {}

    def submit(self, figure: Figure, dpi: float) -> outputs.Figure:
        """Return the output for `figure`, or a placeholder while a fork exports it."""
        if figure in self._submitted_figures:  # Rendering changes a figure's layout, which later frames would see.
            self._fork_context = None
        self._submitted_figures.add(figure)
        self._submitted_count += 1
        # The first two are exported in the worker: they fill its caches, and show whether frames share a figure.
        is_worth_a_fork = self._last_svg_length * (self._process_count - 1) >= _MIN_SVG_LENGTH_TIMES_SPARE_CORES
        if sys.platform != "linux" or not self._fork_context or not is_worth_a_fork or self._submitted_count <= 2:
            return self._export_in_worker(figure, dpi)
        while len(self._tasks) >= self._process_count:
            self._finish_oldest_task()
        with self._fork_context():
            has_threads = len(os.listdir("/proc/self/task")) > 1
        if has_threads:
            return self._export_in_worker(figure, dpi)
        with self._fork_context():
            reader, writer = os.pipe()
            pid = os.fork()
        if pid == 0:
            try:
                warnings.showwarning = lambda *_, **__: os._exit(1)  # The worker then exports it, and warns.
                with open(writer, "wb") as pipe:
                    pipe.write(msgspec.json.encode(export_figure(figure, self._labels, dpi)))
            finally:
                os._exit(0)
        os.close(writer)
        placeholder = outputs.Figure(SvgImage("", (self._submitted_count, 0, 0, 0)))
        self._tasks.append(_Task(placeholder, figure, dpi, pid, reader))
        return placeholder

    def resolve_output(self, output: Output) -> Output:
        """Return the figure that the placeholder `output` stands for, and any other output unchanged."""
        while self._tasks:
            self._finish_oldest_task()
        if isinstance(output, outputs.Figure):
            return self._results.get(output.image, output)
        return output

    def close(self) -> None:
        """Discard the exports that are still running."""
        for task in self._tasks:
            os.close(task.pipe_descriptor)
        while self._tasks:
            os.kill(self._tasks[0].pid, 9)
            os.waitpid(self._tasks.popleft().pid, 0)

    def _finish_oldest_task(self) -> None:
        task = self._tasks.popleft()
        with open(task.pipe_descriptor, "rb") as pipe:
            data = pipe.read()
        os.waitpid(task.pid, 0)
        try:
            output, strings = msgspec.json.decode(data, type=tuple[outputs.Figure, set[str]])
            self.figure_text |= strings
        except msgspec.DecodeError:
            output = self._export_in_worker(task.figure, task.dpi)
        self._results[task.placeholder.image] = output

    def _export_in_worker(self, figure: Figure, dpi: float) -> outputs.Figure:
        output, strings = export_figure(figure, self._labels, dpi)
        self.figure_text |= strings
        self._last_svg_length = sum(len(image.svg) for image in (output.image, *output.translations.values()))
        return output
