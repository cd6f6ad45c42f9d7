"""Pandoc's definition lists."""

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from mdit_py_plugins.deflist import deflist_plugin

from builder.source.syntax.tables import set_table_caption

_ONE_DEFINITION = [
    "dt_open",
    "inline",
    "dt_close",
    "dd_open",
    "paragraph_open",
    "inline",
    "paragraph_close",
    "dd_close",
]


def register(parser: MarkdownIt) -> None:
    parser.use(deflist_plugin)
    parser.core.ruler.after("block", "leading_captions", _restore_leading_captions)


def _restore_leading_captions(state: StateCore) -> None:
    """A line of text, then `: Caption`, then a table, is a paragraph and a caption, although it looks like a
    definition.
    """
    tokens = state.tokens
    pattern = ["dl_open", *_ONE_DEFINITION, "dl_close", "table_open"]
    for start in reversed([index for index, token in enumerate(tokens) if token.type == "dl_open"]):
        window = tokens[start : start + len(pattern)]
        if [token.type for token in window] != pattern or "caption" in window[-1].meta:
            continue
        set_table_caption(window[-1], window[6].content, (window[6].map or [0])[0] + 1)
        window[5].hidden = window[7].hidden = False
        tokens[start : start + len(pattern) - 1] = [window[5], window[2], window[7]]
