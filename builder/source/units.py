"""Fills in a translation's cells, and groups the versions of a post that can share one run."""

from collections import Counter
from typing import NamedTuple

import msgspec

from builder.core import limits
from builder.core.diagnostics import Diagnostic, Location
from builder.protocol.expressions import may_have_side_effects, normalize_code
from builder.protocol.messages import CellSpec, Evaluation, Expression, FigureDefaults, Program
from builder.source.model import Cell, CellOptions, ExecutionUnit, Post, PostVersion, SavedOutputs, Visibility
from builder.source.translations import ParsedSource, find_cell_mismatches


class _ResolvedCell(NamedTuple):
    owner: ParsedSource
    """The version that has the code."""
    cell: Cell
    options: CellOptions


class _ResolvedVersion(NamedTuple):
    """A version whose empty cells have the original's code."""

    parsed: ParsedSource
    cells: list[_ResolvedCell]


def create_post(
    key: str, original: ParsedSource, included: list[ParsedSource], notebook_mode: str
) -> tuple[Post | None, list[Diagnostic]]:
    """Return the post with those of the `included` versions that are valid, and the errors of the others."""
    errors = _find_errors(original, original, notebook_mode)
    if errors:
        return None, errors
    groups: dict[tuple[CellSpec, ...], list[_ResolvedVersion]] = {}
    versions = {}
    for parsed in included:
        own_errors = [] if parsed is original else _find_errors(parsed, original, notebook_mode)
        errors += own_errors
        if own_errors:
            continue
        resolved = _resolve_cells(parsed, original)
        saved_outputs = _find_saved_outputs(resolved, notebook_mode)
        if saved_outputs:
            versions[parsed.language] = _create_version(resolved, None, saved_outputs)
        else:
            groups.setdefault(_list_cell_specs(resolved), []).append(resolved)

    units = []
    for cell_specs, group in groups.items():
        shares_original_code = cell_specs == _list_cell_specs(_resolve_cells(original, original))
        unit = _create_unit(cell_specs, group, original if shares_original_code else group[0].parsed)
        if unit:
            units.append(unit)
        for resolved in group:
            versions[resolved.parsed.language] = _create_version(resolved, unit.source if unit else None, None)
    ordered_versions = tuple(versions[parsed.language] for parsed in included if parsed.language in versions)
    return Post(key, original.source.path, ordered_versions, tuple(units)), errors


def _shows_saved_outputs(parsed: ParsedSource, notebook_mode: str) -> bool:
    if parsed.source.notebook_cells is None:
        return False
    is_enabled = parsed.front_matter.is_execution_enabled
    return notebook_mode == "saved" if is_enabled is None else not is_enabled


def _find_errors(parsed: ParsedSource, original: ParsedSource, notebook_mode: str) -> list[Diagnostic]:
    errors = [parsed.source.locate_diagnostic(error) for error in parsed.document.errors]
    language = parsed.source.kernel_language
    if language != "python" and parsed.document.cells and not _shows_saved_outputs(parsed, notebook_mode):
        hint = "Publish its stored outputs: set `execute: {enabled: false}` in its front matter."
        errors.append(
            Diagnostic(Location(parsed.source.path), f"only Python notebooks can be run, not {language}", hint)
        )
    return errors or list(find_cell_mismatches(parsed, original))


def _resolve_cells(parsed: ParsedSource, original: ParsedSource) -> _ResolvedVersion:
    defaults = parsed.front_matter.execute
    if parsed.front_matter.is_execution_enabled is False:
        defaults = defaults | {"eval": False}
    cells = []
    for index, cell in enumerate(parsed.document.cells):
        owner = parsed if cell.code else original
        code_cell = owner.document.cells[index]
        cells.append(
            _ResolvedCell(owner, code_cell, msgspec.convert(defaults | code_cell.options | cell.options, CellOptions))
        )
    return _ResolvedVersion(parsed, cells)


def _find_saved_outputs(resolved: _ResolvedVersion, notebook_mode: str) -> SavedOutputs | None:
    owner = resolved.cells[0].owner if resolved.cells else resolved.parsed
    if not _shows_saved_outputs(owner, notebook_mode) or any(cell.owner is not owner for cell in resolved.cells):
        return None
    notebook_cells = owner.source.notebook_cells or {}
    # A cell from an included file has no stored outputs.
    indexes = tuple(
        notebook_cells[item.cell.line].index if item.cell.line in notebook_cells else -1 for item in resolved.cells
    )
    return SavedOutputs(owner.source.path, owner.source.file_digest, indexes, owner.source.kernel_language)


def _list_cell_specs(resolved: _ResolvedVersion) -> tuple[CellSpec, ...]:
    specs = []
    for _, cell, options in resolved.cells:
        sizes = (options.fig_width, options.fig_height, options.fig_dpi)
        specs.append(CellSpec(cell.code, options.eval, options.error, FigureDefaults(*sizes) if any(sizes) else None))
    return tuple(specs)


def _create_version(resolved: _ResolvedVersion, unit_source: str | None, saved: SavedOutputs | None) -> PostVersion:
    parsed = resolved.parsed
    cells = tuple((cell.code, options) for _, cell, options in resolved.cells)
    return PostVersion(
        parsed.source.path, parsed.language, parsed.source, parsed.digest, parsed.front_matter, cells,
        parsed.document.occurrences, unit_source, saved,
    )  # fmt: skip


def _list_expressions(parsed: ParsedSource) -> dict[Expression, Location]:
    locations: dict[Expression, Location] = {}
    for occurrence in parsed.document.occurrences:
        locations.setdefault(occurrence.expression, parsed.source.locate_line(occurrence.line))
    return locations


def plan_evaluations(script: list[Expression], translations: list[list[Expression]]) -> tuple[Evaluation, ...]:
    """Return the evaluations for the original's expressions, `script`, and for those of each translation.

    A translation's expression shares the value of the original's with the same code and position. One that has no
    counterpart and may have side effects belongs to a variant, whose effects no other version sees.
    """
    groups = [[expression] for expression in script]
    variants = [0] * len(groups)
    planned = set(script)
    if all(planned.issuperset(expressions) for expressions in translations):
        return tuple(
            Evaluation((expression,)) for expression in sorted(script, key=lambda item: item.preceding_cell_count)
        )

    script_groups = dict(zip(_identify_expressions(script), groups, strict=True))
    for variant, expressions in enumerate(translations, 1):
        impure_positions = set()
        for identity, expression in zip(_identify_expressions(expressions), expressions, strict=True):
            if expression in planned:
                continue
            planned.add(expression)
            if identity in script_groups:
                script_groups[identity].append(expression)
                continue
            if may_have_side_effects(expression.text):
                impure_positions.add(expression.preceding_cell_count)
            groups.append([expression])
            variants.append(variant if expression.preceding_cell_count in impure_positions else 0)
    evaluations = [Evaluation(tuple(group), variant) for group, variant in zip(groups, variants, strict=True)]
    return tuple(sorted(evaluations, key=lambda item: (item.preceding_cell_count, item.variant)))


def _identify_expressions(expressions: list[Expression]) -> list[tuple[int, str, int]]:
    """Return each expression's position, its code without the format, and how often that code came before it."""
    counts = Counter[tuple[int, str]]()
    identities = []
    for expression in expressions:
        position_and_code = (expression.preceding_cell_count, normalize_code(expression.text))
        identities.append((*position_and_code, counts[position_and_code]))
        counts[position_and_code] += 1
    return identities


def _get_visibility(options: CellOptions) -> int:
    visibility = Visibility(0)
    if options.include and options.echo:
        visibility |= Visibility.CODE
    if options.include and options.output:
        visibility |= Visibility.OUTPUT
        if options.warning:
            visibility |= Visibility.WARNINGS
    return visibility.value


def _create_unit(
    cell_specs: tuple[CellSpec, ...], group: list[_ResolvedVersion], lead: ParsedSource
) -> ExecutionUnit | None:
    """Return the unit for versions with the same cells, or None if there is nothing to run.

    `lead` is their original.
    """
    script = _list_expressions(lead)
    translations = []
    visibility = [0] * len(cell_specs)
    for parsed, cells in group:
        if parsed is not lead:
            translations.append(_list_expressions(parsed))
        for index, (owner, cell, options) in enumerate(cells):
            visibility[index] |= _get_visibility(options)
            if owner is not parsed and owner is not lead:  # Its captions may come from the original.
                translations.append({item.expression: owner.source.locate_line(item.line) for item in cell.occurrences})
    evaluations = plan_evaluations(list(script), [list(expressions) for expressions in translations])
    if not evaluations and not any(spec.is_enabled and spec.code for spec in cell_specs):
        return None

    locations: dict[str, Location] = {}
    for expressions in (script, *translations):
        for expression, location in expressions.items():
            locations.setdefault(expression.key, location)
    settings = [parsed.front_matter for parsed, _ in group]
    declared_inputs = [item.inputs for item in settings if item.inputs is not None]
    first = group[0]
    return ExecutionUnit(
        source=first.parsed.source.path,
        program=Program(cell_specs, evaluations),
        labels={parsed.language: parsed.front_matter.labels for parsed, _ in group if parsed.front_matter.labels},
        inputs=tuple(dict.fromkeys(pattern for inputs in declared_inputs for pattern in inputs))
        if declared_inputs
        else None,
        inputs_location=settings[0].locations.get("inputs", Location(first.parsed.source.path)),
        freeze=any(item.freeze for item in settings),
        timeout=max(item.timeout or limits.DEFAULT_TIMEOUT_SECONDS for item in settings),
        code_locations=tuple(owner.source.locate_line(cell.code_line) for owner, cell, _ in first.cells),
        cell_names=tuple(item.options.label or f"cell {number}" for number, item in enumerate(first.cells, 1)),
        cell_visibility=tuple(visibility),
        expression_locations=locations,
    )
