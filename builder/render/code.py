"""A block of code with its file name, line numbers, annotations, caption and fold."""

import re

from markdown_it.token import Token

from builder.render.context import RenderContext
from builder.render.figures import render_float
from builder.render.highlight import ANNOTATION_MARKER, render_code_block
from builder.render.text import escape
from builder.source.syntax.attributes import Attributes, get_classes

_MAX_LINE_NUMBER = 100_000


def render_listing(code: str, language: str, attributes: Attributes, context: RenderContext, caption: str = "") -> str:
    """Return `code` as the `attributes` of its fence, or the same options of its cell, ask for."""
    line_numbers = attributes.get("code-line-numbers", "false").lower()
    ranges = f"{line_numbers} {attributes.get('hl_lines', '')}"
    marked_lines = {
        line
        for first, last in re.findall(r"(\d+)(?:-(\d+))?", ranges)[:100]
        for line in range(int(first[:6]), min(int((last or first)[:6]), _MAX_LINE_NUMBER) + 1)
    }
    has_number_class = not {"numberLines", "number-lines"}.isdisjoint(get_classes(attributes))
    is_followed_by_list = context.next_token is not None and context.next_token.type == "ordered_list_open"
    has_annotations = is_followed_by_list and bool(ANNOTATION_MARKER.search(code))
    if has_annotations and context.next_token:
        context.next_token.attrs["class"] = "annotations"
    has_line_numbers = line_numbers != "false" or has_number_class or "linenums" in attributes
    html = render_code_block(
        code, language, has_line_numbers=has_line_numbers, marked_lines=marked_lines, has_annotations=has_annotations
    )
    filename = attributes.get("filename") or attributes.get("title")
    if filename:
        html = f'<div class="named-code"><p class="filename">{escape(filename)}</p>{html}</div>\n'
    if attributes.get("id") or caption:
        return render_float({"id": attributes.get("id", "")}, caption, lambda: html, context, "lst")
    return html


def render_fence(token: Token, context: RenderContext) -> str:
    attributes: Attributes = token.meta.get("attributes", {})
    next_token = context.next_token
    caption = context.render_inline_text(attributes.get("lst-cap", ""))
    context.next_token = next_token
    return render_listing(token.content, token.meta.get("language", ""), attributes, context, caption)


def render_fold(summary: str, html: str, *, is_open: bool = False) -> str:
    return f'<details class="fold"{" open" if is_open else ""}><summary>{summary}</summary>{html}</details>\n'
