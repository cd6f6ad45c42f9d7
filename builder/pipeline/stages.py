"""The stages in order: read, execute, render, assemble, write."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from builder.blog.model import Page
from builder.blog.pages import create_page
from builder.blog.resolver import UnpublishedPages
from builder.blog.site import Site, SiteResources
from builder.core.diagnostics import BuildError, Diagnostic
from builder.execute.consistency import find_number_mismatches
from builder.execute.scheduler import ExecutionOptions, ExecutionSummary, Scheduler
from builder.execute.staleness import StalenessContext
from builder.pipeline.rendering import EarlyRenderer, create_requests, render_articles
from builder.pipeline.session import BuildContext, BuildSession
from builder.pipeline.writer import WriteSummary, write_site
from builder.render.model import ResultState
from builder.source.discovery import find_page_paths
from builder.source.loader import LoadResult, PostLoader, SourceCaches
from builder.source.model import ExecutionUnit, Post

type ExecuteStage = Callable[[list[Post]], ExecutionSummary]


class PageBuildResult(NamedTuple):
    loaded: LoadResult
    execution: ExecutionSummary
    pages: list[Page]
    errors: list[Diagnostic]
    failed_sources: set[str]
    """The paths of the pages that have errors."""

    @property
    def warnings(self) -> list[Diagnostic]:
        return self.loaded.warnings + [warning for page in self.pages for warning in page.article.warnings]

    @property
    def unpublished(self) -> UnpublishedPages:
        failed_keys = self.loaded.failed_post_keys | {
            page.summary.key for page in self.pages if page.source in self.failed_sources
        }
        return UnpublishedPages(
            failed_keys, self.loaded.draft_keys, {file.key: date for file, date in self.loaded.scheduled_pages}
        )


def _never_cancel() -> None:
    """The default for `check_cancelled`."""


def create_scheduler(session: BuildSession, context: BuildContext, options: ExecutionOptions) -> Scheduler:
    staleness = StalenessContext(context.toolchain.runtime, context.snapshot, session.records.load_members)
    return Scheduler(session.records, session.pool, session.history, staleness, options, session.reporter)


def create_blocking_stage(session: BuildSession, context: BuildContext, options: ExecutionOptions) -> ExecuteStage:
    """Return an execute stage that waits for every run, and meanwhile starts on the render stage."""
    scheduler = create_scheduler(session, context, options)
    if not session.options.can_execute:
        return lambda posts: scheduler.summarize_stored_results(list_units(posts))
    return lambda posts: scheduler.run_until_stable(
        list_units(posts), on_idle=EarlyRenderer(session, context, posts).do_next_task
    )


def list_units(posts: Iterable[Post]) -> list[ExecutionUnit]:
    return [unit for post in posts for unit in post.units]


def build_pages(
    session: BuildSession,
    context: BuildContext,
    paths: Iterable[str],
    execute: ExecuteStage,
    check_cancelled: Callable[[], None] = _never_cancel,
) -> PageBuildResult:
    """Read, execute and render the pages at `paths`. An error stops nothing, so that one build reports all it can."""
    caches = SourceCaches(context.caches.documents, context.caches.notebooks)
    loader = PostLoader(context.snapshot, context.config, caches, includes_drafts=session.options.includes_drafts)
    loaded = loader.load_posts(paths, session.worker_count, check_cancelled)
    execution = execute(loaded.posts)
    errors = loaded.errors + execution.errors
    for post in loaded.posts:
        errors += find_number_mismatches(
            post, lambda source: session.records.load_result(execution.result_names.get(source, ""))
        )

    requests, request_errors = create_requests(session, context, loaded.posts, execution)
    check_cancelled()
    articles = render_articles(session, context, [request for _, request in requests])
    pages = [
        create_page(key, request.version, article, context.config)
        for (key, request), article in zip(requests, articles, strict=True)
    ]
    errors += request_errors + [error for article in articles for error in article.errors]
    failed_sources = {request.version.path for _, request in requests if request.state == ResultState.FAILED}
    failed_sources |= {page.source for page in pages if page.article.errors}
    return PageBuildResult(loaded, execution, pages, errors, failed_sources)


def assemble_site(
    session: BuildSession, context: BuildContext, pages: list[Page], unpublished: UnpublishedPages
) -> Site:
    load_templates = partial(session.load_templates, context.theme)
    resources = SiteResources(
        context.config,
        context.theme,
        load_templates,
        context.snapshot,
        session.blobs,
        session.derived_files,
        context.caches.images,
    )
    return Site(pages, unpublished, resources)


def build_site(session: BuildSession, context: BuildContext, options: ExecutionOptions) -> tuple[PageBuildResult, Site]:
    """Run every stage but the last. Raise `BuildError` with all the errors, if there are any."""
    paths = find_page_paths(context.snapshot, context.config)
    result = build_pages(session, context, paths, create_blocking_stage(session, context, options))
    try:
        site = assemble_site(session, context, result.pages, result.unpublished)
    except BuildError as error:
        raise BuildError.from_diagnostics(result.errors + error.diagnostics) from None
    errors = result.errors + site.publish_linked_files()
    if errors:
        raise BuildError.from_diagnostics(errors)
    return result, site


def write_output(session: BuildSession, context: BuildContext, site: Site) -> WriteSummary:
    options = session.options
    return write_site(
        site.files,
        options.output_directory,
        session.cache.directory,
        context.snapshot,
        context.caches.outputs,
        session.worker_count,
    )
