"""Pandoc reads the lines between HTML block tags as Markdown, with no blank line needed."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block

from builder.source.syntax.state import INTERRUPTED_BLOCKS, get_line_text, line_starts_with

_CONTAINER_TAGS = re.compile(
    r"(?i)(?>\s*(?:<(summary|h\d|p)\b[^<>]*>.*?</\1>"
    r"|</?(?:div|center|details|section|aside|figure|blockquote|br|hr|p|img)\b[^<>]*>))++\s*"
)
_VERBATIM_OPENING = re.compile(r"(?i)<(!--|(pre|script|style|textarea)\b)")


def register(parser: MarkdownIt) -> None:
    parser.block.ruler.before("html_block", "container_tags", _parse_container_tags, {"alt": INTERRUPTED_BLOCKS})
    parser.block.ruler.before("html_block", "html_before_fence", _parse_html_before_fence)


def _parse_html_before_fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """End an HTML block at a code fence, where CommonMark would continue it to the next blank line."""
    if not line_starts_with(state, start, "<"):
        return False
    for line in range(start, end):
        if state.isEmpty(line) or _VERBATIM_OPENING.search(get_line_text(state, line)):
            break
        if line_starts_with(state, line, "```"):
            return html_block(state, start, line, silent)
    return False


def _parse_container_tags(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Make a block of the lines that have only container tags, if Markdown follows them directly."""
    if silent or not line_starts_with(state, start, "<"):
        return False
    line = start
    while line < end and not state.isEmpty(line) and _CONTAINER_TAGS.fullmatch(get_line_text(state, line)[:2000]):
        line += 1
    if line in (start, end) or state.isEmpty(line) or state.is_code_block(line) or line_starts_with(state, line, "<"):
        return False
    token = state.push("html_block", "", 0)
    token.map = [start, line]
    token.content = state.getLines(start, line, state.blkIndent, True)
    state.line = line
    return True
