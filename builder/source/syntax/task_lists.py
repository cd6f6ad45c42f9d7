"""GitHub's task lists."""

from markdown_it import MarkdownIt
from mdit_py_plugins.tasklists import tasklists_plugin


def register(parser: MarkdownIt) -> None:
    parser.use(tasklists_plugin, label=True)
