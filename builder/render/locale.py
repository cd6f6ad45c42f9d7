"""Numbers and dates as a language writes them. Python has done the rounding, so only the symbols change here."""

import re
from datetime import date, datetime
from functools import cache, lru_cache

import babel
from babel import dates, numbers

_NUMBER = re.compile(
    r"(?P<integer>\d[\d,_]*)(?P<fraction>\.\d*)?(?:[eE](?P<exponent>[+-]?\d+))?|(?P<word>(?i:inf(?:inity)?|nan))"
)
_SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_TEX_SYMBOLS = str.maketrans({",": "{,}", "\u202f": r"\,", "\u00a0": r"\,", "’": r"\text{’}", "%": r"\%"})
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u061c]")
_NAME_PATTERNS = {"%B": "MMMM", "%b": "MMM", "%A": "EEEE", "%a": "EEE", "%p": "a"}
# CLDR's minimumGroupingDigits is 2 for these, so that 1234 has no separator. Babel does not have that field.
_UNGROUPED_THOUSANDS = {
    "es",
    "es_ES",
    "it",
    "it_IT",
    "pl",
    "pt_PT",
    "bg",
    "hu",
    "et",
    "lv",
    "sl",
    "be",
    "hy",
    "ka",
    "sq",
}


_format_day = lru_cache(maxsize=4096)(dates.format_date)  # Lists repeat each date many times.


class Locale:
    """The conventions of one language. Templates see it as `locale`."""

    def __init__(self, language: str) -> None:
        try:
            self._babel = babel.Locale.parse(language, sep="-")
        except babel.UnknownLocaleError:  # A region that Babel has no data for.
            self._babel = babel.Locale.parse(language.partition("-")[0])
        self.decimal_symbol: str = numbers.get_decimal_symbol(self._babel)
        self.group_symbol: str = numbers.get_group_symbol(self._babel)
        self.direction = self._babel.text_direction
        name = self._babel.get_display_name() or language
        self.name = name[:1].upper() + name[1:]
        likely_subtags = babel.core.get_global("likely_subtags")
        likely = likely_subtags.get(f"{self._babel.language}_{self._babel.script}") or likely_subtags.get(
            self._babel.language, ""
        )
        self.with_region = f"{self._babel.language}_{self._babel.territory or likely.rpartition('_')[2]}"
        self._separators = str.maketrans({".": self.decimal_symbol, ",": self.group_symbol, "_": self.group_symbol})

    def name_of(self, language: str) -> str:
        """Return the name of `language` in this language."""
        return str(self._babel.languages.get(language.partition("-")[0], language))

    def day(self, day: date, length: str = "long") -> str:
        """Return `day` in the language's "short", "medium", "long" or "full" format."""
        return _format_day(date(day.year, day.month, day.day), length, self._babel)

    def format_short_day(self, day: date) -> str:
        """Return the day and the month."""
        return dates.format_skeleton("MMMd", day, locale=self._babel)  # type: ignore[arg-type, unused-ignore]

    def replace_separators(self, text: str) -> str:
        return text.translate(self._separators)

    def format_number(self, text: str) -> str:
        """Return a number that Python formatted, such as 1,234.5 or 1.3e+05 or 12%, in this locale."""

        def localize(match: re.Match[str]) -> str:
            if match["word"]:
                return "NaN" if match["word"].lower() == "nan" else "∞"
            if not match["exponent"]:
                return self._format_digits(match)
            return f"{self._format_digits(match)} × 10{str(int(match['exponent'])).translate(_SUPERSCRIPTS)}"

        return self._apply_percent_pattern(_NUMBER.sub(localize, text.strip()))

    def format_number_as_tex(self, text: str) -> str:
        def localize(match: re.Match[str]) -> str:
            if match["word"]:
                return r"\text{NaN}" if match["word"].lower() == "nan" else r"\infty "
            if not match["exponent"]:
                return self._format_digits(match)
            return rf"{self._format_digits(match)}\times 10^{{{int(match['exponent'])}}}"

        return self._apply_percent_pattern(_NUMBER.sub(localize, text.strip())).translate(_TEX_SYMBOLS)

    def _format_digits(self, match: re.Match[str]) -> str:
        fraction = (match["fraction"] or "").replace(".", self.decimal_symbol)
        digits = re.sub("[,_]", "", match["integer"])
        is_ungrouped = len(digits) == 4 and str(self._babel) in _UNGROUPED_THOUSANDS
        if digits == match["integer"] or is_ungrouped:
            return digits + fraction
        size, later_size = self._babel.decimal_formats[None].grouping
        groups = []
        while digits:
            groups.append(digits[-size:])
            digits = digits[:-size]
            size = later_size
        return self.group_symbol.join(reversed(groups)) + fraction

    def _apply_percent_pattern(self, text: str) -> str:
        if not text.endswith("%"):
            return text
        pattern = self._babel.percent_formats[None]
        digits = text[:-1].lstrip("+-")
        sign = text[: len(text) - 1 - len(digits)]
        return _DIRECTION_MARKS.sub("", sign + pattern.prefix[0] + digits + pattern.suffix[0])

    def format_datetime(self, iso: str, format_spec: str, length: str) -> str:
        """Return a year, a month, a date, or a date and time. `format_spec` is one for `strftime`."""
        value = datetime.fromisoformat(iso + "-01-01"[len(iso) - 4 :])
        if format_spec:
            return value.strftime(re.sub(r"%.", lambda match: self._get_name(match[0], value), format_spec))
        if len(iso) <= len("2026"):
            return iso
        if len(iso) <= len("2026-03"):
            return dates.format_date(value, self._babel.datetime_skeletons.get("yMMMM", "LLLL y"), self._babel)
        if "T" not in iso:
            return self.day(value.date(), length)
        time = dates.format_time(value, "medium" if value.second else "short", locale=self._babel)
        return f"{self.day(value.date(), length)} {time} {value.tzname() or ''}".rstrip()

    def _get_name(self, code: str, value: datetime) -> str:
        if code not in _NAME_PATTERNS:
            return code
        return dates.format_datetime(value, _NAME_PATTERNS[code], locale=self._babel)


get_locale = cache(Locale)
