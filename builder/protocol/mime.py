"""The registry that turns a Jupyter MIME bundle, live or saved, into an output."""

import base64
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from builder.core.text import join_lines, replace_surrogates
from builder.protocol import charts
from builder.protocol.outputs import REPR, HtmlOutput, ImageOutput, Markdown, Output, TextOutput, UnsupportedOutput
from builder.protocol.terminal import apply_terminal_controls

type MimeBundle = Mapping[str, Any]
type Formatter = Callable[[Any, Mapping[str, Any]], Output | None]
"""Takes the data and metadata of one MIME type. Returns None to let the next type in the bundle be used."""

MEDIA_SUFFIXES = {
    "image/svg+xml": ".svg",
    "image/png": ".png",
    "image/jpeg": ".jpeg",
    "image/gif": ".gif",
    "image/webp": ".webp",
    "audio/wav": ".wav",
    "audio/x-wav": ".wav",
    "audio/mpeg": ".mp3",
    "audio/ogg": ".ogg",
    "video/mp4": ".mp4",
    "video/webm": ".webm",
}
_WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"
# A script that uses one of these operates the notebook's interface: it resizes a frame, saves, or formats a cell.
_NOTEBOOK_API = re.compile(r"google\.colab\.|(IPython|Jupyter)\.notebook\b|^download\(\"download_")
_PLACEHOLDER_TEXT = re.compile(r"\s*(<[\w. ]+(object|at 0x\w+)?>)?\s*")


def join_text(data: Any) -> str:
    """Return text that a notebook may have stored as a list of lines."""
    if isinstance(data, bytes):
        return data.decode(errors="replace")
    return replace_surrogates(join_lines(data))


def decode_media(mime_type: str, data: Any) -> bytes:
    """Return the content of a file that a bundle holds as bytes, text or Base64."""
    if isinstance(data, bytes):
        return data
    text = join_text(data)
    if mime_type == "image/svg+xml" and "<" in text:
        return text.encode()
    return base64.b64decode(text + "==")


def _format_html(data: Any, _metadata: Mapping[str, Any]) -> Output | None:
    html = join_text(data)
    if not html.strip():
        return None
    return charts.extract_chart(html) or HtmlOutput(charts.remove_loaders(html))


def _format_latex(data: Any, _metadata: Mapping[str, Any]) -> Output:
    """A lone formula becomes a display formula. Text with formulas in it is left as it is."""
    latex = join_text(data)
    formula = re.fullmatch(r"\s*(\$*)([^$]*)\1\s*", latex)
    if not formula:
        return Markdown(latex)
    return Markdown(f"$$\n{' '.join(formula[2].split())}\n$$")


def _create_media_formatter(mime_type: str) -> Formatter:
    def format_media(data: Any, metadata: Mapping[str, Any]) -> Output:
        width = metadata.get("width")
        if not isinstance(width, int | float):
            width = 0
        return ImageOutput(MEDIA_SUFFIXES[mime_type], decode_media(mime_type, data), round(width))

    return format_media


def _format_json(data: Any, _metadata: Mapping[str, Any]) -> Output:
    return TextOutput(replace_surrogates(json.dumps(data, indent=2, ensure_ascii=False, default=str)), REPR)


_FORMATTERS: dict[re.Pattern[str], Formatter] = {
    re.compile(pattern): formatter
    for pattern, formatter in {
        r"application/vnd\.plotly\.v\d\+json": lambda data, _: charts.create_chart("plotly", data),
        r"application/vnd\.vega(lite)?\.v\d+[+.]json": lambda data, _: charts.create_chart("vega", data),
        "text/html": _format_html,
        "text/markdown": lambda data, _: Markdown(join_text(data)),
        "text/latex": _format_latex,
        **{re.escape(mime_type): _create_media_formatter(mime_type) for mime_type in MEDIA_SUFFIXES},
        "application/javascript": lambda data, _: charts.extract_chart(join_text(data)),
        r"application/([\w.-]+\+)?json(?<!widget-view\+json)(?<!colaboratory.intrinsic\+json)": _format_json,
    }.items()
}
"""In order of preference."""


def format_bundle(bundle: MimeBundle, metadata: Mapping[str, Any] | None = None) -> Output | None:
    """Return the richest form in `bundle` that a page can show, or None if the bundle only sets up a notebook."""
    if charts.is_loader_bundle(bundle) or _NOTEBOOK_API.search(join_text(bundle.get("application/javascript", ""))):
        return None
    metadata = metadata or {}
    if _WIDGET_TYPE in bundle:  # A widget's JSON is its state, not its static form.
        bundle = {mime_type: data for mime_type, data in bundle.items() if mime_type != "application/json"}
    for pattern, formatter in _FORMATTERS.items():
        for mime_type in filter(pattern.fullmatch, bundle):
            own_metadata = metadata.get(mime_type)
            output = formatter(bundle[mime_type], own_metadata if isinstance(own_metadata, dict) else metadata)
            if output is not None:
                return output
    text = apply_terminal_controls(join_text(bundle.get("text/plain", "")))
    other_types = sorted(bundle.keys() - {"text/plain", "text/html", _WIDGET_TYPE})
    if other_types and _PLACEHOLDER_TEXT.fullmatch(text):
        return UnsupportedOutput(other_types[0])
    if not text.strip() or ("text/html" in bundle and _PLACEHOLDER_TEXT.fullmatch(text)):
        return None
    return TextOutput(text, REPR)
