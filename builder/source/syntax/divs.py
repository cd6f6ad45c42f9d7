"""Fenced divs, and the other spellings of a callout: GitHub's alerts and MkDocs' admonitions."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore

from builder.source.readers.fences import FenceTracker
from builder.source.syntax.attributes import ATTRIBUTES, Attributes, get_classes, parse_attributes, split_attributes
from builder.source.syntax.references import get_reference_kind
from builder.source.syntax.state import INTERRUPTED_BLOCKS, get_line_text, get_parse_state, line_starts_with

CALLOUT_KINDS = ("note", "tip", "warning", "caution", "important")
PROOF_CLASSES = ("proof", "remark", "solution")
_OPENING = re.compile(rf":{{3,}}+\s*+(?:({ATTRIBUTES}|\{{\s*\}})|\{{?\.?([\w-]++)\}}?)[\s:]*")
_CLOSING = re.compile(r":{3,}+\s*")
_MARKER_LINE = re.compile(r"(?:(?:[-*+]|\d+[.)]) +)?:::")
_ALERT = re.compile(rf"(?i)\[!({'|'.join(CALLOUT_KINDS)})\][ \t]*(?:\n|$)")
_ADMONITION = re.compile(r'(!!!|\?\?\?\+?) +([a-z]+)(?: +[a-z ]+?)?(?: +"(.*)")?\s*')
_ADMONITION_KINDS = {"hint": "tip", "success": "tip", "danger": "caution", "error": "caution", "failure": "caution"}
_ADMONITION_INDENT = 4


def register(parser: MarkdownIt) -> None:
    parser.block.ruler.before("fence", "div", _parse_div, {"alt": INTERRUPTED_BLOCKS})
    parser.block.ruler.before("fence", "admonition", _parse_admonition)
    parser.core.ruler.after("block", "div_titles", _convert_alerts_and_titles)


def _push_div(state: StateBlock, start: int, content_end: int, attributes: Attributes) -> None:
    token = state.push("div_open", "div", 1)
    token.map = [start, content_end]
    token.meta = {"attributes": attributes}
    outer_line_max = state.lineMax
    outer_parent_type = state.parentType
    state.lineMax = content_end
    state.parentType = "div"
    state.md.block.tokenize(state, start + 1, content_end)
    state.lineMax = outer_line_max
    state.parentType = outer_parent_type
    state.push("div_close", "div", -1)


def _parse_div(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not line_starts_with(state, start, ":::"):
        return False
    if silent:
        return True
    parse_state = get_parse_state(state.env)
    state.line = start + 1
    opening = _OPENING.fullmatch(get_line_text(state, start))
    if not opening:
        parse_state.report_error(
            start + 1, "this ::: neither opens a block nor closes one", "Open one as ::: {.callout-note}."
        )
        return True
    closing_line = _find_closing_line(state, start, end)
    if closing_line is None:
        parse_state.report_error(start + 1, "this block is never closed", "End it with a line of :::.")
        state.line = end
        return True
    _push_div(state, start, closing_line, parse_attributes(opening[1] or f".{opening[2]}"))
    state.line = closing_line + 1
    return True


def _find_closing_line(state: StateBlock, start: int, end: int) -> int | None:
    depth = 1
    fences = FenceTracker()
    for line in range(start + 1, end):
        if not state.isEmpty(line) and state.sCount[line] < state.blkIndent:
            break
        text = get_line_text(state, line)
        fences.add_line(text)
        if not fences.open_marker and _MARKER_LINE.match(text):
            depth += -1 if _CLOSING.fullmatch(text) else 1
            if depth == 0:
                return line
    return None


def _parse_admonition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse `!!! note "Title"` with indented content."""
    match = (
        _ADMONITION.fullmatch(get_line_text(state, start)) if line_starts_with(state, start, ("!!!", "???")) else None
    )
    if not match:
        return False
    indent = state.sCount[start] + _ADMONITION_INDENT
    content_end = start + 1
    while content_end < end and (state.isEmpty(content_end) or state.sCount[content_end] >= indent):
        content_end += 1
    marker, kind, title = match.groups()
    callout_kind = kind if kind in CALLOUT_KINDS else _ADMONITION_KINDS.get(kind, "note")
    attributes = {"class": f"callout-{callout_kind}", "title": title or ("" if kind == callout_kind else kind.title())}
    if marker != "!!!":
        attributes["collapse"] = "false" if marker.endswith("+") else "true"
    outer_indent = state.blkIndent
    state.blkIndent = indent
    _push_div(state, start, content_end, attributes)
    state.blkIndent = outer_indent
    state.line = content_end
    return True


def _takes_title(attributes: Attributes) -> bool:
    if any(name.startswith("callout") or name in PROOF_CLASSES for name in get_classes(attributes)):
        return True
    return get_reference_kind(attributes.get("id", "")) not in (None, "fig", "tbl", "lst", "sec", "eq")


def _convert_alerts_and_titles(state: StateCore) -> None:
    """Turn each alert into a callout, and the leading heading of a callout or theorem into its title."""
    tokens = state.tokens
    open_quotes = []
    dropped_indexes = set[int]()
    for index, token in enumerate(tokens):
        if token.type == "blockquote_open":
            open_quotes.append(token)
            alert = _ALERT.match(tokens[index + 2].content) if tokens[index + 1].type == "paragraph_open" else None
            if alert:
                token.type = "div_open"
                token.meta = {"attributes": {"class": f"callout-{alert[1].lower()}"}}
                text = tokens[index + 2]
                text.content = text.content[alert.end() :]
                text.map = [line + 1 for line in text.map or ()]
                if not text.content:
                    dropped_indexes.update(range(index + 1, index + 4))
        elif token.type == "blockquote_close":
            if open_quotes.pop().type == "div_open":
                token.type = "div_close"
        elif token.type == "div_open" and tokens[index + 1].type == "heading_open":
            attributes = token.meta["attributes"]
            if _takes_title(attributes) and not attributes.get("title") and not attributes.get("name"):
                attributes["title"] = split_attributes(tokens[index + 2].content)[0]
                dropped_indexes.update(range(index + 1, index + 4))
    if dropped_indexes:
        tokens[:] = [token for index, token in enumerate(tokens) if index not in dropped_indexes]
