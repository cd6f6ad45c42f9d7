"""Footnotes: listed at the end, and repeated in the margin for screens that have one."""

import re
from collections.abc import Sequence

from markdown_it.token import Token

from builder.render.context import RenderContext


def _get_id(token: Token, context: RenderContext) -> str:
    return f"{context.footnote_prefix}{token.meta['id'] + 1}"


def _get_reference_id(token: Token, context: RenderContext) -> str:
    repeat = f":{token.meta['subId']}" if token.meta.get("subId") else ""
    return f"fnref{_get_id(token, context)}{repeat}"


def render_footnote_reference(token: Token, context: RenderContext) -> str:
    note_id = _get_id(token, context)
    number = token.meta["id"] + 1
    context.footnote_reference_ids |= {note_id, _get_reference_id(token, context)}
    html = (
        f'<sup class="footnote-ref"><a href="#fn{note_id}" id="{_get_reference_id(token, context)}">{number}</a></sup>'
    )
    if context.box_depth or note_id in context.sidenote_ids:
        return html
    context.sidenote_ids.add(note_id)

    def render_sidenote() -> str:
        note = context.footnotes.get(note_id)
        return f'<small class="sidenote"><b>{number}</b> {note}</small>' if note else ""

    return html + context.references.create_placeholder(render_sidenote)


def render_footnote(token: Token, tokens: Sequence[Token], context: RenderContext) -> str:
    note_id = _get_id(token, context)
    if note_id not in context.footnote_reference_ids:  # Only hidden text refers to it.
        return ""
    with context.enter_box():
        html = context.render_tokens(tokens)
    paragraph = re.fullmatch(r'(?s)<p>(.*?) <a href="#fnref.*</p>\n', html)
    class_name = "footnote-item"
    if (
        paragraph
        and note_id in context.sidenote_ids
        and not re.search(r"<(p|small|figure)\b| id=", paragraph[1])
        and html.count("<p>") == 1
    ):
        context.footnotes[note_id] = paragraph[1]
        class_name += " in-margin"
    return f'<li id="fn{note_id}" class="{class_name}" value="{token.meta["id"] + 1}">{html}</li>\n'


def render_footnote_backlink(token: Token, context: RenderContext) -> str:
    if _get_reference_id(token, context) not in context.footnote_reference_ids:
        return ""
    return f' <a href="#{_get_reference_id(token, context)}" class="footnote-backref">\u21a9\ufe0e</a>'


def render_footnote_list(_token: Token, tokens: Sequence[Token], context: RenderContext) -> str:
    items = context.render_tokens(tokens)
    return f'<section class="footnotes">\n<ol class="footnotes-list">\n{items}</ol>\n</section>\n' if items else ""
