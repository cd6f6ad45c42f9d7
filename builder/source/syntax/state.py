"""What the rules learn while they parse one text."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from typing import Any

from markdown_it.rules_block import StateBlock

from builder.core import limits
from builder.core.diagnostics import Diagnostic, Location
from builder.protocol.messages import Expression
from builder.source.model import Cell, ExpressionOccurrence, SourceText

INLINE_EXPRESSION = re.compile(r"`\{[Pp]ython\}\s*+([^`]++)`(?!`)")

type TexParts = list[str | Expression]


@dataclass
class ParseState:
    """The options and the findings of one parse."""

    source: SourceText
    is_computed: bool = False
    """The text came from code, so nothing in it is run."""
    is_outline: bool = False
    """Only cells and expressions are needed."""
    has_bibliography: bool = False
    is_execution_enabled: bool = True
    cells: list[Cell] = field(default_factory=list)
    occurrences: list[ExpressionOccurrence] = field(default_factory=list)
    errors: list[Diagnostic] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    line: int = 1
    """Where the inline text that is being parsed starts."""
    preceding_cell_count: int = 0
    counts_occurrences: bool = True
    """If False, an expression shares the value of its first occurrence."""
    masked_text: str | None = None
    """The text with the pipe characters of its formulas hidden from the table rule."""
    reference_attributes: dict[str, dict[str, str]] = field(default_factory=dict)
    """The attributes of each link definition, by its URL."""
    _occurrence_counts: Counter[tuple[int, str]] = field(default_factory=Counter)
    _newline_offsets: tuple[str, list[int]] = ("", [])

    def report_error(self, line: int, message: str, hint: str = "") -> None:
        self.errors.append(Diagnostic(Location("", line), message, hint))

    def get_line(self, text: str, offset: int) -> int:
        """Return the line of the character at `offset` in the inline `text`."""
        if self._newline_offsets[0] is not text:
            self._newline_offsets = text, [match.start() for match in re.finditer("\n", text)]
        return self.line + bisect_left(self._newline_offsets[1], offset)

    def add_expression(self, code: str, line: int) -> Expression:
        """Record an inline expression at the current position among the cells."""
        code = code.replace("\n", " ").strip()
        if len(code) > limits.MAX_EXPRESSION_LENGTH:
            self.report_error(line, f"an expression may have {limits.MAX_EXPRESSION_LENGTH:,} characters at most")
        occurrence_index = 0
        if self.counts_occurrences:
            occurrence_index = self._occurrence_counts[self.preceding_cell_count, code]
            self._occurrence_counts[self.preceding_cell_count, code] += 1
        expression = Expression(code, self.preceding_cell_count, occurrence_index)
        self.occurrences.append(ExpressionOccurrence(expression, line))
        return expression

    def split_tex(self, tex: str, line: int) -> TexParts:
        """Return the pieces of a formula, with its inline expressions recorded."""
        if self.is_computed or "`" not in tex:
            return [tex]
        parts: TexParts = []
        for index, piece in enumerate(INLINE_EXPRESSION.split(tex)):
            parts.append(self.add_expression(piece, line) if index % 2 else piece)
            line += piece.count("\n")
        return parts


def get_parse_state(env: MutableMapping[str, Any]) -> ParseState:
    state: ParseState = env["parse_state"]
    return state


def get_line_text(state: StateBlock, line: int) -> str:
    """Return a line without its indent, or the markers of the block quotes around it."""
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def line_starts_with(state: StateBlock, line: int, prefixes: str | tuple[str, ...]) -> bool:
    return state.src.startswith(prefixes, state.bMarks[line] + state.tShift[line]) and not state.is_code_block(line)


def push_paragraph(state: StateBlock, start: int, end: int) -> None:
    """Make a paragraph of the lines from `start` up to `end`, and continue after them."""
    state.push("paragraph_open", "p", 1).map = [start, end]
    token = state.push("inline", "", 0)
    token.content = state.getLines(start, end, state.blkIndent, False).strip()
    token.map = [start, end]
    token.children = []
    state.push("paragraph_close", "p", -1)
    state.line = end


INTERRUPTED_BLOCKS = ["paragraph", "reference", "blockquote", "list"]
"""For a block that may start without a blank line before it."""
