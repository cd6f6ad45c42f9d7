"""`builder check`: the gate before publishing. It writes nothing."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from builder.config import Config
from builder.core.constants import OUTPUT_DIRECTORY
from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.core.git import query_git
from builder.core.text import format_count
from builder.execute.records import hash_cells
from builder.execute.result_diff import diff_results
from builder.execute.scheduler import ExecutionOptions, ExecutionSummary
from builder.pipeline.preload import preload_likely_libraries
from builder.pipeline.reporter import ConsoleReporter
from builder.pipeline.session import BuildSession, open_session
from builder.pipeline.stages import PageBuildResult, build_site, create_scheduler, list_units
from builder.pipeline.up_to_date import BuildOptions
from builder.source.model import ExecutionUnit
from builder.source.prose import extract_prose
from builder.storage.cache import open_temporary_cache

_MAX_DIFFERENCES = 10
_REPEAT_HINT = "Look for a generator without a seed, such as default_rng(), or for the clock."


def check_site(root: Path, reporter: ConsoleReporter) -> None:
    options = BuildOptions(root, root / OUTPUT_DIRECTORY)
    with open_session(options, ConsoleReporter(reports_runs=False), "check", cache=open_temporary_cache()) as session:
        preload_likely_libraries(root, session.pool)
        context = session.create_context()
        result, site = build_site(session, context, ExecutionOptions(writes_frozen_files=False))
        for file in list(site.files.values()):
            if callable(file.content) and not file.slow_group:
                file.content()  # A template's error shows only when it is rendered.
        session.forget_runs()
        units = [unit for unit in list_units(result.loaded.posts) if not unit.freeze]
        scheduler = create_scheduler(session, context, ExecutionOptions(ignore_cache=True, writes_frozen_files=False))
        second_run = scheduler.run_until_stable(units, on_idle=lambda: session.reporter.advance_progress(0))
        errors = second_run.errors + list(_find_differences(session, units, result.execution, second_run))

    reporter.report_warnings(result.warnings)
    for note in (*_list_missing_work(result, context.config), *_list_outdated_translations(result, root)):
        reporter.print_message(note, "yellow")
    if errors:
        raise BuildError.from_diagnostics(errors)
    reporter.print_message(f"The site builds, and the numbers of {format_count(len(units), 'post')} repeat.", "green")


def _find_differences(
    session: BuildSession, units: list[ExecutionUnit], first: ExecutionSummary, second: ExecutionSummary
) -> Iterator[Diagnostic]:
    for unit in units:
        names = [summary.result_names.get(unit.source, "") for summary in (first, second)]
        if names[0] == names[1]:
            continue
        old, new = map(session.records.load_result, names)
        changes = diff_results(unit, hash_cells(unit.program), old, new) if old and new else []
        if changes:
            details = "\n".join(map(str, changes[:_MAX_DIFFERENCES]))
            yield Diagnostic(Location(unit.source), "two runs gave different results", _REPEAT_HINT, details)


def _list_missing_work(result: PageBuildResult, config: Config) -> Iterator[str]:
    for post in result.loaded.posts:
        languages = {version.language for version in post.versions}
        yield from (
            f"{post.original_path}: no translation into {language}"
            for language in config.languages
            if language not in languages
        )
    used_labels: dict[Location, set[str]] = {}
    declared_labels: dict[Location, set[str]] = {}
    for page in result.pages:
        yield from (f"{location}: no alt text" for location in page.article.missing_alt)
        if page.settings.labels:
            location = page.settings.locations["labels"]
            used_labels.setdefault(location, set()).update(page.article.used_labels)
            declared_labels.setdefault(location, set()).update(page.settings.labels)
    for location, labels in declared_labels.items():
        yield from (f"{location}: nothing uses the label '{label}'" for label in sorted(labels - used_labels[location]))


def _list_outdated_translations(result: PageBuildResult, root: Path) -> Iterator[str]:
    """Yield a line for each translation whose original has other prose than at the translation's last commit."""
    last_commits: dict[str, tuple[int, str]] = {}
    log = query_git(root, "log", "--format=%x01%h", "--name-only", "--relative", "-z", "--", "content")
    for age, entry in enumerate(log.split("\x01")):
        commit, *paths = entry.split("\0")
        for path in paths:
            last_commits.setdefault(path.strip("\n"), (age, commit))
    for post in result.loaded.posts:
        original = post.original_path
        for version in post.versions:
            if (
                original not in last_commits
                or version.path not in last_commits
                or last_commits[original] >= last_commits[version.path]
            ):
                continue
            commit = last_commits[version.path][1]
            old_text, new_text = (query_git(root, "show", f"{revision}:./{original}") for revision in (commit, "HEAD"))
            if old_text and extract_prose(original, old_text) != extract_prose(original, new_text):
                command = f"git diff {commit} HEAD -- {shlex.quote(original)}"
                yield f"{version.path}: its original has changed since; see {command}"
