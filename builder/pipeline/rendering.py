"""The render stage: an article for each version, rendered only if something that it is made from has changed."""

from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import islice

import msgspec

from builder.core.diagnostics import BuildError, Diagnostic
from builder.core.hashing import compute_digest
from builder.core.parallel import parallel_map
from builder.execute.progress import create_provisional_result
from builder.execute.scheduler import ExecutionSummary
from builder.pipeline.session import BuildContext, BuildSession
from builder.render.citations.sources import CitationSourceLoader
from builder.render.model import Article, RenderRequest, RenderSettings, ResultState
from builder.source.model import Post, PostVersion
lazy from builder.render.article import preload_renderer, render_article

_MIN_SECONDS_PER_PROCESS = 0.06
_MIN_ARTICLES_FOR_PROGRESS = 9


def create_requests(
    session: BuildSession, context: BuildContext, posts: list[Post], execution: ExecutionSummary
) -> tuple[list[tuple[str, RenderRequest]], list[Diagnostic]]:
    """Return the key of each version's post with its request, and the errors in the bibliographies."""
    config = context.config
    settings = {
        language: RenderSettings(config.math, config.macros, context.theme.get_strings(language))
        for language in config.languages
    }
    citation_loader = CitationSourceLoader(context.snapshot, config, context.caches.bibliographies, session.blobs)
    error_paths = {error.location.path for error in execution.errors}
    requests = []
    errors = []
    for post in posts:
        for version in post.versions:
            request = _add_result(
                RenderRequest(version, settings[version.language]), post, session, execution, error_paths
            )
            try:
                requests.append(
                    (post.key, msgspec.structs.replace(request, citation_sources=citation_loader.load_sources(version)))
                )
            except BuildError as error:
                errors += error.diagnostics
                requests.append(
                    (
                        post.key,
                        msgspec.structs.replace(request, state=ResultState.FAILED, has_invalid_bibliography=True),
                    )
                )
    return requests, errors


def _add_result(
    request: RenderRequest, post: Post, session: BuildSession, execution: ExecutionSummary, error_paths: set[str]
) -> RenderRequest:
    version = request.version
    source = version.unit_source
    update = partial(msgspec.structs.replace, request)
    if source is None:
        return request
    if source not in execution.pending_sources:
        result_name = execution.result_names.get(source, "")
        # A failed expression of one translation does not concern the other versions.
        has_failed = (
            not result_name or not error_paths.isdisjoint((version.path, source)) or _includes_any(version, error_paths)
        )
        return update(result_name=result_name, state=ResultState.FAILED if has_failed else ResultState.CURRENT)
    if not session.options.can_execute:
        return update(state=ResultState.SKIPPED)
    unit = next(unit for unit in post.units if unit.source == source)
    result, cell_count, keys = create_provisional_result(unit, session.pool.running_jobs.get(source), session.records)
    return update(
        result_name=session.records.save_result(result),
        state=ResultState.RUNNING,
        current_cell_count=cell_count,
        current_keys=keys,
    )


def _includes_any(version: PostVersion, paths: set[str]) -> bool:
    return any(location.path in paths for _, location in version.source.segments)


def _compute_key(request: RenderRequest, settings_digests: dict[str, str]) -> str:
    """The version's text is represented by its digest, and the settings by theirs."""
    version = request.version
    if version.language not in settings_digests:
        settings_digests[version.language] = compute_digest(msgspec.json.encode(request.settings))
    inputs = (
        version.language,
        version.digest,
        version.source.file_digest,
        version.front_matter,
        version.cells,
        version.saved_outputs,
    )
    return compute_digest(
        msgspec.json.encode((inputs, settings_digests[version.language], msgspec.structs.astuple(request)[2:]))
    )


def render_articles(session: BuildSession, context: BuildContext, requests: list[RenderRequest]) -> list[Article]:
    keys = _compute_keys(requests)
    articles = context.caches.articles
    missing = {key: request for key, request in zip(keys, requests, strict=True) if articles.get(key) is None}
    if missing:
        if len(missing) >= _MIN_ARTICLES_FOR_PROGRESS:
            session.reporter.start_progress("Rendering pages", len(missing))
        try:
            render = _create_render_function(session)
            rendered = parallel_map(render, list(missing.values()), session.worker_count, _MIN_SECONDS_PER_PROCESS)
            for key, article in zip(missing, rendered, strict=True):
                articles.put(key, article)
                session.reporter.advance_progress()
        finally:
            session.reporter.end_progress()
    return [articles[key] for key in keys]


def _compute_keys(requests: list[RenderRequest]) -> list[str]:
    settings_digests: dict[str, str] = {}
    return [_compute_key(request, settings_digests) for request in requests]


def _create_render_function(session: BuildSession) -> Callable[[RenderRequest], Article]:
    return partial(render_article, root=session.options.root, results=session.records.results, blobs=session.blobs)


class EarlyRenderer:
    """Uses the time in which a build waits for its workers. What it renders is in the cache when the stage starts."""

    def __init__(self, session: BuildSession, context: BuildContext, posts: list[Post]) -> None:
        self._session = session
        self._context = context
        self._posts_by_source = {unit.source: post for post in posts for unit in post.units}
        self._candidates = deque(post for post in posts if not post.units)
        self._seen_outcome_count = 0
        self._is_loaded = False

    def do_next_task(self) -> bool:
        """Load what rendering needs, or else render a post that waits for no run. Return False if neither is left."""
        self._session.reporter.advance_progress(0)
        if not self._is_loaded:
            self._is_loaded = True
            preload_renderer(self._context.config.languages)
            self._session.load_templates(self._context.theme).compile_templates()
            return True
        outcomes = self._session.history.outcomes
        new_sources = islice(outcomes, self._seen_outcome_count, None)
        self._candidates += filter(None, map(self._posts_by_source.get, new_sources))
        self._seen_outcome_count = len(outcomes)
        while self._candidates:
            post = self._candidates.popleft()
            execution = self._summarize_runs(post)
            if execution:
                self._render_post(post, execution)
                return True
        return False

    def _render_post(self, post: Post, execution: ExecutionSummary) -> None:
        requests = [request for _, request in create_requests(self._session, self._context, [post], execution)[0]]
        articles = self._context.caches.articles
        for key, request in zip(_compute_keys(requests), requests, strict=True):
            if articles.get(key) is None:
                articles.put(key, _create_render_function(self._session)(request))

    def _summarize_runs(self, post: Post) -> ExecutionSummary | None:
        """Return the results of `post`, or None unless each of its versions' code has just run without an error."""
        summary = ExecutionSummary()
        for source in filter(None, (version.unit_source for version in post.versions)):
            outcome = self._session.history.outcomes.get(source)
            if outcome is None or outcome.failures:
                return None
            summary.result_names[source] = outcome.record.result_name
        return summary
