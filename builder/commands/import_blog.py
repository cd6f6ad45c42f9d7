"""`builder import`. It never changes the blog that it reads, and runs none of its code."""

import posixpath
import shutil
from pathlib import Path

import tomli_w

from builder.commands.importers.code_scan import list_named_files, list_requirements
from builder.commands.importers.plan import ImportPlan, create_plan
from builder.commands.importers.quarto_freeze import convert_freeze
from builder.commands.init import create_support_files
from builder.commands.scaffold import check_paths_are_free, create_files, format_yaml
from builder.core.constants import CONTENT_DIRECTORY, OUTPUT_DIRECTORY, SETTINGS_FILE
from builder.core.diagnostics import BuildError, Diagnostic, merge_repeats
from builder.core.text import format_count
from builder.execute.frozen.file_format import encode_frozen, get_frozen_path
from builder.execute.frozen.store import create_frozen
from builder.execute.scheduler import ExecutionOptions
from builder.inputs import kinds
from builder.inputs.kinds import Dependency
from builder.pipeline.reporter import ConsoleReporter
from builder.pipeline.session import BuildContext, BuildSession, open_session
from builder.pipeline.stages import assemble_site, build_pages, create_blocking_stage
from builder.pipeline.up_to_date import BuildOptions
from builder.source.discovery import find_page_paths, parse_page_path
from builder.source.loader import PostLoader, SourceCaches
from builder.source.model import Post

# Quarto's own name is _metadata.yml. That file is copied as it is, and wins over this one.
_DEFAULTS_FILE = "_metadata.yaml"


def import_blog(source: Path, directory: Path, reporter: ConsoleReporter) -> None:
    if directory.is_relative_to(source):
        raise BuildError("the new site would be inside the blog", "Name a directory outside it.", path=str(directory))
    plan = create_plan(source)
    check_paths_are_free(directory, [SETTINGS_FILE, *plan.copies])
    _copy_files(plan, source, directory, reporter)
    _write_settings(plan, directory, [])
    options = BuildOptions(directory, directory / OUTPUT_DIRECTORY, can_execute=False)
    with open_session(options, reporter, "build") as session:
        context = session.create_context()
        loader = PostLoader(
            context.snapshot,
            context.config,
            SourceCaches(context.caches.documents, context.caches.notebooks),
            includes_drafts=True,
        )
        posts = loader.load_posts(
            find_page_paths(context.snapshot, context.config), session.worker_count, lambda: None
        ).posts
        codes = (code for post in posts for version in post.versions for code, _ in version.cells)
        _write_settings(plan, directory, list_requirements(codes, plan.copies))
        _convert_frozen_results(posts, plan, source, context)
        create_support_files(directory, reporter)
        _print_report(plan, session, reporter)


def _copy_files(plan: ImportPlan, source: Path, directory: Path, reporter: ConsoleReporter) -> None:
    reporter.start_progress("Copying files", len(plan.copies))
    try:
        for path, source_path in plan.copies.items():
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / source_path, directory / path)
            reporter.advance_progress()
    finally:
        reporter.end_progress()
    (directory / CONTENT_DIRECTORY).mkdir(parents=True, exist_ok=True)
    if plan.defaults:
        _add_defaults(directory / CONTENT_DIRECTORY, format_yaml(plan.defaults))


def _add_defaults(directory: Path, yaml_text: str) -> None:
    with open(directory / _DEFAULTS_FILE, "a", encoding="utf-8") as file:
        file.write(f"\n{yaml_text}" if file.tell() else yaml_text)


def _write_settings(plan: ImportPlan, directory: Path, requirements: list[str]) -> None:
    project = {"name": "my-blog", "version": "0", "dependencies": requirements}
    text = tomli_w.dumps({"project": project, "tool": {"builder": plan.settings}}, multiline_strings=True)
    (directory / SETTINGS_FILE).write_bytes(text.encode())


def _convert_frozen_results(posts: list[Post], plan: ImportPlan, source: Path, context: BuildContext) -> None:
    """Quarto does not record what a post read, so a result depends on the files that the post's code names."""
    root = context.snapshot.root
    site_paths = set(plan.copies)
    frozen_directories = set()
    for post in posts:
        for unit in post.units:
            version = next(version for version in post.versions if version.path == unit.source)
            result = convert_freeze(source, plan.copies[unit.source], version) if unit.source in plan.copies else None
            if result is None or (root / get_frozen_path(unit.source)).exists():
                continue
            code = "\n".join(code for code, _ in version.cells)
            paths = list_named_files(code, posixpath.dirname(unit.source), site_paths)
            frozen = create_frozen(
                unit, [Dependency(kinds.FILE.name, path, "") for path in paths], result, context.snapshot
            )
            create_files(root, {get_frozen_path(unit.source): encode_frozen(frozen)})
            if not unit.freeze:
                frozen_directories.add(posixpath.dirname(unit.source))
    for name in frozen_directories:
        _add_defaults(root / name, "freeze: true\n")


def _get_post_key(path: str, context: BuildContext) -> str:
    try:
        return parse_page_path(path, context.config.languages).key
    except BuildError:
        return path


def _print_report(plan: ImportPlan, session: BuildSession, reporter: ConsoleReporter) -> None:
    context = session.create_context()
    paths = list(find_page_paths(context.snapshot, context.config))
    result = build_pages(session, context, paths, create_blocking_stage(session, context, ExecutionOptions()))
    errors: list[Diagnostic] = list(result.errors)
    try:
        errors += assemble_site(session, context, result.pages, result.unpublished).publish_linked_files()
    except BuildError as error:
        errors += error.diagnostics
    session.save_caches(context, prune=False)

    if plan.dropped_settings:
        reporter.print_message("These settings were not carried over:", "yellow")
        reporter.print_message("".join(f"  {line}\n" for line in plan.dropped_settings))
    if plan.settings.get("feed-aliases") and not context.config.url:
        reporter.print_message("The feeds need the site's URL: set url, or publish with the workflow.", "yellow")
    if errors or plan.skipped_files:
        reporter.print_message("These need attention:", "yellow")
        merged = merge_repeats(errors + plan.skipped_files, lambda item: (item.location.path, item.message))
        for first, other_count in merged:
            count = f" (and in {format_count(other_count, 'other location')} of this file)" if other_count else ""
            reporter.print_message(f"  {first.location}: {first.message}{count}. {first.hint}".rstrip())
    # A page whose error is in a file that it includes has no error of its own.
    unread_paths = {path for path in paths if _get_post_key(path, context) in result.loaded.failed_post_keys}
    failed_paths = {error.location.path for error in errors}.intersection(paths) | result.failed_sources | unread_paths
    pending_paths = sorted(set(result.execution.pending_sources) - failed_paths)
    if pending_paths:
        reporter.print_message("These have no stored outputs, and run in the first build:", "yellow")
        reporter.print_message("".join(f"  {path}\n" for path in pending_paths))
    ready_count = len({page.source for page in result.pages} - failed_paths)
    summary = f"Ready: {format_count(ready_count, 'page')}. Needing attention: {len(failed_paths):,}."
    reporter.print_message(f"{summary} Check the dependencies in {SETTINGS_FILE}, then run `builder serve`.", "green")
