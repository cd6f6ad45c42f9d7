"""Decides which version of a post is the original, and what the others inherit from it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from builder.core.diagnostics import BuildError, Diagnostic
from builder.core.text import format_count
from builder.source.model import Document, FrontMatter, SourceText
from builder.source.page_settings import apply_defaults

_LANGUAGE_NEUTRAL_FIELDS = (
    *("date", "updated", "authors", "tags", "order", "cover", "inputs", "freeze", "timeout", "execute"),
    *("is_execution_enabled", "bibliography", "csl", "nocite", "toc", "number_sections", "comments", "about"),
    *("listing", "resources"),
)
_SAME_CELLS_HINT = "A translation repeats the original's cells in the same order, with the code left out."


class ParsedSource(NamedTuple):
    """One version of a post, before its cells are merged with the original's."""

    source: SourceText
    language: str
    digest: str
    front_matter: FrontMatter
    document: Document


def inherit_settings(sources: list[ParsedSource], get_defaults: Callable[[str], FrontMatter]) -> list[ParsedSource]:
    """Return `sources`, which are in the order of the site's languages, with the original first and defaults
    applied.
    """
    original = _find_original(sources)
    merged = []
    for source in (original, *(source for source in sources if source is not original)):
        settings = apply_defaults(source.front_matter, original.front_matter, (*_LANGUAGE_NEUTRAL_FIELDS, "draft"))
        for other in sources:
            if not other.front_matter.draft:
                settings = apply_defaults(settings, other.front_matter, ("date", "order"))
        merged.append(source._replace(front_matter=apply_defaults(settings, get_defaults(source.source.path))))
    return merged


def _rank_as_original(source: ParsedSource) -> tuple[bool, ...]:
    """Return a key that is lowest for the version with the best evidence of being the original."""
    has_code = [bool(cell.code) for cell in source.document.cells]
    settings = source.front_matter
    return bool(settings.translation_of), not any(has_code), not all(has_code), settings.date is None


def _find_original(sources: list[ParsedSource]) -> ParsedSource:
    best_rank = min(map(_rank_as_original, sources))
    candidates = [source for source in sources if _rank_as_original(source) == best_rank]
    first = candidates[0]
    unmarked = [source for source in candidates if "draft" not in source.front_matter.locations]
    if first.front_matter.draft and unmarked:
        # Either guess could be wrong: one would publish a draft, and the other would unpublish a page.
        message = f"this is a draft, and it is not clear whether {unmarked[0].source.path} is one too"
        hint = "Set `draft: true` or `draft: false` there."
        raise BuildError.from_diagnostics([Diagnostic(first.front_matter.locations["draft"], message, hint)])
    return max(
        unmarked or candidates, key=lambda source: len(source.front_matter.locations.keys() & _LANGUAGE_NEUTRAL_FIELDS)
    )


def find_cell_mismatches(source: ParsedSource, original: ParsedSource) -> Iterator[Diagnostic]:
    """Yield an error if the cells of `source` cannot be paired with those of `original`."""
    cells = source.document.cells
    original_cells = original.document.cells
    if source is original:
        if cells and not any(cell.code for cell in cells):
            hint = "If this is a translation, give it the same name as its original. Otherwise remove the cells."
            yield Diagnostic(
                source.source.locate_line(cells[0].line), "its cells are empty, and no original has their code", hint
            )
        return
    original_code = {cell.code for cell in original_cells}
    if all(cell.code for cell in cells) and any(cell.code not in original_code for cell in cells):
        return  # It has code of its own.
    for number, (cell, original_cell) in enumerate(zip(cells, original_cells, strict=False), 1):
        label = cell.options.get("label")
        expected_label = original_cell.options.get("label")
        if label and label != expected_label:
            description = f"is labelled '{expected_label}'" if expected_label else "has no label"
            original_location = original.source.locate_line(original_cell.line)
            message = f"cell {number} is labelled '{label}', but in {original_location} it {description}"
            yield Diagnostic(source.source.locate_line(cell.line), message, _SAME_CELLS_HINT)
            return
    if len(cells) != len(original_cells):
        line = cells[min(len(cells) - 1, len(original_cells))].line if cells else 1
        message = f"this has {format_count(len(cells), 'cell')}, but {original.source.path} has {len(original_cells)}"
        yield Diagnostic(source.source.locate_line(line), message, _SAME_CELLS_HINT)
