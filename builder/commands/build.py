"""`builder build`."""

import gc
import time
from contextlib import closing

from builder.core.constants import CACHE_DIRECTORY
from builder.core.diagnostics import BuildError
from builder.core.text import format_count
from builder.pipeline import github_actions
from builder.pipeline.reporter import ConsoleReporter
from builder.pipeline.up_to_date import BuildOptions, check_stamp, delete_stamp, save_stamp
from builder.storage.store import CacheCorruptionError

# Lazy, so that a build with nothing to do loads none of them, and any other starts the workers' imports first.
lazy from builder.execute.pool import WorkerPool
lazy from builder.execute.scheduler import ExecutionOptions
lazy from builder.pipeline.notes import list_notes, list_scheduled_notes
lazy from builder.pipeline.preload import preload_likely_libraries
lazy from builder.pipeline.session import BuildSession, open_session
lazy from builder.pipeline.stages import build_site, write_output
lazy from builder.pipeline.writer import validate_output_directory

_OBJECTS_PER_COLLECTION = 1_000_000  # Nearly all that a build keeps is needed until it ends.


def run_build(options: BuildOptions, reporter: ConsoleReporter, *, is_verbose: bool = False) -> None:
    """Bring the output up to date. With `is_verbose`, every stage runs, so that each can log its details."""
    notes = None if is_verbose else check_stamp(options)
    if notes is None:
        _run_stages(options, reporter)
        return
    for note in notes:
        reporter.print_message(note)
    reporter.print_message("Nothing changed.", "green")
    github_actions.write_summary([])


def _run_stages(options: BuildOptions, reporter: ConsoleReporter) -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    with closing(WorkerPool(options.root, options.worker_count, is_persistent=False)) as pool:
        if options.can_execute and (options.ignore_cache or not (options.root / CACHE_DIRECTORY).exists()):
            preload_likely_libraries(options.root, pool)
        validate_output_directory(options.root, options.output_directory)
        with open_session(options, reporter, "build", pool=pool) as session, session.cache.lock(reporter.print_message):
            try:
                _build_and_write(session)
            except CacheCorruptionError:
                session.reset_cache()
                _build_and_write(session)
            finally:
                github_actions.write_summary(reporter.run_reports)


def _build_and_write(session: BuildSession) -> None:
    start_time = time.monotonic()
    options = session.options
    reporter = session.reporter
    context = session.create_context()
    try:
        result, site = build_site(session, context, ExecutionOptions(options.ignore_cache))
        session.pool.close()
        delete_stamp(session.cache)
        summary = write_output(session, context, site)
    except BuildError:
        session.save_caches(context, prune=False)
        raise
    session.save_caches(context, prune=True)
    session.prune_stores(context, set(result.execution.result_names.values()), site.images.derived_names)
    if result.execution.is_reusable:
        save_stamp(session.cache, options, context.snapshot, list_scheduled_notes(result, options))

    reporter.report_warnings(result.warnings)
    for note in list_notes(result, site, context, options):
        reporter.print_message(note)
    counts = f"{format_count(summary.written_count, 'file')} written"
    if summary.removed_count:
        counts += f", {summary.removed_count:,} removed"
    reporter.print_message(
        f"Built {format_count(len(result.pages), 'page')} in {time.monotonic() - start_time:.1f} s: {counts}.", "green"
    )
