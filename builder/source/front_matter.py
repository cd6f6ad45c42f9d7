"""Finds the YAML or TOML at the top of a page."""

import re
from typing import NamedTuple

from builder.core.diagnostics import BuildError
from builder.core.text import get_line_number, parse_toml
from builder.source.yaml_nodes import YamlNode, parse_yaml

_OPENING = re.compile(r"\s*(---+|\+\+\+)[ \t]*\n")
_YAML_CLOSING = re.compile(r"(?m)^(---+|\.\.\.)[ \t]*$")
_TOML_CLOSING = re.compile(r"(?m)^\+\+\+[ \t]*$")
_MALFORMED_OPENING = re.compile(r"(?:[-–—]{1,3}|(?:<!--.*-->\s*)+---)[ \t]*\n[\w-]+ ?[:=]|(?i:title|draft): ")
_HINT = "Put YAML between two lines of ---, first in the file."


class PageParts(NamedTuple):
    header: str
    header_line: int
    is_toml: bool
    body: str
    """Blank lines replace the header, so that line numbers stay the same."""


def split_front_matter(text: str) -> PageParts:
    """Separate a page's front matter from its body."""
    opening = _OPENING.match(text)
    if not opening:
        if _MALFORMED_OPENING.match(text.lstrip()[:2000]):
            raise BuildError(
                "this looks like front matter", _HINT, line=get_line_number(text, len(text) - len(text.lstrip()))
            )
        return PageParts("", 0, False, text)
    header_line = opening[0].count("\n") + 1
    is_toml = opening[1] == "+++"
    closing = (_TOML_CLOSING if is_toml else _YAML_CLOSING).search(text, opening.end())
    if not closing:
        raise BuildError(
            "the front matter is never closed", f"End it with a line of {opening[1]}.", line=header_line - 1
        )
    padding = "\n" * text.count("\n", 0, closing.end())
    return PageParts(text[opening.end() : closing.start()], header_line, is_toml, padding + text[closing.end() :])


def parse_header(parts: PageParts) -> dict[str, YamlNode]:
    """Return the keys of a page's front matter."""
    if not parts.is_toml:
        return parse_yaml(parts.header, parts.header_line)
    table = parse_toml("\n" * (parts.header_line - 1) + parts.header)
    nodes = {}
    for key, value in table.items():
        match = re.search(rf"(?m)^\W*{re.escape(key)}\b", parts.header)
        nodes[key] = YamlNode.from_data(
            value, parts.header_line + parts.header.count("\n", 0, match.end() if match else 0)
        )
    return nodes


def find_misplaced_key(paragraph: str) -> re.Match[str] | None:
    """Return a line of `paragraph` that must have been meant as front matter, because it would withhold content."""
    return re.search(
        r"(?im)^ *(draft|private|publish(?:ed)?|echo) ?[:=] *(true|false|yes|no) *$|^status: *draft *$", paragraph
    )
