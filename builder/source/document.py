"""Parses one page for what the later stages must know before it is rendered."""

import re
from datetime import UTC, datetime

from msgspec.structs import replace

from builder.core.diagnostics import BuildError, Location
from builder.source.front_matter import parse_header, split_front_matter
from builder.source.model import Document, FrontMatter, SourceText
from builder.source.page_settings import SettingsParser
from builder.source.syntax.parser import extract_cells_and_expressions

_DATE_IN_NAME = re.compile(r"/(\d{4})-(\d\d)-(\d\d)[-_][^/]+(/index\.[^/]+)?$")


def read_document(source: SourceText, languages: tuple[str, ...]) -> Document:
    """Return the front matter, cells and inline expressions of `source`."""
    settings_parser = SettingsParser(languages, is_pandoc=source.is_pandoc)
    try:
        parts = split_front_matter(source.text)
        front_matter = settings_parser.parse_settings(parse_header(parts), source.locate_line)
    except BuildError as error:
        return Document(None, errors=tuple(error.diagnostics))
    fields = {
        "title": front_matter.title,
        "subtitle": front_matter.subtitle,
        "description": front_matter.description,
        "abstract": front_matter.abstract,
    }
    inline_texts = [(text, front_matter.locations[name].line) for name, text in fields.items() if text]
    state = extract_cells_and_expressions(source, parts.body, inline_texts)
    warnings = (*settings_parser.warnings, *state.warnings)
    return Document(
        _add_date_from_name(front_matter, source.path),
        tuple(state.cells),
        tuple(state.occurrences),
        tuple(state.errors),
        warnings,
    )


def _add_date_from_name(front_matter: FrontMatter, path: str) -> FrontMatter:
    """Date a page that has no date by a name such as 2026-08-19-tides.md."""
    match = _DATE_IN_NAME.search(path)
    if front_matter.date or not match:
        return front_matter
    try:
        date = datetime(int(match[1]), int(match[2]), int(match[3]), tzinfo=UTC)
    except ValueError:
        return front_matter
    return replace(front_matter, date=date, locations=front_matter.locations | {"date": Location(path)})
