"""Pandoc's grid tables."""

import re
import textwrap
import unicodedata

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from builder.source.syntax.state import get_line_text, get_parse_state, line_starts_with
from builder.source.syntax.table_tokens import TableCell, push_table

_BORDER = re.compile(r"(?:\+:?[-=]++:?)++\+\s*")
_ALIGNMENTS = {(True, True): "center", (True, False): "left", (False, True): "right", (False, False): ""}

type _Grid = list[list[str]]
"""The characters of each line, by column. A wide character is followed by an empty string."""


def register(parser: MarkdownIt) -> None:
    parser.block.ruler.before("table", "grid_table", _parse_grid_table)


def _parse_grid_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if not line_starts_with(state, start, "+") or not _BORDER.fullmatch(get_line_text(state, start)):
        return False
    table_end = start + 1
    while table_end < end and line_starts_with(state, table_end, ("+", "|")):
        table_end += 1
    lines = [get_line_text(state, line).rstrip() for line in range(start, table_end)]
    if len(lines) < 3 or not _BORDER.fullmatch(lines[-1]):
        return False
    grid = [_split_columns(line) for line in lines]
    for row in grid:
        _align_right_border(row, len(grid[0]))
    boxes = _find_boxes(grid) if all(len(line) == len(grid[0]) for line in grid) else None
    if not boxes:
        get_parse_state(state.env).report_error(start + 1, "the borders of this grid table do not line up")
        state.line = table_end
        return True

    header_line = next((index for index, line in enumerate(lines) if "=" in line and _BORDER.fullmatch(line)), 0)
    row_edges = sorted({box[0] for box in boxes} | {len(grid) - 1})
    column_edges = sorted({box[1] for box in boxes} | {len(grid[0]) - 1})
    row_indexes = {edge: index for index, edge in enumerate(row_edges)}
    rows: list[list[TableCell]] = [[] for _ in row_edges[:-1]]
    for top, left, bottom, right in sorted(boxes):
        text = textwrap.dedent("\n".join("".join(line[left + 1 : right]).rstrip() for line in grid[top + 1 : bottom]))
        alignment = _ALIGNMENTS[grid[header_line][left + 1] == ":", grid[header_line][right - 1] == ":"]
        column_span = column_edges.index(right) - column_edges.index(left)
        rows[row_indexes[top]].append(
            TableCell(text, start + top + 1, alignment, column_span, row_indexes[bottom] - row_indexes[top])
        )
    push_table(state, rows, row_indexes.get(header_line, 0), start, table_end)
    return True


def _split_columns(line: str) -> list[str]:
    columns: list[str] = []
    for character in line:
        if unicodedata.combining(character) and columns:
            columns[-1] += character
        else:
            columns += [character, ""] if unicodedata.east_asian_width(character) in "WF" else [character]
    return columns


def _align_right_border(row: list[str], width: int) -> None:
    """Move or add the last border of a row that ends early. No cell's content depends on where it stands."""
    if row[0] == "|" and len(row) < width:
        if len(row) > 1 and row[-1] == "|":
            row.pop()
        row += [*" " * (width - len(row) - 1), "|"]


def _find_boxes(grid: _Grid) -> list[tuple[int, int, int, int]] | None:
    """Return the top, left, bottom and right border of each cell, or None if the cells do not tile the grid."""
    boxes = []
    depths = [0] * (len(grid[0]) - 1)
    while (top := min(depths)) < len(grid) - 1:
        left = depths.index(top)
        corner = _find_opposite_corner(grid, top, left)
        if corner is None:
            return None
        bottom, right = corner
        boxes.append((top, left, bottom, right))
        depths[left:right] = [bottom] * (right - left)
    return boxes


def _find_opposite_corner(grid: _Grid, top: int, left: int) -> tuple[int, int] | None:
    for right in range(left + 1, len(grid[0])):
        if grid[top][right] != "+":
            continue
        for bottom in range(top + 1, len(grid)):
            if grid[bottom][right] not in ("+", "|"):
                break
            if grid[bottom][left] == grid[bottom][right] == "+" and set(grid[bottom][left:right]) <= set("+-=:"):
                return bottom, right
    return None
