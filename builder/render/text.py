"""Conversions between text and HTML."""

import html
import re
import unicodedata
from collections.abc import Mapping

from builder.render.math.plain_text import mathml_to_text

SCROLL_OPEN = '<div class="scroll" tabindex="0">'

# What raw HTML leaves unclosed runs to the end, so that it is scanned once.
_MATH = re.compile(r"<math\b.*?(?:</math>|\Z)", re.DOTALL)
_UNREAD_ELEMENT = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|svg|output|template)\b(?:[^<]++|<(?!/\1>))*+(?:</\1>)?"
    r'|<(a|sup|small) class="(?:anchor|footnote-\w+|sidenote|annotation)".*?(?:</\2>|\Z)',
    re.DOTALL,
)
_BLOCK_TAG = re.compile(r"</?(?:p|div|li|t[dhr]|d[td]|h\d|pre|br|summary|(?:fig)?caption|label|option)\b[^<>]*>")
# It stops at the next formula, so that many unclosed ones are still scanned once.
_REST_OF_FORMULA = r"(?:[^<]++|<(?!/?math))*+</math>"
_LONE_FORMULA = re.compile(rf"(<(?:th|label|a|h\d|summary)\b[^<>]*><math)({_REST_OF_FORMULA})(?=</|<a class)")
_INLINE_FORMULA = re.compile(rf'(<math(?: class="[\w ]+")?><semantics>{_REST_OF_FORMULA})([.,;:!?)\]”’»…]*)')
_TAG = re.compile(r"<[^<>]*>")
_COMMENT_OR_RAW_TEXT = re.compile(
    r"""<!--.*?(?:-->|\Z)|<(script|style|textarea)\b.*?(?:</\1\s*>|\Z)|<[a-z](?:[^<>"']|"[^"]*+"|'[^']*+')*+>""",
    re.DOTALL | re.IGNORECASE,
)


def escape(text: str) -> str:
    return html.escape(text).replace("\0", "\ufffd")


def format_attributes(attributes: Mapping[str, object], *names: str) -> str:
    """Return those of `names` that have a value in `attributes`, or all attributes, as part of a start tag."""
    return "".join(f' {name}="{escape(str(attributes[name]))}"' for name in names or attributes if attributes.get(name))


def to_plain_text(markup: str, *, keeps_math: bool = True) -> str:
    """Return what a reader reads in `markup`, on one line."""
    if not keeps_math:  # Formulas are most of a page's markup, and this drops the closed ones fastest.
        *pieces, rest = markup.split("</math>")
        markup = " ".join([*(piece.rsplit("<math", 1)[0] for piece in pieces), rest])
    if "<" in markup:
        markup = _UNREAD_ELEMENT.sub("", markup)
        markup = _MATH.sub(lambda match: escape(mathml_to_text(match[0])) if keeps_math else " ", markup)
        markup = _TAG.sub("", _BLOCK_TAG.sub(" ", markup))
    return " ".join(html.unescape(markup).split())


def strip_comments(markup: str) -> str:
    """Return `markup` without HTML comments, which authors use to hide text."""
    if "<!--" not in markup:
        return markup
    return _COMMENT_OR_RAW_TEXT.sub(lambda match: "" if match[0].startswith("<!--") else match[0], markup)


def add_math_aria_labels(markup: str) -> str:
    """Give a name to each header, label or link that is only a formula, which has none for a screen reader."""
    return _LONE_FORMULA.sub(
        lambda match: f'{match[1]} aria-label="{escape(to_plain_text("<math" + match[2]))}"{match[2]}', markup
    )


def prevent_punctuation_wrap(markup: str) -> str:
    """Join each inline formula to the punctuation around it, because a browser may break the line there."""
    pieces = _INLINE_FORMULA.split(markup)
    for index in range(1, len(pieces), 3):
        before, formula, closing = pieces[index - 1 : index + 2]
        text = before.rstrip("([“‘«")
        opening = before[len(text) :]
        if opening or closing:
            pieces[index - 1 : index + 2] = text, f'<span class="unbroken">{opening}{formula}{closing}</span>', ""
    return "".join(pieces)


def strip_links(markup: str) -> str:
    """Return `markup` in a form that can itself be put inside a link."""
    return re.sub(r'<sup class="footnote-ref">.*?</sup>|</?a\b[^>]*>', "", markup)


def create_slug(text: str) -> str:
    """Return a heading's anchor as GitHub makes it, so that links written there still work."""
    lowered = unicodedata.normalize("NFC", text.strip().lower()).replace(" ", "-")
    return "".join(char for char in lowered if char in "-_" or unicodedata.category(char)[0] in "LMN")
