"""Reads a Jupyter notebook (nbformat 4) as Markdown. The file is never written to."""

import codecs
import json
import re
from typing import Any

import msgspec
from msgspec import Struct

from builder.core import limits
from builder.core.diagnostics import BuildError, Location
from builder.core.hashing import compute_digest
from builder.core.text import decode_source, get_line_number, normalize_newlines, normalize_option_name
from builder.source.cell_options import OPTION_PARSERS
from builder.source.model import NotebookCell, SourceText
from builder.source.readers.fences import FenceTracker, create_fence
from builder.source.yaml_nodes import YamlNode

ATTACHMENT_SCHEME = "attachment:"
_FRONT_MATTER = re.compile(r"\s*---+[ \t]*\n\s*[\w\"'#]")
_FASTPAGES_HEADER = re.compile(r"\s*# +(.+)\n+(?:> *(.*)\n+)?((?:\s*- +[\w-]+ *:.*\n)+)\s*")
_FASTPAGES_KEYS = re.compile(r"- +(toc|badges|comments|categories|branch|image|hide|layout|author) *:")
_COMMENT_DIRECTIVE = re.compile(r"(?i)# ?((?:hide|collapse)(?:[-_](?:input|output|hide|show))?)\s*")
_COMMENT_OPTIONS: dict[str, dict[str, Any]] = {
    "hide": {"include": False},
    "hide-input": {"echo": False},
    "hide-output": {"output": False},
    "collapse": {"code-fold": True},
    "collapse-hide": {"code-fold": True},
    "collapse-input": {"code-fold": True},
    "collapse-show": {"code-fold": "show"},
    "collapse-output": {"output-fold": True},
}
_TAG_OPTIONS: dict[str, dict[str, Any]] = {
    "remove-cell": {"include": False},
    "remove-input": {"echo": False},
    "remove-output": {"output": False},
    "remove-stderr": {"warning": False},
    "hide-input": {"code-fold": True},
    "hide-output": {"output-fold": True},
    "hide-cell": {"code-fold": True, "output-fold": True},
    "raises-exception": {"error": True},
    "skip-execution": {"eval": False},
}


class NotebookFileCell(Struct):
    """A cell as the file has it. Its outputs are decoded only when they are needed."""

    cell_type: str
    source: str | list[str] = ""
    metadata: dict[str, Any] = {}
    attachments: dict[str, dict[str, Any]] | None = None
    outputs: msgspec.Raw = msgspec.Raw(b"[]")

    @property
    def text(self) -> str:
        return normalize_newlines("".join(self.source))


class NotebookFile(Struct):
    cells: list[NotebookFileCell]
    metadata: dict[str, Any] = {}


def decode_notebook(data: bytes) -> NotebookFile:
    """Return the notebook in `data`, or raise `BuildError`."""
    try:
        return msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8), type=NotebookFile)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        text = decode_source(data)
        conflict = re.search(r"(?m)^<{7} ", text)
        if conflict:
            raise BuildError(
                "this notebook has a merge conflict", line=get_line_number(text, conflict.start())
            ) from None
        try:  # Python writes NaN and lone surrogates, which strict JSON does not have.
            fields = json.loads(text, parse_constant=lambda _: None)
            return msgspec.json.decode(
                json.dumps(fields, ensure_ascii=False).encode(errors="replace"), type=NotebookFile
            )
        except (ValueError, RecursionError, msgspec.DecodeError) as json_error:
            hint = "Open it in Jupyter, and save it again."
            message = f"this is not a notebook in format 4: {error}"
            raise BuildError(message, hint, line=getattr(json_error, "lineno", 0)) from None


def _get_text(table: object, *keys: str) -> str:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, str) else ""


class _MarkdownBuilder:
    """Joins the cells of a notebook, and remembers where each line came from."""

    def __init__(self, path: str) -> None:
        self.lines: list[str] = []
        self.segments: list[tuple[int, Location]] = []
        self.code_cells: dict[int, NotebookCell] = {}
        self._path = path

    def add_block(self, text: str, index: int, first_line: int = 1) -> None:
        self.segments.append((len(self.lines) + 1, Location(self._path, first_line, index + 1)))
        self.lines += [*text.rstrip("\n").split("\n"), ""]

    def add_markdown(self, text: str, index: int) -> None:
        tracker = FenceTracker()
        for line in text.split("\n"):
            tracker.add_line(line)
        text = re.sub(rf"""(?<=[("'<]){ATTACHMENT_SCHEME}""", f"{ATTACHMENT_SCHEME}{index}/", text)
        self.add_block(f"{text}\n{tracker.open_marker}", index)

    def add_fenced(self, text: str, info: str, index: int) -> None:
        fence = create_fence(text)
        self.add_block(f"{fence}{info}\n{text.rstrip()}\n{fence}", index, first_line=0)

    def add_code(self, cell: NotebookFileCell, index: int) -> None:
        options = _read_metadata_options(cell.metadata)
        lines = cell.text.split("\n")
        for line_index, line in enumerate(lines):
            directive = _COMMENT_DIRECTIVE.fullmatch(line)
            if directive and normalize_option_name(directive[1]) in _COMMENT_OPTIONS:
                options |= _COMMENT_OPTIONS[normalize_option_name(directive[1])]
                lines[line_index] = ""
        self.code_cells[len(self.lines) + 1] = NotebookCell(index, options)
        self.add_fenced("\n".join(lines), "{python}", index)


def _list_tags(metadata: dict[str, Any]) -> list[str]:
    tags = metadata.get("tags")
    return [normalize_option_name(str(tag)) for tag in tags] if isinstance(tags, list) else []


def _read_metadata_options(metadata: dict[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    state = metadata.get("jupyter")
    if (isinstance(state, dict) and state.get("source_hidden")) or metadata.get("hide_input") is True:
        options["code-fold"] = True
    for name, value in metadata.items():
        if name in OPTION_PARSERS and name != "layout":
            options[name] = OPTION_PARSERS[name](YamlNode.from_data(value, 0))
    for tag in _list_tags(metadata):
        options |= _TAG_OPTIONS.get(tag, {})
    return options


def _find_front_matter(cells: list[NotebookFileCell]) -> tuple[int, str] | None:
    """Return the index of the cell that has the front matter, and that cell as Markdown."""
    prose_indexes = [index for index, cell in enumerate(cells) if cell.cell_type != "code" and cell.text.strip()]
    for index in prose_indexes:
        text = cells[index].text
        is_candidate = index == prose_indexes[0] or cells[index].cell_type == "raw" or re.search(r"(?m)^title:", text)
        if is_candidate and _FRONT_MATTER.match(text) and re.search(r"(?m)^[\w-]+ ?:", text):
            return index, text
    header = _FASTPAGES_HEADER.fullmatch(cells[prose_indexes[0]].text + "\n") if prose_indexes else None
    if not header or not _FASTPAGES_KEYS.search(header[3]):
        return None
    quoted = [json.dumps(text.strip().strip('"'), ensure_ascii=False) for text in (header[1], header[2] or "")]
    settings = re.sub(r"(?m)^\s*- +([\w-]+) *: *", r"\1: ", header[3]).replace("hide: true", "draft: true")
    # A key in the list wins over the heading or the quotation. A blank line keeps the numbers of the others.
    lines = [
        "" if re.search(rf"(?m)^{key}:", settings) else f"{key}: {text}"
        for key, text in zip(("title", "description"), quoted, strict=True)
    ]
    return prose_indexes[0], f"---\n{'\n'.join(lines)}\n{settings}---"


def read_notebook(path: str, data: bytes) -> SourceText:
    """Return the notebook in `data` as Markdown, with each code cell in a fence."""
    notebook = decode_notebook(data)
    builder = _MarkdownBuilder(path)
    header_index, header = _find_front_matter(notebook.cells) or (-1, "")
    if header:
        builder.add_markdown(header, header_index)
    for index, cell in enumerate(notebook.cells):
        text = cell.text
        if index == header_index or not text.strip():
            continue
        if cell.cell_type == "code":
            builder.add_code(cell, index)
            continue
        if "remove-cell" in _list_tags(cell.metadata) or re.match(r"\s*(#hide|#\| *hide)[ \t]*\n", text):
            continue
        mime_type = _get_text(cell.metadata, "raw_mimetype") or _get_text(cell.metadata, "format")
        if cell.cell_type != "raw" or "markdown" in mime_type or not (mime_type or text.lstrip().startswith("<")):
            if not builder.lines and text.lstrip().startswith(("---", "+++")):
                builder.add_block("<!-- -->", index)  # A thematic break, which must not open front matter.
            builder.add_markdown(text, index)
        elif "html" in mime_type or not mime_type:
            builder.add_fenced(text, "{=html}", index)

    text = "\n".join(builder.lines)
    if len(text) > limits.MAX_PAGE_BYTES:
        raise BuildError(f"a notebook's cells may have {limits.format_megabytes(limits.MAX_PAGE_BYTES)} at most")
    language = _get_text(notebook.metadata, "kernelspec", "language") or _get_text(
        notebook.metadata, "language_info", "name"
    )
    language = re.sub(r"^i?python\d*$", "python", language.lower()) or "python"
    return SourceText(path, text, tuple(builder.segments), builder.code_cells, language, compute_digest(data))
