"""Errors and warnings about the author's files, each with a location."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, Self
lazy from difflib import get_close_matches

from builder.core.constants import NOTEBOOK_SUFFIX

_MAX_QUOTE_WIDTH = 160


class Location(NamedTuple):
    """A position in a file. `line` and `cell` count from 1, and are 0 where they do not apply."""

    path: str = ""
    line: int = 0
    cell: int = 0
    """The notebook cell that `line` is relative to."""

    def __str__(self) -> str:
        text = self.path
        if self.cell:
            text += f":cell {self.cell}"
        if self.line:
            text += f":{self.line}"
        return text

    def add_lines(self, line_count: int) -> Location:
        """Return the location `line_count` lines further down."""
        return self._replace(line=self.line + line_count)

    def read_line(self, root: Path) -> str:
        """Return the text at this location, or "" if it cannot be read."""
        if not self.line:
            return ""
        try:
            text = (root / self.path).read_text(encoding="utf-8-sig", errors="replace")
            if self.cell and self.path.lower().endswith(NOTEBOOK_SUFFIX):
                text = "".join(json.loads(text)["cells"][self.cell - 1]["source"])
            return text.split("\n")[self.line - 1].rstrip()
        except OSError, ValueError, LookupError, TypeError:
            return ""


class Diagnostic(NamedTuple):
    """One error or warning."""

    location: Location
    message: str
    hint: str = ""
    details: str = ""
    """Extra lines, such as a traceback."""

    def format_report(self, root: Path) -> str:
        """Return the message with its location, the quoted source line, the details and the hint."""
        lines = [f"{self.location}: {self.message}"]
        quote = self.location.read_line(root)
        if len(quote) > _MAX_QUOTE_WIDTH:
            quote = quote[:_MAX_QUOTE_WIDTH] + "…"
        if quote:
            lines.append(f"    {self.location.line} | {quote}")
        lines += [f"  {line}" for line in self.details.splitlines()]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(lines)


class BuildError(Exception):
    """One or more errors in the site. Code that does not know its file leaves `path` for its caller to fill in."""

    def __init__(self, message: str, hint: str = "", *, path: str = "", line: int = 0) -> None:
        super().__init__(message)
        self.diagnostics = [Diagnostic(Location(path, line), message, hint)]

    @classmethod
    def from_diagnostics(cls, diagnostics: Iterable[Diagnostic]) -> Self:
        """Return one error that holds all of `diagnostics`, sorted and without duplicates."""
        unique = sorted(set(diagnostics))
        error = cls(unique[0].message)
        error.diagnostics = unique
        return error

    def to_diagnostic(self, default: Location, prefix: str = "") -> Diagnostic:
        """Return the first diagnostic, with `prefix` before its message and missing location fields from `default`."""
        diagnostic = self.diagnostics[0]
        location = diagnostic.location
        if not location.path:
            location = default._replace(line=location.line or default.line)
        return diagnostic._replace(location=location, message=prefix + diagnostic.message)

    def with_path(self, path: str) -> BuildError:
        """Return this error, located in the file at `path`."""
        return BuildError.from_diagnostics([self.to_diagnostic(Location(path))])


def merge_repeats(
    diagnostics: Iterable[Diagnostic], get_key: Callable[[Diagnostic], object]
) -> list[tuple[Diagnostic, int]]:
    """Return, in order of location, the first diagnostic with each key and the number of others that share it."""
    groups: dict[object, list[Diagnostic]] = {}
    for diagnostic in sorted(set(diagnostics)):
        groups.setdefault(get_key(diagnostic), []).append(diagnostic)
    return [(first, len(others)) for first, *others in groups.values()]


def suggest_closest_match(word: str, candidates: Iterable[str], default: str = "") -> str:
    """Return a "Did you mean" hint for the candidate most like `word`, or `default` if none is close."""
    matches = get_close_matches(word, sorted(candidates), n=1)
    if not matches:
        return default
    return f"Did you mean '{matches[0]}'?"
