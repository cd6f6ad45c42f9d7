"""Mermaid diagrams, drawn at build time."""

import re

from markdown_it.token import Token

from builder.core import limits
from builder.core.diagnostics import BuildError
from builder.render.context import RenderContext
from builder.render.figures import render_float
from builder.render.text import escape, to_plain_text


def render_diagram(token: Token, context: RenderContext) -> str:
    options = token.meta["options"]
    if not options.get("include", True):
        return ""
    caption = context.render_inline_text(" ".join(options.get("fig-cap", ())))
    alt = " ".join(options.get("fig-alt", ())) or to_plain_text(caption) or context.strings["figure"]
    with context.catch_errors():
        link = context.add_asset(_draw_mermaid(token.content).encode(), ".svg")
        image = f'<img class="diagram own-colors" src="{link}" alt="{escape(alt)}">'
        return render_float({"id": options.get("label", "")}, caption, lambda: image, context)
    return ""


def _draw_mermaid(source: str) -> str:
    try:
        import merman
    except ImportError:
        raise BuildError(
            "a Mermaid diagram needs builder's `diagrams` extra", "Run python -m pip install merman."
        ) from None
    if len(source) > limits.MAX_DIAGRAM_LENGTH:
        raise BuildError(f"a diagram may have {limits.MAX_DIAGRAM_LENGTH:,} characters at most")
    try:
        svg = str(merman.Merman().render_svg(source, None))
    except merman.MermanError as error:
        raise BuildError(f"this diagram is not valid: {getattr(error, 'message', error)}") from None
    # A width of 100% would hide the diagram's own size, which its view box has.
    return re.sub(r'(<svg\b[^<>]*?) width="100%"', r"\1", svg, count=1)
