"""The `#|` lines of a cell, and the same options in front matter."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from builder.core.diagnostics import Diagnostic, Location, suggest_closest_match
from builder.core.text import normalize_option_name
from builder.source.yaml_nodes import YamlNode, parse_yaml

CAPTION_OPTIONS = ("tbl-cap", "tbl-subcap", "fig-cap", "fig-subcap", "fig-alt", "lst-cap", "code-summary")
_OPTION_PREFIX = re.compile(r"[ \t]*(?:#|//|%%|--) ?\| ?")
_OPTION_NAME = re.compile(r"([\w.-]+) ?:(?=\S)")
_HEADER_OPTION = re.compile(r"""([\w.-]++) *+= *+("[^"]*+"|'[^']*+'|[\w.%-]++)""")
_HEADER = re.compile(
    rf"[ ,]*+(?:#?(?P<label>[\w.-]++)(?! *=))?(?P<options>(?:[ ,]*+{_HEADER_OPTION.pattern})*+)[ ,]*+\}}"
)
# nbdev's directives, which have no value.
_DIRECTIVE = re.compile(r"(hide|hide_input|hide_output|export[is]?|(?:default_exp|filter_stream) .*)\s*")
_DIRECTIVE_OPTIONS = {"hide": "include: false", "hide_input": "echo: false", "hide_output": "output: false"}


def _parse_label(node: YamlNode) -> str:
    label = re.sub(r"\s+", "-", node.to_text())
    if not re.fullmatch(r"\w[\w.:-]*", label):
        raise node.create_error(f"'{label}' is not a valid label", "Use letters, digits and hyphens.")
    return label


def _parse_line_numbers(node: YamlNode) -> bool | str:
    """Return a Boolean, or the ranges of lines to highlight."""
    return node.to_text() if re.fullmatch(r"[\d,| -]+", node.to_text()) else node.to_flag()


def _parse_subcaptions(node: YamlNode) -> tuple[str, ...]:
    return ("",) if node.value == "true" else node.to_texts()


def _parse_size(node: YamlNode) -> float:
    """Return inches or dots per inch. A size in other units, such as 50%, counts as unset."""
    match = re.fullmatch(r"(\d{1,4}(?:\.\d*)?) *(?:in)?", node.to_text())
    return float(match[1]) if match else 0


OPTION_PARSERS: dict[str, Callable[[YamlNode], Any]] = {
    "label": _parse_label,
    "echo": lambda node: node.to_flag("fenced"),
    "eval": YamlNode.to_flag,
    "output": lambda node: node.to_flag("asis"),
    "include": YamlNode.to_flag,
    "error": YamlNode.to_flag,
    "warning": YamlNode.to_flag,
    "code-fold": lambda node: node.to_flag("show"),
    "code-summary": YamlNode.to_text,
    "code-line-numbers": _parse_line_numbers,
    "output-fold": YamlNode.to_flag,
    "filename": YamlNode.to_text,
    "lst-label": _parse_label,
    "lst-cap": YamlNode.to_text,
    "tbl-cap": YamlNode.to_texts,
    "tbl-subcap": _parse_subcaptions,
    "fig-cap": YamlNode.to_texts,
    "fig-subcap": _parse_subcaptions,
    "fig-alt": YamlNode.to_texts,
    "fig-align": YamlNode.to_text,
    "fig-width": _parse_size,
    "fig-height": _parse_size,
    "fig-dpi": _parse_size,
    "column": YamlNode.to_text,
    "layout": lambda node: node.value if isinstance(node.value, str) else json.dumps(node.to_data()),
    "layout-ncol": lambda node: round(node.to_number()),
    "layout-nrow": lambda node: round(node.to_number()),
}
_SYNONYMS = {"warnings": "warning", "fig-caption": "fig-cap", "caption": "fig-cap", "outputs": "output"}
# Options that mean the same here as without: Quarto's caches, other output formats, and editors' ids.
_NEUTRAL_OPTIONS = re.compile(r"cache|daemon|freeze|messages?|id|tags|keep-.*|fig-(pos|format|env)|code-copy|debug")


def create_style_warning(name: str, line: int) -> Diagnostic:
    """Return the warning for an option that only affects styling, and that builder does not honour."""
    return Diagnostic(Location("", line), f"the option '{name}' has no effect")


def parse_options(nodes: dict[str, YamlNode], warnings: list[Diagnostic]) -> dict[str, Any]:
    """Return the options in `nodes` by canonical name. Those without effect are added to `warnings`."""
    options = {}
    for raw_name, node in nodes.items():
        name = normalize_option_name(raw_name)
        name = _SYNONYMS.get(name, name)
        if name == "results" and node.value in ("hide", "asis", "false"):  # knitr's spelling of `output`.
            options["output"] = "asis" if node.value == "asis" else False
        elif name in OPTION_PARSERS:
            if not node.is_empty:
                options[name] = OPTION_PARSERS[name](node)
        elif not _NEUTRAL_OPTIONS.fullmatch(name):
            # A misspelled option could leave code or a caption other than as the author meant.
            intended_name = next((known for known in OPTION_PARSERS if is_within_one_edit(name, known)), None)
            if intended_name or re.search("hid|privat|secret|remove", name):
                hint = suggest_closest_match(name, [intended_name or ""], "Use echo, output or include to hide a cell.")
                raise node.create_error(f"unknown cell option '{raw_name}'", hint)
            warnings.append(create_style_warning(name, node.line))
    return options


def is_within_one_edit(word: str, other: str) -> bool:
    """Return whether adding, removing or changing one letter, or swapping two, turns `word` into `other`."""
    differences = (index for index, (first, second) in enumerate(zip(word, other, strict=False)) if first != second)
    prefix_length = next(differences, min(len(word), len(other)))
    word = word[prefix_length:]
    other = other[prefix_length:]
    is_swap = word[:2] == other[1::-1] and word[2:] == other[2:]
    return word[1:] in (other, other[1:]) or word == other[1:] or is_swap


def read_header_options(header: str, line: int) -> dict[str, YamlNode] | None:
    """Return the options that follow a cell's language, as in knitr's `{python name, echo=FALSE}`, or None if `header`
    has anything else.
    """
    match = _HEADER.fullmatch(header)
    if not match:
        return None
    nodes = {"label": YamlNode(match["label"], line)} if match["label"] else {}
    for name, value in _HEADER_OPTION.findall(match["options"]):
        nodes[name] = YamlNode({"T": "true", "F": "false"}.get(value, value.strip("\"'")), line)
    return nodes


class CellParts(NamedTuple):
    option_nodes: dict[str, YamlNode]
    code: str
    code_line: int


def split_cell(content: str, first_line: int) -> CellParts:
    """Separate a cell's option lines from its code. An option line that follows a comment or code applies too."""
    lines = content.split("\n")
    header_length = 0
    while header_length < len(lines) and (
        not lines[header_length].strip() or _OPTION_PREFIX.match(lines[header_length])
    ):
        header_length += 1
    option_indexes = {*range(header_length), *find_late_option_lines(lines)}
    nodes = {}
    if any(lines[index].strip() for index in option_indexes):
        yaml_lines = [_to_yaml_line(line) if index in option_indexes else "" for index, line in enumerate(lines)]
        nodes = parse_yaml("\n".join(yaml_lines).rstrip(), first_line)
    return CellParts(nodes, "\n".join(lines[header_length:]).rstrip(), first_line + header_length)


def find_late_option_lines(lines: list[str]) -> list[int]:
    """Return the indexes of the lines that set a known option, with their continuations, outside string literals."""
    indexes: list[int] = []
    quote_count = 0
    for index, line in enumerate(lines):
        prefix = _OPTION_PREFIX.match(line) if "|" in line else None
        if prefix and "#" in prefix[0] and quote_count % 2 == 0:
            text = line[prefix.end() :]
            is_continuation = indexes[-1:] == [index - 1] and re.match(r"\s|-|[\w.-]+:", text)
            if is_continuation or (":" in text and normalize_option_name(text.partition(":")[0]) in OPTION_PARSERS):
                indexes.append(index)
        quote_count += line.count('"""') + line.count("'''")
    return indexes


def _to_yaml_line(line: str) -> str:
    text = _OPTION_PREFIX.sub("", line, count=1)
    directive = _DIRECTIVE.fullmatch(text)
    if directive:
        return _DIRECTIVE_OPTIONS.get(directive[1], "")
    unspaced = _OPTION_NAME.match(text)
    if unspaced:
        return f"{unspaced[1]}: {text[unspaced.end() :]}"
    return text
