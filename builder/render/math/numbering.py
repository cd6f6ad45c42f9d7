"""Numbers the rows of a formula. The count runs across the page, which an engine cannot do."""

from collections.abc import Callable
from typing import NamedTuple

from builder.core.diagnostics import BuildError
from builder.render.math.tokens import Tokens, TokenStream, join_tokens

# Environments that stand for a whole display, and what each is without its numbers.
_DISPLAY_ENVIRONMENTS = {
    **dict.fromkeys(("align", "alignat", "flalign", "eqnarray"), "aligned"),
    **dict.fromkeys(("gather", "multline", "equation", "displaymath"), "gathered"),
}
_NUMBERING_TOKENS = {r"\begin", "\\\\", r"\tag", r"\label", r"\nonumber", r"\notag"}

ROW_TAG = "\ue001"
"""Marks, in a row's text, the position of its number."""


class EquationTag(NamedTuple):
    tex: str
    """Text mode."""
    labels: tuple[str, ...]
    is_bare: bool = False


def extract_tags(tokens: Tokens, label: str, get_next_number: Callable[[], int]) -> tuple[Tokens, list[EquationTag]]:
    """Return the formula without its numbering commands, and its tags. Of several, each leaves a `ROW_TAG`."""
    if not label and _NUMBERING_TOKENS.isdisjoint(tokens):
        return tokens, []
    environment, body = _find_outer_environment(tokens)
    name = environment.rstrip("*")
    rows = _split_rows(body)
    each_row = name in ("align", "alignat", "flalign", "eqnarray", "gather") and not label
    numbered = bool(label) or (environment == name and name not in ("", "displaymath"))
    if not each_row:
        rows = [[token for row in rows for token in (*row, "\\\\")][:-1]]
    stripped = [_take_tag(row, label, numbered, get_next_number) for row in rows]
    tags = [tag for _, tag in stripped if tag]
    joined: Tokens = []
    for row, tag in stripped:
        joined += row
        if tag and len(rows) > 1:
            joined += [r"\text", "{", ROW_TAG, "}"]
        joined.append("\\\\")
    joined.pop()
    if name == "eqnarray":
        return [r"\begin", *"{array}{rcl}", *joined, r"\end", *"{array}"], tags
    inner = _DISPLAY_ENVIRONMENTS.get(name, "gathered")
    if inner == "aligned" or len(_split_rows(joined)) > 1:
        joined = [r"\begin", "{", *inner, "}", *joined, r"\end", "{", *inner, "}"]
    return joined, tags


def _find_outer_environment(tokens: Tokens) -> tuple[str, Tokens]:
    if r"\begin" not in tokens:
        return "", tokens
    stream = TokenStream(tokens)
    before = []
    while stream:
        token = stream.read_token()
        if token not in (r"\begin", r"\end"):
            before.append(token)
            continue
        name = stream.read_word()
        if name.rstrip("*") not in _DISPLAY_ENVIRONMENTS:
            before += [token, "{", *name, "}"]
        elif token == r"\end":
            raise BuildError(rf"\end{{{name}}} has no \begin")
        else:
            return _read_environment(name, before, stream)
    return "", tokens


def _read_environment(name: str, before: Tokens, stream: TokenStream) -> tuple[str, Tokens]:
    if name.startswith("alignat"):
        stream.read_argument()
    body: Tokens = []
    while True:
        token = stream.read_token()
        if token != r"\end":
            body.append(token)
            continue
        ended_name = stream.read_word()
        if ended_name == name:
            break
        body += [token, "{", *ended_name, "}"]
    after: Tokens = []
    while stream:
        after.append(stream.read_token())
    if "".join(before).strip():
        inner = _DISPLAY_ENVIRONMENTS[name.rstrip("*")]
        return "", [*before, r"\begin", "{", *inner, "}", *body, r"\end", "{", *inner, "}", *after]
    return name, body + after


def _split_rows(tokens: Tokens) -> list[Tokens]:
    rows: list[Tokens] = [[]]
    groups: list[str] = []
    for token in tokens:
        if token in ("{", r"\left", r"\begin"):
            groups.append(token)
        elif token in ("}", r"\right", r"\end") and groups:
            groups.pop()
        if token != "\\\\" or groups[-1:] == [r"\begin"]:
            rows[-1].append(token)
        elif groups:
            raise BuildError(r"a \\ inside braces or \left...\right breaks no line", r"Put it in \begin{gathered}.")
        else:
            rows.append([])
    return rows[:-1] if len(rows) > 1 and not "".join(rows[-1]).strip() else rows


def _take_tag(
    row: Tokens, label: str, numbered: bool, get_next_number: Callable[[], int]
) -> tuple[Tokens, EquationTag | None]:
    """Return `row` without its numbering commands, and the tag that it gets."""
    stream = TokenStream(row)
    kept = []
    labels = [label] if label else []
    tex = None
    is_bare = False
    while stream:
        token = stream.read_token()
        if token == r"\tag":
            if tex is not None:
                raise BuildError(r"one equation has two \tag commands", r"To tag each row, use \begin{align}.")
            is_bare = stream.accept_token("*")
            tex = join_tokens(stream.read_argument())
        elif token == r"\label":
            labels.append(stream.read_word())
        elif token in (r"\nonumber", r"\notag"):
            numbered = bool(label)
        else:
            kept.append(token)
    if tex is None and (numbered or labels):
        tex = str(get_next_number())
    return kept, None if tex is None else EquationTag(tex, tuple(labels), is_bare)
