"""The site as the preview has it now. It lives in memory, and a page is made when it is requested."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from builder.blog.site import Site
from builder.core.diagnostics import BuildError, Diagnostic
from builder.core.hashing import compute_digest
from builder.storage.store import CacheCorruptionError


class RunStatus(NamedTuple):
    """What a running post is doing."""

    description: str
    start_time: float


class PreviewState:
    """Shared by the rebuilder, which writes it, and the server."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.site: Site | None = None
        self.errors: list[Diagnostic] = []
        self.run_statuses: dict[str, RunStatus] = {}
        """By the path of the page."""
        self.active_page_path = ""
        """The page that a browser last asked about."""
        self.is_ready = threading.Event()
        self.is_cache_corrupt = threading.Event()
        self.listeners: set[Callable[[], object]] = set()

    def publish(self, site: Site | None, errors: list[Diagnostic], run_statuses: dict[str, RunStatus]) -> None:
        """Replace the state, and notify every open page."""
        self.site = site
        self.errors = errors
        self.run_statuses = run_statuses
        self.is_ready.set()
        for listener in list(self.listeners):
            listener()

    def close(self) -> None:
        self.is_ready.set()

    def compute_version(self, path: str) -> str:
        """Return a string that changes when a browser that shows `path` should update."""
        site = self.site
        file = site.files.get(path) if site else None
        try:
            key = file.get_key() if file else str(bool(site))
        except (BuildError, OSError, CacheCorruptionError) as error:
            key = repr(error)
        return compute_digest(repr((key, self.errors)))
