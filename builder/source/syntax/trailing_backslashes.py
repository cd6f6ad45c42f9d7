"""Pandoc reads a backslash at the end of a paragraph as a line break, where CommonMark shows it."""

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline


def register(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "trailing_backslash", _parse_backslash)


def _parse_backslash(state: StateInline, silent: bool) -> bool:
    if state.pos != len(state.src) - 1 or state.src[-1] != "\\" or state.src[-2:-1].strip() not in ("", *".:!?"):
        return False
    if not silent:
        state.push("hardbreak", "br", 0)
    state.pos += 1
    return True
