"""Inline expressions: `{python} code`."""

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from builder.source.syntax.state import INLINE_EXPRESSION, get_parse_state


def register(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("backticks", "expression", _parse_expression)


def _parse_expression(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] != "`":
        return False
    parse_state = get_parse_state(state.env)
    match = INLINE_EXPRESSION.match(state.src, state.pos, state.posMax)
    if not match or parse_state.is_computed:
        return False
    if not silent:
        line = parse_state.get_line(state.src, state.pos)
        state.push("expression", "", 0).meta = {"expression": parse_state.add_expression(match[1], line), "line": line}
    state.pos = match.end()
    return True
