"""Emphasis and line breaks in scripts that have no spaces between words."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis

_CJK = re.compile("[\u3000-\u303f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef]")
_CJK_OR_HANGUL = re.compile(f"{_CJK.pattern}|[\uac00-\ud7af]")


def register(parser: MarkdownIt) -> None:
    parser.inline.ruler.at("emphasis", _parse_emphasis)
    parser.inline.ruler.before("newline", "cjk_line_break", _skip_line_break)


def _parse_emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark needs a space outside `**提示：**`, because of the punctuation inside. These scripts have none."""
    start = state.pos
    if not emphasis.tokenize(state, silent):
        return False
    before = state.src[start - 1 : start] or " "
    after = state.src[state.pos : state.pos + 1] or " "
    if state.src[start] == "*" and _CJK_OR_HANGUL.search(before + after):
        for delimiter in state.delimiters[start - state.pos :]:
            delimiter.open = not after.isspace()
            delimiter.close = not before.isspace()
    return True


def _skip_line_break(state: StateInline, silent: bool) -> bool:
    """A line break between two of these characters is no space."""
    position = state.pos
    if state.src[position] != "\n" or not position:
        return False
    if not (_CJK.match(state.src, position - 1) and _CJK.match(state.src, position + 1)):
        return False
    state.pos += 1
    return True
