"""The old paths of a page."""

import posixpath
import re
from urllib.parse import unquote

from builder.blog.model import Page
from builder.blog.urls import get_language_root
from builder.core.constants import CONTENT_DIRECTORY
from builder.core.diagnostics import BuildError

_INVALID_PATH = re.compile(r'^\.|/\.|[\\:*?"<>|#\x00-\x1f]')
_MAX_NAME_BYTES = 255


def normalize_site_path(path: str, raw_path: str) -> str:
    """Return `path` without dots and doubled slashes. Raise `BuildError` if no file of the site can have it."""
    path = posixpath.normpath(f"./{path}")
    if _INVALID_PATH.search(path) or max(map(len, path.encode().split(b"/"))) > _MAX_NAME_BYTES:
        raise BuildError(
            f"'{raw_path}' is not a path within the site",
            "Write the old path from the site's root, as /2025/old-name/.",
        )
    return path


def get_redirect_path(alias: str, page: Page, languages: tuple[str, ...]) -> str:
    """Return the file that redirects to `page`.

    A relative `alias` starts at the source's directory, in the page's language.
    """
    directory = ""
    if not alias.startswith("/"):
        directory = get_language_root(page.summary.language, languages) + posixpath.dirname(page.source).removeprefix(
            CONTENT_DIRECTORY
        )
    path = normalize_site_path(f"{directory}/{unquote(alias)}", alias)
    return path if path.endswith((".html", ".htm")) else f"{path}/index.html"
