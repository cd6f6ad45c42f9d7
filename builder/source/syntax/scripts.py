"""Subscripts and superscripts: H~2~O and 2^10^."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from builder.source.syntax.state import get_parse_state

_PANDOC_SCRIPT = re.compile(r"(?<!~)~((?:[^\s~\\]|\\.)++)~(?!~)|\^(?!\[)((?:[^\s^\\]|\\.)++)\^")
# On GitHub these are text, so in a .md file only the unmistakable form counts: x^2+y^2 stays as it is.
_GITHUB_SCRIPT = re.compile(r"(?<=[\w)])(?:~([+−-]?\w{1,12}+[+−-]?)~(?![~\d])|\^([+−-]?\w{1,12}+[+−-]?)\^(?!\w))")


def register(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("strikethrough", "script", _parse_script)


def _parse_script(state: StateInline, silent: bool) -> bool:
    if silent or state.src[state.pos] not in "~^":
        return False
    pattern = _PANDOC_SCRIPT if get_parse_state(state.env).source.is_pandoc else _GITHUB_SCRIPT
    match = pattern.match(state.src, state.pos, state.posMax)
    if not match or ("](" in match[0] and "[" not in match[0]):
        return False
    tag = "sub" if match[1] else "sup"
    outer_end = state.posMax
    state.push(f"{tag}_open", tag, 1)
    state.pos += 1
    state.posMax = match.end() - 1
    state.md.inline.tokenize(state)
    state.push(f"{tag}_close", tag, -1)
    state.pos = match.end()
    state.posMax = outer_end
    return True
