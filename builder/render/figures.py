"""Images, and the numbered frame around a figure, table or listing."""

import json
import re
from collections.abc import Callable, Sequence
from string import ascii_lowercase

from markdown_it.token import Token

from builder.render.context import RenderContext
from builder.render.text import escape, format_attributes, to_plain_text
from builder.source.readers.notebook import ATTACHMENT_SCHEME
from builder.source.readers.saved_outputs import read_attachment
from builder.source.syntax.attributes import Attributes, get_classes
from builder.source.syntax.references import get_reference_kind

_FLOAT_CLASSES = {"fig": "figure", "tbl": "table", "lst": "listing"}
_VIDEO_SUFFIXES = (".mp4", ".webm", ".ogv", ".mov", ".m4v")
_AUDIO_SUFFIXES = (".mp3", ".wav", ".ogg", ".oga", ".m4a", ".flac")
_LENGTH = re.compile(r"[\d.]+[a-z%]*")
_LAYOUT_KEYS = ("layout", "layout-ncol", "layout-nrow")
_GRID_COLUMNS = 60


def render_float(
    attributes: Attributes, caption: str, render_content: Callable[[], str], context: RenderContext, kind: str = "fig"
) -> str:
    """Return a `figure` element. A label that starts with fig-, tbl- or lst- gives its caption a number."""
    label = attributes.get("id", "")
    parent = context.subfigure_parent
    number = ""
    if get_reference_kind(label) in _FLOAT_CLASSES:
        kind = get_reference_kind(label) or kind
        if parent:
            number = f"({ascii_lowercase[(len(parent) - 1) % len(ascii_lowercase)]})"
            parent.append(label)
            context.references.add_label(label, context.line, f"{parent[0]}\u00a0{number}")
        else:
            context.subfigure_parent = [context.references.add_numbered_item(label, context.line)]
            number = (
                f"{context.references.get_kind_name(label)}\u00a0{context.subfigure_parent[0]}{'.' if caption else ''}"
            )
    elif label:
        context.references.add_label(label, context.line)
    with context.enter_box():
        content = render_content()
    context.subfigure_parent = parent

    caption = f'<span class="number">{number}</span> {caption}'.rstrip() if number else caption
    caption = f"<figcaption>{caption}</figcaption>" if caption else ""
    classes = [
        _FLOAT_CLASSES[kind],
        *(name for name in get_classes(attributes) if name.startswith(("column-", "aside"))),
    ]
    if attributes.get("fig-align") in ("left", "right"):
        classes.append(f"align-{attributes['fig-align']}")
    body = content + caption if kind == "fig" else caption + content
    return f'<figure class="{escape(" ".join(classes))}"{format_attributes(attributes, "id")}>{body}</figure>\n'


def has_layout(attributes: Attributes) -> bool:
    return any(attributes.get(key) for key in _LAYOUT_KEYS)


def render_layout(attributes: Attributes, items: Sequence[str], context: RenderContext) -> str:
    """Return `items` in the grid that `layout`, `layout-ncol` or `layout-nrow` describes."""
    items = [item for item in items if item.strip()]
    if not has_layout(attributes) or not items:
        return "".join(items)
    try:
        widths = _list_widths(attributes, len(items))
    except ValueError, TypeError, ArithmeticError, RecursionError:
        context.report_error("this layout is not valid", 'Write layout-ncol=2, or layout="[[1, 1], [1]]".')
        return ""
    cells = []
    remaining = list(reversed(items))
    while remaining:
        width = widths.pop(0) if widths else 1
        span = max(int(abs(width) * _GRID_COLUMNS + 0.01), 1)
        cells.append(f'<div style="--span:{span}">{remaining.pop() if width > 0 else ""}</div>')
    return f'<div class="layout">{"".join(cells)}</div>\n'


def _list_widths(attributes: Attributes, item_count: int) -> list[float]:
    """Return each cell's share of its row. A negative one is a gap."""
    if attributes.get("layout"):
        rows = json.loads(attributes["layout"])
        if not all(isinstance(row, list) for row in rows):
            rows = [rows]
        return [float(width) / sum(abs(float(other)) for other in row) for row in rows for width in row]
    column_count = int(attributes.get("layout-ncol") or -(-item_count // int(attributes["layout-nrow"])))
    return [1 / max(column_count, 1)] * item_count


def render_media(source: str, alt: str, attributes: Attributes) -> str:
    """Return an `img`, `video` or `audio` element, according to the suffix of `source`."""
    sizes = [(side, attributes[side]) for side in ("width", "height") if _LENGTH.fullmatch(attributes.get(side, ""))]
    styles = [f"{side}:{size}px" if size[-1].isdigit() else f"{side}:{size}" for side, size in sizes]
    if [side for side, _ in sizes] == ["height"]:
        styles.append("width:auto")
    attributes = attributes | {"src": source, "style": ";".join(filter(None, (*styles, attributes.get("style"))))}
    common = format_attributes(attributes, "src", "title", "id", "class", "style")
    path = source.partition("?")[0].lower()
    for element, suffixes in (("video", _VIDEO_SUFFIXES), ("audio", _AUDIO_SUFFIXES)):
        if path.endswith(suffixes):
            return (
                f'<{element}{common}{format_attributes({"aria-label": alt})} controls preload="metadata"></{element}>'
            )
    if path.endswith(".pdf"):
        return f'<iframe{common}{format_attributes({"aria-label": alt or "PDF"})} loading="lazy" height="600"></iframe>'
    return f'<img{common} alt="{escape(alt)}">'


def resolve_attachment(source: str, context: RenderContext) -> str:
    """Return a link to the file that a notebook attachment stands for, and any other `source` unchanged."""
    if not source.startswith(ATTACHMENT_SCHEME) or context.notebook is None:
        return source
    with context.catch_errors():
        image = read_attachment(context.notebook, source.removeprefix(ATTACHMENT_SCHEME))
        return context.add_asset(image.data, image.suffix)
    return ""


def _render_image_element(token: Token, text_html: str, attributes: Attributes, context: RenderContext) -> str:
    source = resolve_attachment(str(token.attrs["src"]), context)
    context.link_lines.setdefault(source, context.line)
    alt = attributes.get("fig-alt") or attributes.get("alt") or to_plain_text(re.sub("\0\\d+\0", "", text_html))
    if not alt:
        context.missing_alt.append(context.location)
    return render_media(source, alt, attributes | {"title": str(token.attrs.get("title", ""))})


def render_image(token: Token, context: RenderContext) -> str:
    """Return an image that shares its paragraph with other content."""
    attributes: Attributes = token.meta.get("attributes", {})
    if get_reference_kind(attributes.get("id", "")):
        return render_image_figure([token], context)
    return _render_image_element(token, context.render_inline(token.children or []), attributes, context)


def is_figure(tokens: Sequence[Token], context: RenderContext) -> bool:
    """Return whether the inline `tokens` of a paragraph are a figure: one image, perhaps linked, with a label or a
    caption.
    """
    if [token.type for token in tokens] not in (["image"], ["link_open", "image", "link_close"]):
        return False
    image = tokens[len(tokens) // 2]
    attributes = image.meta.get("attributes", {})
    if get_reference_kind(attributes.get("id", "")) or attributes.get("fig-align"):
        return True
    # Jupyter makes a pasted image's file name its text.
    has_caption = bool(image.content.strip()) and not re.fullmatch(
        r"(?i)[^/]+\.(png|jpe?g|gif|svg|webp)", image.content
    )
    return context.version.source.is_pandoc and has_caption


def render_image_figure(tokens: Sequence[Token], context: RenderContext) -> str:
    image = tokens[len(tokens) // 2]
    context.line = image.meta.get("line", context.line) if not context.is_computed else context.line
    attributes: Attributes = image.meta.get("attributes", {})
    with context.enter_box():
        caption = context.render_inline(image.children or [])
    classes = " ".join(name for name in get_classes(attributes) if not name.startswith(("column-", "aside")))
    html = _render_image_element(image, caption, attributes | {"id": "", "class": classes}, context)
    if len(tokens) > 1:
        html = f"{context.render_tokens(tokens[:1])}{html}</a>"
    is_captioned = context.version.source.is_pandoc or get_reference_kind(attributes.get("id", ""))
    return render_float(attributes, caption if is_captioned else "", lambda: html, context)
