"""Links for `www.` names and e-mail addresses."""

import re

from markdown_it import MarkdownIt

from builder.source.syntax import autolinks


def register(parser: MarkdownIt) -> None:
    if "gfm_autolink_www" not in parser.inline.ruler.get_all_rules():
        autolinks.register(parser)
    parser.enable(["gfm_autolink_www", "gfm_autolink_email"])
    parser.inline.terminator_re = re.compile(rf"{parser.inline.terminator_re.pattern}|www\.")
