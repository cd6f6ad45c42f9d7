"""Quarto's shortcodes, and errors for the template tags of other generators. `include` is expanded before parsing."""

import re
import shlex

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from builder.source.syntax.state import get_parse_state, push_paragraph

_SHORTCODE = re.compile(r"(?s)\{\{<\s*(/?[\w-]+)(.{0,2000}?)>\}\}")
_ESCAPED_SHORTCODE = re.compile(r"(?s)\{(\{\{<.{0,2000}?>\}\})\}")
_TEMPLATE_TAG = re.compile(
    r"(?s)\{\{?%-?\s*/?[a-z_]+\b.{0,2000}?%\}|\{\{-?\s*(?:site|page)\.\w.{0,200}?\}\}|\{\{[^{}]*\| *\w+_url *\}\}"
)
_PAGE_BREAK = re.compile(r"\\newpage\b(\{\})?")


def register(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "shortcode", _parse_shortcode)
    parser.block.ruler.before("lheading", "multiline_shortcode", _parse_multiline_shortcode)


def _parse_multiline_shortcode(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keep the lines of a shortcode together. A last line of `>}}` would start a block quote."""
    match = _SHORTCODE.match(state.src, state.bMarks[start] + state.tShift[start], state.eMarks[end - 1])
    if not match or "\n" not in match[0]:
        return False
    push_paragraph(state, start, start + match[0].count("\n") + 1)
    return True


def _parse_shortcode(state: StateInline, silent: bool) -> bool:
    if silent or state.src[state.pos] not in "{\\":
        return False
    parse_state = get_parse_state(state.env)
    line = parse_state.get_line(state.src, state.pos)
    position = (state.src, state.pos, state.posMax)
    if match := _ESCAPED_SHORTCODE.match(*position):
        state.append_pending(match[1])
    elif match := _SHORTCODE.match(*position):
        try:
            words = shlex.split(match[2])
        except ValueError:
            words = match[2].split()
        options = dict(word.split("=", 1) for word in words if re.match(r"[\w-]+=", word))
        arguments = [word for word in words if not re.match(r"[\w-]+=", word)]
        state.push("shortcode", "", 0).meta = {
            "name": match[1],
            "arguments": arguments,
            "options": options,
            "line": line,
        }
    elif parse_state.source.is_pandoc and (match := _PAGE_BREAK.match(*position)):
        state.push("shortcode", "", 0).meta = {"name": "pagebreak", "arguments": [], "options": {}, "line": line}
    elif not parse_state.is_computed and (match := _TEMPLATE_TAG.match(*position)):
        hint = "Write what it stands for in Markdown or HTML, or put it in backticks."
        parse_state.report_error(line, f"'{match[0][:60]}' is a template tag of another site generator", hint)
    else:
        return False
    state.pos = match.end()
    return True
