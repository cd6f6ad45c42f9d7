"""Reads the files that `include-in-header`, `include-before-body` and `include-after-body` name."""

import posixpath
import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from builder.core import limits
from builder.core.constants import CONTENT_DIRECTORY
from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.inputs.snapshot import InputSnapshot
from builder.source.model import FrontMatter, HtmlInclude
from builder.source.readers.files import check_included_file, read_text_file

_TEX = re.compile(r"\s*(\\|%|```\{=(la)?tex)")
_FIELD_NAMES = ("header_includes", "leading_includes", "trailing_includes")


def load_html_includes(
    settings: FrontMatter, snapshot: InputSnapshot, expand_variables: Callable[[str], str]
) -> FrontMatter:
    """Return `settings` with the HTML of each include, and without those that are TeX for another format."""
    for name in _FIELD_NAMES:
        if getattr(settings, name):
            includes = _load_includes(getattr(settings, name), settings.locations[name], snapshot)
            expanded = (HtmlInclude(html=expand_variables(item.html)) for item in includes if not _TEX.match(item.html))
            settings = replace(settings, **{name: tuple(expanded)})
    return settings


def _load_includes(
    items: tuple[HtmlInclude, ...], location: Location, snapshot: InputSnapshot
) -> Iterator[HtmlInclude]:
    length = 0
    for item in items:
        include = _load_include(item, location, snapshot)
        length += len(include.html)
        if length > limits.MAX_PAGE_BYTES:
            message = f"these files may have {limits.format_megabytes(limits.MAX_PAGE_BYTES)} at most"
            raise BuildError.from_diagnostics([Diagnostic(location, message)])
        yield include


def _load_include(include: HtmlInclude, location: Location, snapshot: InputSnapshot) -> HtmlInclude:
    if not include.path or include.path.endswith((".tex", ".typ")):
        return include
    directory = CONTENT_DIRECTORY if include.path.startswith("/") else posixpath.dirname(location.path)
    path = posixpath.normpath(f"{directory}/{include.path}")
    try:
        check_included_file(snapshot, path)
    except BuildError as error:
        raise BuildError.from_diagnostics([error.to_diagnostic(location)]) from None
    try:
        return HtmlInclude(path, read_text_file(snapshot, path, limits.MAX_PAGE_BYTES))
    except BuildError as error:
        raise error.with_path(path) from None
