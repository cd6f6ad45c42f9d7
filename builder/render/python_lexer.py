"""Highlighting of Python with its own tokenizer, which is several times as fast as Pygments and needs no set-up."""

import builtins
import io
import keyword
import tokenize
import warnings
from itertools import accumulate

_CLASSES_BY_TYPE = {tokenize.COMMENT: "c", tokenize.NUMBER: "m"} | {
    number: "s" for number, name in tokenize.tok_name.items() if "STRING" in name
}
_KEYWORDS = frozenset(keyword.kwlist)
_BUILT_IN_NAMES = {name for name, value in vars(builtins).items() if name.islower() and callable(value)} | {
    "self",
    "cls",
}
_TEMPLATE_TEXT_TYPES = (tokenize.FSTRING_MIDDLE, tokenize.TSTRING_MIDDLE)


def lex_python(code: str) -> list[tuple[str, str]] | None:
    """Return consecutive pieces of `code`, each after its CSS class or "", or None if `code` cannot be tokenized."""
    lines = io.StringIO(code).readlines()
    try:
        with warnings.catch_warnings(action="ignore"):
            tokens = [token for token in tokenize.generate_tokens(iter(lines).__next__) if token.type != tokenize.NL]
    except tokenize.TokenError, SyntaxError, ValueError:
        return None
    line_offsets = [0, 0, *accumulate(map(len, lines))]
    pieces: list[tuple[str, str]] = []
    offset = 0
    for index, token in enumerate(tokens):
        class_name = _CLASSES_BY_TYPE.get(token.type) or (token.type == tokenize.NAME and _classify_name(tokens, index))
        if class_name:
            start = max(line_offsets[token.start[0]] + token.start[1], offset)
            # The token of a doubled brace in an f-string ends after the first one.
            ends_with_brace = token.type in _TEMPLATE_TEXT_TYPES and token.string.endswith(("{", "}"))
            end = max(line_offsets[token.end[0]] + token.end[1] + ends_with_brace, start)
            pieces += ("", code[offset:start]), (class_name, code[start:end])
            offset = end
    return [*pieces, ("", code[offset:])]


def _classify_name(tokens: list[tokenize.TokenInfo], index: int) -> str:
    token = tokens[index]
    previous = tokens[index - 1]
    if token.string in _KEYWORDS:
        return "k"
    if previous.string == ".":
        return ""
    if token.string in _BUILT_IN_NAMES or previous.string in ("def", "class"):
        return "f"
    before = token.line[: token.start[1]].strip()
    if before == "@" and previous.end == token.start:
        return "f"
    is_statement = not before and tokens[index + 1].string not in ("=", ".", ",", ":")
    if token.string in ("match", "case") and is_statement and ":" in token.line:
        return "k"
    return "k" if token.string == "lazy" and tokens[index + 1].string in ("import", "from") else ""
