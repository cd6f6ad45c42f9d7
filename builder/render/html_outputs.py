"""HTML that a library produced: its CSS is confined to it, its files are extracted, and its tables are localized."""

import base64
import binascii
import html as html_module
import re

from builder.protocol.mime import MEDIA_SUFFIXES
from builder.render.context import RenderContext
from builder.render.tables import open_table_box
from builder.render.values import render_label

_STYLE = re.compile(r"(?is)(<script\b.*?</script>)|<style\b[^<>]*>(.*?)</style>")
_ROOT_SELECTOR = re.compile(r"(?<![\w.#-])(?::root|html|body)(?![\w-])(?=[^{};]*\{)")
_DATA_URL = re.compile(r"""(<(?:img|source|audio|video)\b[^<>]*?\ssrc=["'])data:([\w/+-]+);base64,([\w+/=\s]{200,})""")
_CELL_TEXT = re.compile(r"(<(?:t[dh]|span|caption)\b[^<>]*>\s*)([^<>]+?)(\s*</)")
_FORMATTED_NUMBER = re.compile(
    r"[^\w.,]{0,3}(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e[+-]?\d+|[KMBT])?[^\w.,]{0,2}"
)
_FOREIGN_NUMBER = re.compile(r">\W{0,3}(?:\d+,(?:\d{1,2}|\d{4,})|0,\d+|\d+\.\d{3}[.,]\d[\d.,]*)\W{0,2}<")
_DOCUMENT_TAG = re.compile(r"(?i)<!doctype[^>]*>|</?(?:html|head|body)\b[^<>]*>|<meta\b[^<>]*>")


def render_html_output(html: str, context: RenderContext) -> str:
    html = _DOCUMENT_TAG.sub("", html.replace("\0", "")) if "<script" not in html else html.replace("\0", "")
    html = _DATA_URL.sub(lambda match: _extract_file(match, context), html)
    if 'class="col_heading' in html or "gt_table" in html:  # A pandas Styler, or Great Tables.
        html = _localize_table(html, context)
    if 'class="dataframe"' in html and "col_heading" not in html:
        html = _STYLE.sub(lambda match: match[1] or "", html)  # The theme styles it.
    if "<style" in html:
        class_name = f"output-{context.get_next_number('styled output')}"
        html = _STYLE.sub(lambda match: match[1] or _confine_css(match[2], class_name), html)
        html = f'<div class="{class_name}">{html}</div>'
    if "color:" in html:  # Its colours were chosen for a light notebook.
        html = f'<div class="own-colors">{html}</div>'
    first_row = re.search(r"(?s)<tr\b.{0,20000}?</tr>", html)
    return f"{open_table_box(len(re.findall(r'<t[hd]\b', first_row[0])) if first_row else 0)}{html}</div>\n"


def _extract_file(match: re.Match[str], context: RenderContext) -> str:
    try:
        return match[1] + context.add_asset(base64.b64decode(match[3]), MEDIA_SUFFIXES[match[2]])
    except KeyError, binascii.Error:
        return match[0]


def _confine_css(css: str, class_name: str) -> str:
    """Nest the rules under the output's own class. Its light colours are used in both of the page's themes."""
    css = re.sub(r"@import[^;]*;", "", css).replace("prefers-color-scheme: dark", "width: 0")
    return f"<style>.{class_name}{{{_ROOT_SELECTOR.sub('&', css)}}}</style>"


def _localize_table(html: str, context: RenderContext) -> str:
    """Apply the page's labels and separators. Numbers that the author formatted for another locale stay as they are."""
    has_python_separators = not _FOREIGN_NUMBER.search(html)

    def localize_cell(match: re.Match[str]) -> str:
        text = html_module.unescape(match[2])
        if text in context.version.front_matter.labels:
            return match[1] + render_label(text, context) + match[3]
        if has_python_separators and _FORMATTED_NUMBER.fullmatch(text):
            return match[1] + context.locale.replace_separators(match[2]) + match[3]
        return match[0]

    return _CELL_TEXT.sub(localize_cell, html)
