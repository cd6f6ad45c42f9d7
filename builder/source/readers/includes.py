"""Expands the shortcodes that stand for text: `include`, `meta` and `var`."""

import posixpath
import re
from html import escape
from typing import Any

from msgspec.structs import replace

from builder.core import limits
from builder.core.constants import CONTENT_DIRECTORY
from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.inputs.snapshot import InputSnapshot
from builder.source.front_matter import parse_header, split_front_matter
from builder.source.model import SourceText
from builder.source.readers.fences import FenceTracker
from builder.source.readers.files import check_included_file, read_text_file
from builder.source.yaml_nodes import YamlNode, parse_yaml

_INCLUDE = re.compile(r"""([ \t>]*)\{\{< *include +["']?(.+?)["']? *>\}\}\s*""")
_CODE_SPAN_OR_VARIABLE = re.compile(r"(`+).*?\1|(?<!\{)\{\{< *(meta|var) +([\w.:-]+) *>\}\}")
_ESCAPED_SHORTCODE = re.compile(r"\{(\{\{<.*?>\}\})\}")
_LEADING_RULE = re.compile(r"\s*---+[ \t]*\n[ \t]*\n")
_DIAGRAM_FILE = re.compile(r"""\s*%%\| *file: *["']?(.+?)["']?\s*""")
_VARIABLES_FILES = (f"{CONTENT_DIRECTORY}/_variables.yml", "_variables.yml")


class _Expander:
    """Builds the expanded text of one page, with its source map."""

    def __init__(self, source: SourceText, snapshot: InputSnapshot, defaults: dict[str, Any]) -> None:
        self.lines: list[str] = []
        self.segments: list[tuple[int, Location]] = []
        self.line_map: dict[int, int] = {}
        """The new number of each line of the page itself."""
        self._source = source
        self._snapshot = snapshot
        self._defaults = defaults
        self._fences = FenceTracker()
        self._is_in_comment = False
        self._diagram_path = ""
        self._include_count = 0
        self._length = 0

    def add_source(self, source: SourceText, indent: str = "", ancestors: tuple[str, ...] = ()) -> None:
        for number, line in enumerate(source.text.removesuffix("\n").split("\n"), 1):
            location = source.locate_line(number)
            if not ancestors:
                self.line_map[number] = len(self.lines) + 1
            try:
                self._add_line(indent + line, location, (*ancestors, source.path))
            except BuildError as error:
                raise BuildError.from_diagnostics([_locate(error.diagnostics[0], location)]) from None

    def _add_line(self, line: str, location: Location, ancestors: tuple[str, ...]) -> None:
        if self._diagram_path and not line.lstrip().startswith("%%|"):  # The diagram follows its options.
            path, self._diagram_path = self._diagram_path, ""
            self._include_file(path, "", ancestors)
        self._fences.add_line(line)
        is_code = bool(self._fences.open_marker)
        if is_code and "{mermaid}" in self._fences.info and (option := _DIAGRAM_FILE.fullmatch(line)):
            self._diagram_path = self._resolve_path(option[1], ancestors)
        if not is_code and ("<!--" in line or "-->" in line):
            self._is_in_comment = line.rfind("<!--") > line.rfind("-->") and "`" not in line
        # Quarto expands shortcodes in code too. In a .md file, code is the way to quote one.
        is_expanded = "{{<" in line and not self._is_in_comment
        if is_code and (not self._source.is_pandoc or "shortcodes=" in self._fences.info):
            is_expanded = False
        if is_expanded:
            include = _INCLUDE.fullmatch(line)
            path = self._resolve_path(include[2], ancestors) if include else ""
            if include and (not is_code or self._snapshot.is_file(path)):
                self._include_file(path, include[1], ancestors)
                return
            if not is_code or "{=html}" in self._fences.info:
                line = _CODE_SPAN_OR_VARIABLE.sub(self.expand_variable, line)
            else:
                line = _ESCAPED_SHORTCODE.sub(r"\1", line)
        if not self.segments or self.segments[-1][1].add_lines(len(self.lines) + 1 - self.segments[-1][0]) != location:
            self.segments.append((len(self.lines) + 1, location))
        self.lines.append(line)
        self._length += len(line) + 1
        if self._length > limits.MAX_PAGE_BYTES:
            raise BuildError(
                f"with its includes, a page may be {limits.format_megabytes(limits.MAX_PAGE_BYTES)} at most"
            )

    def _resolve_path(self, target: str, ancestors: tuple[str, ...]) -> str:
        if target.startswith("/"):
            return posixpath.normpath(CONTENT_DIRECTORY + target)
        # Quarto resolves a nested include from the page's directory. The including file's own is tried first.
        paths = [posixpath.normpath(f"{posixpath.dirname(base)}/{target}") for base in (ancestors[-1], ancestors[0])]
        return next(filter(self._snapshot.is_file, paths), paths[0])

    def _include_file(self, path: str, indent: str, ancestors: tuple[str, ...]) -> None:
        self._include_count += 1
        check_included_file(self._snapshot, path)
        if path in ancestors:
            raise BuildError(f"the includes form a cycle: {' → '.join((*ancestors, path))}")
        if self._include_count > limits.MAX_INCLUDES or len(ancestors) > limits.MAX_NESTING_DEPTH:
            raise BuildError(
                f"a page may have {limits.MAX_INCLUDES:,} includes at most, {limits.MAX_NESTING_DEPTH} levels deep"
            )
        try:
            text = read_text_file(self._snapshot, path, limits.MAX_PAGE_BYTES)
            if not self._fences.open_marker and not _LEADING_RULE.match(text):
                text = split_front_matter(text).body
        except BuildError as error:
            raise error.with_path(path) from None
        self.add_source(SourceText(path, text), indent, ancestors)

    def expand_variable(self, match: re.Match[str]) -> str:
        _, kind, name = match.groups()
        if not kind:
            return _ESCAPED_SHORTCODE.sub(r"\1", match[0]) if self._source.is_pandoc else match[0]
        if kind == "meta":
            nodes = {key: YamlNode.from_data(value, 0) for key, value in self._defaults.items()}
            nodes |= parse_header(split_front_matter(self._source.text))
        else:
            nodes = self._read_variables()
        node = YamlNode(nodes, 0).get_child(*name.split("."))
        if node is None:
            raise BuildError(f"'{name}' is not set in {'the front matter' if kind == 'meta' else _VARIABLES_FILES[0]}")
        names = [(item.get_child("name") or item).value for item in node.list_items()]
        if not all(isinstance(text, str) for text in names):
            raise BuildError(f"'{name}' is a mapping, which cannot be shown as text")
        return " ".join(", ".join(map(str, names)).split())

    def _read_variables(self) -> dict[str, YamlNode]:
        for path in filter(self._snapshot.is_file, _VARIABLES_FILES):
            try:
                return parse_yaml(read_text_file(self._snapshot, path, limits.MAX_SETTINGS_BYTES))
            except BuildError as error:
                raise error.with_path(path) from None
        return {}


def _locate(diagnostic: Diagnostic, location: Location) -> Diagnostic:
    return diagnostic if diagnostic.location.path else diagnostic._replace(location=location)


def expand_html_variables(html: str, source: SourceText, snapshot: InputSnapshot, defaults: dict[str, Any]) -> str:
    """Return the `html` that the page `source` includes, with each variable replaced by its value as text."""
    if "{{<" not in html:
        return html
    expander = _Expander(source, snapshot, defaults)
    return _CODE_SPAN_OR_VARIABLE.sub(
        lambda match: match[0] if match[1] else escape(expander.expand_variable(match)), html
    )


def expand_shortcodes(source: SourceText, snapshot: InputSnapshot, defaults: dict[str, Any]) -> SourceText:
    """Return `source` with its includes and variables expanded. `defaults` are the keys from `_metadata.yml`."""
    expander = _Expander(source, snapshot, defaults)
    expander.add_source(source)
    notebook_cells = source.notebook_cells and {
        expander.line_map[line]: cell for line, cell in source.notebook_cells.items()
    }
    return replace(
        source, text="\n".join(expander.lines) + "\n", segments=tuple(expander.segments), notebook_cells=notebook_cells
    )
