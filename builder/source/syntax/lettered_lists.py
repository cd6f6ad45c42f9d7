"""Pandoc's lists with letters or Roman numerals, such as `a.`, `(ii)` and `B)`, and with `#.`."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, list_block

from builder.source.syntax.state import get_line_text

# A capital and a full stop need two spaces, so that an initial does not start a list. "p. 5" is a page.
_MARKER = re.compile(
    r"\((?P<enclosed>[a-zA-Z]|[ivx]{2,5}|\d{1,3})\)(?= +\S)"
    r"|(?!p\. \d)(?P<bare>[a-z#]|[ivx]{2,5}|[IVX]{2,5}|[A-Z](?=\)|\.  ))[.)](?= +\S)"
)
_ROMAN_VALUES = {"i": 1, "v": 5, "x": 10}


def register(parser: MarkdownIt) -> None:
    parser.block.ruler.before("list", "lettered_list", _parse_list, {"alt": ["paragraph"]})


def _parse_list(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse the list as a numbered one, with its markers masked by numbers of the same length."""
    first = _MARKER.match(state.src, state.bMarks[start] + state.tShift[start], state.eMarks[start])
    if not first or state.is_code_block(start):
        return False
    list_type, number = _read_marker(first)
    if silent:  # Like Pandoc, let it interrupt a paragraph only as the start of a sublist.
        return state.listIndent >= 0 and number == 1
    text = state.src
    pieces = []
    offset = 0
    for line in range(start, end):
        marker = _MARKER.match(text, state.bMarks[line] + state.tShift[line], state.eMarks[line])
        if marker and state.sCount[line] == state.sCount[start]:
            pieces += [text[offset : marker.start()], "1.".zfill(len(marker[0]))]
            offset = marker.end()
        elif state.sCount[line] <= state.sCount[start] and get_line_text(state, line) and state.isEmpty(line - 1):
            break
    token_index = len(state.tokens)
    state.src = "".join(pieces) + text[offset:]
    try:
        list_block(state, start, end, silent)
    finally:
        state.src = text
    state.tokens[token_index].attrs = {"type": list_type, "start": number} if number > 1 else {"type": list_type}
    return True


def _read_marker(marker: re.Match[str]) -> tuple[str, int]:
    """Return the value of HTML's `type` attribute for a list that starts with `marker`, and its first number."""
    label = marker["enclosed"] or marker["bare"]
    if not label.isalpha():
        return "1", int(label.replace("#", "1"))
    if len(label) == 1 and label not in "iI":
        return "a" if label.islower() else "A", ord(label.lower()) - ord("a") + 1
    values = [_ROMAN_VALUES[letter] for letter in label.lower()]
    number = sum(-value if value < later else value for value, later in zip(values, [*values[1:], 0], strict=True))
    return "i" if label.islower() else "I", number
