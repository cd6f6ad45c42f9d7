"""The registry of fenced divs: callouts, theorems, figures, tabsets, and plain containers."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from markdown_it.token import Token

from builder.core.diagnostics import suggest_closest_match
from builder.render.context import RenderContext, split_blocks
from builder.render.figures import has_layout, is_figure, render_float, render_layout, render_media
from builder.render.text import format_attributes, strip_links
from builder.source.syntax.attributes import Attributes, get_classes, is_hidden
from builder.source.syntax.divs import CALLOUT_KINDS, PROOF_CLASSES
from builder.source.syntax.references import get_reference_kind

BIBLIOGRAPHY_PLACEHOLDER = "\0refs\0"
_UNBOXED_CLASSES = {"content-visible", "content-hidden"}


class Div(NamedTuple):
    attributes: Attributes
    title_tokens: Sequence[Token]
    tokens: Sequence[Token]


def _render_hidden(div: Div, context: RenderContext) -> str:
    """Only its formulas are processed, because a hidden div is the usual home of macro definitions."""
    inline_tokens = (child for token in div.tokens for child in token.children or ())
    formulas = [token for token in (*div.tokens, *inline_tokens) if token.type in ("math", "math_block")]
    context.render_tokens(
        [token for token in formulas if re.search(r"\\(\w*command|g?def|let|Declare)", token.content)]
    )
    return ""


def _get_callout_kind(attributes: Attributes) -> str | None:
    kinds = [name.removeprefix("callout").lstrip("-") for name in get_classes(attributes) if name.startswith("callout")]
    if not kinds:
        return None
    return next((kind for kind in kinds if kind in CALLOUT_KINDS), kinds[0] or "note")


def _render_callout(div: Div, context: RenderContext) -> str:
    kind = _get_callout_kind(div.attributes) or ""
    if kind not in CALLOUT_KINDS:
        if not context.version.source.is_pandoc or suggest_closest_match(kind, CALLOUT_KINDS):
            context.report_error(
                f"unknown callout '{kind}'",
                suggest_closest_match(kind, CALLOUT_KINDS, f"Known: {', '.join(CALLOUT_KINDS)}."),
            )
        kind = "note"
    label = div.attributes.get("id", "")
    title = context.render_inline(div.title_tokens)
    if get_reference_kind(label):
        number = context.references.add_numbered_item(label, context.line)
        title = f"{context.references.get_kind_name(label)}\u00a0{number}{': ' if title else ''}{title}"
    collapse = div.attributes.get("collapse", "").lower()
    element, title_element = ("details", "summary") if collapse else ("div", "p")
    classes = ["callout", kind, *(name for name in get_classes(div.attributes) if name.startswith("column-"))]
    attributes = format_attributes({"class": " ".join(classes), "id": label}) + (" open" if collapse == "false" else "")
    with context.enter_box():
        content = context.render_tokens(div.tokens)
    heading = f'<{title_element} class="title">{title or context.get_string(kind)}</{title_element}>'
    return f"<{element}{attributes}>{heading}\n{content}</{element}>\n"


def _is_theorem(attributes: Attributes) -> bool:
    has_kind = get_reference_kind(attributes.get("id", "")) not in (None, "fig", "tbl", "lst", "sec", "eq")
    return has_kind or not set(PROOF_CLASSES).isdisjoint(get_classes(attributes))


def _render_theorem(div: Div, context: RenderContext) -> str:
    label = div.attributes.get("id", "")
    if get_reference_kind(label):
        class_name = "theorem"
        number = context.references.add_numbered_item(label, context.line)
        heading = f"{context.references.get_kind_name(label)}\u00a0{number}"
    else:
        proof_class = next(name for name in get_classes(div.attributes) if name in PROOF_CLASSES)
        class_name = f"theorem {proof_class}"
        heading = context.get_string(proof_class)
    if div.title_tokens:
        heading += f' <span class="name">({context.render_inline(div.title_tokens)})</span>'
    heading = f'<strong class="title">{heading}.</strong>'
    content = context.render_tokens(div.tokens)
    content = f"<p>{heading} {content[3:]}" if content.startswith("<p>") else f"<p>{heading}</p>\n{content}"
    return f"<div{format_attributes({'class': class_name, 'id': label})}>{content}</div>\n"


def _render_blocks_in_layout(attributes: Attributes, blocks: list[Sequence[Token]], context: RenderContext) -> str:
    """A heading stays with the block under it, and each image of a paragraph gets its own cell."""
    items = []
    heading = ""
    for block in blocks:
        children = (
            [child for child in block[1].children or () if child.type != "softbreak"]
            if block[0].type == "paragraph_open"
            else []
        )
        if block[0].type == "heading_open":
            heading += context.render_tokens(block)
            continue
        if has_layout(attributes) and len(children) > 1 and all(child.type == "image" for child in children):
            parts = [context.render_tokens([block[0], block[1].copy(children=[image]), block[2]]) for image in children]
        else:
            parts = [context.render_tokens(block)]
        items += [heading + parts[0], *parts[1:]]
        heading = ""
    return render_layout(attributes, [*items, heading], context)


def _render_float_div(div: Div, context: RenderContext) -> str:
    """The last paragraph is the caption."""
    blocks = split_blocks(div.tokens)
    caption = context.render_inline_text(div.attributes.get("fig-cap") or div.attributes.get("tbl-cap", ""))
    if len(blocks) > 1 and blocks[-1][0].type == "paragraph_open" and not caption:
        children = blocks[-1][1].children or []
        if not is_figure(children, context) and not any(child.type == "image" for child in children):
            blocks.pop()
            with context.enter_box():
                caption = context.render_inline(children)
    return render_float(
        div.attributes, caption, lambda: _render_blocks_in_layout(div.attributes, blocks, context), context
    )


def _render_layout_div(div: Div, context: RenderContext) -> str:
    with context.enter_box():
        content = _render_blocks_in_layout(div.attributes, split_blocks(div.tokens), context)
    return f"<div{format_attributes(div.attributes, 'id', 'class', 'style')}>{content}</div>\n"


def _render_tabset(div: Div, context: RenderContext) -> str:
    """Each heading of the first one's level starts a tab. Without JavaScript, the tabs are shown one under another."""
    blocks = split_blocks(div.tokens)
    heading_tag = next((block[0].tag for block in blocks if block[0].type == "heading_open"), "")
    sections: list[tuple[Sequence[Token], list[Token]]] = [((), [])]
    for block in blocks:
        if block[0].type == "heading_open" and block[0].tag == heading_tag:
            sections.append((block[1].children or (), []))
        else:
            sections[-1][1].extend(block)
    context.scripts.append("tabs.js")
    with context.enter_box():
        preamble = context.render_tokens(sections[0][1])
        tabs = [
            f'<section class="tab"><p class="tab-title">{strip_links(context.render_inline(title))}</p>\n'
            f"{context.render_tokens(tokens)}</section>\n"
            for title, tokens in sections[1:]
        ]
    attributes = format_attributes({"id": div.attributes.get("id"), "data-group": div.attributes.get("group")})
    return f"{preamble}<builder-tabs{attributes}>{''.join(tabs)}</builder-tabs>\n"


def _render_container(div: Div, context: RenderContext) -> str:
    attributes = div.attributes
    classes = set(get_classes(attributes))
    if "column" in classes and re.fullmatch(r"[\d.]+%", attributes.get("width", "")):
        attributes = attributes | {"style": f"flex-grow:{attributes['width'][:-1]};{attributes.get('style', '')}"}
    if classes <= _UNBOXED_CLASSES:
        content = context.render_tokens(div.tokens)
    else:
        with context.enter_box():
            content = context.render_tokens(div.tokens)
    if get_reference_kind(attributes.get("id", "")):
        context.references.add_label(attributes["id"], context.line)
    return f"<div{format_attributes(attributes, 'id', 'class', 'style', 'lang', 'dir')}>\n{content}</div>\n"


_DIV_RENDERERS: list[tuple[Callable[[Attributes], object], Callable[[Div, RenderContext], str]]] = [
    (is_hidden, _render_hidden),
    (_get_callout_kind, _render_callout),
    (_is_theorem, _render_theorem),
    (lambda attributes: get_reference_kind(attributes.get("id", "")) in ("fig", "tbl", "lst"), _render_float_div),
    (
        lambda attributes: attributes.get("id") == "refs",
        lambda div, context: context.render_tokens(div.tokens) + BIBLIOGRAPHY_PLACEHOLDER,
    ),
    (lambda attributes: "panel-tabset" in get_classes(attributes), _render_tabset),
    (has_layout, _render_layout_div),
]
"""The first whose test accepts a div's attributes renders it."""


def render_div(token: Token, tokens: Sequence[Token], context: RenderContext) -> str:
    div = Div(token.meta["attributes"], token.meta.get("title_tokens", ()), tokens)
    if not tokens and div.attributes.get("image"):  # Extensions make a slide of a carousel from such a div.
        caption = div.attributes.get("caption", "")
        return f"<p>{render_media(div.attributes['image'], caption, {})} {context.render_inline_text(caption)}</p>\n"
    render = next((render for accepts, render in _DIV_RENDERERS if accepts(div.attributes)), _render_container)
    return render(div, context)


def render_span(token: Token, tokens: Sequence[Token], context: RenderContext) -> str:
    attributes = token.meta["attributes"]
    if is_hidden(attributes):
        return ""
    attribute_text = format_attributes(attributes, "id", "class", "style", "lang", "dir", "title")
    return f"<span{attribute_text}>{context.render_tokens(tokens)}</span>"
