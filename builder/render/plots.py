"""A matplotlib figure as inline SVG, which takes the page's font and text colour."""

import math
import re

from builder.protocol.outputs import Figure
from builder.render.context import RenderContext
from builder.render.text import escape

_NUMBER_TEXT = re.compile(r'(<text) class="n"([^>]*>)([^<]*)')
_ID_REFERENCE = re.compile(r'( id="|url\(#|href="#)@(?=[^<>]*>)')
_FONT_SIZE = re.compile(r"font-size: ([\d.]+)px")
# In pixels for each point of the figure.
_DEFAULT_SCALE = 1.45
_MIN_PHONE_SCALE = 0.68
_MIN_DESKTOP_TEXT_PIXELS = 11
_SMALLEST_COUNTED_FONT_SIZE = 6
_TEXT_COLUMN_PIXELS = 680


def render_plot(
    figure: Figure, alt: str, id_prefix: str, context: RenderContext, *, forces_light_background: bool = False
) -> str:
    """Return `figure` in a box that scrolls rather than make its text too small. `id_prefix` keeps its ids unique."""
    image = figure.translations.get(context.version.language, figure.image)
    svg = _NUMBER_TEXT.sub(lambda match: match[1] + match[2] + context.locale.replace_separators(match[3]), image.svg)
    svg = _ID_REFERENCE.sub(rf"\1{id_prefix}-", svg)
    left, top, width, height = image.view_box
    # Of each text, only the largest size counts, so that an exponent does not.
    sizes = [max(map(float, _FONT_SIZE.findall(text)), default=math.inf) for text in svg.split("</text>")]
    font_size = max(min(*sizes, _MIN_DESKTOP_TEXT_PIXELS), _SMALLEST_COUNTED_FONT_SIZE)
    legible_width = width * _MIN_DESKTOP_TEXT_PIXELS / font_size + 1
    scale = max(_DEFAULT_SCALE, legible_width / width)
    box_class = "scroll wide" if legible_width > _TEXT_COLUMN_PIXELS else "scroll"
    svg_class = "plot own-colors" if image.needs_light_background or forces_light_background else "plot"
    return (
        f'<div class="{box_class}" tabindex="0"><svg class="{svg_class}" role="img" '
        f'aria-label="{escape(alt or context.strings["figure"])}" viewBox="{left} {top} {width} {height}" '
        f'width="{width * scale:.0f}" height="{height * scale:.0f}" '
        f'style="--phone-width:{width * _MIN_PHONE_SCALE:.0f}px;--legible-width:{legible_width:.0f}px" '
        f'stroke-linejoin="round">{svg}</svg></div>\n'
    )
