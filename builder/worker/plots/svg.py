"""Makes matplotlib's SVG small, and safe to inline in a page beside others."""

import html
import re

from builder.worker.plots.style import FOREGROUND_COLOR

_UNUSED_ELEMENT = re.compile(r"<!--.*?-->|<defs>\s*<style.*?</style>\s*</defs>|<metadata>.*?</metadata>", re.DOTALL)
_TAG = re.compile(r"<[^>]+>")
_REFERENCE = re.compile(r'(url\(#|href="#)([^)"]+)')
_ID = re.compile(r' id="([^"]+)"')
_GEOMETRY = re.compile(r'( (?:d|x|y|width|height)="| transform="(?=rotate\([^"(]*"|translate\([^"(]*"))([^"]*)')
_LONG_DECIMAL = re.compile(r"-?\d+\.\d{3,}")
_DEFAULT_FONTS = re.compile(r"; font-family: 'DejaVu Sans'[^;\"]*")
_NUMERIC_TEXT = re.compile(r"<text( [^>]*>)([−+-]?[\d.,]*\d[.,]\d[\d.,e−+ -]*[%kMG]?)</text>")
_COLOR = re.compile(r"(?:fill|stroke): #([0-9a-f]{6})")
_UNFILLED_TEXT = re.compile(r"<text (?![^>]*fill: )[^>]*>[^<]")
_DARK_BACKGROUND = "16181d"
_MIN_CONTRAST = 3


def minify_svg(document: str, names: set[str]) -> str:
    """Return the content of the `svg` element. Numbers are marked for the page's locale, except those in `names`."""
    start = document.index(">", document.index("<svg")) + 1
    svg = _UNUSED_ELEMENT.sub("", document[start : document.rindex("</svg>")])
    # Short ids in order of use are the same from one frame of an explorer to the next.
    used_ids = dict.fromkeys(target for _, target in _REFERENCE.findall(svg))
    short_ids = {target: f"@{number}" for number, target in enumerate(used_ids)}
    is_group_dropped: list[bool] = []

    def shorten_id(match: re.Match[str]) -> str:
        return f' id="{short_ids[match[1]]}"' if match[1] in short_ids else ""

    def minify_tag(match: re.Match[str]) -> str:
        tag = match[0]
        if tag == "</g>":
            return "" if is_group_dropped.pop() else tag
        tag = _ID.sub(shorten_id, tag)
        if tag.startswith(("<g ", "<g>")) and not tag.endswith("/>"):
            is_group_dropped.append(tag == "<g>")
        if tag in ("<g>", "<g/>"):
            return ""
        tag = _REFERENCE.sub(lambda found: found[1] + short_ids[found[2]], tag).replace("xlink:href", "href")
        return _DEFAULT_FONTS.sub("", _GEOMETRY.sub(_round_coordinates, tag))

    def mark_number(match: re.Match[str]) -> str:
        if html.unescape(match[2]) in names:
            return match[0]
        return f'<text class="n"{match[1]}{match[2]}</text>'

    svg = _TAG.sub(minify_tag, re.sub(r">\s*\n\s*<", "><", svg.strip()))
    return _NUMERIC_TEXT.sub(mark_number, svg).replace(f": {FOREGROUND_COLOR}", ": currentColor")


def _round_coordinates(attribute: re.Match[str]) -> str:
    value = " ".join(attribute[2].split())
    return attribute[1] + _LONG_DECIMAL.sub(lambda number: f"{round(float(number[0]), 2) + 0:.10g}", value)


def replace_text(svg: str, replacements: dict[str, str]) -> str:
    """Return `svg` with the content of each matching `text` element replaced."""

    def replace_element(match: re.Match[str]) -> str:
        replacement = replacements.get(html.unescape(match[1]))
        if replacement is None:
            return match[0]
        return f">{html.escape(replacement, quote=False)}</text>"

    return re.sub(r">([^<>]*)</text>", replace_element, svg)


def has_dark_colors(svg: str) -> bool:
    """Return whether any colour in `svg` has too little contrast with a dark page."""
    min_luminance = _MIN_CONTRAST * (_get_luminance(_DARK_BACKGROUND) + 0.05) - 0.05
    if any(_get_luminance(color) < min_luminance for color in set(_COLOR.findall(svg))):
        return True
    return bool(_UNFILLED_TEXT.search(svg))  # matplotlib omits the fill of black text.


def _get_luminance(hex_color: str) -> float:
    """Return the relative luminance as WCAG defines it."""
    channels = [value / 255 for value in bytes.fromhex(hex_color)]
    red, green, blue = (value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels)
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)
