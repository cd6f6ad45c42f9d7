"""Recognizes Plotly, Vega and Bokeh charts in the HTML and scripts that those libraries write for notebooks."""

import json
import re
from collections.abc import Mapping
from typing import Any

from builder.core.text import join_lines
from builder.protocol.outputs import Chart

_PLOTLY_CALL = re.compile(r"""Plotly\.(?:newPlot|plot)\(\s*["'][\w-]+["'],\s*(?=\[)""")
_PLOTLY_FRAMES = re.compile(r"""Plotly\.addFrames\(\s*["'][\w-]+["'],\s*(?=\[)""")
_VEGA_CALL = re.compile(r"""\}\)\((?=\{\s*"(?:config|\$schema|usermeta|data|layer|mark|[hv]?concat)")""")
_BOKEH_DOCUMENT = re.compile(r"\bdocs_json = (?=\{)")
_BOKEH_PLACEHOLDER = re.compile(r'\s*<div[^>]* data-root-id="[\w-]+"[^>]*></div>\s*')
_BOKEH_ID = re.compile(r'("(?:id|root_id)":")(p?\d+|[0-9a-f-]{36})"')
_ANIMATION_ICONS = {
    "minus": "−",
    "fast-backward": "⇤",
    "step-backward": "‹",
    "play fa-flip-horizontal": "◂",
    "pause": "‖",
    "play": "▸",
    "step-forward": "›",
    "fast-forward": "⇥",
    "plus": "+",
}
_decode_json = json.JSONDecoder().raw_decode


def create_chart(library: str, spec: Any) -> Chart:
    """Return a chart for `spec`, with generated ids replaced by ones that are the same in every build."""
    text = json.dumps(spec, separators=(",", ":"))
    if library == "bokeh":
        numbers: dict[str, int] = {}
        text = _BOKEH_ID.sub(lambda match: f'{match[1]}p{numbers.setdefault(match[2], len(numbers))}"', text)
    return Chart(library, text)


def extract_chart(source: str) -> Chart | None:
    """Return the one chart that the HTML or JavaScript in `source` draws, or None."""
    try:
        calls = list(_PLOTLY_CALL.finditer(source)) if "Plotly." in source else []
        if len(calls) == 1:
            return create_chart("plotly", _read_plotly_arguments(source, calls[0].end()))
        call = _VEGA_CALL.search(source) if "vegaEmbed" in source else None
        if call:
            return create_chart("vega", _decode_json(source, call.end())[0])
        call = _BOKEH_DOCUMENT.search(source) if "Bokeh" in source else None
        if call:
            (document,) = _decode_json(source, call.end())[0].values()
            roots = document["roots"]
            root_id = roots["root_ids"][0] if isinstance(roots, dict) else roots[0]["id"]
            return create_chart("bokeh", {"root_id": root_id, "doc": document, "version": document.get("version")})
    except ValueError, LookupError, RecursionError:
        return None
    return None


def _read_plotly_arguments(source: str, offset: int) -> dict[str, Any]:
    data, offset = _decode_json(source, offset)
    spec = {"data": data, "layout": _decode_json(source, source.index("{", offset))[0]}
    frames = _PLOTLY_FRAMES.search(source, offset)
    if frames:
        spec["frames"] = _decode_json(source, frames.end())[0]
    return spec


def is_loader_bundle(bundle: Mapping[str, Any]) -> bool:
    """Return whether `bundle` only loads a chart library into a notebook, or reserves an element for a chart."""
    if any("_load.v0+json" in mime_type for mime_type in bundle):
        return True
    html = join_lines(bundle.get("text/html") or "")
    if "window.PlotlyConfig" in html or "window._Plotly" in html:
        return "plotly-graph-div" not in html
    return "Loading BokehJS" in html or bool(_BOKEH_PLACEHOLDER.fullmatch(html))


def remove_loaders(html: str) -> str:
    """Return `html` without the icon font that matplotlib's animation player loads from another host."""
    if "anim-buttons" not in html:
        return html
    html = re.sub(r"<link[^>]*font-awesome[^>]*>", "", html)
    return re.sub(r'<i class="fa fa-([\w -]+)"></i>', lambda match: _ANIMATION_ICONS.get(match[1], ""), html)
