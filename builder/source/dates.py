"""Parses dates as people write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

lazy from babel import Locale

from builder.core.diagnostics import BuildError

_HINT = "Write it as 2026-08-19, or with a time as 2026-08-19 14:30."
_TIME = re.compile(r"(?i)[T ,]+(?:at )?(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$")
_FILLER_WORDS = {"de", "of", "st", "nd", "rd", "th", "er", "o"}
_EARLIEST_TIME_ZONE_OFFSET = timedelta(hours=14)


def parse_date(text: str, languages: tuple[str, ...], *, is_month_first: bool = False) -> datetime:
    """Return the date in `text`, in UTC unless it has a zone. Months may be named in English or in `languages`.

    `is_month_first` settles a date such as 01/02/2026, which is otherwise an error.
    """
    with suppress(ValueError):
        parsed = datetime.fromisoformat(text)
        return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    time_match = _TIME.search(text[-60:])
    hour, minute, second, meridiem, zone = time_match.groups("") if time_match else ("0", "0", "", "", "")
    hours = int(hour)
    if meridiem:
        hours = hours % 12 + (12 if meridiem.lower() == "pm" else 0)
    offset = zone if zone.startswith(("+", "-")) else "Z"
    try:
        year, month, day = _parse_day(
            text.removesuffix(time_match[0]) if time_match else text, languages, is_month_first
        )
        return datetime.fromisoformat(f"{year:04}-{month:02}-{day:02}T{hours:02}:{minute:0>2}:{second:0>2}{offset}")
    except ValueError:
        raise BuildError(f"'{text}' is not a date", _HINT) from None


def get_publication_time(date: datetime) -> float:
    """Return the Unix time at which a post falls due: its stated time, or else when its date begins anywhere."""
    if date.timetz() == time(tzinfo=UTC):
        return date.timestamp() - _EARLIEST_TIME_ZONE_OFFSET.total_seconds()
    return date.timestamp()


def _parse_day(text: str, languages: tuple[str, ...], is_month_first: bool) -> tuple[int, int, int]:
    numbers = re.findall(r"\d+", text)
    if is_month_first and re.fullmatch(r"\d\d?([/.-])\d\d?\1\d\d", text):
        numbers[2] = f"20{numbers[2]}"
    words = [word for word in re.findall(r"[a-z]+|[^\W\d]+", _remove_accents(text)) if word not in _FILLER_WORDS]
    (year,) = (int(number) for number in numbers if len(number) == 4)
    others = [int(number) for number in numbers if len(number) != 4]
    if words:
        (day,) = others or [1]
        return year, _parse_month(words[-1], languages), day  # The last word, since a weekday comes first.
    if not others:
        return year, 1, 1
    first, second = others if len(others) != 1 else (others[0], 1)
    if len(numbers[0]) == 4 or len(others) == 1 or second > 12 or first == second:
        return year, first, second
    if first > 12 or text.count(".") == 2:  # With dots, the day comes first everywhere.
        return year, second, first
    if is_month_first:
        return year, first, second
    raise BuildError(f"'{text}' could have the day or the month first", _HINT)


def _parse_month(word: str, languages: tuple[str, ...]) -> int:
    matches = set()
    for language in ("en", *languages):
        for number, name in Locale.parse(language.partition("-")[0]).months["format"]["wide"].items():
            if len(word) >= 3 and _remove_accents(name).startswith(word):
                matches.add(number)
    (month,) = matches
    return int(month)


def _remove_accents(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(char))
