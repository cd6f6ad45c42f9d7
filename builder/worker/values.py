"""Python values as the numbers, dates and text of a sentence or a table."""

import datetime
import re
from collections.abc import Callable
from typing import Any

from builder.core.text import replace_surrogates
from builder.protocol.outputs import DateTimeValue, Markdown, SequenceValue, TextValue, Value
from builder.worker.numbers import format_number, is_number

_MEMORY_ADDRESS = re.compile(r" at 0x[0-9A-Fa-f]+(?=>)")
_BRACKETS: dict[type, tuple[str, str]] = {list: ("[", "]"), tuple: ("(", ")"), set: ("{", "}")}
_MAX_SEQUENCE_DEPTH = 4
_redact_paths: Callable[[str], str] = str


def markdown(text: str) -> Markdown:
    """Mark `text` as Markdown, math included. Any other string is shown as plain text."""
    if not isinstance(text, str):
        raise TypeError(f"markdown() takes a string, not {type(text).__name__}")
    return Markdown(_clean_text(text))


def set_path_redactor(redact_paths: Callable[[str], str]) -> None:
    """Have `redact_paths` applied to every text value of this worker."""
    global _redact_paths
    _redact_paths = redact_paths


def _clean_text(text: str) -> str:
    return replace_surrogates(_redact_paths(text))


def get_package_name(value: object) -> str:
    """Return the top-level package that defines the type of `value`."""
    return type(value).__module__.partition(".")[0]


def to_python_scalar(value: Any) -> Any:
    """Return a NumPy scalar as the matching Python type, and any other value unchanged."""
    if get_package_name(value) != "numpy" or getattr(value, "ndim", None) != 0:
        return value
    if value.dtype.kind == "M" and value.dtype.name.endswith(("[ns]", "[ps]")):
        return value.astype("datetime64[us]").item()
    if value.dtype.kind == "M" and value.dtype.name.endswith(("[Y]", "[M]")) and value == value:
        return DateTimeValue(str(value))
    if value.dtype.kind == "m":
        return value.astype("timedelta64[us]").item()
    if value.dtype.kind == "f":
        return float(value)
    return value.item()


def get_stable_repr(value: object) -> str:
    """Return the repr of `value` without memory addresses, which differ from build to build."""
    scalar = to_python_scalar(value)
    return replace_surrogates(_MEMORY_ADDRESS.sub("", repr(value if isinstance(scalar, DateTimeValue) else scalar)))


def call_repr_method(value: object, name: str) -> tuple[Any, dict[str, Any]]:
    """Return the data and the metadata from a method such as `_repr_html_`. Without that method, the data is None."""
    method = getattr(type(value), f"_repr_{name}_", None)
    if not callable(method):
        return None, {}
    data = method(value)
    if isinstance(data, tuple):
        return data[0], data[1] or {}
    return data, {}


def to_value(value: Any, format_spec: str = "", depth: int = 0) -> Value:
    """Return `value` in a form that each page can show in its own locale."""
    value = to_python_scalar(value)
    if isinstance(value, Markdown):
        return value
    if isinstance(value, DateTimeValue):
        return DateTimeValue(value.iso, format_spec)
    latex = None if format_spec else call_repr_method(value, "latex")[0]
    if latex:
        return Markdown(latex)
    if is_number(value) or (isinstance(value, bool) and format_spec):
        return format_number(value, format_spec)
    if isinstance(value, datetime.date) and value == value:  # pandas' NaT is a date, and unequal to itself.
        return DateTimeValue(value.isoformat(), format_spec)
    sequence = _to_sequence(value, format_spec, depth)
    if sequence:
        return sequence
    text = format(value, format_spec)
    if not isinstance(value, str):
        text = _MEMORY_ADDRESS.sub("", text)
    return TextValue(_clean_text(text))


def _to_sequence(value: Any, format_spec: str, depth: int) -> SequenceValue | None:
    """Return a container with each item as its own value, or None if `value` is not a container."""

    def convert_item(item: Any) -> Value:
        if isinstance(item, str):
            return TextValue(_clean_text(repr(str(item))))
        return to_value(item, format_spec, depth + 1)

    if depth >= _MAX_SEQUENCE_DEPTH:
        return None
    if get_package_name(value) == "numpy" and getattr(value, "ndim", 0) > 0 and value.size <= 1000:
        value = list(value)
    if get_package_name(value) == "pandas" and type(value).__name__ == "Interval":
        opening = "[" if value.closed_left else "("
        closing = "]" if value.closed_right else ")"
        return SequenceValue((convert_item(value.left), convert_item(value.right)), opening, closing)
    if type(value) is dict:
        pairs = [
            (to_value(key, "", depth + 1) if is_number(key) else TextValue(_clean_text(repr(key))), item)
            for key, item in value.items()
        ]
        return SequenceValue(
            tuple(SequenceValue((key, convert_item(item)), separator=": ") for key, item in pairs), "{", "}"
        )
    if type(value) not in _BRACKETS or not value:
        return None
    opening, closing = _BRACKETS[type(value)]
    if type(value) is tuple and len(value) == 1:
        closing = ",)"
    return SequenceValue(tuple(map(convert_item, value)), opening, closing)
