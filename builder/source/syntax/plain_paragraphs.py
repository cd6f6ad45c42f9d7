"""A shortcut for paragraphs that can be nothing else, which spares trying every block rule on each of their lines."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from builder.source.syntax.state import push_paragraph

# Every line starts with a letter, so none opens another block, unless the first has a list's marker. What follows
# cannot make the text a term or a caption.
_PARAGRAPH = re.compile(r"(?!\w{1,5}[.)] )((?:[^\W\d_][^\n]*+\n)++)(?=\n++[^:~\s])")


def register(parser: MarkdownIt) -> None:
    parser.block.ruler.before("depth", "plain_paragraph", _parse_paragraph)


def _parse_paragraph(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    match = None if state.level else _PARAGRAPH.match(state.src, state.bMarks[start])
    if not match or "$$" in match[1] or match[1].startswith(("Table: ", "table: ")):
        return False
    push_paragraph(state, start, start + match[1].count("\n"))
    return True
