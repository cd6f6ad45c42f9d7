"""Boxes, rules, sizes and links, which math-core lacks.

Each passes through it as a mark, and then becomes CSS or HTML.
"""

import re
from html import escape

from builder.core.diagnostics import BuildError
from builder.render.math.tokens import Tokens

_STYLE_MARK = "\ue003"
_LINK_MARK = "\ue004"
_STYLED_ELEMENT = re.compile(f"<(m\\w+)([^<>]*)><mtext>{_STYLE_MARK}([0-9a-f]+)</mtext>")
_LINK = re.compile(f"<mtext>{_LINK_MARK}([0-9a-f]*){_LINK_MARK}([0-9a-f]*)</mtext>")
_LENGTH = re.compile(r"\s*(-?(?:\d+\.?\d*|\.\d+))\s*(pt|em|ex|mm|cm|in|px|mu)\s*")
_EMS_PER_UNIT = {"pt": 0.1, "em": 1, "ex": 0.43, "mm": 0.285, "cm": 2.85, "in": 7.23, "px": 0.075, "mu": 0.056}
# These follow the page's theme, so that they are legible in light and in dark.
_THEME_COLORS = {"blue": "accent", "gray": "quiet", "black": "ink", "violet": "purple"} | {
    name: name for name in ("green", "red", "orange", "purple", "cyan")
}


def parse_length(text: str) -> float | None:
    """Return a TeX length in ems, or None if `text` is not one."""
    match = _LENGTH.fullmatch(text)
    return float(match[1]) * _EMS_PER_UNIT[match[2]] if match else None


def get_theme_color(name: str) -> str | None:
    return f"var(--{_THEME_COLORS[name]},{name})" if name in _THEME_COLORS else None


def validate_color(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z]+|#[\dA-Fa-f]{3,6}", name):
        raise BuildError(f"'{name}' is not a colour")
    return name


def mark_style(css: str, tokens: Tokens) -> Tokens:
    """Return a group of `tokens` that `apply_marks` gives the style `css`."""
    return ["{", r"\text", "{", _STYLE_MARK, *css.encode().hex(), "}", "{", *tokens, "}", "}"]


def mark_link(url: str, text: str) -> Tokens:
    if not url.startswith(("https://", "http://", "mailto:", "#")):
        raise BuildError(f"the link '{url}' in a formula must start with https:// or #")
    return [r"\text", "{", _LINK_MARK, *url.encode().hex(), _LINK_MARK, *text.encode().hex(), "}"]


def apply_marks(mathml: str) -> str:
    def decode(digits: str) -> str:
        return escape(bytes.fromhex(digits).decode())

    if _STYLE_MARK in mathml:
        mathml = _STYLED_ELEMENT.sub(
            lambda match: f'<{match[1]} style="{decode(match[3])}"{match[2]}>', f"<mrow>{mathml}</mrow>"
        )
    if _LINK_MARK in mathml:
        mathml = _LINK.sub(lambda match: f'<mtext><a href="{decode(match[1])}">{decode(match[2])}</a></mtext>', mathml)
    if _STYLE_MARK in mathml or _LINK_MARK in mathml:
        raise BuildError("a box, a size or a link cannot be used inside text or a font command")
    return mathml
