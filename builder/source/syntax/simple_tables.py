"""Pandoc's simple and multiline tables, whose columns are marked by runs of dashes."""

import re
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from builder.source.syntax.state import get_line_text, line_starts_with
from builder.source.syntax.table_tokens import TableCell, push_table

_COLUMN_MARKS = re.compile(r"-{2,}+(?: ++-{2,}+)++\s*")
_RULE = re.compile(r"-{3,}+[ -]*")
_ALIGNMENTS = {(True, True): "", (True, False): "left", (False, True): "right", (False, False): "center"}
_MAX_HEADER_LINES = 5
_MAX_MULTILINE_LINES = 1_000


def register(parser: MarkdownIt) -> None:
    parser.block.ruler.before("table", "simple_table", _parse_simple_table)


def _parse_simple_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    def matches(pattern: re.Pattern[str], line: int) -> bool:
        return (
            line < end and line_starts_with(state, line, "--") and bool(pattern.fullmatch(get_line_text(state, line)))
        )

    has_top_rule = matches(_RULE, start) or matches(_COLUMN_MARKS, start)
    marks_line = start
    while not matches(_COLUMN_MARKS, marks_line):
        marks_line += 1
        if (
            marks_line >= end
            or state.isEmpty(marks_line)
            or marks_line > start + (_MAX_HEADER_LINES if has_top_rule else 1)
        ):
            return False
    if marks_line + 1 >= end or state.isEmpty(marks_line + 1):
        return False

    body_end = marks_line + 1
    while body_end < min(end, start + _MAX_MULTILINE_LINES if has_top_rule else end):
        if (
            matches(_RULE, body_end)
            or matches(_COLUMN_MARKS, body_end)
            or (state.isEmpty(body_end) and not has_top_rule)
        ):
            break
        body_end += 1
    has_bottom_rule = matches(_RULE, body_end) or matches(_COLUMN_MARKS, body_end)
    if has_top_rule and not has_bottom_rule:
        return False

    def get_text(line: int) -> str:
        return " " * state.sCount[line] + get_line_text(state, line)

    header_lines = list(range(start + 1 if has_top_rule else start, marks_line))
    body_lines = range(marks_line + 1, body_end)
    if has_top_rule and (header_lines or any(map(state.isEmpty, body_lines))):
        line_groups = [list(lines) for is_empty, lines in groupby(body_lines, state.isEmpty) if not is_empty]
    else:
        line_groups = [[line] for line in body_lines]
    if header_lines:
        line_groups.insert(0, header_lines)

    spans = [match.span() for match in re.finditer("-+", get_text(marks_line))]
    edges = [0, *(left for left, _ in spans[1:]), None]
    first_text = get_text(line_groups[0][0]).ljust(spans[-1][1])
    alignments = [_ALIGNMENTS[first_text[left] != " ", first_text[right - 1] != " "] for left, right in spans]
    rows = [
        [
            TableCell(
                " ".join(get_text(line)[edges[index] : edges[index + 1]].strip() for line in lines), lines[0], alignment
            )
            for index, alignment in enumerate(alignments)
        ]
        for lines in line_groups
    ]
    push_table(state, rows, 1 if header_lines else 0, start, body_end + 1 if has_bottom_rule else body_end)
    return True
