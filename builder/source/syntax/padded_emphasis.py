"""Pandoc's reading of `**text **` and `_text _`, where CommonMark allows no space before the closing marker."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis

_PADDED_CLOSING = re.compile(r"(?<=\s)(?:\*\*(?![\w*])|_(?!\w))")


def register(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("emphasis", "padded_emphasis", _parse_closing)


def _parse_closing(state: StateInline, silent: bool) -> bool:
    closing = None if silent or not state.delimiters else _PADDED_CLOSING.match(state.src, state.pos, state.posMax)
    if not closing:
        return False
    previous = state.delimiters[-1]
    if chr(previous.marker) * previous.length != closing[0] or not previous.open or previous.close:
        return False
    emphasis.tokenize(state, silent)
    for delimiter in state.delimiters[-previous.length :]:
        delimiter.close = True
    return True
