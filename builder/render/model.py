"""The input and the output of rendering."""

from enum import StrEnum, auto

from msgspec import Struct

from builder.core.diagnostics import Diagnostic, Location
from builder.source.model import PostVersion


class ResultState(StrEnum):
    """Where a page's outputs come from."""

    CURRENT = auto()
    FAILED = auto()
    """The prose is rendered all the same, to find its errors."""
    SKIPPED = auto()
    """`--no-execute` found no result."""
    RUNNING = auto()


class RenderSettings(Struct, frozen=True):
    """What all pages in one language share."""

    math_engine: str
    macros: dict[str, str]
    strings: dict[str, str]


class CitationSources(Struct, frozen=True):
    """The names of blobs in the cache."""

    bibliographies: tuple[str, ...]
    style: str = ""


class RenderRequest(Struct, frozen=True):
    """Everything that an article is made from."""

    version: PostVersion
    settings: RenderSettings
    result_name: str = ""
    state: ResultState = ResultState.CURRENT
    citation_sources: CitationSources | None = None
    has_invalid_bibliography: bool = False
    current_cell_count: int = 0
    """While the post runs, the cells after these show the previous run's outputs."""
    current_keys: tuple[str, ...] = ()


class InlineHtml(Struct, frozen=True):
    """A title or description, as HTML and as plain text."""

    html: str = ""
    text: str = ""


class Heading(Struct, frozen=True):
    level: int
    anchor: str
    html: str


class ExplorerData(Struct, frozen=True):
    """What the theme's script needs to show every state of an explorer."""

    frames: tuple[str, ...]
    values: tuple[tuple[str, ...], ...]


class Body(Struct, frozen=True):
    """The bulk of a page. It stays in the cache until the page is written."""

    html: str
    """Its links are still as the author wrote them."""
    contents: tuple[Heading, ...]
    text: str
    """For searching: no markup and no math."""
    explorers: tuple[ExplorerData, ...]


class ArticleLink(Struct, frozen=True):
    """A link within the site."""

    target: str
    is_image: bool
    location: Location


class Article(Struct, frozen=True, omit_defaults=True):
    """What the rest of the site needs to know about a page."""

    title: InlineHtml
    subtitle: InlineHtml
    description: InlineHtml
    excerpt: str
    body_name: str
    """The name of its `Body` in the cache."""
    text_digest: str
    word_count: int
    anchors: tuple[str, ...]
    links: tuple[ArticleLink, ...]
    assets: tuple[str, ...] = ()
    """Files that its code made. The part before the dot is the name in the cache."""
    scripts: tuple[str, ...] = ()
    """The theme's scripts that it needs."""
    figure_count: int = 0
    """The number of inline SVG figures."""
    first_image: str = ""
    """The source of its first image, or `FIRST_FIGURE`."""
    missing_alt: tuple[Location, ...] = ()
    used_labels: tuple[str, ...] = ()
    errors: tuple[Diagnostic, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()
