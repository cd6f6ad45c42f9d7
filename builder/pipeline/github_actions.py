"""Annotations and the job summary, when a build runs on GitHub Actions."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from builder.core.diagnostics import Diagnostic

if TYPE_CHECKING:
    from builder.execute.scheduler import RunReport

# A step's summary may have 1 MiB.
_MAX_ROWS = 1_000
_MAX_CELL_LENGTH = 120


def is_active() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def _escape_data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def format_annotation(error: Diagnostic, root: Path) -> str:
    """Return the workflow command that shows `error` at its file and line."""
    location = error.location
    path = os.path.relpath(root / location.path, os.environ.get("GITHUB_WORKSPACE", root)).replace(os.sep, "/")
    properties = "file=" + _escape_data(path).replace(":", "%3A").replace(",", "%2C")
    message = error.message
    if location.cell:
        message = f"cell {location.cell}, line {location.line}: {message}"
    elif location.line:
        properties += f",line={location.line}"
    return f"::error {properties}::{_escape_data(chr(10).join(filter(None, (message, error.hint))))}"


def _format_table(headers: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> str:
    """Each cell is a code span, in which GitHub interprets no markup, mention, link or formula."""

    def format_cell(text: str) -> str:
        text = " ".join(text.split())[:_MAX_CELL_LENGTH]
        fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
        return f"{fence} {text.replace('|', chr(92) + '|')} {fence}" if text else ""

    lines = [" | ".join(headers), " | ".join("---" for _ in headers)]
    lines += [" | ".join(map(format_cell, row)) for row in rows[:_MAX_ROWS]]
    rest = f"\n{len(rows) - _MAX_ROWS:,} more are not shown.\n" if len(rows) > _MAX_ROWS else ""
    return "".join(f"| {line} |\n" for line in lines) + rest


def write_summary(reports: list[RunReport]) -> None:
    """Append the posts that ran, and the published values that changed, to the job's summary."""
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if not is_active() or not path:
        return
    changes = [(report.source, *change) for report in reports for change in report.changes]
    text = "### Published values\n\n"
    text += (
        _format_table(("Post", "Value", "Before", "After"), changes)
        if changes
        else "No value changed from the last stored result.\n"
    )
    text += "\n### Posts that ran\n\n"
    text += (
        _format_table(("Post", "Reason"), [(report.source, report.reason) for report in reports])
        if reports
        else "None.\n"
    )
    with open(path, "a", encoding="utf-8", errors="replace") as file:
        file.write(text)
