r"""Math within a line, told apart from prices.

Pandoc's rule is the base: no space inside the dollar signs, and no digit after them. In addition, the dollar of a
currency sign such as R$ opens nothing, and text that reads like prose between two prices is left alone.
"""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from builder.source.syntax.attributes import ATTRIBUTES, parse_attributes
from builder.source.syntax.state import INLINE_EXPRESSION, get_parse_state

# A formula never crosses a code span, and only `\text{...}` may have dollar signs of its own.
_PIECE = r"\\(?:text[a-z]{0,6}|mbox) ?\{(?:[^{}]|\{[^{}]*+\})*+\}|\\.|`\{[Pp]ython\}[^`]*+`|[^$`\\]++"
_INLINE = re.compile(rf"\$((?:{_PIECE})++)\$", re.DOTALL)
_DISPLAY = re.compile(rf"\$\$((?:{_PIECE})++)\$\$(?!\$)(?:\s*({ATTRIBUTES}))?", re.DOTALL)
_GITHUB = re.compile(r"\$`(?!\{[Pp]ython\})([^`]++)`\$")
_BRACKETED = re.compile(r"\\\(((?:[^\\]|\\[^()])++)\\\)|(?<![^\s])\\\[((?:[^\\]|\\[^\[\]])++)\\\]", re.DOTALL)
_ENVIRONMENT = re.compile(
    r"\\begin\{((?:align|equation|gather|eqnarray|multline)\*?)\}.{0,20000}?\\end\{\1\}", re.DOTALL
)
_DOLLAR_RUN = re.compile(r"\${2,}")

_CURRENCIES = r"(?<![\w\\^{$])(?:R|US?|A[UR]?|C[ALO]?|NZ|HK|MXN?|Mex|S|SG|NT|N?C[rz]|RD|TT|EC|BZ|[JNZ])"
_ENDS_WITH_CURRENCY = re.compile(rf"{_CURRENCIES}$")
_ENDS_WITH_PRICE = re.compile(rf"(?:[\s(\[/]{_CURRENCIES}|\s\d[\d.,]*+|[(\[])$")
_TWO_WORDS = re.compile(r"\b[^\W\d]{2,}+[,.;:]?\s++[^\W\d]{2,}|\]\(|</?[a-z]++[ >]")
_WORD = re.compile(r"[^\W\d_]{2}|\s[aeoy|]\s|[,;]\s")
_SHELL_VARIABLE = re.compile(r"(?:[A-Z_]{3}|\{\w+\})\S*[/:=,-]")
_TEX_SYNTAX = re.compile(r"\\[A-Za-z]|[\^_]")
_MARKDOWN_ESCAPE = re.compile(r"\\[_*.-]")
_NON_PROSE_CHARACTER = re.compile(r"[\\^_=]|`")


class Formula(NamedTuple):
    tex: str
    end: int
    is_display: bool = False
    label: str = ""


def register(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("newline", "math", _parse_math)


def find_formula(text: str, start: int, end: int) -> Formula | None:
    """Return the formula that starts at `start` and ends by `end`, or None."""
    if text[start] == "\\":
        environment = _ENVIRONMENT.match(text, start, end)
        return Formula(environment[0], environment.end(), True) if environment else _find_bracketed(text, start, end)
    if text.startswith("$$", start):
        match = _DISPLAY.match(text, start, end)
        if not match or (
            (match[1][0] == "," or _TWO_WORDS.search(match[1])) and not _NON_PROSE_CHARACTER.search(match[1])
        ):
            return None
        return Formula(match[1], match.end(), True, parse_attributes(match[2] or "").get("id", ""))
    match = _GITHUB.match(text, start, end)
    if match:
        return Formula(match[1], match.end())
    match = _INLINE.match(text, start, end)
    if match and _is_math(text[max(start - 5, 0) : start], match[1], text[match.end() : match.end() + 1]):
        return Formula(match[1], match.end())
    return None


def _find_bracketed(text: str, start: int, end: int) -> Formula | None:
    r"""These delimiters are also CommonMark's escapes, as in \[1\], so the content must look like math."""
    match = _BRACKETED.match(text, start, end)
    if not match:
        return None
    tex = match[1] or match[2]
    is_simple_math = (
        match[1] and not re.search(r"[^\W\d]{3}", tex) and not tex.isdigit() and not text[start - 1 : start].isalpha()
    )
    if not is_simple_math and not _NON_PROSE_CHARACTER.search(_MARKDOWN_ESCAPE.sub("", tex)):
        return None
    return Formula(tex, match.end(), is_display=not match[1])


def _is_math(before: str, tex: str, after: str) -> bool:
    """Return whether `tex`, between two dollar signs with `before` and `after` outside them, is a formula."""
    if after.isdigit() or _ENDS_WITH_CURRENCY.search(before):
        return False
    if before.rstrip()[-1:].isdigit() and (tex[0] in "*_" or (before[-1].isdigit() and tex[0] in " /|,.;:)-–")):
        return bool(re.fullmatch(r"_(\w|\{.*\})|\*", tex))
    starts_with_amount = tex.lstrip()[:1].isdigit() or tex.startswith("`")
    if tex[0].isspace() or (tex[-1].isspace() and not tex.endswith("\\ ")):
        # KaTeX allows the padding. It is accepted only around what can be nothing but TeX.
        has_tex_syntax = bool(_TEX_SYNTAX.search(INLINE_EXPRESSION.sub("", tex)))
        is_unambiguous = "\\" in tex or (tex[0].isspace() and tex[-1].isspace() and not _WORD.search(tex))
        return has_tex_syntax and is_unambiguous and not starts_with_amount and not after.isalnum() and after != "\\"
    if "\\" in tex:
        return True
    if starts_with_amount:
        prose = INLINE_EXPRESSION.sub("0", tex)
        is_priced = _ENDS_WITH_PRICE.search(prose) and _WORD.search(prose) and not _NON_PROSE_CHARACTER.search(prose)
        return not is_priced and not _TWO_WORDS.search(prose) and after != "`" and prose[-1] not in "/|-–"
    if tex[0] in ",.;:?)/" and _WORD.search(tex):
        return False
    return not (_SHELL_VARIABLE.fullmatch(tex) and (after.isalpha() or after == "{"))


def _parse_math(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    formula = find_formula(state.src, state.pos, state.posMax)
    if not formula:
        dollar_run = _DOLLAR_RUN.match(state.src, state.pos, state.posMax)
        if not dollar_run:
            return False
        if not silent:
            state.append_pending(dollar_run[0])
        state.pos = dollar_run.end()
        return True
    if not silent:
        parse_state = get_parse_state(state.env)
        line = parse_state.get_line(state.src, state.pos)
        token = state.push("math", "math", 0)
        token.content = formula.tex
        parts = parse_state.split_tex(formula.tex, line)
        token.meta = {"parts": parts, "line": line, "display": formula.is_display, "label": formula.label}
    state.pos = formula.end
    return True
