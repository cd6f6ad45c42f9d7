"""What a command prints: a progress bar on a terminal, and plain lines everywhere."""

import os
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

lazy import click

from builder.core.diagnostics import Diagnostic, merge_repeats
from builder.core.text import format_count
from builder.pipeline import github_actions

if TYPE_CHECKING:
    from rich.progress import Progress

    from builder.execute.scheduler import RunReport

_MAX_CHANGES = 12
_MAX_ERRORS = 100
_REFRESH_SECONDS = 0.08


class ConsoleReporter:
    def __init__(self, *, reports_runs: bool = True) -> None:
        self.run_reports: list[RunReport] = []
        self._reports_runs = reports_runs
        self._progress: Progress | None = None
        self._refresh_time = 0.0

    def print_message(self, text: str, color: str | None = None, *, is_error: bool = False) -> None:
        stream = sys.stderr if is_error else sys.stdout
        if self._progress:
            self._progress.console.print(text, style=color, markup=False, highlight=False, soft_wrap=True)
        elif color and stream.isatty() and not os.environ.get("NO_COLOR"):
            click.secho(text, fg=color, err=is_error)
        else:
            print(text, file=stream, flush=True)

    def start_progress(self, description: str, total: int) -> None:
        if not sys.stdout.isatty():
            return
        from rich import progress

        self.end_progress()
        columns = (progress.SpinnerColumn(), description, progress.BarColumn(), progress.MofNCompleteColumn())
        # Without a thread of its own, because a process that has threads cannot fork safely.
        self._progress = progress.Progress(*columns, progress.TimeElapsedColumn(), transient=True, auto_refresh=False)
        self._progress.add_task("", total=total)
        self._progress.start()

    def advance_progress(self, count: int = 1) -> None:
        """Add `count` finished items. With 0, only the spinner and the elapsed time are redrawn."""
        if self._progress:
            is_due = time.monotonic() > self._refresh_time + _REFRESH_SECONDS
            if is_due:
                self._refresh_time = time.monotonic()
            self._progress.update(self._progress.task_ids[0], advance=count, refresh=is_due)

    def end_progress(self) -> None:
        if self._progress:
            self._progress.stop()
            self._progress = None

    def report_run(self, report: RunReport) -> None:
        self.advance_progress()
        if not self._reports_runs:
            return
        if github_actions.is_active():
            self.run_reports.append(report)
        reason = report.reason.removeprefix(
            report.source.rpartition("/")[0] + "/"
        )  # The line already has that directory.
        self.print_message(f"Ran {report.source} in {report.seconds:.1f} s: {reason}")
        for change in report.changes[:_MAX_CHANGES]:
            self.print_message(f"  {change}", "yellow")
        if len(report.changes) > _MAX_CHANGES:
            self.print_message(f"  and {len(report.changes) - _MAX_CHANGES:,} more", "yellow")

    def report_warnings(self, warnings: Iterable[Diagnostic]) -> None:
        """Print each distinct warning once, with its first location and a count."""
        for first, other_count in merge_repeats(warnings, lambda warning: warning.message):
            count = f" (and in {format_count(other_count, 'other location')})" if other_count else ""
            self.print_message(f"{first.location}: warning: {first.message}{count}. {first.hint}".rstrip(), "yellow")

    def report_errors(self, errors: list[Diagnostic], root: Path) -> None:
        for error in errors[:_MAX_ERRORS]:
            headline, _, rest = error.format_report(root).partition("\n")
            self.print_message(headline, "red", is_error=True)
            self.print_message(f"{rest}\n" if rest else "", is_error=True)
            if github_actions.is_active():
                self.print_message(github_actions.format_annotation(error, root))
        shown = f", of which {_MAX_ERRORS} are shown" if len(errors) > _MAX_ERRORS else ""
        self.print_message(f"{format_count(len(errors), 'error')}{shown}.", is_error=True)
