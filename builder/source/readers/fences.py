"""Follows code fences line by line, for readers that work on text before it is parsed."""

import re

_FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}(?!.*`)|~{3,})(.*)")


class FenceTracker:
    """Knows whether the last line that it was given is inside a fenced block."""

    def __init__(self) -> None:
        self.open_marker = ""
        self.info = ""

    def add_line(self, line: str) -> None:
        fence = _FENCE.match(line)
        if not fence:
            return
        if not self.open_marker:
            self.open_marker, self.info = fence.groups()
        elif fence[1].startswith(self.open_marker) and not fence[2].strip():
            self.open_marker = ""


def create_fence(content: str) -> str:
    """Return a run of backticks that is longer than any in `content`."""
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", content))])
