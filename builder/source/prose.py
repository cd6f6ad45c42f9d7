"""The part of a page that a translator works from."""

import re
from contextlib import suppress

from builder.core.diagnostics import BuildError
from builder.source.discovery import is_notebook
from builder.source.front_matter import split_front_matter
from builder.source.readers.fences import FenceTracker
from builder.source.readers.notebook import read_notebook

_TRANSLATED_SETTING = re.compile(
    r"(?im)^(?:#\| *)?(?:title|subtitle|description|(?:fig|tbl|lst)-\w*(?:cap|alt)|code-summary):.*"
)


def extract_prose(path: str, text: str) -> list[str]:
    """Return the words of the file's titles, captions and prose, without its code or other settings."""
    body = text
    with suppress(BuildError):
        text = read_notebook(path, text.encode()).text if is_notebook(path) else text
        body = split_front_matter(text).body
    lines = _TRANSLATED_SETTING.findall(text)
    fences = FenceTracker()
    for line in body.split("\n"):
        fences.add_line(line)
        if not fences.open_marker:
            lines.append(line)
    return " ".join(lines).split()
