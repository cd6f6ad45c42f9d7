"""`table()`, and data frames as tables."""

import datetime
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from builder.protocol.outputs import NumberValue, SequenceValue, Table, TextValue, Value
from builder.worker.numbers import choose_notation, format_number, is_number
from builder.worker.table_data import (
    HeaderLevels,
    TableData,
    apply_headers,
    check_table_size,
    has_meaningful_index,
    is_dataframe,
    read_dataframe,
    read_table_data,
)
from builder.worker.values import get_package_name, to_python_scalar, to_value

__all__ = ["is_dataframe", "table", "truncate_dataframe"]

type Formats = str | Sequence[str | None] | Mapping[Any, str] | None

_MAX_FRAME_ROWS = 60
_TRUNCATED_FRAME_ROWS = 20
_PANDAS_DEFAULT_PRECISION = 6
_PANDAS_DEFAULT_ROW_OPTIONS = (60, 10)
_FORMATTED_NUMBER = re.compile(r"[^\w.,]*(\d{1,3}(,\d{3})+|\d+)(\.\d+)?(e[+-]?\d+)?[^\w.,]*")


def table(
    rows: Any, headers: Sequence[Any] | None = None, formats: Formats = None, best: Mapping[Any, str] | None = None
) -> Table:
    """Return a table of rows, dicts, a dict of columns, a 2-D array, or a pandas or polars frame.

    `formats` is one format spec for all the numbers, a list of specs, or a dict of them by header.
    `best` maps a header to "min" or "max", and that value is set in bold.
    """
    data = read_table_data(rows)
    if headers is not None:
        data = apply_headers(data, list(headers))
    return _create_table(data, rows, formats, best or {})


def truncate_dataframe(frame: Any) -> Table:
    """Return the table for a frame that a cell shows. Of a long frame, only the first and last rows are kept."""
    max_rows, shown_row_count = _get_row_limits(frame)
    shown = frame
    if len(frame) > max_rows:
        half = max(shown_row_count // 2, 1)
        indexes = [*range(half), *range(len(frame) - half, len(frame))]
        shown = frame.iloc[indexes] if hasattr(frame, "iloc") else frame[indexes]
    data = read_dataframe(shown, shows_index=has_meaningful_index(frame))
    return replace(_create_table(data, frame, None, {}), omitted_row_count=len(frame) - len(shown))


def _get_row_limits(frame: Any) -> tuple[int, int]:
    """Return the length above which `frame` is truncated, and the number of rows that are then shown."""
    if hasattr(frame, "iloc"):
        options = sys.modules["pandas"].options.display
        if options.max_rows is None:
            return len(frame), len(frame)
        if options.max_rows and (options.max_rows, options.min_rows) != _PANDAS_DEFAULT_ROW_OPTIONS:
            return options.max_rows, min(options.min_rows or options.max_rows, options.max_rows)
    return _MAX_FRAME_ROWS, _TRUNCATED_FRAME_ROWS


def _get_float_formatter(source: Any) -> Callable[[float], Value] | None:
    """Return the formatter that pandas' display options ask for, if `source` is a pandas frame."""
    if not is_dataframe(source) or not hasattr(source, "iloc"):
        return None
    options = sys.modules["pandas"].options.display

    def apply_float_format(value: float) -> Value:
        text = str(options.float_format(value)).strip()
        return NumberValue(text) if _FORMATTED_NUMBER.fullmatch(text) else TextValue(text)

    if options.float_format:
        return apply_float_format
    if options.precision != _PANDAS_DEFAULT_PRECISION:
        return lambda value: format_number(value, f".{options.precision}f")
    return None


def _create_table(data: TableData, source: Any, formats: Formats, best: Mapping[Any, str]) -> Table:
    column_count = len(data.headers)
    if not column_count and data.rows:
        column_count = len(data.rows[0])
    check_table_size(len(data.rows), column_count)
    for number, row in enumerate(data.rows, 1):
        if len(row) != column_count:
            raise ValueError(f"row {number} has {len(row)} values, but the table has {column_count} columns")

    keeps_nan = get_package_name(source) == "polars"  # There, NaN is a value and only null is missing.
    columns = [
        [_normalize_missing_value(value, keeps_nan) for value in column] for column in zip(*data.rows, strict=True)
    ]
    format_specs = _get_format_specs(formats, data, column_count)
    float_formatter = _get_float_formatter(source)
    formatted_columns = []
    for index, column in enumerate(columns):
        column_formatter = float_formatter if index >= data.index_column_count else None
        formatted_columns.append(
            _format_column(column, format_specs[index], column_formatter, isinstance(formats, str))
        )

    highlighted_cells = []
    for header, goal in best.items():
        index = _find_column(header, data, "best")
        highlighted_cells += [(row, index) for row in _find_best_rows(columns[index] if columns else [], goal, header)]
    return Table(
        tuple(map(_format_header, data.headers)),
        tuple(zip(*formatted_columns, strict=True)),
        tuple(highlighted_cells),
        data.index_column_count,
    )


def _format_header(header: Any) -> Value:
    if not isinstance(header, HeaderLevels):
        return to_value(header)
    levels = [level for level in header if not (isinstance(level, str) and not level)]
    if all(isinstance(level, str) for level in levels):
        return to_value(" ".join(levels))
    return SequenceValue(tuple(map(to_value, levels)), separator=" ")


def _normalize_missing_value(value: Any, keeps_nan: bool) -> Any:
    """Return None for each library's marker of a missing value, and any other value as a Python scalar."""
    value = to_python_scalar(value)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if not keeps_nan and is_number(value) and value != value:
        return None
    return value


def _find_column(header: Any, data: TableData, parameter_name: str) -> int:
    for index, candidate in enumerate(data.headers):
        if candidate == header or (
            isinstance(candidate, HeaderLevels) and _format_header(candidate) == to_value(header)
        ):
            return index
    raise ValueError(f"{parameter_name} names {header!r}, but the headers are {data.headers}")


def _get_format_specs(formats: Formats, data: TableData, column_count: int) -> list[str]:
    data_column_count = column_count - data.index_column_count
    if isinstance(formats, Mapping):
        specs_by_index = {_find_column(header, data, "formats"): spec for header, spec in formats.items()}
        specs = [specs_by_index.get(index) for index in range(column_count)]
    elif isinstance(formats, str | None):
        specs = [formats] * data_column_count
    else:
        specs = list(formats)
    if len(specs) == data_column_count:
        specs = [None] * data.index_column_count + specs
    if len(specs) != column_count:
        raise ValueError(f"formats has {len(specs)} specs, but the table has {column_count} columns")
    if not all(isinstance(spec, str | None) for spec in specs):
        raise TypeError('each item of formats must be a format spec such as ".3f"')
    return [spec or "" for spec in specs]


def _format_column(
    column: list[Any], format_spec: str, float_formatter: Callable[[float], Value] | None, is_spec_for_numbers: bool
) -> list[Value | None]:
    notation = choose_notation(column)
    has_only_dates = all(value.time() == datetime.time() for value in column if isinstance(value, datetime.datetime))
    is_date_spec = "%" in format_spec[:-1] and not is_spec_for_numbers

    def format_cell(value: Any) -> Value | None:
        if value is None:
            return None
        if isinstance(value, float) and float_formatter and not format_spec:
            return float_formatter(value)
        if isinstance(value, float) and format_spec.endswith("d"):
            # A missing value or an array turns a column of integers into floats.
            if value.is_integer():
                return format_number(int(value), format_spec)
            if value != value:
                return format_number(value)
        if is_number(value) and (format_spec or get_package_name(value) != "sympy"):
            return format_number(value, format_spec, notation)
        if isinstance(value, datetime.date) and is_date_spec:
            return to_value(value, format_spec)
        if isinstance(value, datetime.datetime) and has_only_dates:
            return to_value(value.date())
        return to_value(value)

    return [format_cell(value) for value in column]


def _find_best_rows(column: list[Any], goal: str, header: Any) -> list[int]:
    if goal not in ("min", "max"):
        raise ValueError(f'best takes "min" or "max", not {goal!r}')
    scores = [value for value in column if is_number(value) and value == value]
    if not scores and any(value is not None for value in column):
        raise ValueError(f"best needs numbers, and the column {header!r} has none")
    best_score = min(scores, default=None) if goal == "min" else max(scores, default=None)
    return [row for row, value in enumerate(column) if is_number(value) and value == best_score]
