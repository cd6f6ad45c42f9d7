"""Reads the headers and rows out of each kind of data that `table()` accepts."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from builder.core import limits
from builder.worker.values import get_package_name, to_python_scalar


class TableData(NamedTuple):
    """Unformatted headers and rows. The first `index_column_count` columns label the rows."""

    headers: list[Any]
    rows: list[Sequence[Any]]
    index_column_count: int = 0


class HeaderLevels(tuple[Any, ...]):
    """The header of a column in a frame with several levels of column labels."""

    __slots__ = ()


def is_dataframe(value: object) -> bool:
    """Return whether `value` is a pandas or polars frame or series."""
    return any(
        base.__module__.partition(".")[0] in ("pandas", "polars") and base.__name__ in ("DataFrame", "Series")
        for base in type(value).__mro__
    )


def check_table_size(row_count: int, column_count: int) -> None:
    """Raise `ValueError` for a table that exceeds a limit."""
    if row_count > limits.MAX_TABLE_ROWS or row_count * column_count > limits.MAX_TABLE_CELLS:
        raise ValueError(
            f"a table may have {limits.MAX_TABLE_ROWS:,} rows and {limits.MAX_TABLE_CELLS:,} values at most"
        )


def read_table_data(data: Any) -> TableData:
    """Return the headers and rows of `data`."""
    if is_dataframe(data):
        return read_dataframe(data, shows_index=has_meaningful_index(data))
    if isinstance(data, Mapping):
        columns = [_to_list(column) for column in data.values()]
        lengths = {len(column) for column in columns}
        if len(lengths) > 1:
            raise ValueError(f"the columns differ in length: {sorted(lengths)}")
        return TableData(list(data), list(zip(*columns, strict=True)))
    if not _is_iterable(data):
        raise TypeError(f"table() takes rows, not {type(data).__name__}")
    rows = _to_list(data)
    if not rows:
        return TableData([], [])
    if all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row))
        check_table_size(len(rows), len(keys))
        return TableData(keys, [[row.get(key) for key in keys] for row in rows])
    if _is_iterable(rows[0]) and hasattr(rows[0], "__len__"):
        check_table_size(len(rows), len(rows[0]))
    return TableData(list(getattr(rows[0], "_fields", ())), [_to_list(row) for row in rows])


def apply_headers(data: TableData, headers: list[Any]) -> TableData:
    """Select the columns that `headers` name, or else rename the columns by position."""
    index_headers = data.headers[: data.index_column_count]
    column_headers = data.headers[data.index_column_count :]
    if column_headers and all(header in column_headers for header in headers):
        indexes = [*range(len(index_headers)), *(len(index_headers) + column_headers.index(name) for name in headers)]
        rows: list[Sequence[Any]] = [[row[index] for index in indexes] for row in data.rows]
        return TableData(index_headers + headers, rows, len(index_headers))
    if len(headers) == len(column_headers):
        headers = index_headers + headers
    return data._replace(headers=headers)


def has_meaningful_index(frame: Any) -> bool:
    """Return False for a polars frame, and for pandas' default index unless the columns are numbered as well."""
    if not hasattr(frame, "iloc"):
        return False
    if not _is_default_range(frame.index):
        return True
    return frame.ndim == 2 and len(frame.columns) > 1 and _is_default_range(frame.columns)


def _is_default_range(index: Any) -> bool:
    return type(index).__name__ == "RangeIndex" and index.name is None and (index.start, index.step) == (0, 1)


def read_dataframe(frame: Any, *, shows_index: bool) -> TableData:
    """Return the headers and rows of a frame or series."""
    if len(frame.shape) == 1:
        frame = frame.to_frame("" if frame.name is None else frame.name)
    check_table_size(*frame.shape)
    if get_package_name(frame) == "polars":
        return TableData(frame.columns, frame.rows())
    headers = [HeaderLevels(name) if isinstance(name, tuple) else name for name in frame.columns]
    columns = [frame.iloc[:, index].tolist() for index in range(len(headers))]
    if not shows_index:
        return TableData(headers, list(zip(*columns, strict=True)))
    levels = [frame.index.get_level_values(level).tolist() for level in range(frame.index.nlevels)]
    names = ["" if name is None else name for name in frame.index.names]
    if frame.columns.nlevels == 1 and frame.columns.name is not None:  # As in a crosstab.
        names[-1] = HeaderLevels((names[-1], "\\", frame.columns.name)) if names[-1] != "" else frame.columns.name
    return TableData(names + headers, list(zip(*levels, *columns, strict=True)), len(levels))


def _is_iterable(value: Any) -> bool:
    return isinstance(to_python_scalar(value), Iterable) and not isinstance(value, str | bytes)


def _to_list(items: Any) -> list[Any]:
    """Return the items of an iterable, which may be endless, or a scalar as the only item."""
    if not _is_iterable(items):
        return [items]
    first_items = list(islice(items, limits.MAX_TABLE_ROWS + 1))
    check_table_size(len(first_items), 1)
    return first_items
