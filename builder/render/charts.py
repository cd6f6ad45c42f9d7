"""Plotly, Vega-Lite and Bokeh charts: the data goes to a file, and the theme's script draws it."""

import json
from importlib.util import find_spec
from typing import Any

from builder.core.diagnostics import BuildError
from builder.protocol.outputs import Chart
from builder.render.context import RenderContext
from builder.render.links import LIBRARY_SCHEME
from builder.render.text import escape

# The module that has each library's scripts, and its distribution.
_PROVIDERS = {"plotly": ("plotly", "plotly"), "vega": ("vl_convert", "vl-convert-python"), "bokeh": ("bokeh", "bokeh")}
_DEFAULT_HEIGHT = 450
_PLOTLY_TEXT_KEYS = {"text", "name", "title", "label", "ticktext", "labels", "x", "y", "hovertext", "legendgroup"}
_BOKEH_BUNDLES = {
    "bokeh-gl": ('"webgl"',),
    "bokeh-widgets": ("Slider", "Select", "Button", "Input", "Div", "Toggle", "Group", "Table", "Text", "Picker"),
    "bokeh-tables": ("DataTable",),
    "bokeh-mathjax": ("$$", '"TeX"'),
}


def render_chart(chart: Chart, alt: str, context: RenderContext) -> str:
    """Return an element of the chart's final height, with a static form for readers without JavaScript."""
    module_name, distribution = _PROVIDERS[chart.library]
    if not find_spec(module_name):
        hint = f"Install it (python -m pip install {distribution}), and list it under dependencies in pyproject.toml."
        raise BuildError(f"this chart needs the scripts of the package {distribution}", hint)
    spec = json.loads(chart.spec, parse_constant=lambda _: None)
    description = escape(alt or context.strings["figure"])
    fallback = f'<p class="note">{description} <a href="#content">{context.get_string("chart_needs_script")}</a></p>'
    scripts = [chart.library]
    height = _DEFAULT_HEIGHT
    if chart.library == "plotly":
        spec = _localize_plotly(spec, context)
        height = spec["layout"].get("height") or height
    elif chart.library == "vega":
        spec = _localize_vega(spec, context)
        svg = _render_vega_svg(spec)
        if svg:
            fallback = f'<img src="{context.add_asset(svg.encode(), ".svg")}" alt="{description}">'
            height = int(float(svg.partition(' height="')[2].partition('"')[0] or height))
    else:
        scripts += [name for name, words in _BOKEH_BUNDLES.items() if any(word in chart.spec for word in words)]
        height = (
            spec["doc"]["roots"][0].get("attributes", {}).get("height") or 600
            if isinstance(spec["doc"]["roots"], list)
            else 600
        )
    context.scripts.append("charts.js")
    spec_link = context.add_asset(json.dumps(spec, separators=(",", ":")).encode(), ".json")
    return (
        f'<builder-chart data-library="{chart.library}" data-spec="{spec_link}" '
        f'role="figure" aria-label="{description}" '
        f'data-scripts="{", ".join(LIBRARY_SCHEME + name for name in scripts)}" '
        f'data-failed="{context.get_string("load_failed")}" '
        f'style="--height:{escape(str(height))}px"><div class="fallback">{fallback}</div></builder-chart>\n'
    )


def _translate_plotly(node: Any, context: RenderContext, key: str = "") -> Any:
    if isinstance(node, dict):
        return {
            name: child if name == "template" else _translate_plotly(child, context, name)
            for name, child in node.items()
        }
    if isinstance(node, list):
        return [_translate_plotly(child, context, key) for child in node]
    if isinstance(node, str) and key == "hovertemplate":
        return "<br>".join("=".join(map(context.translate_label, line.split("="))) for line in node.split("<br>"))
    if isinstance(node, str) and key in (*_PLOTLY_TEXT_KEYS, "categoryarray", "parents"):
        return context.translate_label(node)
    return node


def _localize_plotly(spec: dict[str, Any], context: RenderContext) -> dict[str, Any]:
    if context.version.front_matter.labels:
        spec = _translate_plotly(spec, context)
    spec["layout"] = {"separators": context.locale.decimal_symbol + context.locale.group_symbol} | (
        spec.get("layout") or {}
    )
    return spec


def _translate_vega(node: Any, context: RenderContext, key: str = "") -> Any:
    """Translate titles. Data stays as it is, because filters and scales refer to it."""
    if isinstance(node, list):
        return [_translate_vega(child, context, key) for child in node]
    if isinstance(node, str) and key in ("title", "subtitle", "text"):
        return context.translate_label(node)
    if not isinstance(node, dict) or key in ("data", "datasets"):
        return node
    node = {name: _translate_vega(child, context, name) for name, child in node.items()}
    field = node.get("field")
    if isinstance(field, str) and "title" not in node and "aggregate" not in node and key != "sort" and "type" in node:
        node["title"] = context.translate_label(field)
    return node


def _localize_vega(spec: dict[str, Any], context: RenderContext) -> dict[str, Any]:
    if context.version.front_matter.labels:
        spec = _translate_vega(spec, context)
    number_locale = {
        "decimal": context.locale.decimal_symbol,
        "thousands": context.locale.group_symbol,
        "grouping": [3],
        "currency": ["$", ""],
    }
    config = spec.setdefault("config", {})
    config.setdefault("locale", {"number": number_locale})
    rows = [
        row
        for rows in spec.get("datasets", {}).values()
        if isinstance(rows, list)
        for row in rows
        if isinstance(row, dict)
    ]
    labels = context.version.front_matter.labels
    categories = (
        {value for row in rows for value in row.values() if isinstance(value, str) and value in labels}
        if labels
        else set()
    )
    if categories:
        cases = "".join(
            f"datum.label==={json.dumps(text)}?{json.dumps(context.translate_label(text))}:"
            for text in sorted(categories)
        )
        for guide in ("axis", "legend", "header"):
            config.setdefault(guide, {}).setdefault("labelExpr", f"{cases}datum.label")
    return spec


def _render_vega_svg(spec: dict[str, Any]) -> str:
    """Return the chart as SVG, or "" if that needs data from a URL: a build does not fetch it."""
    import vl_convert

    if '"url":' in json.dumps({key: value for key, value in spec.items() if key != "datasets"}):
        return ""
    convert = vl_convert.vega_to_svg if "/vega/" in spec.get("$schema", "") else vl_convert.vegalite_to_svg
    try:
        return str(convert(spec, allowed_base_urls=[]))
    except ValueError as error:
        raise BuildError(
            f"Vega-Lite cannot draw this chart: {str(error).strip().partition(chr(10))[2][:200]}"
        ) from None
