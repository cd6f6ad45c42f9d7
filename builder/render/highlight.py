"""Code blocks, highlighted at build time."""

import re
from collections.abc import Container
from functools import cache, lru_cache
from itertools import groupby
from operator import itemgetter

from pygments.token import Token, _TokenType
lazy from pygments.lexer import Lexer
lazy from pygments.lexers import get_lexer_by_name
lazy from pygments.util import ClassNotFound

from builder.render.python_lexer import lex_python
from builder.render.text import escape

# Few classes keep the page small. The first match wins.
_TOKEN_CLASSES = [
    (Token.Comment, "c"),
    (Token.Keyword, "k"),
    (Token.Operator.Word, "k"),
    (Token.Name.Tag, "k"),
    (Token.String, "s"),
    (Token.Generic.Inserted, "s"),
    (Token.Number, "m"),
    (Token.Generic.Deleted, "m"),
    (Token.Name.Function, "f"),
    (Token.Name.Class, "f"),
    (Token.Name.Builtin, "f"),
    (Token.Name.Decorator, "f"),
    (Token.Name.Attribute, "f"),
    (Token.Generic.Heading, "f"),
]
_MAX_HIGHLIGHTED_LENGTH = 100_000
ANNOTATION_MARKER = re.compile(r"(?m)[ \t]*(?:#|//|--|%|;|/\*|<!--) ?<(\d{1,3})>(?: ?\*/| ?-->)?[ \t]*$")


@cache
def _get_lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name({"ojs": "javascript"}.get(language, language), stripnl=False) if language else None
    except ClassNotFound:
        return None


@cache
def _get_class(token_type: _TokenType) -> str:
    return next((name for family, name in _TOKEN_CLASSES if token_type[: len(family)] == family), "")


def _lex_code(code: str, language: str) -> list[tuple[str, str]]:
    """Return consecutive pieces of `code`, each after its CSS class."""
    if len(code) > _MAX_HIGHLIGHTED_LENGTH:
        return [("", code)]
    pieces = lex_python(code) if language in ("python", "py") else None
    if pieces is not None:
        return pieces
    lexer = _get_lexer(language)
    return [(_get_class(token_type), text) for token_type, text in lexer.get_tokens(code)] if lexer else [("", code)]


@lru_cache(maxsize=256)
def highlight_code(code: str, language: str) -> str:
    """Return `code` as HTML. No element spans a line break."""
    pieces = []
    for class_name, run in groupby(filter(itemgetter(1), _lex_code(code, language.lower())), itemgetter(0)):
        html = escape("".join(map(itemgetter(1), run)))
        if class_name:
            html = "\n".join(line and f'<span class="{class_name}">{line}</span>' for line in html.split("\n"))
        pieces.append(html)
    return "".join(pieces).rstrip("\n")


def render_code_block(
    code: str,
    language: str,
    *,
    has_line_numbers: bool = False,
    marked_lines: Container[int] = (),
    has_annotations: bool = False,
) -> str:
    """Return a `pre` element. With `has_annotations`, each comment such as `# <1>` becomes a numbered marker."""
    markers = [ANNOTATION_MARKER.search(line) for line in code.split("\n")] if has_annotations else []
    html = highlight_code(ANNOTATION_MARKER.sub("", code) if has_annotations else code, language)
    if has_line_numbers or marked_lines or has_annotations:
        lines = html.split("\n")
        for index, line in enumerate(lines):
            marker = markers[index] if index < len(markers) else None
            if marker:
                line += f'<small class="annotation">{marker[1]}</small>'
            lines[index] = f'<span class="{"line marked" if index + 1 in marked_lines else "line"}">{line}\n</span>'
        html = "".join(lines)
    attributes = " data-line-numbers" if has_line_numbers else ""
    return f'<pre class="code" tabindex="0"{attributes}><code>{html}</code></pre>\n'
