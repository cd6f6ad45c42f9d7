"""The result of reading a site: posts, their versions, and the code to run for them."""

from bisect import bisect_right
from datetime import datetime
from enum import IntFlag, auto
from typing import Any

from msgspec import Struct

from builder.core.diagnostics import Diagnostic, Location
from builder.protocol.messages import Expression, LabelTranslations, Program


class NotebookCell(Struct, frozen=True):
    """What a notebook says of a code cell, besides its source."""

    index: int
    options: dict[str, Any]
    """From its tags and metadata."""


class SourceText(Struct, frozen=True, omit_defaults=True):
    """A page as Markdown, with includes expanded, and a map from its lines back to files."""

    path: str
    text: str
    segments: tuple[tuple[int, Location], ...] = ()
    """The first line of each run of consecutive lines, and its origin. Empty if `text` is the file itself."""
    notebook_cells: dict[int, NotebookCell] | None = None
    """For a notebook, its code cells by the line of their opening fence."""
    kernel_language: str = "python"
    file_digest: str = ""
    has_pandoc_default: bool = False
    """Whether its directory's defaults have Quarto's `from: markdown`."""

    @property
    def is_pandoc(self) -> bool:
        """Whether the page is read as Pandoc would, where that differs from GitHub."""
        return self.has_pandoc_default or not self.path.lower().endswith(".md")

    def locate_line(self, line: int) -> Location:
        """Return the origin of `line`."""
        index = bisect_right(self.segments, line, key=lambda segment: segment[0]) - 1
        if index < 0 or not line:
            return Location(self.path, line)
        first_line, location = self.segments[index]
        return location.add_lines(line - first_line)

    def locate_diagnostic(self, diagnostic: Diagnostic) -> Diagnostic:
        """Return `diagnostic` at its origin, if it has only a line of `text` so far."""
        if diagnostic.location.path:
            return diagnostic
        return diagnostic._replace(location=self.locate_line(diagnostic.location.line))


class ExpressionOccurrence(Struct, frozen=True):
    """An inline expression, and its line."""

    expression: Expression
    line: int


class Cell(Struct, frozen=True):
    """A cell as one file has it."""

    line: int
    code_line: int
    code: str
    options: dict[str, Any]
    occurrences: tuple[ExpressionOccurrence, ...] = ()
    """The expressions in its captions."""


class CellOptions(Struct, frozen=True, rename="kebab", omit_defaults=True):
    """A cell's options, with the page's defaults and the original's options filled in."""

    label: str = ""
    echo: bool | str = True
    eval: bool = True
    output: bool | str = True
    include: bool = True
    error: bool = False
    warning: bool = True
    code_fold: bool | str = False
    code_summary: str = ""
    code_line_numbers: bool | str = False
    output_fold: bool = False
    filename: str = ""
    lst_label: str = ""
    lst_cap: str = ""
    tbl_cap: tuple[str, ...] = ()
    tbl_subcap: tuple[str, ...] = ()
    fig_cap: tuple[str, ...] = ()
    fig_subcap: tuple[str, ...] = ()
    fig_alt: tuple[str, ...] = ()
    fig_align: str = ""
    fig_width: float = 0
    fig_height: float = 0
    fig_dpi: float = 0
    column: str = ""
    layout: str = ""
    layout_ncol: int = 0
    layout_nrow: int = 0


class Author(Struct, frozen=True, omit_defaults=True):
    """One entry of `author` or `authors`."""

    name: str
    url: str = ""
    affiliation: str = ""


class Link(Struct, frozen=True):
    """A link with its text."""

    title: str
    url: str


class HtmlInclude(Struct, frozen=True, omit_defaults=True):
    """HTML that the front matter adds to a page. With a `path`, the loader fills in `html` from that file."""

    path: str = ""
    html: str = ""


class FrontMatter(Struct, frozen=True, omit_defaults=True):
    """The settings of a page. docs/reference.md describes each."""

    title: str = ""
    subtitle: str = ""
    description: str = ""
    abstract: str = ""
    date: datetime | None = None
    updated: datetime | None = None
    authors: tuple[Author, ...] = ()
    tags: tuple[str, ...] = ()
    cover: str = ""
    cover_alt: str = ""
    order: float | None = None
    draft: bool = False
    aliases: tuple[str, ...] = ()
    slug: str = ""
    output_file: str = ""
    labels: dict[str, str] = {}
    execute: dict[str, Any] = {}
    is_execution_enabled: bool | None = None
    inputs: tuple[str, ...] | None = None
    freeze: bool = False
    timeout: float | None = None
    independent: bool = False
    translation_of: str = ""
    bibliography: tuple[str, ...] = ()
    csl: str = ""
    nocite: str = ""
    toc: bool = True
    number_sections: bool = False
    comments: bool = True
    about: tuple[Link, ...] | None = None
    listing: tuple[str, ...] | None = None
    """The paths of the posts that the page lists."""
    resources: tuple[str, ...] = ()
    header_includes: tuple[HtmlInclude, ...] = ()
    leading_includes: tuple[HtmlInclude, ...] = ()
    trailing_includes: tuple[HtmlInclude, ...] = ()
    extra: dict[str, Any] = {}
    locations: dict[str, Location] = {}
    """Where each field that is set was set. Paths in a field are relative to that file."""


class Document(Struct, frozen=True, omit_defaults=True):
    """All that one file says, before it is merged with its translations. Its lines are those of a `SourceText`."""

    front_matter: FrontMatter | None
    """None if it could not be read."""
    cells: tuple[Cell, ...] = ()
    occurrences: tuple[ExpressionOccurrence, ...] = ()
    errors: tuple[Diagnostic, ...] = ()
    warnings: tuple[Diagnostic, ...] = ()


class SavedOutputs(Struct, frozen=True):
    """Where a version's outputs are, if they come from a notebook and not from a run."""

    path: str
    file_digest: str
    cell_indexes: tuple[int, ...]
    kernel_language: str


class PostVersion(Struct, frozen=True):
    """A post in one language."""

    path: str
    language: str
    source: SourceText
    digest: str
    front_matter: FrontMatter
    cells: tuple[tuple[str, CellOptions], ...]
    occurrences: tuple[ExpressionOccurrence, ...]
    unit_source: str | None
    """The `source` of the execution unit that computes its values."""
    saved_outputs: SavedOutputs | None = None


class Visibility(IntFlag):
    """The parts of a cell that some version publishes."""

    OUTPUT = auto()
    WARNINGS = auto()
    CODE = auto()


class ExecutionUnit(Struct, frozen=True):
    """Code that runs once, for one or more versions of a post."""

    source: str
    program: Program
    labels: LabelTranslations
    inputs: tuple[str, ...] | None
    inputs_location: Location
    freeze: bool
    timeout: float
    code_locations: tuple[Location, ...]
    """Where each cell's code starts."""
    cell_names: tuple[str, ...]
    """What a report calls each cell."""
    cell_visibility: tuple[int, ...]
    expression_locations: dict[str, Location]


class Post(Struct, frozen=True):
    """The versions of one page that a build includes. The original comes first, if it is included."""

    key: str
    """Its path under content/, without language, suffix or `index`."""
    original_path: str
    versions: tuple[PostVersion, ...]
    units: tuple[ExecutionUnit, ...]
