"""The image that represents a page when it is shared, for pages that have no picture."""

import io
import os
import re
from importlib.util import find_spec

lazy from PIL import Image, ImageDraw, ImageFont

CARD_WIDTH = 1200
CARD_HEIGHT = 630
_MARGIN = 90
_MAX_TITLE_LINES = 4
_BACKGROUND = (22, 24, 29)
_FOREGROUND = (244, 243, 240)
_ACCENT_INDEX = 255
_ACCENT = (119, 180, 240)
# The font has Latin, Greek, Cyrillic and symbols. Other scripts would be drawn as boxes, or unshaped.
_UNSUPPORTED_CHARACTER = re.compile("[^\x20-\u052f\u1e00-\u22ff]")


def _load_font(name: str, size: int) -> ImageFont.FreeTypeFont:
    """matplotlib ships these fonts, so they are the same on every machine. It need not be imported for that."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    path = os.path.join(os.path.dirname(spec.origin), "mpl-data", "fonts", "ttf", name)
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def _wrap_text(text: str, font: ImageFont.FreeTypeFont) -> list[str]:
    lines = [""]
    for word in text.split():
        if lines[-1] and font.getlength(f"{lines[-1]} {word}") > CARD_WIDTH - 2 * _MARGIN:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".lstrip()
    return lines


def draw_share_card(title: str, footer: str, host: str) -> bytes:
    """Return a PNG with `title`, and `footer` under it. `host` stands in for text that the font lacks."""
    title, footer = (host if _UNSUPPORTED_CHARACTER.search(text) else text[:300] for text in (title, footer))
    image = Image.new("L", (CARD_WIDTH, CARD_HEIGHT))
    canvas = ImageDraw.Draw(image)
    for size in (80, 64, 50):
        font = _load_font("DejaVuSans-Bold.ttf", size)
        lines = _wrap_text(title, font)
        if len(lines) <= _MAX_TITLE_LINES:
            break
    text = "\n".join(lines[:_MAX_TITLE_LINES]) + ("…" if len(lines) > _MAX_TITLE_LINES else "")
    canvas.multiline_text((_MARGIN, _MARGIN + 30), text, fill=_ACCENT_INDEX - 1, font=font, spacing=size // 4)
    if footer != title:
        font = _load_font("DejaVuSans.ttf", 34)
        canvas.text((_MARGIN, CARD_HEIGHT - _MARGIN - 20), _wrap_text(footer, font)[0], fill=170, font=font)
    canvas.rectangle((0, 0, CARD_WIDTH, 14), fill=_ACCENT_INDEX)
    # One channel with a palette is a third of the work to encode.
    ramp = [
        dark + (light - dark) * level // _ACCENT_INDEX
        for level in range(_ACCENT_INDEX)
        for dark, light in zip(_BACKGROUND, _FOREGROUND, strict=True)
    ]
    image.putpalette([*ramp, *_ACCENT])
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=2)
    return buffer.getvalue()
