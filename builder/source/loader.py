"""The read stage: the files under content/ as posts."""

import posixpath
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from builder.config import Config
from builder.core import limits
from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.core.hashing import compute_digest
from builder.core.parallel import parallel_map
from builder.inputs import kinds
from builder.inputs.snapshot import InputSnapshot
from builder.source.dates import get_publication_time
from builder.source.discovery import PageFile, is_notebook, parse_page_path
from builder.source.metadata import DirectoryDefaults
from builder.source.model import Document, Post, SourceText
from builder.source.readers.files import check_source_file, read_source_file, read_text_file
from builder.source.readers.html_includes import load_html_includes
from builder.source.translations import ParsedSource, inherit_settings
from builder.source.units import create_post
from builder.storage.memo import MemoCache
lazy from builder.source.document import read_document
lazy from builder.source.readers.includes import expand_html_variables, expand_shortcodes
lazy from builder.source.readers.notebook import read_notebook

_MIN_SECONDS_PER_PROCESS = 0.25  # Meanwhile, other cores import the libraries of posts.


@dataclass
class LoadResult:
    """The posts that could be read, and what is to be said about the others."""

    posts: list[Post] = field(default_factory=list)
    errors: list[Diagnostic] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    failed_post_keys: set[str] = field(default_factory=set)
    draft_keys: set[str] = field(default_factory=set)
    """The posts of which no version is included."""
    scheduled_pages: list[tuple[PageFile, str]] = field(default_factory=list)
    """Each page that is held back until its date, with that date."""


class SourceCaches(NamedTuple):
    documents: MemoCache[Document]
    notebooks: MemoCache[SourceText]


class PostLoader:
    """Reads posts for one pass over a site."""

    def __init__(self, snapshot: InputSnapshot, config: Config, caches: SourceCaches, *, includes_drafts: bool) -> None:
        self._snapshot = snapshot
        self._config = config
        self._caches = caches
        self._includes_drafts = includes_drafts
        self._defaults = DirectoryDefaults(snapshot, config.languages)
        self._result = LoadResult()

    def load_posts(self, paths: Iterable[str], worker_count: int, check_cancelled: Callable[[], None]) -> LoadResult:
        """Read the pages at `paths`, and merge the versions of each post. An error in one does not stop the others."""
        sources = self._read_sources(paths, check_cancelled)
        digests = {
            file: compute_digest(msgspec.json.encode((self._config.languages, source)))
            for file, source in sources.items()
        }
        documents = self._caches.documents
        unparsed = [file for file in sources if documents.get(digests[file]) is None]
        if unparsed:
            parse = partial(read_document, languages=self._config.languages)
            parsed = parallel_map(parse, [sources[file] for file in unparsed], worker_count, _MIN_SECONDS_PER_PROCESS)
            for file, document in zip(unparsed, parsed, strict=True):
                documents.put(digests[file], document)

        versions: dict[str, dict[str, ParsedSource]] = {}
        for file, source in sources.items():
            document = documents[digests[file]]
            siblings = versions.setdefault(file.key, {})
            if document.front_matter is None:
                self._add_errors(file.key, map(source.locate_diagnostic, document.errors))
            elif file.language in siblings:
                message = f"this and {siblings[file.language].source.path} would have the same URL"
                self._add_errors(file.key, [Diagnostic(Location(file.path), message, "Rename or remove one of them.")])
            else:
                siblings[file.language] = ParsedSource(
                    source, file.language, digests[file], document.front_matter, document
                )
        for key in sorted(versions.keys() - self._result.failed_post_keys):
            check_cancelled()
            try:
                self._add_post(
                    key, [versions[key][language] for language in self._config.languages if language in versions[key]]
                )
            except BuildError as error:
                self._add_errors(key, error.diagnostics)
        self._result.warnings += self._defaults.warnings
        return self._result

    def _add_errors(self, key: str, errors: Iterable[Diagnostic]) -> None:
        self._result.errors += errors
        self._result.failed_post_keys.add(key)

    def _read_sources(self, paths: Iterable[str], check_cancelled: Callable[[], None]) -> dict[PageFile, SourceText]:
        sources = {}
        for path in paths:
            check_cancelled()
            key = path
            try:
                file = parse_page_path(path, self._config.languages)
                key = file.key
                sources[file] = self._read_source(path)
            except BuildError as error:
                self._add_errors(key, error.with_path(path).diagnostics)
        return sources

    def _read_source(self, path: str) -> SourceText:
        source = (
            self._read_notebook(path)
            if is_notebook(path)
            else SourceText(path, read_text_file(self._snapshot, path, limits.MAX_PAGE_BYTES))
        )
        defaults = self._defaults.get_defaults(posixpath.dirname(path)).extra
        if str(defaults.get("from")).startswith("markdown"):
            source = replace(source, has_pandoc_default=True)
        if "{{<" in source.text or "%%|" in source.text:
            return expand_shortcodes(source, self._snapshot, defaults)
        return source

    def _read_notebook(self, path: str) -> SourceText:
        """A notebook's outputs make it large, so it is not read while its hash is known."""
        check_source_file(self._snapshot, path, limits.MAX_NOTEBOOK_BYTES)
        source = self._caches.notebooks.get(f"{path} {self._snapshot.get_state(kinds.FILE, path)}")
        if source is None:
            source = read_notebook(path, read_source_file(self._snapshot, path, limits.MAX_NOTEBOOK_BYTES))
            self._caches.notebooks.put(f"{path} {source.file_digest}", source)
        return source

    def _add_post(self, key: str, parsed_sources: list[ParsedSource]) -> None:
        sources = inherit_settings(parsed_sources, lambda path: self._defaults.get_defaults(posixpath.dirname(path)))
        sources = [self._hold_back_if_scheduled(key, source) for source in sources]
        sources = [self._load_html_includes(source) if self._is_included(source) else source for source in sources]
        included = list(filter(self._is_included, sources))
        if not included:
            self._result.draft_keys.add(key)
            return
        post, errors = create_post(key, sources[0], included, self._config.notebooks)
        if errors:
            self._add_errors(key, errors)
        if post:
            self._result.posts.append(post)
        for source in included:
            self._result.warnings += map(source.source.locate_diagnostic, source.document.warnings)

    def _is_included(self, parsed: ParsedSource) -> bool:
        return self._includes_drafts or not parsed.front_matter.draft

    def _load_html_includes(self, parsed: ParsedSource) -> ParsedSource:
        def expand_variables(html: str) -> str:
            defaults = self._defaults.get_defaults(posixpath.dirname(parsed.source.path)).extra
            try:
                return expand_html_variables(html, parsed.source, self._snapshot, defaults)
            except BuildError as error:
                raise error.with_path(parsed.source.path) from None

        return parsed._replace(front_matter=load_html_includes(parsed.front_matter, self._snapshot, expand_variables))

    def _hold_back_if_scheduled(self, key: str, source: ParsedSource) -> ParsedSource:
        """Return `source` as a draft if its date is in the future."""
        date = source.front_matter.date
        if date is None or source.front_matter.draft or get_publication_time(date) <= time.time():
            return source
        self._snapshot.record_state(kinds.DEADLINE, str(get_publication_time(date)), "pending")
        self._result.scheduled_pages.append(
            (PageFile(source.source.path, key, source.language), date.date().isoformat())
        )
        return source._replace(front_matter=replace(source.front_matter, draft=True))
