"""Keeps the preview current: first the posts that were edited or have run, then the whole site.

It never waits for a run.
"""

import posixpath
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NoReturn

from builder.blog.model import Page
from builder.blog.resolver import UnpublishedPages
from builder.blog.site import Site
from builder.blog.urls import url_to_path
from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.core.text import format_count
from builder.execute.progress import count_finished_cells
from builder.execute.scheduler import ExecutionOptions
from builder.pipeline.session import BuildContext, BuildSession
from builder.pipeline.stages import PageBuildResult, assemble_site, build_pages, create_scheduler, list_units
from builder.preview.state import PreviewState, RunStatus
from builder.preview.watcher import ChangeQueue
from builder.source.discovery import find_page_paths, is_page, parse_page_path
from builder.storage.store import CacheCorruptionError

_INPUT_POLL_SECONDS = 1
_WORKER_POLL_SECONDS = 0.005
_IDLE_POLL_SECONDS = 0.1
_FULL_PASS_DELAY_SECONDS = 0.15
"""Left to the browser, to fetch its page before the whole site is checked."""
_MAX_LIKELY_DEPENDENTS = 8
_RECENT_POST_COUNT = 3
_ANNOUNCED_RUN_SECONDS = 1


class BuildSupersededError(Exception):
    """A file changed during a pass over the whole site, and that change comes first."""


class Rebuilder:
    def __init__(self, session: BuildSession, state: PreviewState, changes: ChangeQueue) -> None:
        self._session = session
        self._state = state
        self._changes = changes
        self._pages: dict[str, list[Page]] = {}
        self._source_paths: dict[str, set[str]] = {}
        """The files of each post, also of one that has no page."""
        self._unit_sources: dict[str, str] = {}
        """The unit of each page that waits for a run, by the page's source."""
        self._errors: dict[str, list[Diagnostic]] = {}
        """By the key of a post. Errors in links and in shared files are under "/"."""
        self._unpublished = UnpublishedPages(set(), set(), {})
        self._recent_keys: list[str] = []
        self._context: BuildContext | None = None
        """That of the last pass over the whole site."""
        self._full_pass_time: float | None = 0
        self._input_check_time = 0.0
        self._reported_errors: list[Diagnostic] | None = None
        self._announced_statuses: dict[str, str] = {}

    def run_forever(self) -> NoReturn:
        while True:
            try:
                self._handle_next_event()
            except BuildSupersededError:
                pass
            except CacheCorruptionError:
                self._reset_cache()
            except BuildError as error:
                self._publish_failure(error.diagnostics)
            except OSError as error:
                self._session.pool.close()
                self._publish_failure([Diagnostic(Location(str(error.filename or ".")), error.strerror or str(error))])

    def _handle_next_event(self) -> None:
        pool = self._session.pool
        is_active = pool.is_busy or self._full_pass_time is not None
        progressed_sources = pool.poll(_WORKER_POLL_SECONDS if pool.is_busy and not self._changes else 0)
        idle_seconds = _WORKER_POLL_SECONDS if is_active else _IDLE_POLL_SECONDS
        changed_paths = self._changes.take_paths(0 if pool.is_busy else idle_seconds)
        if changed_paths:
            self._full_pass_time = time.monotonic() + _FULL_PASS_DELAY_SECONDS
            if not self._session.history.were_written_by_posts(changed_paths):
                self._session.history.run_counts.clear()
        if self._context and (changed_paths or progressed_sources):
            self._rebuild_affected_posts(changed_paths, progressed_sources, self._context)
            if not pool.is_busy:
                self._full_pass_time = time.monotonic() + _FULL_PASS_DELAY_SECONDS
        elif self._state.is_cache_corrupt.is_set():
            self._reset_cache()
        elif progressed_sources or (self._full_pass_time is not None and time.monotonic() >= self._full_pass_time):
            self._rebuild_site()
        elif time.monotonic() > self._input_check_time:
            self._check_unwatched_inputs()
        self._announce_long_runs()

    def _check_unwatched_inputs(self) -> None:
        """Polling finds what no watch reports: data outside the site, a new package, the date, or a deleted cache."""
        if not self._session.cache.directory.exists():
            self._reset_cache()
        elif (
            self._context
            and self._full_pass_time is None
            and not self._context.snapshot.is_unchanged(lambda: bool(self._changes))
        ):
            self._full_pass_time = 0
        self._input_check_time = time.monotonic() + _INPUT_POLL_SECONDS

    def _reset_cache(self) -> None:
        with self._session.cache.lock(self._session.reporter.print_message):
            self._session.reset_cache()
        self._state.is_cache_corrupt.clear()
        self._pages = {}
        self._context = None
        self._full_pass_time = 0

    def _check_cancelled(self) -> None:
        if self._changes and self._context:
            raise BuildSupersededError

    def _rebuild_affected_posts(
        self, changed_paths: set[str], progressed_sources: set[str], last_context: BuildContext
    ) -> None:
        page_paths = {path for path in changed_paths if is_page(path, last_context.config)}
        edited_keys = self._index_paths(page_paths, last_context)
        keys = edited_keys | self._index_paths(progressed_sources, last_context)
        if changed_paths - page_paths:
            keys |= self._find_likely_dependents(changed_paths - page_paths)
        self._recent_keys = [*edited_keys, *(key for key in self._recent_keys if key not in edited_keys)][
            :_RECENT_POST_COUNT
        ]
        paths = {path for key in keys for path in self._source_paths[key]}
        outcomes = self._session.history.outcomes
        for path in (path for key in edited_keys for path in self._source_paths[key]):
            if path in outcomes and outcomes[path].failures:  # Saving a post again retries it.
                del outcomes[path]
        if not keys:
            return
        with self._session.cache.lock(self._session.reporter.print_message):
            context = self._session.create_context()
            if context.config != last_context.config:
                self._context = None
                return
            existing_paths = set(filter(context.snapshot.is_file, paths))
            result = self._build_pages(context, sorted(existing_paths), lambda: None)
        for path in paths - {unit.source for unit in list_units(result.loaded.posts)}:
            self._session.pool.cancel_job(path)
        self._merge_result(result, keys, existing_paths)
        self._errors["/"] = [error for error in self._errors.get("/", ()) if error.location.path not in paths]
        site = self._assemble_site(context)
        self._errors["/"] += site.find_link_errors(keys)
        self._publish(site)

    def _index_paths(self, paths: Iterable[str], context: BuildContext) -> set[str]:
        """Note which post each of `paths` belongs to, and return the keys of those posts."""
        keys = set()
        for path in paths:
            with suppress(BuildError):
                key = parse_page_path(path, context.config.languages).key
                self._source_paths.setdefault(key, set()).add(path)
                keys.add(key)
        return keys

    def _find_likely_dependents(self, paths: set[str]) -> set[str]:
        """Return the post that is open in a browser, or else the few beside `paths`. The full pass finds any others."""
        directories = {posixpath.dirname(path) for path in paths}
        pages = [page for pages in self._pages.values() for page in pages]
        active_keys = {
            page.summary.key for page in pages if url_to_path(page.summary.url) == self._state.active_page_path
        }
        nearby_keys = {page.summary.key for page in pages if posixpath.dirname(page.source) in directories}
        return active_keys or (nearby_keys if len(nearby_keys) <= _MAX_LIKELY_DEPENDENTS else set())

    def _rebuild_site(self) -> None:
        start_time = time.monotonic()
        session = self._session
        is_first_pass = self._state.site is None
        with session.cache.lock(session.reporter.print_message):
            context = session.create_context()
            paths = list(find_page_paths(context.snapshot, context.config))
            self._index_paths(paths, context)
            result = self._build_pages(context, paths, self._check_cancelled)
            session.pool.cancel_other_jobs({unit.source for unit in list_units(result.loaded.posts)})
            self._merge_result(result, {*self._source_paths, *self._errors}, set(paths))
            site = self._assemble_site(context)
            self._errors.setdefault("/", []).extend(site.publish_linked_files(self._check_cancelled))
            is_settled = not result.execution.pending_sources
            has_errors = any(self._errors.values())
            session.save_caches(context, prune=not has_errors)
            if is_first_pass and is_settled and not has_errors:
                session.prune_stores(context, set(result.execution.result_names.values()), site.images.derived_names)
        if is_settled:
            session.history.reset_run_counts(result.execution.result_names)
        self._context = context
        self._full_pass_time = None
        self._publish(site)
        if is_first_pass:
            session.reporter.report_warnings(result.warnings)
        self._report_errors(
            f"Ready: {format_count(len(result.pages), 'page')} in {time.monotonic() - start_time:.1f} s."
        )

    def _build_pages(
        self, context: BuildContext, paths: list[str], check_cancelled: Callable[[], None]
    ) -> PageBuildResult:
        scheduler = create_scheduler(self._session, context, ExecutionOptions(check_cancelled=check_cancelled))
        edited_sources = {path for key in self._recent_keys for path in self._source_paths[key]}
        return build_pages(
            self._session,
            context,
            paths,
            lambda posts: scheduler.advance(list_units(posts), edited_sources),
            check_cancelled,
        )

    def _merge_result(self, result: PageBuildResult, keys: set[str], existing_paths: set[str]) -> None:
        """Replace what is known of the posts `keys`.

        A page with errors keeps its last good form, under the error panel.
        """
        old_pages = {page.source: page for key in keys for page in self._pages.pop(key, ())}
        for page in result.pages:
            old_page = old_pages.pop(page.source, page)
            self._pages.setdefault(page.summary.key, []).append(
                old_page if page.source in result.failed_sources else page
            )
        for page in old_pages.values():
            versions = self._pages.get(page.summary.key, [])
            is_taken = any(other.summary.language == page.summary.language for other in versions)
            if page.source in existing_paths and page.summary.key in result.loaded.failed_post_keys and not is_taken:
                self._pages[page.summary.key] = [*versions, page]

        keys_by_path = {path: key for key in keys for path in self._source_paths.get(key, ())}
        for key in keys:
            self._errors.pop(key, None)
        for error in result.errors:
            self._errors.setdefault(keys_by_path.get(error.location.path, "/"), []).append(error)
        self._unpublished = self._unpublished._replace(
            failed_keys=self._unpublished.failed_keys - keys | result.unpublished.failed_keys
        )
        self._unit_sources = {path: source for path, source in self._unit_sources.items() if path not in keys_by_path}
        for version in (version for post in result.loaded.posts for version in post.versions):
            if version.unit_source and version.unit_source in result.execution.pending_sources:
                self._unit_sources[version.path] = version.unit_source

    def _assemble_site(self, context: BuildContext) -> Site:
        return assemble_site(
            self._session,
            context,
            [page for key in sorted(self._pages) for page in self._pages[key]],
            self._unpublished,
        )

    def _get_run_status(self, unit_source: str) -> RunStatus:
        running = self._session.pool.running_jobs.get(unit_source)
        if running is None:
            return RunStatus("Waiting to run", time.time())
        names = running.unit.cell_names
        index = count_finished_cells(running)
        name = names[index] if index < len(names) else "inline expressions"
        return RunStatus(f"Running {name}", running.start_time_ns / 1e9)

    def _list_errors(self) -> list[Diagnostic]:
        return sorted({error for errors in self._errors.values() for error in errors})

    def _publish(self, site: Site) -> None:
        pages = (page for page in site.pages if page.source in self._unit_sources)
        statuses = {
            url_to_path(page.summary.url): self._get_run_status(self._unit_sources[page.source]) for page in pages
        }
        self._state.publish(site, self._list_errors(), statuses)

    def _publish_failure(self, errors: list[Diagnostic]) -> None:
        """Show errors that keep the whole site from being built, until the next change."""
        self._context = None
        self._full_pass_time = None
        self._errors = {"/": errors}
        self._state.publish(self._state.site, errors, {})
        self._report_errors("")

    def _report_errors(self, success_message: str) -> None:
        errors = self._list_errors()
        if errors == self._reported_errors:
            return
        self._reported_errors = errors
        if errors:
            self._session.reporter.report_errors(errors, self._state.root)
        else:
            self._session.reporter.print_message(success_message, "green")

    def _announce_long_runs(self) -> None:
        statuses = {source: self._get_run_status(source) for source in self._session.pool.running_jobs}
        statuses = {
            source: status
            for source, status in statuses.items()
            if time.time() - status.start_time > _ANNOUNCED_RUN_SECONDS
        }
        for source, status in statuses.items():
            if self._announced_statuses.get(source) != status.description:
                self._session.reporter.print_message(f"{status.description} of {source}")
        self._announced_statuses = {source: status.description for source, status in statuses.items()}
