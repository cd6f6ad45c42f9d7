"""Produces the tokens of a table whose cells a rule has already cut out."""

from typing import NamedTuple

from markdown_it.rules_block import StateBlock
from markdown_it.token import Token


class TableCell(NamedTuple):
    text: str
    line: int
    alignment: str = ""
    column_span: int = 1
    row_span: int = 1


def push_table(state: StateBlock, rows: list[list[TableCell]], header_row_count: int, start: int, end: int) -> None:
    """Add a table for the lines from `start` to `end`. A cell may hold any blocks."""
    state.push("table_open", "table", 1).map = [start, end]
    for section, tag, section_rows in (
        ("thead", "th", rows[:header_row_count]),
        ("tbody", "td", rows[header_row_count:]),
    ):
        if not section_rows:
            continue
        state.push(f"{section}_open", section, 1)
        for row in section_rows:
            state.push("tr_open", "tr", 1)
            for cell in row:
                _push_cell(state, tag, cell)
            state.push("tr_close", "tr", -1)
        state.push(f"{section}_close", section, -1)
    state.push("table_close", "table", -1)
    state.line = end


def _push_cell(state: StateBlock, tag: str, cell: TableCell) -> None:
    opening = state.push(f"{tag}_open", tag, 1)
    if cell.alignment:
        opening.attrs["style"] = f"text-align:{cell.alignment}"
    for name, span in (("colspan", cell.column_span), ("rowspan", cell.row_span)):
        if span > 1:
            opening.attrs[name] = span
    tokens: list[Token] = []
    state.md.block.parse(cell.text, state.md, state.env, tokens)
    if len(tokens) == 3 and tokens[0].type == "paragraph_open":
        tokens = [tokens[1]]
    for token in tokens:
        token.level += state.level
        token.map = token.map and [cell.line + line for line in token.map]
    state.tokens += tokens
    state.push(f"{tag}_close", tag, -1)
