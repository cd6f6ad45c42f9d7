"""Printed text as HTML: its ANSI colours, and repeated warnings collapsed."""

import re
from collections import Counter

from builder.protocol.terminal import COLOR_CODE
from builder.render.text import escape

_COLOR_NAMES = ("quiet", "red", "green", "orange", "accent", "purple", "cyan", "quiet")
_STYLE_CODES = {1: "bold", 3: "italic", 4: "underline"}
_WARNING = re.compile(r"(?m)^.*(?:Warning: |WARNING|findfont: ).*(?:\n[ \t]+\S.*)*\n?")


def collapse_repeated_warnings(text: str) -> str:
    """Return `text` with only the first of each set of identical warnings, followed by their count."""
    counts = Counter(warning.rstrip("\n") for warning in _WARNING.findall(text))

    def collapse(match: re.Match[str]) -> str:
        warning = match[0].rstrip("\n")
        count = counts.pop(warning, 0)
        if count == 1:
            return match[0]
        first_line, newline, rest = warning.partition("\n")
        return f"{first_line} (×{count}){newline}{rest}\n" if count else ""

    return _WARNING.sub(collapse, text).rstrip("\n")


def render_ansi(text: str) -> str:
    """Return `text` as HTML. Colours map to the theme's, which are legible in light and dark."""
    pieces = []
    styles: dict[str, str] = {}
    for index, piece in enumerate(COLOR_CODE.split(text)):
        if index % 2:
            _apply_codes([int(code[:4] or 0) for code in piece.split(";")], styles)
        elif piece and styles:
            pieces.append(
                f'<span class="{" ".join(f"ansi-{name}" for name in styles.values())}">{escape(piece)}</span>'
            )
        else:
            pieces.append(escape(piece))
    return "".join(pieces)


def _apply_codes(codes: list[int], styles: dict[str, str]) -> None:
    while codes:
        code = codes.pop(0)
        if code in (38, 48):  # An indexed or a 24-bit colour follows.
            argument_count = 2 if codes[:1] == [5] else 4
            if code == 38 and len(codes) >= argument_count:
                styles["color"] = _COLOR_NAMES[_find_basic_color(codes[1:argument_count])]
            del codes[:argument_count]
        elif code == 0:
            styles.clear()
        elif code in _STYLE_CODES:
            styles[_STYLE_CODES[code]] = _STYLE_CODES[code]
        elif code in (22, 23, 24):
            styles.pop(_STYLE_CODES[1 if code == 22 else code - 20], None)
        elif code == 39:
            styles.pop("color", None)
        elif code in range(30, 38) or code in range(90, 98):
            styles["color"] = _COLOR_NAMES[code % 10]


def _find_basic_color(arguments: list[int]) -> int:
    """Return the nearest of the eight basic colours to a palette index, or to red, green and blue."""
    if len(arguments) == 1:
        index = arguments[0]
        if index < 16 or index > 231:
            return index % 8 if index < 16 else 0
        arguments = [(index - 16) // 36, (index - 16) // 6 % 6, (index - 16) % 6]
    return sum(1 << bit for bit, level in enumerate(arguments) if 2 * level > max(arguments))
