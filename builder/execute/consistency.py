"""Checks that the versions of a post publish the same numbers."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import combinations
from typing import NamedTuple, TypeGuard

from builder.core.diagnostics import Diagnostic, Location
from builder.protocol import outputs
from builder.protocol.outputs import ExecutionResult, NumberValue, Output, SequenceValue, Value
from builder.source.model import ExecutionUnit, Post, PostVersion

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:[,_]\d{3})+|\d+)(?:\.\d+)?(?:[eE][+-]?\d{1,3}\b)?%?")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_HINT = "Make the two agree. If the difference is intended, set `independent: true` in the translation's front matter."


class _PublishedNumber(NamedTuple):
    value: float
    tolerance: float
    """Half a unit of the last digit that is shown."""
    text: str
    location: Location
    is_shared: bool
    """True for another reading of the same text, such as 25.6 for 25.6%. It can match, but never counts as missing."""


def find_number_mismatches(post: Post, load_result: Callable[[str], ExecutionResult | None]) -> Iterator[Diagnostic]:
    """Yield an error for each two versions of which each publishes a number that the other lacks."""
    units = {unit.source: unit for unit in post.units}
    versions = [version for version in post.versions if version.unit_source and not version.front_matter.independent]
    for first, second in combinations(versions, 2):
        first_keys, second_keys = ({item.expression.key for item in version.occurrences} for version in (first, second))
        if first.unit_source == second.unit_source and (first_keys <= second_keys or second_keys <= first_keys):
            continue
        numbers = []
        for version in (first, second):
            result = load_result(version.unit_source or "")
            if result is None:
                return
            numbers.append(list(_list_numbers(version, units[version.unit_source or ""], result)))
        only_in_first = _find_missing_number(numbers[0], numbers[1])
        only_in_second = _find_missing_number(numbers[1], numbers[0])
        if only_in_first and only_in_second:
            message = (
                f"this version publishes {only_in_second.text}, "
                f"but {only_in_first.location} publishes {only_in_first.text} instead"
            )
            yield Diagnostic(only_in_second.location, message, _HINT)


def _list_numbers(version: PostVersion, unit: ExecutionUnit, result: ExecutionResult) -> Iterator[_PublishedNumber]:
    for occurrence in version.occurrences:
        for text in _list_value_texts(result.values.get(occurrence.expression.key)):
            yield from _parse_numbers(text, version.source.locate_line(occurrence.line))
    for (_, options), cell_outputs, location in zip(version.cells, result.cells, unit.code_locations, strict=False):
        if options.include and options.output:
            for output in outputs.flatten_outputs(cell_outputs):
                for text in _list_output_texts(output):
                    yield from _parse_numbers(text, location)


def _list_value_texts(value: Value | None) -> Iterator[str]:
    if isinstance(value, SequenceValue):
        for item in value.items:
            yield from _list_value_texts(item)
    elif isinstance(value, NumberValue | outputs.TextValue | outputs.Markdown):
        yield value.text


def _is_printed_result(output: Output) -> TypeGuard[outputs.TextOutput]:
    return isinstance(output, outputs.TextOutput) and output.stream in (outputs.STDOUT, outputs.REPR)


def _list_output_texts(output: Output) -> Iterator[str]:
    if isinstance(output, outputs.Table):
        for row in output.rows:
            for value in row:
                yield from _list_value_texts(value)
    elif isinstance(output, outputs.HtmlOutput):
        yield from re.findall(r"<td\b[^<>]*>([^<]*)", output.html)
    elif isinstance(output, outputs.Markdown) or _is_printed_result(output):
        yield output.text


def _parse_numbers(text: str, location: Location) -> Iterator[_PublishedNumber]:
    # Code that a translation has of its own may print a decimal comma.
    for reading in dict.fromkeys((text, _DECIMAL_COMMA.sub(".", text))):
        has_two_readings = bool(_DECIMAL_COMMA.search(text)) and not _NUMBER.fullmatch(text)
        for number_text in _NUMBER.findall(reading):
            number = Decimal(re.sub("[,_%]", "", number_text))
            tolerance = float(Decimal("0.5").scaleb(int(number.as_tuple().exponent)))
            is_shared = reading is not text or has_two_readings
            if not math.isfinite(number):
                continue
            if number_text.endswith("%"):
                yield _PublishedNumber(float(number), tolerance, number_text, location, True)
                yield _PublishedNumber(float(number) / 100, tolerance / 100, number_text, location, is_shared)
            else:
                yield _PublishedNumber(float(number), tolerance, number_text, location, is_shared)


def _find_missing_number(numbers: list[_PublishedNumber], others: list[_PublishedNumber]) -> _PublishedNumber | None:
    """Return the first of `numbers` that is not, at the precision shown, one of `others`."""
    candidates = sorted({(other.value, other.tolerance) for other in others})
    for number in numbers:
        if number.is_shared:
            continue
        readings = [(number.value, number.tolerance)]
        if number.text.endswith("%"):
            readings.append((number.value * 100, number.tolerance * 100))
        if not any(_has_match(value, tolerance, candidates) for value, tolerance in readings):
            return number
    return None


def _has_match(value: float, tolerance: float, candidates: list[tuple[float, float]]) -> bool:
    index = bisect_left(candidates, (value, 0))
    nearest = candidates[max(index - 2, 0) : index + 2]
    return any(abs(value - other) <= max(tolerance, other_tolerance) * 1.000001 for other, other_tolerance in nearest)
