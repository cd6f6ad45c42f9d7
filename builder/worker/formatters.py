"""Turns a Python object into outputs: by its type if it has a formatter here, or else through its MIME bundle."""

import itertools
import json
import re
import sys
from collections.abc import Callable
from typing import Any

from builder.protocol import mime
from builder.protocol.charts import create_chart
from builder.protocol.outputs import REPR, Explorer, HtmlOutput, Markdown, Output, Table, TextOutput
from builder.protocol.paths import SitePaths
from builder.worker.tables import is_dataframe, truncate_dataframe
from builder.worker.values import call_repr_method, get_package_name, get_stable_repr

_REPR_METHOD_TYPES = {
    "html": "text/html",
    "markdown": "text/markdown",
    "latex": "text/latex",
    "svg": "image/svg+xml",
    "png": "image/png",
    "jpeg": "image/jpeg",
    "json": "application/json",
    "javascript": "application/javascript",
}
_UUID = r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
# pandas' Styler, a UUID, and Great Tables.
_RANDOM_ID = re.compile(rf"""\sid=["'](?:[\w-]*?(T_[0-9a-f]{{5}}|{_UUID})|([a-z]{{10}})(?=" style="padding-left))""")


def _is_instance(value: object, package: str, *class_names: str) -> bool:
    """Test the type of `value` without importing `package`."""
    return any(
        base.__module__.partition(".")[0] == package and base.__name__ in class_names for base in type(value).__mro__
    )


def _format_plotly_figure(figure: Any) -> Output:
    return create_chart("plotly", json.loads(figure.to_json()))


def _format_altair_chart(chart: Any) -> Output:
    with sys.modules["altair"].data_transformers.enable("default", max_rows=None):
        return create_chart("vega", chart.to_dict())


def _format_bokeh_layout(layout: Any) -> Output:
    from bokeh.embed import json_item  # type: ignore[import-not-found, unused-ignore]

    return create_chart("bokeh", json_item(layout))


def _format_sympy_container(container: Any) -> Output:
    return Markdown(f"$$\n{sys.modules['sympy'].latex(container)}\n$$")


def _is_sympy_container(value: Any) -> bool:
    if "sympy" not in sys.modules or type(value) not in (list, tuple, set, dict):
        return False
    items = [*value, *value.values()] if isinstance(value, dict) else list(value)
    symbolic = [get_package_name(item) == "sympy" or _is_sympy_container(item) for item in items[:100]]
    is_supported = [
        is_symbolic or type(item) in (int, float) for item, is_symbolic in zip(items, symbolic, strict=False)
    ]
    return any(symbolic) and all(is_supported)


_TYPE_FORMATTERS: list[tuple[Callable[[Any], bool], Callable[[Any], Output]]] = [
    (lambda value: isinstance(value, Table | Markdown | Explorer), lambda value: value),
    (is_dataframe, truncate_dataframe),
    (lambda value: _is_instance(value, "plotly", "BaseFigure"), _format_plotly_figure),
    (lambda value: _is_instance(value, "altair", "TopLevelMixin"), _format_altair_chart),
    (lambda value: _is_instance(value, "bokeh", "UIElement", "LayoutDOM"), _format_bokeh_layout),
    (_is_sympy_container, _format_sympy_container),
]


class OutputFormatter:
    """Formats the values of one job."""

    def __init__(self, paths: SitePaths) -> None:
        self._paths = paths
        self._id_numbers = itertools.count(1)
        self.discard_figure: Callable[[Any], None] = lambda _figure: None
        """Closes the figure of an animation, which would otherwise be shown as well."""

    def format_value(self, value: Any) -> list[Output]:
        """Return the outputs that show `value`. An object that displays itself has none."""
        for matches, format_output in _TYPE_FORMATTERS:
            if matches(value):
                return [format_output(value)]
        if _is_instance(value, "matplotlib", "Animation"):
            html = value._repr_html_() or value.to_jshtml()
            self.discard_figure(value._fig)
            return self.format_bundle({"text/html": html}, None)
        if callable(getattr(type(value), "_ipython_display_", None)):
            value._ipython_display_()
            return []
        return self.format_bundle(*_create_bundle(value))

    def format_bundle(self, bundle: mime.MimeBundle, metadata: Any) -> list[Output]:
        """Return the outputs that show a MIME bundle."""
        output = mime.format_bundle(bundle, metadata)
        match output:
            case None:
                return []
            case HtmlOutput(html=html):
                return [HtmlOutput(self._normalize_html_ids(self._paths.redact_paths(html)))]
            case TextOutput(text=text):
                return [TextOutput(self._paths.redact_paths(text), REPR)]
        return [output]

    def _normalize_html_ids(self, html: str) -> str:
        """Replace the random ids that libraries generate, which would make every build differ."""
        random_ids = dict.fromkeys("".join(groups) for groups in _RANDOM_ID.findall(html))
        if not random_ids:
            return html
        stable_ids = {random_id: f"html{next(self._id_numbers)}x" for random_id in random_ids}
        return re.sub("|".join(stable_ids), lambda match: stable_ids[match[0]], html)


def _create_bundle(value: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the MIME bundle of `value` and its metadata, from the methods that Jupyter calls."""
    bundle: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    if callable(getattr(type(value), "_repr_mimebundle_", None)):
        data = value._repr_mimebundle_(include=None, exclude=None)
        if isinstance(data, tuple):
            data, metadata = data
        bundle = dict(data or {})
    if bundle.keys() <= {"text/plain"}:
        for name, mime_type in _REPR_METHOD_TYPES.items():
            data, own_metadata = call_repr_method(value, name)
            if data:
                bundle[mime_type] = data
                metadata = {mime_type: own_metadata}
                break
    if "text/plain" not in bundle:
        bundle["text/plain"] = get_stable_repr(value)
    return bundle, metadata
