"""Spans, raw inline content, and attributes after an image, a link or a code span."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from builder.source.syntax.attributes import ATTRIBUTES, parse_attributes

_ATTRIBUTES = re.compile(rf"{ATTRIBUTES}|\{{ *\}}")
_RAW_FORMAT = re.compile(r"\{=(\w+)\}")


def register(parser: MarkdownIt) -> None:
    parser.inline.ruler.after("link", "span", _parse_span)
    parser.inline.ruler.push("trailing_attributes", _parse_trailing_attributes)


def _parse_span(state: StateInline, silent: bool) -> bool:
    """Parse `[text]{.class}`."""
    if silent or state.src[state.pos] != "[" or "]{" not in state.src:
        return False
    text_end = state.md.helpers.parseLinkLabel(state, state.pos, False)
    match = _ATTRIBUTES.match(state.src, text_end + 1, state.posMax) if text_end > 0 else None
    if not match:
        return False
    outer_end = state.posMax
    state.push("span_open", "span", 1).meta = {"attributes": parse_attributes(match[0])}
    state.pos += 1
    state.posMax = text_end
    state.md.inline.tokenize(state)
    state.push("span_close", "span", -1)
    state.pos = match.end()
    state.posMax = outer_end
    return True


def _parse_trailing_attributes(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] != "{" or silent or state.pending or not state.tokens:
        return False
    owner = state.tokens[-1]
    if owner.type not in ("image", "link_close", "code_inline"):
        return False
    raw_format = _RAW_FORMAT.match(state.src, state.pos, state.posMax) if owner.type == "code_inline" else None
    match = raw_format or _ATTRIBUTES.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if raw_format:
        owner.type = "html_inline"
        owner.content = owner.content if raw_format[1].startswith("html") else ""
    else:
        if owner.type == "link_close":
            owner = next(token for token in reversed(state.tokens) if token.type == "link_open")
        owner.meta["attributes"] = parse_attributes(match[0])
    state.pos = match.end()
    return True
