"""What outlasts one pass over a site: the cache, the values memoized in it, and the workers."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from builder.blog.images import ImageInfo
from builder.blog.theme import Theme
from builder.config import Config, load_config
from builder.core.hashing import compute_digest
from builder.execute.history import RunHistory
from builder.execute.pool import WorkerPool
from builder.execute.records import RunRecordStore
from builder.inputs.snapshot import InputSnapshot
from builder.inputs.toolchain import Toolchain, inspect_toolchain
from builder.pipeline.reporter import ConsoleReporter
from builder.pipeline.up_to_date import BuildOptions, load_file_hashes, save_file_hashes
from builder.render.model import Article
from builder.source.model import Document, SourceText
from builder.storage.cache import Cache, open_cache
from builder.storage.memo import MemoCache

if TYPE_CHECKING:
    from builder.blog.templates import Templates


class StageCaches(NamedTuple):
    documents: MemoCache[Document]
    notebooks: MemoCache[SourceText]
    bibliographies: MemoCache[str]
    articles: MemoCache[Article]
    images: MemoCache[ImageInfo]
    outputs: MemoCache[str]


_CACHE_VALUE_TYPES: tuple[Any, ...] = (Document, SourceText, str, Article, ImageInfo, str)


class BuildContext(NamedTuple):
    """The site's surroundings at the start of one pass."""

    snapshot: InputSnapshot
    config: Config
    toolchain: Toolchain
    theme: Theme
    caches: StageCaches


class BuildSession:
    """Owns the long-lived parts of one command."""

    def __init__(
        self, options: BuildOptions, reporter: ConsoleReporter, cache: Cache, pool: WorkerPool, cache_namespace: str
    ) -> None:
        """All commands share runs.

        Each has its own `cache_namespace` for pages, so that none prunes what another uses.
        """
        self.options = options
        self.reporter = reporter
        self.cache = cache
        self.pool = pool
        self.worker_count = options.get_worker_count()
        self.records = RunRecordStore(cache)
        self.history = RunHistory()
        self.blobs = cache.get_namespace(f"{cache_namespace}/blobs")
        self.derived_files = cache.get_namespace(f"{cache_namespace}/derived")
        self._memo_store = cache.get_namespace(cache_namespace)
        self._file_hashes = load_file_hashes(cache)
        self._caches: tuple[Toolchain, StageCaches] | None = None
        self._templates: Templates | None = None
        if options.ignore_cache:
            self._file_hashes.entries.clear()

    def create_context(self) -> BuildContext:
        """Start a pass: read the settings, the toolchain and the theme."""
        snapshot = InputSnapshot(self.options.root, self._file_hashes)
        config = load_config(snapshot, self.options.url)
        toolchain = inspect_toolchain(snapshot)
        if self._caches is None or self._caches[0] != toolchain:
            if self._caches:
                self.pool.close()  # Its fork servers have the old packages loaded.
            digest = compute_digest(repr(toolchain))
            caches = (
                MemoCache(self._memo_store, name, value_type, digest, ignore_saved=self.options.ignore_cache)
                for name, value_type in zip(StageCaches._fields, _CACHE_VALUE_TYPES, strict=True)
            )
            self._caches = toolchain, StageCaches(*caches)
        return BuildContext(snapshot, config, toolchain, Theme(snapshot), self._caches[1])

    def load_templates(self, theme: Theme) -> Templates:
        """Jinja is imported only when a page has to be made, and compiles each theme once."""
        from builder.blog.templates import Templates

        if self._templates is None or self._templates.theme.digest != theme.digest:
            self._templates = Templates(theme)
        return self._templates

    def save_caches(self, context: BuildContext, *, prune: bool) -> None:
        """With `prune`, drop the memoized values that this pass did not use."""
        for cache in context.caches:
            cache.save(prune=prune)
        save_file_hashes(self.cache, self._file_hashes)

    def prune_stores(self, context: BuildContext, result_names: set[str], derived_names: set[str]) -> None:
        """Delete the stored files that neither a memoized article nor a post's last run needs."""
        articles = context.caches.articles.list_values()
        blob_names = {name.partition(".")[0] for article in articles for name in (article.body_name, *article.assets)}
        self.blobs.prune_except(blob_names | set(context.caches.bibliographies.list_values()))
        self.derived_files.prune_except(derived_names)
        self.records.prune(lambda source: (self.options.root / source).exists(), result_names)

    def forget_runs(self) -> None:
        """Make the next pass treat the runs of this session like those of an earlier one."""
        self.history = RunHistory()

    def reset_cache(self) -> None:
        self.reporter.print_message("The cache is corrupt, so this is a clean build.")
        self.cache.clear()
        self.forget_runs()
        self._caches = None


@contextmanager
def open_session(
    options: BuildOptions,
    reporter: ConsoleReporter,
    cache_namespace: str,
    *,
    cache: AbstractContextManager[Cache] | None = None,
    pool: WorkerPool | None = None,
) -> Iterator[BuildSession]:
    """Yield a session, by default with the site's own cache and a new pool. The pool is closed afterwards."""
    pool = pool or WorkerPool(options.root, options.worker_count, is_persistent=False)
    with closing(pool), cache or open_cache(options.root, reporter.print_message) as opened_cache:
        yield BuildSession(options, reporter, opened_cache, pool, cache_namespace)
