"""Lists the published values that differ between two results of a post."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from builder.execute.records import hash_cells
from builder.protocol import outputs
from builder.protocol.outputs import ExecutionResult, HtmlOutput, Markdown, Output, Table, TextOutput, Value
from builder.protocol.terminal import COLOR_CODE
from builder.source.model import ExecutionUnit, Visibility

_MAX_VALUE_WIDTH = 60
_OUTPUT_NAMES: dict[type, str] = {
    Markdown: "Markdown",
    TextOutput: "text",
    HtmlOutput: "HTML",
    Table: "table",
    outputs.ImageOutput: "image",
    outputs.Figure: "figure",
    outputs.Explorer: "explorer",
    outputs.Chart: "chart",
    outputs.UnsupportedOutput: "output",
}
# The reports of `%time` and `%timeit`, a progress bar's rate, and a time of day.
_TIMING = re.compile(r"(CPU times|Wall time): .*|.* per loop \(mean .*|\[[\d:]+<[^\]]*\]|\b\d\d:\d\d:\d\d\b")


class ValueChange(NamedTuple):
    """One difference. A change without values has only a description."""

    description: str
    old_text: str = ""
    new_text: str = ""

    def __str__(self) -> str:
        if not self.old_text and not self.new_text:
            return self.description
        return f"{self.description}: {self.old_text} → {self.new_text}"


def diff_results(
    unit: ExecutionUnit, old_cell_hashes: tuple[str, ...], old: ExecutionResult, new: ExecutionResult
) -> list[ValueChange]:
    """Return the changes from `old` to `new`. Inline values come first, because a sentence may have become false."""
    old_values_by_text = {key.partition(" ")[2]: value for key, value in old.values.items()}
    changes = []
    for key, location in unit.expression_locations.items():
        text = key.partition(" ")[2]
        old_value = old.values.get(key, old_values_by_text.get(text))
        if old_value is not None and key in new.values and old_value != new.values[key]:
            description = f"{str(location).rpartition('/')[2]} `{text}`"
            changes.append(ValueChange(description, _format_value(old_value), _format_value(new.values[key])))

    new_cell_hashes = hash_cells(unit.program)
    for index, name in enumerate(unit.cell_names):
        if len(old_cell_hashes) == len(new_cell_hashes):
            old_index = index
        elif new_cell_hashes[index] in old_cell_hashes:
            old_index = old_cell_hashes.index(new_cell_hashes[index])
        else:
            continue
        visibility = unit.cell_visibility[index]
        visible = [_select_visible(cell, visibility) for cell in (old.cells[old_index], new.cells[index])]
        for old_output, new_output in zip_longest(*visible):
            changes += _diff_outputs(name, old_output, new_output)
    return changes


def _select_visible(cell_outputs: tuple[Output, ...], visibility: int) -> list[Output]:
    if not visibility & Visibility.OUTPUT:
        return []
    if visibility & Visibility.WARNINGS:
        return list(cell_outputs)
    return [
        output for output in cell_outputs if not (isinstance(output, TextOutput) and output.stream == outputs.STDERR)
    ]


def _diff_outputs(name: str, old: Output | None, new: Output | None) -> Iterator[ValueChange]:
    if old == new:
        return
    if isinstance(old, Table) and isinstance(new, Table):
        yield from _diff_tables(name, old, new)
    elif isinstance(old, TextOutput | Markdown | HtmlOutput) and isinstance(new, TextOutput | Markdown | HtmlOutput):
        for old_line, new_line in zip_longest(_list_lines(old), _list_lines(new), fillvalue=""):
            if _TIMING.sub("", old_line) != _TIMING.sub("", new_line):
                yield ValueChange(name, _shorten(old_line), _shorten(new_line))
    elif old is None:
        yield ValueChange(f"{name}: its {_OUTPUT_NAMES[type(new)]} was added")
    else:
        yield ValueChange(f"{name}: its {_OUTPUT_NAMES[type(old)]} {'was removed' if new is None else 'changed'}")


def _list_lines(output: TextOutput | Markdown | HtmlOutput) -> list[str]:
    if isinstance(output, HtmlOutput):
        return [line for line in re.split(r"<[^<>]*>|\n", output.html) if line.strip()]
    return COLOR_CODE.sub("", output.text).splitlines()


def _diff_tables(name: str, old: Table, new: Table) -> Iterator[ValueChange]:
    old_row_count = len(old.rows) + old.omitted_row_count
    new_row_count = len(new.rows) + new.omitted_row_count
    if old_row_count != new_row_count:
        yield ValueChange(f"{name}, rows", str(old_row_count), str(new_row_count))
    if old.headers != new.headers:
        old_text, new_text = (_shorten(", ".join(map(_format_value, table.headers))) for table in (old, new))
        yield ValueChange(f"{name}, headers", old_text, new_text)
        return
    for number, (old_row, new_row) in enumerate(zip(old.rows, new.rows, strict=False), 1):
        row_name = f"row {number}"
        if new_row and old_row[:1] == new_row[:1]:
            row_name += f" ({_format_value(new_row[0])})"
        for index, (old_value, new_value) in enumerate(zip(old_row, new_row, strict=False)):
            if old_value != new_value:
                header = _format_value(new.headers[index]) if new.headers else f"column {index + 1}"
                yield ValueChange(f"{name}, {row_name}, {header}", _format_value(old_value), _format_value(new_value))
    if old.highlighted_cells != new.highlighted_cells:
        old_text, new_text = (", ".join(str(row + 1) for row, _ in table.highlighted_cells) for table in (old, new))
        yield ValueChange(f"{name}, best row", old_text, new_text)


def _format_value(value: Value | None) -> str:
    return _shorten("" if value is None else outputs.format_plain_value(value))


def _shorten(text: str) -> str:
    text = " ".join(text.split()) or "(nothing)"
    return text if len(text) <= _MAX_VALUE_WIDTH else text[:_MAX_VALUE_WIDTH] + "…"
