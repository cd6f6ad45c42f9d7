"""A computed table as HTML."""

import re

from builder.protocol.outputs import NumberValue, Table, Value
from builder.render.context import RenderContext
from builder.render.text import SCROLL_OPEN, escape
from builder.render.values import render_value

_INTEGER_PART = re.compile(r"[^\d]*\d[\d,_]*")
_DECIMAL_TAIL = re.compile(r"(\.\d*)?(?:[eE]([+-]?\d+))?(.*)")
_WIDE_COLUMN_COUNT = 7


def render_table(table: Table, context: RenderContext) -> str:
    column_count = len(table.headers or (table.rows[0] if table.rows else ()))
    columns = [[row[index] for row in table.rows] for index in range(column_count)]
    classes = [' class="n"' if any(isinstance(value, NumberValue) for value in column) else "" for column in columns]
    paddings = [_list_paddings(column, context) for column in columns]
    highlighted_cells = set(table.highlighted_cells)

    rows = []
    for row_index, row in enumerate(table.rows):
        cells = []
        for index, value in enumerate(row):
            html = _render_cell_value(value, context)
            if (row_index, index) in highlighted_cells:
                html = f"<strong>{html}</strong>"
            attributes = classes[index] + paddings[index][row_index]
            if index < table.index_column_count:
                cells.append(f'<th scope="row"{attributes}>{html}</th>')
            else:
                cells.append(f"<td{attributes}>{html}</td>")
        rows.append(f"<tr>{''.join(cells)}</tr>\n")

    note = ""
    if table.omitted_row_count:
        rows.insert(len(rows) // 2, f'<tr><td class="gap" colspan="{column_count}">⋮</td></tr>\n')
        total = context.locale.format_number(f"{len(table.rows) + table.omitted_row_count:,}")
        text = context.get_string("rows_shown").replace("{shown}", str(len(table.rows))).replace("{total}", total)
        note = f'<p class="note">{text}</p>'
    header_cells = []
    for header, class_attribute in zip(table.headers, classes, strict=False):
        html = _render_cell_value(header, context)
        header_cells.append(f'<th scope="col"{class_attribute}>{html}</th>' if html else "<td></td>")
    head = f"<thead><tr>{''.join(header_cells)}</tr></thead>\n" if header_cells else ""
    return f"{open_table_box(column_count)}<table>{head}<tbody>\n{''.join(rows)}</tbody></table></div>{note}\n"


def open_table_box(column_count: int) -> str:
    """Return the start tag of the box around a table. One with many columns may be wider than the text."""
    if column_count < _WIDE_COLUMN_COUNT:
        return SCROLL_OPEN
    return f'<div class="scroll wide" tabindex="0" style="--columns:{column_count}">'


def _render_cell_value(value: Value | None, context: RenderContext) -> str:
    if value is None:
        return "—"
    html = render_value(value, context, "medium")
    return html.replace("-", "−") if isinstance(value, NumberValue) else html


def _list_paddings(column: list[Value | None], context: RenderContext) -> list[str]:
    """Return, for each cell, an attribute with the invisible text that lines its decimal mark up with the others."""
    tails = [_get_decimal_tail(value) for value in column]
    fraction_length = max((len(tail[0]) for tail in tails if tail), default=0)
    exponent_length = max((len(tail[1]) for tail in tails if tail), default=0)
    paddings = []
    for tail in tails:
        text = ""
        if tail:
            text = (context.locale.decimal_symbol + "0" * fraction_length)[len(tail[0]) : fraction_length]
            if exponent_length and not tail[1]:
                text += " × 10"
            text += "⁰" * (exponent_length - len(tail[1]))
        paddings.append(f' data-pad="{escape(text)}"' if text else "")
    return paddings


def _get_decimal_tail(value: Value | None) -> tuple[str, str] | None:
    """Return the fraction, with its decimal mark, and the exponent of a number."""
    integer_part = _INTEGER_PART.match(value.text) if isinstance(value, NumberValue) else None
    tail = _DECIMAL_TAIL.match(integer_part.string, integer_part.end()) if integer_part else None
    if not tail:
        return None
    return tail[1] or "", str(int(tail[2])) if tail[2] else ""
