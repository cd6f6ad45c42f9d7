"""Gives links and images their line, and reads Pandoc's extensions to them."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt, rules_inline
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from builder.source.syntax.attributes import ATTRIBUTES, parse_attributes
from builder.source.syntax.state import get_line_text, get_parse_state, line_starts_with

type InlineRule = Callable[[StateInline, bool], bool]

_DEFINITION_WITH_ATTRIBUTES = re.compile(rf"""\[([^\[\]]+)\]: *<?([^\s<>]+)>?(?: +"([^"]*)")? *({ATTRIBUTES})\s*""")
_DESTINATION_WITH_SPACES = re.compile(
    r"""!?\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]\( *"""
    r"""((?:[^\s()<"']|\([^\s()]*\))++(?:(?: +|\n)(?:[^\s()<"']|\([^\s()]*\))++)+)(?: +"[^"]*")? *\)"""
)


def register(parser: MarkdownIt) -> None:
    parser.inline.ruler.at("link", _wrap_rule(rules_inline.link, "[", "link_open"))
    parser.inline.ruler.at("image", _wrap_rule(rules_inline.image, "!", "image"))
    parser.block.ruler.before("reference", "definition_with_attributes", _parse_definition)


def _wrap_rule(rule: InlineRule, first_character: str, token_type: str) -> InlineRule:
    def parse_link(state: StateInline, silent: bool) -> bool:
        if state.src[state.pos] != first_character:
            return False
        parse_state = get_parse_state(state.env)
        line = parse_state.get_line(state.src, state.pos)
        token_count = len(state.tokens)
        outer_line = parse_state.line
        if token_type == "image":  # Its text is parsed as a separate string.
            parse_state.line = line
        is_link = (parse_state.source.is_pandoc and _parse_with_spaces(rule, state, silent)) or rule(state, silent)
        parse_state.line = outer_line
        if is_link and not silent:
            token = next(token for token in state.tokens[token_count:] if token.type == token_type)
            token.meta["line"] = line
            attributes = parse_state.reference_attributes.get(str(token.attrs.get("src") or token.attrs.get("href")))
            if attributes:
                token.meta["attributes"] = attributes
        return is_link

    return parse_link


def _parse_with_spaces(rule: InlineRule, state: StateInline, silent: bool) -> bool:
    """Apply `rule` to a link whose destination has spaces or is wrapped, which Pandoc allows."""
    match = _DESTINATION_WITH_SPACES.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    text = state.src
    token_count = len(state.tokens)
    # Placeholders of the same length keep every offset.
    state.src = text[: match.start(1)] + match[1].replace(" ", "\ufffd").replace("\n", "\ufffc") + text[match.end(1) :]
    try:
        is_link = rule(state, silent)
    finally:
        state.src = text
    for token in state.tokens[token_count:]:
        for name in token.attrs.keys() & {"src", "href"}:
            token.attrs[name] = str(token.attrs[name]).replace("%EF%BF%BD", "%20").replace("%EF%BF%BC", "")
    return is_link


def _parse_definition(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse `[name]: a.png {width=50%}`."""
    match = (
        _DEFINITION_WITH_ATTRIBUTES.fullmatch(get_line_text(state, start))
        if line_starts_with(state, start, "[")
        else None
    )
    if not match or match[1].startswith("^"):
        return False
    if not silent:
        url = state.md.normalizeLink(match[2])
        state.env.setdefault("references", {}).setdefault(
            normalizeReference(match[1]), {"href": url, "title": match[3] or ""}
        )
        get_parse_state(state.env).reference_attributes[url] = parse_attributes(match[4])
        state.line = start + 1
    return True
