"""The digits that a number is shown with."""

import math
import numbers
import re
from decimal import Decimal
from typing import Any, Literal

from builder.protocol.outputs import NumberValue, TextValue

type Notation = Literal["fixed", "scientific"]

_MAX_EXACT_DIGITS = 12
_ROUNDED_DIGITS = 6
_MIN_FIXED = 1e-4
_MIN_FIXED_IN_COLUMN = 1e-6
_MAX_FIXED = 1e15
_NEGATIVE_ZERO = re.compile(r"^(\s*)-(?=[0.,]+(e[+-]0+)?%?\s*$)")


def is_number(value: object) -> bool:
    """Return whether `value` is a real number. A Boolean is not."""
    return isinstance(value, int | float | Decimal | numbers.Real) and not isinstance(value, bool)


def format_number(value: Any, format_spec: str = "", notation: Notation | None = None) -> NumberValue | TextValue:
    """Return `value` formatted with `format_spec`, or else with the default digits in `notation`."""
    if format_spec.endswith(("b", "c", "o", "x", "X")):
        return TextValue(format(value, format_spec))
    is_integer = isinstance(value, numbers.Integral)
    if is_integer:
        value = int(value)
    elif not isinstance(value, Decimal):
        value = float(value)

    if format_spec.endswith("n"):  # Python would use the locale of the process, not that of the page.
        width, dot, precision = format_spec[:-1].partition(".")
        if is_integer or dot:
            text = format(value, f"{width},{dot}{precision}{'d' if is_integer else 'g'}")
        else:
            text = format(Decimal(_format_float(float(value), None)), f"{width},")
    elif format_spec:
        text = format(value, format_spec)
    elif isinstance(value, float):
        text = _format_float(value, notation)
    else:
        text = format(value, "d" if is_integer else "f")
    return NumberValue(_NEGATIVE_ZERO.sub(r"\1", text))


def _format_float(value: float, notation: Notation | None) -> str:
    """A short repr is data or was rounded by the author, so it is exact. A long one is the result of arithmetic."""
    if not math.isfinite(value):
        return repr(value)
    if value == 0:
        return "0"
    magnitude = abs(value)
    number = Decimal(repr(value))
    if len(bytes(number.as_tuple().digits).strip(b"\0")) > _MAX_EXACT_DIGITS:
        digit_count = _ROUNDED_DIGITS
        if magnitude < _MAX_FIXED:
            digit_count = max(digit_count, number.adjusted() + 1)
        number = Decimal(format(value, f".{digit_count - 1}e"))
    if notation is None:
        notation = "fixed" if _MIN_FIXED <= magnitude < _MAX_FIXED else "scientific"
    # The author's code may have changed the decimal context, so nothing here does arithmetic on `number`.
    mantissa, marker, exponent = format(number, "f" if notation == "fixed" else "e").partition("e")
    if "." in mantissa:
        mantissa = mantissa.rstrip("0").rstrip(".")
    return mantissa + marker + exponent


def choose_notation(column: list[Any]) -> Notation:
    """Return the one notation for the floats in `column`."""
    magnitudes = [abs(value) for value in column if isinstance(value, float) and value and math.isfinite(value)]
    if all(_MIN_FIXED_IN_COLUMN <= magnitude < _MAX_FIXED for magnitude in magnitudes):
        return "fixed"
    return "scientific"
