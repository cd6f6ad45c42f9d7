"""Pipe tables whose formulas and expressions may contain pipe characters, and the captions of all tables."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from builder.source.syntax.attributes import split_attributes
from builder.source.syntax.inline_math import find_formula
from builder.source.syntax.state import INLINE_EXPRESSION, get_line_text, get_parse_state, line_starts_with

_MASKED_PIPE = "\0"  # markdown-it has already replaced every NUL of the text.
_LINE_WITH_PIPE = re.compile(r"(?m)^[^|\n]*+\|.*$")
_DELIMITER = re.compile(r"\\.|\$|`++")
_PLUS_SEPARATOR_ROW = re.compile(r"[\s|:+-]*-\+[:-][\s|:+-]*")
_DELIMITER_ROW = re.compile(r"(\s*\|\s*:?-+:?){2,}[\s|]*")
_CAPTION_PREFIXES = (": ", "Table: ", "table: ")


def register(parser: MarkdownIt) -> None:
    parser.block.ruler.at("table", _parse_table, {"alt": ["paragraph", "reference"]})
    parser.block.ruler.before("fence", "table_caption", _parse_caption, {"alt": ["blockquote"]})
    parser.core.ruler.after("block", "leading_table_captions", _attach_leading_captions)


def _mask_pipes(match: re.Match[str]) -> str:
    """Hide the pipe characters that are inside a formula or an expression on one line."""
    line = match[0]
    if _PLUS_SEPARATOR_ROW.fullmatch(line):
        return line.replace("+", "|")
    pieces = []
    consumed_offset = 0
    offset = 0
    while delimiter := _DELIMITER.search(line, offset):
        start, offset = delimiter.span()
        if delimiter[0].startswith("`"):
            expression = INLINE_EXPRESSION.match(line, start)
            end = expression.end() if expression else None
            closing = line.find(delimiter[0], offset)
            if closing >= 0:
                offset = closing + len(delimiter[0])
        else:
            formula = find_formula(line, start, len(line))
            end = formula.end if formula else None
        if end:
            pieces += [line[consumed_offset:start], line[start:end].replace("|", _MASKED_PIPE)]
            consumed_offset = offset = end
    return "".join(pieces) + line[consumed_offset:]


def _parse_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if start + 1 >= end or not line_starts_with(state, start + 1, ("|", "-", ":")):
        return False
    parse_state = get_parse_state(state.env)
    text = state.src
    token_count = len(state.tokens)
    if parse_state.masked_text is None or len(parse_state.masked_text) != len(text):
        parse_state.masked_text = _LINE_WITH_PIPE.sub(_mask_pipes, text)
    state.src = parse_state.masked_text
    try:
        if parse_state.source.is_pandoc:
            _fit_delimiter_row(state, start)
        if not table(state, start, end, silent):
            if not silent:
                _report_header_mismatch(state, start)
            return False
        if not silent:
            _report_surplus_cells(state, start)
    finally:
        state.src = text
    for token in state.tokens[token_count:]:
        token.content = token.content.replace(_MASKED_PIPE, "|")
    return True


def _split_row(state: StateBlock, line: int) -> list[str]:
    return escapedSplit(get_line_text(state, line).strip().removeprefix("|").removesuffix("|"))


def _has_header_and_delimiter_row(state: StateBlock, start: int) -> bool:
    return "|" in get_line_text(state, start) and bool(_DELIMITER_ROW.fullmatch(get_line_text(state, start + 1)))


def _fit_delimiter_row(state: StateBlock, start: int) -> None:
    """Give the line under a header as many cells as the header has, in the same length. Pandoc allows any number."""
    if not _has_header_and_delimiter_row(state, start):
        return
    header_count = len(_split_row(state, start))
    cells = [re.sub("-+", "-", cell.strip()) for cell in _split_row(state, start + 1)]
    if len(cells) == header_count:
        return
    row = f"|{'|'.join((cells + ['-'] * header_count)[:header_count])}"
    offset = state.bMarks[start + 1] + state.tShift[start + 1]
    length = state.eMarks[start + 1] - offset
    if len(row) <= length:
        state.src = state.src[:offset] + row.ljust(length) + state.src[offset + length :]


def _report_header_mismatch(state: StateBlock, start: int) -> None:
    """A header that has another number of cells than the line under it would leave the whole table as text."""
    if not _has_header_and_delimiter_row(state, start):
        return
    header_count, column_count = (len(_split_row(state, line)) for line in (start, start + 1))
    if header_count != column_count:
        message = f"this header has {header_count} cells, but the line under it has {column_count}"
        get_parse_state(state.env).report_error(start + 1, message)


def _report_surplus_cells(state: StateBlock, start: int) -> None:
    column_count = sum(bool(cell.strip()) for cell in _split_row(state, start + 1))
    for line in range(start + 2, state.line):
        if any(cell.strip() for cell in _split_row(state, line)[column_count:]):
            hint = r"Write a pipe character that is text as \|."
            get_parse_state(state.env).report_error(
                line + 1, f"this row has more than the table's {column_count} cells", hint
            )


def set_table_caption(table_open: Token, text: str, line: int) -> None:
    caption, attributes = split_attributes(text)
    table_open.meta = {"caption": caption, "attributes": attributes, "line": line}


def _parse_caption(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse `: Caption {#tbl-name}` under a table."""
    if not line_starts_with(state, start, _CAPTION_PREFIXES):
        return False
    if silent:
        return state.parentType == "table"
    if not state.tokens or state.tokens[-1].type != "table_close":
        return False
    table_open = next(token for token in reversed(state.tokens) if token.type == "table_open")
    if "caption" in table_open.meta:
        return False
    caption_end = start + 1
    while caption_end < end and not state.isEmpty(caption_end) and state.sCount[caption_end] >= state.blkIndent:
        caption_end += 1
    set_table_caption(
        table_open, state.getLines(start, caption_end, state.blkIndent, False).partition(":")[2].strip(), start + 1
    )
    state.line = caption_end
    return True


def _attach_leading_captions(state: StateCore) -> None:
    """A caption may also stand above its table."""
    tokens = state.tokens
    for index in reversed([index for index, token in enumerate(tokens) if token.type == "table_open" and index >= 3]):
        if index >= len(tokens) or "caption" in tokens[index].meta or tokens[index - 1].type != "paragraph_close":
            continue
        text = tokens[index - 2]
        if text.content.startswith(_CAPTION_PREFIXES):
            set_table_caption(tokens[index], text.content.partition(":")[2].strip(), (text.map or [0])[0] + 1)
            del tokens[index - 3 : index]
