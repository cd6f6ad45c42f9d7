"""Footnotes, by reference and inline."""

from markdown_it import MarkdownIt
from mdit_py_plugins.footnote import footnote_plugin


def register(parser: MarkdownIt) -> None:
    parser.use(footnote_plugin)
