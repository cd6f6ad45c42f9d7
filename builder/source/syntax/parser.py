"""Builds a parser from the features that a text uses, and parses it in document order."""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from msgspec.structs import replace

from builder.core import limits
from builder.core.text import may_have_asian_script
from builder.source.front_matter import find_misplaced_key
from builder.source.model import SourceText
from builder.source.syntax import fences, raw_html
from builder.source.syntax.attributes import is_hidden, split_attributes
from builder.source.syntax.state import ParseState, get_parse_state


class SyntaxFeature(NamedTuple):
    """A module of this package, and a quick test for whether a text may need it."""

    module_name: str
    is_needed: Callable[[str], object]
    is_pandoc_only: bool = False


def _contains(*substrings: str) -> Callable[[str], bool]:
    """The search for one character is many times as fast, and usually decides."""
    return lambda text: any(substring[0] in text and substring in text for substring in substrings)


# In the order of registration.
_FEATURES = (
    SyntaxFeature("plain_paragraphs", _contains("\n\n")),
    SyntaxFeature("tables", _contains("|", ": ")),
    SyntaxFeature("display_math", _contains("$$", "\\")),
    SyntaxFeature("inline_math", _contains("$", "\\")),
    SyntaxFeature("expressions", _contains("ython}")),
    SyntaxFeature("links", _contains("[")),
    SyntaxFeature("references", lambda text: "ref{" in text or re.search(r"@[\w{]", text)),
    SyntaxFeature("inline_attributes", _contains("){", "]{", "`{", ">{")),
    SyntaxFeature("divs", _contains(":::", "[!", "!!! ", "??? ", "???+ ")),
    SyntaxFeature("footnotes", _contains("[^", "^[")),
    SyntaxFeature("task_lists", _contains("[ ] ", "[x] ", "[X] ")),
    SyntaxFeature("autolinks", _contains("://")),
    SyntaxFeature("bare_autolinks", lambda text: "www." in text or re.search(r"@(?<=\w@)\w", text)),
    SyntaxFeature("definition_lists", lambda text: re.search(r"\n[ >]*[:~][ \t]", text)),
    SyntaxFeature("grid_tables", _contains("+--", "+:-")),
    SyntaxFeature("simple_tables", _contains("-- -", "--  "), is_pandoc_only=True),
    SyntaxFeature("padded_emphasis", _contains(" **", " _"), is_pandoc_only=True),
    SyntaxFeature("trailing_backslashes", _contains("\\\n"), is_pandoc_only=True),
    SyntaxFeature(
        "lettered_lists", lambda text: re.search(r"\n[ >]*+\(?[\w#]{1,5}+[.)] ", f"\n{text}"), is_pandoc_only=True
    ),
    SyntaxFeature("heading_links", _contains("["), is_pandoc_only=True),
    SyntaxFeature("scripts", _contains("~", "^")),
    SyntaxFeature("shortcodes", _contains("{{", "{%", "\\newpage")),
    SyntaxFeature("html_blocks", _contains("<"), is_pandoc_only=True),
    SyntaxFeature(
        "cjk", lambda text: may_have_asian_script(text) and re.search("[\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]", text)
    ),
)


@cache
def _create_parser(module_names: tuple[str, ...]) -> MarkdownIt:
    # markdown-it drops what is nested past its own limit, so that is set above ours.
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * limits.MAX_NESTING_DEPTH + 20, "xhtmlOut": False})
    parser.enable(["table", "strikethrough"])
    parser.block.ruler.before("table", "depth", _reject_deep_nesting)
    parser.core.ruler.at("inline", _parse_inline_in_document_order)
    parser.core.ruler.disable("text_join")
    for name in module_names:
        import_module(f"{__package__}.{name}").register(parser)
    return parser


def get_parser(text: str, source: SourceText) -> MarkdownIt:
    """Return a parser with the features that `text` may use."""
    features = (feature for feature in _FEATURES if source.is_pandoc or not feature.is_pandoc_only)
    return _create_parser(tuple(feature.module_name for feature in features if feature.is_needed(text)))


def parse_blocks(text: str, state: ParseState) -> list[Token]:
    """Return the tokens of `text`, and add its findings to `state`."""
    return get_parser(text, state.source).parse(text, {"parse_state": state})


def parse_inline(text: str, state: ParseState, line: int, env: Any = None) -> list[Token]:
    """Parse a title, caption or label. An expression in one shares its value with the same one in the prose."""
    state.line = line
    state.counts_occurrences = False
    parser = get_parser(text, state.source)
    tokens = parser.inline.parse(text.replace("\0", ""), parser, env or {"parse_state": state}, [])
    state.counts_occurrences = True
    return tokens


def extract_cells_and_expressions(source: SourceText, body: str, inline_texts: list[tuple[str, int]]) -> ParseState:
    """Find a page's cells and expressions. Those in `inline_texts`, each with its line, see the final namespace."""
    state = ParseState(source, is_outline=True)
    if "ython" in body or "{py" in body:
        parse_blocks(body, state)
    for text, line in inline_texts:
        if "ython}" in text:
            parse_inline(text, state, line)
    for line in sorted((source.notebook_cells or {}).keys() - {cell.line for cell in state.cells})[:1]:
        state.report_error(
            line, "this cell is inside a comment, an HTML element or a formula that a cell above leaves open"
        )
    return state


def _reject_deep_nesting(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if state.level <= 2 * limits.MAX_NESTING_DEPTH:  # A list takes two levels.
        return False
    get_parse_state(state.env).report_error(
        start + 1, f"this is nested more than {limits.MAX_NESTING_DEPTH} levels deep"
    )
    state.line = end
    return True


def _parse_inline_in_document_order(core: StateCore) -> None:
    """Go down the page, so that each expression knows its line and the number of cells above it."""
    state = get_parse_state(core.env)
    previous = None
    hidden_divs = []
    for token in core.tokens:
        if token.map:
            state.line = token.map[0] + 1
        line = state.line
        if token.type == "fence":
            fences.classify_fence(token, state)
        match token.type:
            case "inline":
                if previous and previous.type == "heading_open":
                    token.content, previous.meta["attributes"] = split_attributes(token.content)
                _parse_inline_token(token, core, state)
            case "html_block":
                raw_html.parse_html_block(token, core, state)
            case "math_block":
                line = token.meta.get("line", line)
                token.meta |= {"parts": state.split_tex(token.content, line), "line": line, "display": True}
            case "table_open" if "caption" in token.meta:
                token.meta["caption_tokens"] = parse_inline(token.meta["caption"], state, token.meta["line"], core.env)
            case "div_open":
                attributes = token.meta["attributes"]
                hidden_divs.append(is_hidden(attributes))
                title = attributes.get("title") or attributes.get("name", "")
                token.meta["title_tokens"] = parse_inline(title, state, line, core.env) if title else []
            case "div_close":
                hidden_divs.pop()
            case "cell":
                _add_cell(token, state, is_in_hidden_div=any(hidden_divs))
        previous = token


def _parse_inline_token(token: Token, core: StateCore, state: ParseState) -> None:
    token.children = []
    # The task-list rule expects an item that starts with a bracket to be parsed.
    if state.is_outline and "ython}" not in token.content and not token.content.startswith("["):
        return
    core.md.inline.parse(token.content, core.md, core.env, token.children)
    if state.is_computed or state.is_outline:
        return
    misplaced_key = find_misplaced_key(token.content) if ":" in token.content or "=" in token.content else None
    if misplaced_key and "`" not in token.content:
        hint = "Put YAML between two lines of ---, first in the file. To show this line, put it in backticks."
        state.report_error(state.get_line(token.content, misplaced_key.start()), "this looks like front matter", hint)
    if "<!--" in token.content and any(child.type == "text" and "<!--" in child.content for child in token.children):
        raw_html.report_open_comment(token.content, core, state)


def _add_cell(token: Token, state: ParseState, *, is_in_hidden_div: bool) -> None:
    line = state.line
    cell, captions = fences.read_cell(token, state)
    token.meta = {"index": state.preceding_cell_count, "line": line}
    state.preceding_cell_count += 1
    first_occurrence = len(state.occurrences)
    for caption, caption_line in captions:
        if "ython}" in caption:
            parse_inline(caption, state, caption_line)
    options = cell.options | {"include": False} if is_in_hidden_div else cell.options
    state.cells.append(replace(cell, options=options, occurrences=tuple(state.occurrences[first_occurrence:])))
