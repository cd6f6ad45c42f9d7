"""Measures a figure's text from cached glyph widths.

Shaping each string would be an eighth of a simple figure's time. It is not needed, because the browser sets the text in
its own font.
"""

import re
from functools import cache
from typing import Any

from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import LoadFlags

# Latin, Greek, Cyrillic, punctuation and mathematical signs, whose glyphs do not depend on their neighbours.
_UNSHAPED_TEXT = re.compile("[ -\u052f\u2010-\u22ff]*")
_COMMON_CHARACTERS = (*range(0x20, 0x100), *range(0x391, 0x3CA), ord("−"))
_MEASURED_POINT_SIZE = 100
_POINTS_PER_INCH = 72
_measure_exactly = RendererSVG.get_text_width_height_descent


@cache
def _get_advance(font_path: str, character: str) -> float | None:
    """Return the width of `character` in ems, or None if the font lacks it."""
    font = get_font(font_path)
    if not font.get_char_index(ord(character)):
        return None
    font.set_size(_MEASURED_POINT_SIZE, _POINTS_PER_INCH)
    fixed_point_advance = font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance
    return fixed_point_advance / 2**16 / _MEASURED_POINT_SIZE


@cache
def _get_line_metrics(font_path: str) -> tuple[float, float, float]:
    """Return the ascent, the descent and the gap between lines, in ems."""
    font = get_font(font_path)
    table = font.get_sfnt_table("OS/2")
    if table is None:
        return font.ascender / font.units_per_EM, -font.descender / font.units_per_EM, 0
    em = font.units_per_EM
    return table["sTypoAscender"] / em, -table["sTypoDescender"] / em, table["sTypoLineGap"] / em


def load_common_advances() -> None:
    font_path = findfont(FontProperties())
    for code_point in _COMMON_CHARACTERS:
        _get_advance(font_path, chr(code_point))


class TextMeasurer:
    """Measures for one rendering, during which the settings that choose a font do not change."""

    def __init__(self) -> None:
        self._font_paths: dict[int, str] = {}

    def _find_font(self, font: FontProperties) -> str:
        key = hash(font)
        if key not in self._font_paths:
            self._font_paths[key] = findfont(font)
        return self._font_paths[key]

    def get_height_metrics(self, font: FontProperties) -> tuple[float, ...]:
        """Return the ascent, the descent and the gap between lines, in points."""
        return tuple(length * font.get_size_in_points() for length in _get_line_metrics(self._find_font(font)))

    def measure_text(self, renderer: RendererSVG, text: str, font: FontProperties, ismath: Any) -> Any:
        """Return the width, the height and the descent of `text`, in points."""
        font_path = self._find_font(font)
        is_plain = not ismath and _UNSHAPED_TEXT.fullmatch(text)
        advances = [_get_advance(font_path, character) for character in text] if is_plain else [None]
        if None in advances:
            return _measure_exactly(renderer, text, font, ismath)  # type: ignore[no-untyped-call]
        ascent, descent, _ = self.get_height_metrics(font)
        return sum(filter(None, advances)) * font.get_size_in_points(), ascent + descent, descent
