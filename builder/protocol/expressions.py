"""The syntax of an inline expression: Python, then an optional conversion and format spec, as in an f-string."""

import ast
import re
import warnings
from functools import lru_cache
from typing import NamedTuple

from builder.protocol.messages import EXPRESSION_FILENAME

PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)

_SUFFIX_START = re.compile(r"!([rsa])\s*(?::|$)|:")
_CALLING_NODES = (ast.Call, ast.NamedExpr, ast.Starred, ast.comprehension, ast.In, ast.NotIn)
# Indexing a `defaultdict` inserts a key, and a property can run any code.
_LOOKUP_NODES = (ast.Subscript, ast.Attribute)


class ParsedExpression(NamedTuple):
    """The three parts of an inline expression."""

    tree: ast.Expression
    conversion: str = ""
    format_spec: str = ""


@lru_cache(maxsize=4096)
def parse_expression(text: str) -> ParsedExpression:
    """Split `text` at the first colon or conversion that follows complete Python code."""
    for match in _SUFFIX_START.finditer(text):
        try:
            return ParsedExpression(_parse_code(text[: match.start()]), match[1] or "", text[match.end() :])
        except SyntaxError:
            continue
    return ParsedExpression(_parse_code(text))


def _parse_code(code: str) -> ast.Expression:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(code.strip(), EXPRESSION_FILENAME, "eval")


def normalize_code(text: str) -> str:
    """Return the code of the expression `text`, without its format and in canonical spelling."""
    try:
        return ast.unparse(parse_expression(text).tree)
    except PARSE_ERRORS:
        return text


def may_have_side_effects(text: str, *, include_lookups: bool = True) -> bool:
    """Return whether evaluating the expression `text` could change the value of another."""
    try:
        parsed = parse_expression(text)
    except PARSE_ERRORS:
        return True
    impure_nodes = (*_CALLING_NODES, *_LOOKUP_NODES) if include_lookups else _CALLING_NODES
    return "(" in parsed.format_spec or any(isinstance(node, impure_nodes) for node in ast.walk(parsed.tree))
