"""The rule for each type of token."""

import re
from collections.abc import Sequence

from markdown_it.token import Token

from builder.render import divs, figures, footnotes
from builder.render.cells import render_cell
from builder.render.citations.rules import render_reference
from builder.render.code import render_fence
from builder.render.context import RenderContext, RuleSet
from builder.render.diagrams import render_diagram
from builder.render.model import Heading
from builder.render.shortcodes import render_shortcode
from builder.render.tables import open_table_box
from builder.render.text import escape, format_attributes, strip_links, to_plain_text
from builder.render.values import mark_if_outdated, render_expression, substitute_values
from builder.source.readers.notebook import ATTACHMENT_SCHEME
from builder.source.syntax.attributes import get_classes


def _render_code_span(token: Token, _context: RenderContext) -> str:
    return f"<code>{escape(re.sub(r'^{({python})}', lambda match: match[1], token.content))}</code>"


def _render_html(token: Token, context: RenderContext) -> str:
    if ATTACHMENT_SCHEME not in token.content:
        return token.content
    return re.sub(
        rf"""{ATTACHMENT_SCHEME}[^"'>]+""", lambda match: figures.resolve_attachment(match[0], context), token.content
    )


def _render_math(token: Token, context: RenderContext) -> str:
    tex = substitute_values(token.meta["parts"], context)
    with context.catch_errors("in this formula, "):
        formula = context.math.render_formula(tex, is_display=token.meta["display"], label=token.meta["label"])
        for label, number in formula.numbers.items():
            context.references.add_label(label, context.line, number)
        return mark_if_outdated(formula.html, token.meta["parts"], context) + ("\n" if token.block else "")
    return ""


def _render_tex_reference(token: Token, context: RenderContext) -> str:
    reference = context.references.create_reference(token.meta["label"], "", context.line)
    return f"({reference})" if token.meta["has_parentheses"] else reference


def _render_link_open(token: Token, context: RenderContext) -> str:
    href = figures.resolve_attachment(str(token.attrs["href"]), context)
    context.link_lines.setdefault(href, context.line)
    attributes = token.meta.get("attributes", {}) | {"title": token.attrs.get("title", "")}
    return f'<a href="{escape(href)}"{format_attributes(attributes, "title", "id", "class", "target", "download")}>'


def _render_heading(token: Token, tokens: Sequence[Token], context: RenderContext) -> str:
    attributes = token.meta["attributes"]
    classes = get_classes(attributes)
    level = int(token.tag[1])
    with context.enter_box():
        html = context.render_tokens(tokens)
    number = "" if "unnumbered" in classes else context.references.count_section(level)
    anchor = attributes.get("id")
    if anchor:
        context.references.add_label(anchor, context.line, number or html)
    else:
        anchor = context.references.create_anchor(to_plain_text(re.sub("\0\\d+\0", "", html)))
    if number and context.version.front_matter.number_sections:
        html = f'<span class="section-number">{number}</span> {html}'
    if token.level == 0 and "unlisted" not in classes:
        context.contents.append(Heading(level, anchor, strip_links(html)))
    permalink = f'<a class="anchor" href="#{escape(anchor)}" aria-label="{context.get_string("permalink")}"></a>'
    attribute_text = format_attributes(attributes | {"id": anchor}, "id", "class", "style")
    return f"<{token.tag}{attribute_text}>{html}{permalink}</{token.tag}>\n"


def _render_paragraph(token: Token, tokens: Sequence[Token], context: RenderContext) -> str:
    children = tokens[0].children or [] if len(tokens) == 1 else []
    if figures.is_figure(children, context):
        return figures.render_image_figure(children, context)
    html = context.render_tokens(tokens)
    if token.hidden:
        return html
    return f"<div>{html}</div>\n" if "<figure" in html else f"<p>{html}</p>\n"


def _render_table(token: Token, tokens: Sequence[Token], context: RenderContext) -> str:
    first_row_end = next(index for index, inner in enumerate(tokens) if inner.type == "tr_close")
    column_count = sum(inner.type in ("th_open", "td_open") for inner in tokens[:first_row_end])
    if tokens[0].type == "thead_open" and not any(inner.content for inner in tokens[:first_row_end]):
        tokens = tokens[first_row_end + 2 :]  # An empty header row is how a pipe table says that it has none.

    def render_content() -> str:
        with context.enter_box():
            return f"{open_table_box(column_count)}<table>\n{context.render_tokens(tokens)}</table></div>\n"

    if "caption" not in token.meta:
        return render_content()
    with context.enter_box():
        caption = context.render_inline(token.meta["caption_tokens"])
    return figures.render_float(token.meta["attributes"], caption, render_content, context, "tbl")


RULES = RuleSet(
    tokens={
        "inline": lambda token, context: context.render_inline(token.children or []),
        "text_special": lambda token, _: escape(token.content),
        "softbreak": lambda *_: "\n",
        "hardbreak": lambda *_: "<br>\n",
        "html_inline": _render_html,
        "html_block": _render_html,
        "code_inline": _render_code_span,
        "code_block": render_fence,
        "fence": render_fence,
        "cell": render_cell,
        "diagram": render_diagram,
        "expression": lambda token, context: render_expression(token.meta["expression"], context),
        "math": _render_math,
        "math_block": _render_math,
        "reference": render_reference,
        "tex_reference": _render_tex_reference,
        "link_open": _render_link_open,
        "image": figures.render_image,
        "shortcode": render_shortcode,
        "footnote_ref": footnotes.render_footnote_reference,
        "footnote_anchor": footnotes.render_footnote_backlink,
    },
    containers={
        "heading_open": _render_heading,
        "paragraph_open": _render_paragraph,
        "table_open": _render_table,
        "div_open": divs.render_div,
        "span_open": divs.render_span,
        "footnote_block_open": footnotes.render_footnote_list,
        "footnote_open": footnotes.render_footnote,
    },
)
