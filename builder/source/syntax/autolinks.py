"""Links for bare http and https URLs."""

from markdown_it import MarkdownIt
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin


def register(parser: MarkdownIt) -> None:
    # The rule for `www.` stops the parser at every w, so `bare_autolinks` enables it only where it is needed.
    terminators = parser.inline.terminator_re
    parser.use(gfm_autolink_plugin).disable(["gfm_autolink_www", "gfm_autolink_email"])
    parser.inline.terminator_re = terminators
