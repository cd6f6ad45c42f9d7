"""Cross references and citations, which share the syntax `@key`."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from builder.source.syntax.state import ParseState, get_parse_state

REFERENCE_KINDS = {
    "fig": "figure",
    "tbl": "table",
    "eq": "equation",
    "sec": "section",
    "lst": "listing",
    "thm": "theorem",
    "lem": "lemma",
    "cor": "corollary",
    "prp": "proposition",
    "cnj": "conjecture",
    "def": "definition",
    "exm": "example",
    "exr": "exercise",
    "sol": "solution",
    "rem": "remark",
    "alg": "algorithm",
    "nte": "note",
    "tip": "tip",
    "wrn": "warning",
    "imp": "important",
    "cau": "caution",
}
"""The interface string that names each kind of label."""

# Letters of unspaced scripts end a key, so that no space is needed around one.
_KEY_CHARACTER = r"[^\W\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af]"
_KEY = rf"\{{[^{{}}\s]+\}}|{_KEY_CHARACTER}++(?:[-:.#$%&+?/~]{_KEY_CHARACTER}++)*+"
_BARE_KEY = re.compile(rf"(?<!{_KEY_CHARACTER})(?<![/.])@({_KEY})")
_LOCATOR = re.compile(r" \[([^\[\]@^][^\[\]@]{0,60})\](?![(\[{])")
_BRACKETS = re.compile(r"\[([^\[\]@]{0,200}@[^\[\]]{1,2000})\](?![(\[{])")
_ITEM = re.compile(rf"(?s)\s*(|.*?[\s(])(-?)@({_KEY})(.*?)\s*")
_TEX_REFERENCE = re.compile(r"\\(eq)?ref\{([^{}\s]+)\}")


class CitedItem(NamedTuple):
    """One key, with the text around it."""

    key: str
    prefix: str = ""
    suffix: str = ""
    suppresses_name: bool = False
    """`-@key`: without the author, or without the word "Figure"."""


def register(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("link", "reference", _parse_reference)
    parser.inline.ruler.before("escape", "tex_reference", _parse_tex_reference)


def get_reference_kind(label: str) -> str | None:
    """Return the kind that a label such as fig-tides has, or None."""
    prefix, hyphen, _ = label.partition("-")
    prefix = prefix[:1].lower() + prefix[1:]
    return prefix if hyphen and prefix in REFERENCE_KINDS else None


def _is_meaningful(key: str, parse_state: ParseState) -> bool:
    """In a .md file with no bibliography, an @ is text unless it starts a cross reference."""
    return bool(get_reference_kind(key)) or parse_state.has_bibliography or parse_state.source.is_pandoc


def _parse_reference(state: StateInline, silent: bool) -> bool:
    character = state.src[state.pos]
    # While markdown-it looks ahead for the end of a link's text, brackets must stay brackets.
    if character != "@" and (character != "[" or silent):
        return False
    parse_state = get_parse_state(state.env)
    match = (_BARE_KEY if character == "@" else _BRACKETS).match(state.src, state.pos, state.posMax)
    if not match:
        return False
    end = match.end()
    if character == "@":
        items = [CitedItem(match[1].strip("{}"))]
        locator = _LOCATOR.match(state.src, end, state.posMax)
        if locator and parse_state.has_bibliography and not silent and not get_reference_kind(match[1]):
            items = [items[0]._replace(suffix=f", {locator[1]}")]
            end = locator.end()
    else:
        item_matches = [_ITEM.fullmatch(text) for text in re.split(r";(?=[^;]*@)", match[1])]
        items = [
            CitedItem(item[3].strip("{}"), item[1].strip(), item[4], bool(item[2])) for item in item_matches if item
        ]
        if len(items) < len(item_matches) or match[1].upper() in state.env.get("references", ()):
            return False
    if not all(_is_meaningful(item.key, parse_state) for item in items):
        return False
    if not silent:
        token = state.push("reference", "", 0)
        token.content = state.src[state.pos : end]
        line = parse_state.get_line(state.src, state.pos)
        token.meta = {
            "items": items,
            "is_bracketed": character == "[",
            "is_in_link": bool(state.linkLevel),
            "line": line,
        }
    state.pos = end
    return True


def _parse_tex_reference(state: StateInline, silent: bool) -> bool:
    r"""Parse `\eqref{a}` and `\ref{a}` in prose."""
    match = _TEX_REFERENCE.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        line = get_parse_state(state.env).get_line(state.src, state.pos)
        state.push("tex_reference", "", 0).meta = {"label": match[2], "has_parentheses": bool(match[1]), "line": line}
    state.pos = match.end()
    return True
