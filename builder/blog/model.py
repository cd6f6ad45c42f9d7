"""The parts of a site. Templates see `TemplateContext` and the structs in it, as docs/theming.md lists them."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct

from builder.render.model import Article, InlineHtml
from builder.source.model import Author, FrontMatter, Link


class PageGroup(Struct, frozen=True):
    """A tag, a playlist or a menu entry."""

    title: InlineHtml
    url: str
    count: int = 0
    description: InlineHtml = InlineHtml()
    language: str = ""
    """Set if it leads to a page in another language than the reader's."""


class Image(Struct, frozen=True):
    url: str
    width: int | None = None
    height: int | None = None


class PageSummary(Struct, frozen=True):
    """What other pages may say of a page. Most changes to its body leave this, and so them, as they are."""

    key: str
    language: str
    url: str
    title: InlineHtml
    subtitle: InlineHtml
    description: InlineHtml
    excerpt: str
    date: datetime | None
    updated: datetime | None
    author: str
    authors: tuple[Author, ...]
    tags: tuple[str, ...]
    order: float | None
    draft: bool
    minutes: int
    meta: dict[str, Any]
    # These depend on the rest of the site, and are filled in for the page that shows the summary.
    thumbnail: Image | None = None
    tag_groups: tuple[PageGroup, ...] = ()
    playlist: PageGroup | None = None
    translations: dict[str, str] = {}


class Page(Struct, frozen=True):
    """One version of a post, rendered."""

    summary: PageSummary
    source: str
    article: Article
    settings: FrontMatter


type PagesByKey = dict[str, dict[str, Page]]
"""The versions of each post by language, with the original first."""


class Listing(Struct, frozen=True):
    """One page of a list."""

    kind: str
    title: InlineHtml
    posts: tuple[PageSummary, ...] = ()
    pages: tuple[PageSummary, ...] = ()
    groups: tuple[PageGroup, ...] = ()
    number: int = 1
    count: int = 1
    previous: str | None = None
    next: str | None = None
    page_links: tuple[tuple[int, str], ...] = ()
    """The number and URL of the first, last and nearby pages."""
    archive: str | None = None


class PlaylistPosition(Struct, frozen=True):
    playlist: PageGroup
    number: int
    previous: PageSummary | None
    next: PageSummary | None


class TemplateContext(Struct, frozen=True):
    """All that one HTML page shows besides its body. Each field is a template variable."""

    language: str
    url: str
    title: InlineHtml
    description: InlineHtml
    menu: tuple[PageGroup, ...]
    translations: dict[str, str]
    """The URL of this same page in each language that has it, its own included."""
    has_search: bool
    has_feed: bool
    favicon: str
    page: PageSummary | None = None
    listing: Listing | None = None
    place: PlaylistPosition | None = None
    tags: tuple[PageGroup, ...] = ()
    related: tuple[PageSummary, ...] = ()
    cover: Image | None = None
    about: tuple[Link, ...] | None = None
    portrait: Image | None = None
    has_comments: bool = False
    has_explorer: bool = False
    scripts: tuple[str, ...] = ()


class OutputFile(NamedTuple):
    """A file of the site, whose content is made only on demand."""

    source_description: str
    """What to name if two files need the same path."""
    get_key: Callable[[], str]
    """Returns a string that changes whenever the content would."""
    content: Callable[[], bytes] | str
    """A function, or the path of a file to copy."""
    slow_group: str = ""
    """Set if making it takes long. Files with the same value share work, so one process makes them all."""
    is_redirect: bool = False
