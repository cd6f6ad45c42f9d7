"""Finds a page's bibliographies and style, and parses each file once."""

import posixpath
from collections.abc import Callable

from builder.config import Config
from builder.core import limits
from builder.core.constants import CONTENT_DIRECTORY
from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.inputs import kinds
from builder.inputs.snapshot import InputSnapshot
from builder.render.model import CitationSources
from builder.source.model import PostVersion
from builder.source.readers.files import read_text_file
from builder.storage.memo import MemoCache
from builder.storage.store import Store
lazy from builder.render.citations.bibliography import index_bibliography


class CitationSourceLoader:
    """Stores each parsed file as a blob, and remembers the blob's name by the file's hash."""

    def __init__(self, snapshot: InputSnapshot, config: Config, blob_names: MemoCache[str], blobs: Store) -> None:
        self._snapshot = snapshot
        self._config = config
        self._blob_names = blob_names
        self._blobs = blobs

    def load_sources(self, version: PostVersion) -> CitationSources | None:
        """Return the sources for `version`, or None if it can cite nothing. Raise `BuildError` for an invalid file."""
        settings = version.front_matter
        if "@" not in version.source.text and not settings.nocite:
            return None
        files = [(name, self._config.locate_setting("bibliography")) for name in self._config.bibliography]
        files += [(name, settings.locations["bibliography"]) for name in settings.bibliography]
        if not files:
            return None
        bibliographies = tuple(self._load_file(name, location, index_bibliography) for name, location in files)
        style_name = settings.csl or self._config.csl
        if not style_name:
            return CitationSources(bibliographies)
        location = settings.locations["csl"] if settings.csl else self._config.locate_setting("csl")
        return CitationSources(bibliographies, self._load_file(style_name, location, lambda text, _: text.encode()))

    def _load_file(self, name: str, location: Location, parse: Callable[[str, str], bytes]) -> str:
        bases = [posixpath.dirname(location.path), CONTENT_DIRECTORY]
        paths = [posixpath.normpath(f"./{base}/{name}") for base in bases]
        path = next(filter(self._snapshot.is_file, paths), None)
        if path is None or not self._snapshot.is_inside(path, "."):
            hint = "Download the file into the site, because a build fetches nothing." if "://" in name else ""
            raise BuildError.from_diagnostics([Diagnostic(location, f"the site has no file '{name}'", hint)])
        key = f"{path} {self._snapshot.get_state(kinds.FILE, path)}"
        blob_name = self._blob_names.get(key)
        if blob_name is None or blob_name not in self._blobs:
            try:
                blob_name = self._blobs.add(
                    parse(read_text_file(self._snapshot, path, limits.MAX_BIBLIOGRAPHY_BYTES), path)
                )
            except BuildError as error:
                raise error.with_path(path) from None
            self._blob_names.put(key, blob_name)
        return blob_name
