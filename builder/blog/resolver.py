"""Finds what an author's link leads to."""

import posixpath
import re
import unicodedata
from collections.abc import Container, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

from builder.blog.model import Page, PagesByKey
from builder.blog.urls import add_hash_to_name, url_to_path
from builder.config import Config
from builder.core.constants import CONTENT_DIRECTORY, FROZEN_SUFFIX, MARKDOWN_SUFFIXES, STATIC_DIRECTORY
from builder.core.diagnostics import BuildError, suggest_closest_match
from builder.core.files import IS_FILE
from builder.inputs import kinds
from builder.inputs.snapshot import InputSnapshot
from builder.source.discovery import is_notebook, is_page, parse_page_path

_THEME_ANCHORS = ("", "top", "content")
_LINK_PARTS = re.compile(r"(?s)([^?#]*)([^#]*)(.*)")


class LinkTarget(NamedTuple):
    url: str
    source: str = ""
    """The site's file that it leads to, if any."""


class UnpublishedPages(NamedTuple):
    """What a build knows of the posts that it has no page for."""

    failed_keys: set[str]
    """Links to these pass, because the posts have errors of their own."""
    draft_keys: set[str]
    scheduled_dates: Mapping[str, str]
    """By the post's key."""


class LinkResolver:
    def __init__(
        self,
        snapshot: InputSnapshot,
        config: Config,
        posts: PagesByKey,
        paths: Container[str],
        unpublished: UnpublishedPages,
    ) -> None:
        """`paths` are the site's pages and static files."""
        self._snapshot = snapshot
        self._config = config
        self._posts = posts
        self._paths = paths
        self._unpublished = unpublished

    def resolve_link(self, link: str, page: Page, source: str, *, is_image: bool) -> LinkTarget:
        """Return the target of `link`, which was written in the file `source` and appears on `page`."""
        parts = _LINK_PARTS.fullmatch(link)
        assert parts
        raw_path, query, fragment = parts.groups()
        path = unicodedata.normalize("NFC", unquote(raw_path)).replace("\\", "/")
        if not path:
            return self._link_to_page(page, query, fragment)
        is_absolute = path.startswith("/")
        file = posixpath.normpath(f"{CONTENT_DIRECTORY if is_absolute else posixpath.dirname(source)}/{path}")
        if path.startswith((f"/{CONTENT_DIRECTORY}/", f"/{STATIC_DIRECTORY}/")) and not self.find_file(file):
            file = posixpath.normpath(path[1:])  # As GitHub reads it, from the repository's root.
        actual_file = self.find_file(file)
        if not actual_file and is_image:  # Jekyll and fastpages start an image's path at the site's root.
            actual_file = self.find_file(posixpath.normpath(f"{CONTENT_DIRECTORY}/{path}"))
        if not actual_file and is_image:  # Quarto's default extension.
            actual_file = self.find_file(f"{file}.png")
        if actual_file and not self._is_page_source(actual_file):
            target = self.link_to_file(actual_file, link, is_image=is_image)
            return target._replace(url=target.url + query + fragment)

        site_path = posixpath.normpath(path.lstrip("/") if is_absolute else unquote(page.summary.url) + path)
        site_path = "" if site_path == "." else site_path.removesuffix("index.html").rstrip("/")
        url = f"{quote(site_path)}/".lstrip("/")
        if site_path in self._paths:
            return LinkTarget(quote(site_path) + query + fragment, self.find_file(f"{STATIC_DIRECTORY}/{site_path}"))
        # A source's directory is one level above its page's, unless it is an index. Both readings are in use.
        if url_to_path(url) in self._paths and not actual_file:
            other = self._find_page(site_path)
            return self._link_to_page(other, query, fragment) if other else LinkTarget(url + query + fragment)
        if f"{file}/".startswith(f"{CONTENT_DIRECTORY}/"):
            return self._link_to_source(actual_file or file, link, page, query, fragment)
        hint = f"Move the file into {CONTENT_DIRECTORY}/ or {STATIC_DIRECTORY}/."
        raise BuildError(f"the link '{link}' leads outside {CONTENT_DIRECTORY}/", hint)

    def _is_page_source(self, file: str) -> bool:
        """A notebook that is not a page is a download. A Markdown file never is."""
        return file.lower().endswith(MARKDOWN_SUFFIXES) or (is_notebook(file) and is_page(file, self._config))

    def find_file(self, file: str) -> str:
        """Return the name on disk of a file under content/ or static/, whatever its letter case, or "" if there is
        none.
        """
        directory, *names = file.split("/")
        if directory not in (CONTENT_DIRECTORY, STATIC_DIRECTORY):
            return ""
        state = ""
        for name in names:
            entries = self._snapshot.get_members(kinds.DIRECTORY, directory)
            matches = (
                [name] if name in entries else [entry for entry in entries if _fold_name(entry) == _fold_name(name)]
            )
            if len(matches) != 1:
                return ""
            directory = f"{directory}/{matches[0]}"
            state = entries[matches[0]]
        return directory if state == IS_FILE else ""

    def link_to_file(self, file: str, link: str, *, is_image: bool) -> LinkTarget:
        """Return the target for a result of `find_file`. An image gets a URL that changes with its content."""
        directory, _, path = unicodedata.normalize("NFC", file).partition("/")
        if not self._snapshot.is_inside(file, CONTENT_DIRECTORY, STATIC_DIRECTORY) or not self._snapshot.is_file(file):
            raise BuildError(
                f"'{link}' is a symbolic link that leads outside {CONTENT_DIRECTORY}/", "Put the file itself here."
            )
        if "/." in file and path not in self._paths:
            raise BuildError(f"'{link}' is a hidden file, and those are not published", "Rename it.")
        if is_image and directory == CONTENT_DIRECTORY and not file.endswith(FROZEN_SUFFIX):
            path = add_hash_to_name(path, self._snapshot.get_state(kinds.FILE, file))
        return LinkTarget(quote(path), file)

    def _find_page(self, site_path: str) -> Page | None:
        language, _, key = site_path.partition("/")
        if language not in self._config.languages[1:]:
            language = self._config.languages[0]
            key = site_path
        return self._posts.get(key, {}).get(language)

    def _link_to_source(self, file: str, link: str, page: Page, query: str, fragment: str) -> LinkTarget:
        is_source = self._is_page_source(file)
        named = parse_page_path(
            file if is_source else re.sub(r"(/index)?\.html$", "", file) + "/index.md", self._config.languages
        )
        if (
            not self._unpublished.failed_keys.isdisjoint((named.key, named.key.partition("/")[2]))
            and named.key not in self._posts
        ):
            return LinkTarget("")
        versions = self._posts.get(named.key)
        if not versions:
            if named.key in self._unpublished.scheduled_dates:
                date = self._unpublished.scheduled_dates[named.key]
                raise BuildError(f"the link '{link}' leads to a post that is held back until {date}")
            if named.key in self._unpublished.draft_keys or (is_source and self.find_file(file)):
                raise BuildError(f"the link '{link}' leads to a page that is not published", "Is it a draft?")
            directory, name = posixpath.split(file)
            raise _create_broken_link_error(
                link, suggest_closest_match(name, self._snapshot.get_members(kinds.DIRECTORY, directory))
            )
        # A link that names a language means it. Any other leads to the reader's.
        names_language = is_source and file.lower().rpartition(".")[0].replace("_", "-").endswith(
            f".{named.language.lower()}"
        )
        if names_language and named.language not in versions:
            raise _create_broken_link_error(
                link, "Is that version a draft? Without a language, a link leads to the reader's."
            )
        chosen = versions.get(named.language if names_language else page.summary.language) or next(
            iter(versions.values())
        )
        return self._link_to_page(chosen, query, fragment)

    def _link_to_page(self, page: Page, query: str, fragment: str) -> LinkTarget:
        anchor = unicodedata.normalize("NFC", unquote(fragment[1:]))
        anchors = page.article.anchors
        if (
            anchor in _THEME_ANCHORS
            or anchor in anchors
            or anchor.startswith(":~:")
            or page.settings.listing is not None  # In Quarto, each listing has an anchor, and so has each category.
            or page.summary.key in self._unpublished.failed_keys
        ):
            return LinkTarget(page.summary.url + query + fragment)
        # Pandoc and Jupyter derive other anchors from the same heading.
        match = next((other for other in anchors if _fold_anchor(other) == _fold_anchor(anchor) != ""), None)
        if match is None:
            raise BuildError(f"{page.source} has no anchor '#{anchor}'", suggest_closest_match(anchor, anchors))
        return LinkTarget(f"{page.summary.url}{query}#{quote(match)}")


def _fold_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _fold_anchor(anchor: str) -> str:
    return re.sub(r"^\d+", "", re.sub(r"[\W_]", "", anchor.casefold()))


def _create_broken_link_error(link: str, hint: str) -> BuildError:
    if re.match(r"\{[{%]", unquote(link)):
        hint = "Write the path of the file instead."
        return BuildError(f"the link '{unquote(link)}' has a template tag of another site generator", hint)
    if not hint and re.match(r"www\.|[\w.-]+\.(com|org|net|io|gov|edu)\b", link):
        hint = "The URL of another site starts with https://."
    return BuildError(f"the link '{link}' leads nowhere", hint)
