"""Math, expressions and, for Pandoc, inline Markdown in the text of an HTML block."""

import re

from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from builder.source.syntax.inline_math import find_formula
from builder.source.syntax.state import INLINE_EXPRESSION, ParseState

_VERBATIM = r"<!--.*?(?:-->|\Z)|<(pre|code|script|style|textarea|math|svg|kbd|samp)\b.*?(?:</\1\s*>|\Z)"
_TAG = r"""</?[a-z](?:[^<>"']|"[^"]*+"|'[^']*+')*+>"""
_MARKUP = re.compile(rf"{_VERBATIM}|{_TAG}", re.DOTALL | re.IGNORECASE)
_MARKUP_OR_DELIMITER = re.compile(rf"{_VERBATIM}|{_TAG}|\\\$|\$|`++", re.DOTALL | re.IGNORECASE)
_MARKUP_OR_CODE_SPAN = re.compile(rf"{_VERBATIM}|{_TAG}|`</?\w[^`\n]{{0,40}}`", re.DOTALL | re.IGNORECASE)
_INLINE_MARKDOWN = re.compile(r"\]\(|\*|\[\^|\[@|\{\{|`|\$")


def parse_html_block(token: Token, core: StateCore, state: ParseState) -> None:
    """Turn the block `token` into an inline token, if its text has anything to interpret."""
    html = token.content
    if not state.is_computed and any(
        match[0].startswith("<!--") and not match[0].endswith("-->") for match in _MARKUP.finditer(html)
    ):
        report_open_comment(html, core, state)
    if state.source.is_pandoc and not state.is_computed and "```" not in html and _INLINE_MARKDOWN.search(html):
        token.children = _parse_text_as_markdown(html, core, state)
    elif "$" in html or "`" in html:
        token.children = _split_math_and_expressions(html, state)
    else:
        return
    token.type = "inline"


def report_open_comment(text: str, core: StateCore, state: ParseState) -> None:
    """Report a comment that CommonMark ends at a blank line, so that the rest of it would be published."""
    line = state.get_line(text, text.rfind("<!--"))
    if text.lstrip().startswith("<!--"):
        state.report_error(line, "this comment is never closed", "End it with -->.")
    elif "-->" in core.src:
        state.report_error(
            line, "this comment has a blank line in it", "Start it on a line of its own, after a blank line."
        )


def _create_html_token(html: str) -> Token:
    return Token("html_inline", "", 0, content=html)


def _parse_text_as_markdown(html: str, core: StateCore, state: ParseState) -> list[Token]:
    tokens: list[Token] = []
    first_line = state.line
    offset = 0
    matches = (match for match in _MARKUP_OR_CODE_SPAN.finditer(html) if match[0][0] != "`")
    for markup in (*matches, None):
        text = html[offset : markup.start() if markup else len(html)]
        if _INLINE_MARKDOWN.search(text):
            state.line = first_line + html.count("\n", 0, offset)
            tokens += core.md.inline.parse(text, core.md, core.env, [])
        else:
            tokens.append(_create_html_token(text))
        if markup:
            tokens.append(_create_html_token(markup[0]))
            offset = markup.end()
    return tokens


def _split_math_and_expressions(html: str, state: ParseState) -> list[Token]:
    tokens = []
    consumed_offset = 0
    offset = 0
    while match := _MARKUP_OR_DELIMITER.search(html, offset):
        start, offset = match.span()
        line = state.get_line(html, start)
        formula = find_formula(html, start, len(html)) if match[0] == "$" else None
        expression = INLINE_EXPRESSION.match(html, start) if match[0] == "`" and not state.is_computed else None
        if formula and "</" not in formula.tex:
            meta = {"parts": state.split_tex(formula.tex, line), "display": formula.is_display, "label": formula.label}
            token = Token("math", "math", 0, meta=meta | {"line": line})
            offset = formula.end
        elif expression:
            token = Token(
                "expression", "", 0, meta={"expression": state.add_expression(expression[1], line), "line": line}
            )
            offset = expression.end()
        else:
            if match[0].startswith("```") and html.startswith("{python", offset):
                state.report_error(line, "this cell is inside an HTML block", "Put a blank line before it.")
            continue
        tokens += [_create_html_token(html[consumed_offset:start]), token]
        consumed_offset = offset
    return [*tokens, _create_html_token(html[consumed_offset:])]
