"""Renders `@key`, as a cross reference or a citation, and the list of references."""

import re

from markdown_it.token import Token

from builder.core.diagnostics import suggest_closest_match
from builder.render.context import RenderContext
from builder.render.divs import BIBLIOGRAPHY_PLACEHOLDER
from builder.render.model import Heading
from builder.render.text import escape
from builder.source.syntax.references import REFERENCE_KINDS, CitedItem, get_reference_kind

_FORMULA_MARK = re.compile("\ue010([0-9a-f]*)\ue011")
_REFERENCES_HEADING = re.compile(r"</h\d>\s*$")


def render_reference(token: Token, context: RenderContext) -> str:
    items: list[CitedItem] = token.meta["items"]
    citations = context.citations
    is_cited = [bool(citations and citations.has_key(item.key)) for item in items]
    if citations and all(is_cited):
        citations.register_keys(item.key for item in items)
        items = [
            item._replace(
                prefix=context.render_inline_text(item.prefix), suffix=context.render_inline_text(item.suffix)
            )
            for item in items
        ]
        context.scripts.append("citations.js")
        return context.references.create_placeholder(
            lambda: citations.render_citation(
                items, is_narrative=not token.meta["is_bracketed"], is_linked=not token.meta["is_in_link"]
            )
        )
    if all(get_reference_kind(item.key) for item in items):
        return ", ".join(
            _render_cross_reference(item, context, is_linked=not token.meta["is_in_link"]) for item in items
        )

    key = next(item.key for item, is_known in zip(items, is_cited, strict=True) if not is_known)
    if context.request.has_invalid_bibliography:
        return escape(token.content)
    if token.meta["is_bracketed"] and citations and not context.is_computed:
        context.report_error(f"the bibliography has no entry '{key}'", suggest_closest_match(key, citations.keys))
    elif token.meta["is_bracketed"] and not context.is_computed:
        context.report_error(
            f"'{key}' is cited, but this page has no bibliography",
            "Set `bibliography:` to a .bib file, or write \\@ for an at sign.",
        )
    elif "-" in key and not context.is_computed:
        return _render_unknown_kind(key, token.content, context)
    return escape(token.content)


def _render_cross_reference(item: CitedItem, context: RenderContext, *, is_linked: bool) -> str:
    prefix = item.prefix or ("" if item.suppresses_name else None)
    label = item.key[0].lower() + item.key[1:]
    return context.references.create_reference(label, prefix, context.line, is_linked=is_linked) + escape(item.suffix)


def _render_unknown_kind(key: str, text: str, context: RenderContext) -> str:
    """`@name-x` is text, such as a user name, unless the page has something with that label."""
    line = context.line

    def render_text() -> str:
        if f"#{key}" in context.version.source.text or context.references.has_label(key):
            context.line = line
            context.report_error(
                f"'{key.partition('-')[0]}' is not a kind of reference", f"Known: {', '.join(REFERENCE_KINDS)}."
            )
        return escape(text)

    return context.references.create_placeholder(render_text)


def insert_bibliography(html: str, context: RenderContext) -> str:
    """Return `html` with the list of references at its `#refs` div, or else before the footnotes."""
    citations = context.citations
    if citations is None:
        return html.replace(BIBLIOGRAPHY_PLACEHOLDER, "")
    for key in re.findall(r"@([^\s,;\]]+)", context.version.front_matter.nocite):
        if key == "*" or citations.has_key(key):
            citations.register_keys(citations.keys if key == "*" else [key])
        else:
            context.report_error(
                f"nocite: the bibliography has no entry '{key}'", suggest_closest_match(key, citations.keys)
            )

    def render_formula(match: re.Match[str]) -> str:
        tex = bytes.fromhex(match[1]).decode()
        with context.catch_errors("in a formula of the bibliography, "):
            return context.math.render_formula(tex, is_display=False).html
        return ""

    listing = ""
    with context.catch_errors():
        listing = _FORMULA_MARK.sub(render_formula, citations.render_bibliography())
    if BIBLIOGRAPHY_PLACEHOLDER in html or not listing:
        return html.replace(BIBLIOGRAPHY_PLACEHOLDER, listing, 1).replace(BIBLIOGRAPHY_PLACEHOLDER, "")
    body, marker, notes = (
        html.rpartition('<section class="footnotes">') if html.endswith("</ol>\n</section>\n") else (html, "", "")
    )
    if not _REFERENCES_HEADING.search(body[-20:]):  # A heading at the very end is meant for the list.
        anchor = context.references.create_anchor(context.strings["references"])
        level = min((heading.level for heading in context.contents), default=2)
        context.contents.append(Heading(level, anchor, context.get_string("references")))
        listing = f'<h2 id="{escape(anchor)}">{context.get_string("references")}</h2>\n{listing}'
    return body + listing + marker + notes
