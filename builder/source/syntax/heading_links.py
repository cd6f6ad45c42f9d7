"""Pandoc's implicit links to headings: `[Method]` and `[see above][Method]` lead to `## Method`."""

import re
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_core import StateCore

from builder.source.syntax.attributes import split_attributes

_PLAIN_HEADING = re.compile(r"[^\W\d][^$`<&@\[\]{\\]*")


def register(parser: MarkdownIt) -> None:
    parser.core.ruler.after("block", "heading_links", _define_heading_links)


def _define_heading_links(state: StateCore) -> None:
    """A heading inside a div may become a tab or a title, and a first-level one the page's title. Those are skipped."""
    for index, token in enumerate(state.tokens):
        if token.type != "heading_open" or token.level or token.tag == "h1":
            continue
        text, attributes = split_attributes(state.tokens[index + 1].content)
        if _PLAIN_HEADING.fullmatch(text):
            link = {"href": f"#{quote(attributes.get('id', text))}", "title": ""}
            state.env.setdefault("references", {}).setdefault(normalizeReference(text), link)
