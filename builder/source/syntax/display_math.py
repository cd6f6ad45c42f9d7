"""Formulas on lines of their own. A line within one, such as a lone `=`, is never read as Markdown."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from builder.core import limits
from builder.source.syntax.attributes import split_attributes
from builder.source.syntax.state import (
    INTERRUPTED_BLOCKS,
    get_line_text,
    get_parse_state,
    line_starts_with,
    push_paragraph,
)

_ENVIRONMENT = re.compile(r"\\begin\{([A-Za-z]+\*?)\}")
_DEFINITIONS = ("\\newcommand", "\\renewcommand", "\\providecommand", "\\DeclareMathOperator", "\\def\\")
_NOT_A_DELIMITER = re.compile(r"(?<!`)(`++)(?!\{python\}).*?\1|\\\$|\${3,}")
_MAX_DEFINITION_LINES = 30
_MAX_SCANNED_LINE_LENGTH = 10_000


def register(parser: MarkdownIt) -> None:
    parser.block.ruler.before("table", "display_math", _parse_display_math, {"alt": INTERRUPTED_BLOCKS})
    parser.block.ruler.before("lheading", "paragraph_with_math", _parse_paragraph_with_math)


def _parse_display_math(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not line_starts_with(state, start, ("$$", "\\[", "\\begin{", *_DEFINITIONS)):
        return False
    first_line = get_line_text(state, start)
    if first_line.startswith(_DEFINITIONS):
        return _parse_definitions(state, start, end, silent)
    environment = _ENVIRONMENT.match(first_line)
    if first_line.startswith("$$$") or (first_line.startswith("\\begin") and not environment):
        return False
    opening = "" if environment else first_line[:2]
    closing = rf"\end{{{environment[1]}}}" if environment else opening.replace("[", "]")
    last = start if closing in first_line[len(opening) :] else _find_line_with(closing, state, start + 1, end)
    is_certainly_math = environment or first_line.strip() == "$$" or re.match(r"\$\$.*\\[a-z]", first_line)
    if last is None and is_certainly_math and get_parse_state(state.env).source.is_pandoc:
        last = _find_line_with(closing, state, start + 1, end, allows_blank_lines=True)
    if last is None:
        if not silent and is_certainly_math:
            hint = f"End it with {closing}. A formula has no blank lines."
            get_parse_state(state.env).report_error(start + 1, "this formula is never closed", hint)
        return False

    text = "\n".join(get_line_text(state, line) for line in range(start, last + 1))[len(opening) :]
    tex, _, rest = text.rpartition(closing) if environment else text.partition(closing)
    if not rest.strip() and last + 1 < end and re.fullmatch(r"\{#eq-\S+\}\s*", get_line_text(state, last + 1)):
        last += 1
        rest = get_line_text(state, last)
    rest, attributes = split_attributes(rest)
    if environment:
        tex += closing + rest
    elif rest.strip() or (opening == "\\[" and first_line.strip() != opening and "\\" not in tex):
        return False
    if not silent:
        _push_formula(state, start, last, tex, attributes.get("id", ""))
    return True


def _parse_definitions(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse macro definitions that stand outside any formula."""
    lines = []
    depth = 0
    for last in range(start, min(end, start + _MAX_DEFINITION_LINES)):
        lines.append(get_line_text(state, last))
        depth += lines[-1].count("{") - lines[-1].count("}")
        if depth <= 0 or state.isEmpty(last + 1):
            break
    text = "\n".join(lines)
    if not text.rstrip().endswith("}"):
        return False
    if not silent:
        _push_formula(state, start, last, text, "")
    return True


def _push_formula(state: StateBlock, start: int, last: int, tex: str, label: str) -> None:
    token = state.push("math_block", "math", 0)
    token.content = tex
    token.map = [start, last + 1]
    token.meta = {"label": label}
    state.line = last + 1


def _find_line_with(
    closing: str, state: StateBlock, start: int, end: int, *, allows_blank_lines: bool = False
) -> int | None:
    end = min(end, start + limits.MAX_FORMULA_LINES)
    if start >= end or state.src.find(closing, state.bMarks[start], state.eMarks[end - 1]) < 0:
        return None
    for line in range(start, end):
        if (state.isEmpty(line) and not allows_blank_lines) or line_starts_with(state, line, ("```", "~~~")):
            break
        if state.src.find(closing, state.bMarks[line], state.eMarks[line]) >= 0:
            return line
        if allows_blank_lines and re.fullmatch(r"[^\\=]*([^\W\d]{2,} ){3}[^\\=]*", get_line_text(state, line)[:500]):
            break  # This is prose, so the formula was left open.
    return None


def _opens_formula(state: StateBlock, line: int) -> bool:
    if state.src.find("$$", state.bMarks[line], state.eMarks[line]) < 0:
        return False
    text = _NOT_A_DELIMITER.sub("", get_line_text(state, line)[:_MAX_SCANNED_LINE_LENGTH])
    return text.count("$$") % 2 == 1 and bool(re.search(r"^\s*$|[\\^_=]|^[a-z]\s*$", text.rpartition("$$")[2]))


def _parse_paragraph_with_math(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a paragraph in which a `$$` formula starts or ends in mid-line and spans several lines."""
    if "has_display_math" not in state.env:
        state.env["has_display_math"] = "$$" in state.src
    if not state.env["has_display_math"]:
        return False
    terminators = state.md.block.ruler.getRules("paragraph")
    outer_parent_type = state.parentType
    state.parentType = "paragraph"
    line = start
    has_formula = False
    while line < end and not state.isEmpty(line):
        if line > start and (
            any(rule(state, line, end, True) for rule in terminators) or not get_line_text(state, line).strip("=- ")
        ):
            break
        is_open = _opens_formula(state, line)
        while is_open and (last := _find_line_with("$$", state, line + 1, end)):
            line = last
            has_formula = True
            is_open = get_line_text(state, last).count("$$") % 2 == 0
        line += 1
    state.parentType = outer_parent_type
    if has_formula:
        push_paragraph(state, start, line)
    return has_formula
