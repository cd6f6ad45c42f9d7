"""Imports heavy libraries before a job starts."""

import gc
import io
import sys
import warnings
from collections.abc import Iterable
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from builder.inputs.installation import is_installed


def preload_modules(module_names: Iterable[str]) -> None:
    """Import each module that is installed. If one fails, the post's own import reports that at its line."""
    missing_names = [name for name in module_names if name not in sys.modules]
    if not missing_names:
        return
    gc.disable()
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        for name in missing_names:
            spec = find_spec(name.partition(".")[0])
            if spec and is_installed(spec.origin or ""):
                with suppress(Exception):
                    import_module(name)
    if "numpy" in sys.modules:  # Its readers import these on first use.
        for name in ("urllib.parse", "gzip", "bz2", "lzma"):
            with suppress(ImportError):
                import_module(name)
    if "matplotlib.figure" in sys.modules:
        import_module("builder.worker.plots.collector")
    gc.freeze()  # The collector never touches these objects, so forks share their memory.
    gc.enable()


def prime_caches() -> None:
    """Make a figure with each plotting library that is loaded, so that every fork inherits what the first one loads."""
    if "matplotlib.pyplot" in sys.modules:
        _prime_matplotlib(sys.modules["matplotlib.pyplot"])
    if "plotly" in sys.modules:
        with suppress(Exception):  # The post's own call reports a broken installation at its line.
            _prime_plotly()
    gc.collect()
    gc.freeze()


def _prime_plotly() -> None:
    """Plotly imports some hundred modules of its own on first use."""
    objects = import_module("plotly.graph_objects")
    objects.Figure(objects.Scatter(x=[0], y=[0]), {"template": "plotly"}).to_dict()
    if "plotly.express" in sys.modules and "pandas" in sys.modules:
        sys.modules["plotly.express"].line(sys.modules["pandas"].DataFrame({"x": [0], "y": [0]}), x="x", y="y")


def _prime_matplotlib(pyplot: ModuleType) -> None:
    from builder.worker.plots.export import export_figure, ignore_glyph_warnings
    from builder.worker.plots.text_metrics import load_common_advances

    load_common_advances()
    with warnings.catch_warnings():
        ignore_glyph_warnings()  # Compiles its pattern.
        figure, axes = pyplot.subplots()
        axes.plot([0, 1], "o-", label="line")
        axes.set(xlabel="x", ylabel="y")
        axes.legend()
        export_figure(figure, {"other": {"x": "translated"}})
        pyplot.close(figure)
