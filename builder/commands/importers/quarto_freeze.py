"""Converts the results in Quarto's `_freeze/` directory, which are Markdown with a div for each cell."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from markdown_it.token import Token

from builder.protocol import mime
from builder.protocol.outputs import REPR, STDERR, STDOUT, TRACEBACK, ExecutionResult, Markdown, Output, TextOutput
from builder.protocol.terminal import apply_terminal_controls
from builder.render.context import split_blocks
from builder.source.model import PostVersion, SourceText
from builder.source.syntax.attributes import get_classes
from builder.source.syntax.parser import parse_blocks
from builder.source.syntax.state import ParseState

_STREAMS = {"cell-output-stdout": STDOUT, "cell-output-stderr": STDERR, "cell-output-error": TRACEBACK}
_MIME_TYPES = {suffix: mime_type for mime_type, suffix in mime.MEDIA_SUFFIXES.items()} | {".jpg": "image/jpeg"}


def convert_freeze(source: Path, path: str, version: PostVersion) -> ExecutionResult | None:
    """Return Quarto's result for the post at `path`, if it is current and each output has exactly one possible cell."""
    directory = source / "_freeze" / path.rpartition(".")[0]
    try:
        stored = json.loads((directory / "execute-results/html.json").read_bytes())
        unix_text = (source / path).read_bytes().replace(b"\r\n", b"\n")
        hashes = [
            hashlib.md5(text, usedforsecurity=False).hexdigest()
            for text in (unix_text, unix_text.replace(b"\n", b"\r\n"))
        ]
        if stored["hash"] not in hashes or version.occurrences:
            return None
        return _FreezeReader(stored["result"]["markdown"], directory, version).read_result()
    except OSError, ValueError, LookupError, TypeError:
        return None


def _get_block_classes(block: Sequence[Token]) -> list[str]:
    return get_classes(block[0].meta.get("attributes", {}))


def _normalize_code(code: str) -> str:
    """Quarto leaves option lines and some magics out of the code that it shows."""
    return "".join(re.sub(r"(?m)^\s*(# ?\||%).*", "", code).split())


class _FreezeReader:
    def __init__(self, markdown: str, directory: Path, version: PostVersion) -> None:
        self._lines = markdown.replace("\r\n", "\n").split("\n")
        self._directory = directory
        self._cells = version.cells
        self._source = SourceText(version.path, "\n".join(self._lines))

    def read_result(self) -> ExecutionResult:
        """Raise `LookupError` if the stored cells cannot be paired with the post's."""
        outputs: list[tuple[Output, ...] | None] = [None] * len(self._cells)
        executed_indexes = [index for index, (code, options) in enumerate(self._cells) if code and options.eval]
        next_index = 0
        count_offset = 1
        for div in self._find_cell_divs(parse_blocks(self._source.text, ParseState(self._source, is_computed=True))):
            blocks = split_blocks(div[1:-1])
            code = next((block[0].content for block in blocks if "cell-code" in _get_block_classes(block)), None)
            count = div[0].meta["attributes"].get("execution_count")
            if code is None:
                index = executed_indexes[int(count) - count_offset]
                if index < next_index or self._cells[index][1].echo:
                    raise LookupError(count)
            else:
                codes = [_normalize_code(text) if options.include else None for text, options in self._cells]
                index = codes.index(_normalize_code(code), next_index)
                if count and index in executed_indexes:
                    count_offset = int(count) - executed_indexes.index(index)
            output_blocks = [block for block in blocks if "cell-code" not in _get_block_classes(block)]
            outputs[index] = tuple(filter(None, self._convert_blocks(output_blocks, REPR)))
            next_index = index + 1
        for stored, (code_text, options) in zip(outputs, self._cells, strict=True):
            if stored is None and code_text and options.echo and options.include:
                raise LookupError(code_text)
        return ExecutionResult(tuple(stored or () for stored in outputs))

    def _find_cell_divs(self, tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
        for block in split_blocks(tokens):
            if block[0].type == "div_open" and "cell" in _get_block_classes(block):
                if not any(token.meta.get("language") == "mermaid" for token in block):
                    yield block
            elif len(block) > 2:
                yield from self._find_cell_divs(block[1:-1])

    def _convert_blocks(self, blocks: list[Sequence[Token]], stream: str) -> Iterator[Output | None]:
        for block in blocks:
            token = block[0]
            children = block[1].children or [] if token.type == "paragraph_open" else []
            if token.type == "div_open":
                own_stream = next((_STREAMS[name] for name in _get_block_classes(block) if name in _STREAMS), stream)
                yield from self._convert_blocks(split_blocks(block[1:-1]), own_stream)
            elif token.type == "fence":
                yield TextOutput(apply_terminal_controls(token.content), stream)
            elif token.type == "html_inline":
                yield mime.format_bundle({"text/html": token.content})
            elif [child.type for child in children] == ["image"]:
                yield self._read_image(children[0])
            elif token.map:
                yield Markdown("\n".join(self._lines[slice(*token.map)]))

    def _read_image(self, token: Token) -> Output | None:
        file = self._directory / "figure-html" / unquote(str(token.attrs["src"])).rpartition("/")[2]
        width = token.meta.get("attributes", {}).get("width", "")
        return mime.format_bundle(
            {_MIME_TYPES[file.suffix]: file.read_bytes()}, {"width": int(width) if width.isdigit() else 0}
        )
