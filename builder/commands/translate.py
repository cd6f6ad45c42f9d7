"""`builder translate`."""

import re
from collections.abc import Iterator
from pathlib import Path

from builder.commands.scaffold import check_language_is_free, create_files, find_post, format_yaml
from builder.config import normalize_language_tag
from builder.core.constants import OUTPUT_DIRECTORY, SETTINGS_FILE
from builder.core.diagnostics import BuildError
from builder.execute.scheduler import ExecutionOptions
from builder.pipeline.reporter import ConsoleReporter
from builder.pipeline.session import open_session
from builder.pipeline.stages import build_pages, create_blocking_stage
from builder.pipeline.up_to_date import BuildOptions
from builder.protocol.outputs import ExecutionResult, Explorer, Table, TextValue, flatten_outputs
from builder.source.cell_options import CAPTION_OPTIONS
from builder.source.discovery import is_notebook
from builder.source.document import read_document
from builder.source.front_matter import split_front_matter
from builder.source.model import Cell, PostVersion

_MAX_LABELS = 100


def create_translation(root: Path, raw_path: str, raw_language: str, reporter: ConsoleReporter) -> None:
    config, named, versions = find_post(root, raw_path)
    language = normalize_language_tag(raw_language)
    if language is None or language not in config.languages:
        hint = f"It has {', '.join(config.languages)}. Add yours to languages first."
        raise BuildError(f"'{raw_language}' is not one of the site's languages", hint, path=SETTINGS_FILE)
    if not versions:
        raise BuildError("there is no such post", path=named.path)
    check_language_is_free(versions, language)

    options = BuildOptions(root, root / OUTPUT_DIRECTORY, includes_drafts=True)
    with open_session(options, reporter, "translate") as session, session.cache.lock(reporter.print_message):
        context = session.create_context()
        built = build_pages(
            session,
            context,
            [file.path for file in versions],
            create_blocking_stage(session, context, ExecutionOptions()),
        )
        if built.errors:
            raise BuildError.from_diagnostics(built.errors)
        (post,) = built.loaded.posts
        model = next((version for version in post.versions if version.path == named.path), post.versions[0])
        result = session.records.load_result(built.execution.result_names.get(model.unit_source or "", ""))
        session.blobs.prune_except(())

    strings = [
        text for text in dict.fromkeys(_list_strings(result or ExecutionResult())) if re.search(r"[^\W\d]{2}", text)
    ]
    settings = model.front_matter
    fields = {
        "title": settings.title,
        "subtitle": settings.subtitle,
        "description": settings.description,
        "translation-of": post.versions[0].language,
        "draft": True,
        "labels": dict.fromkeys(strings[:_MAX_LABELS]) | settings.labels,
    }
    header = format_yaml({key: value for key, value in fields.items() if value})
    body = _remove_code(model.source.text, read_document(model.source, config.languages).cells)
    path = _get_translation_path(model, language)
    create_files(root, {path: f"---\n{header}---\n\n{body}".encode()})
    reporter.print_message(
        f"Started {path}. Translate its prose, captions and labels, then remove `draft: true`.", "green"
    )


def _get_translation_path(model: PostVersion, language: str) -> str:
    stem, _, suffix = model.path.rpartition(".")
    stem = re.sub(rf"(?i)\.{model.language.replace('-', '[-_]')}$", "", stem)
    return f"{stem}.{language}.{'qmd' if is_notebook(model.path) else suffix}"


def _list_strings(result: ExecutionResult) -> Iterator[str]:
    """Yield what code wrote that a label could translate. Table cells come last, since they may be data."""
    outputs = flatten_outputs(tuple(output for cell in result.cells for output in cell))
    tables = [output for output in outputs if isinstance(output, Table)]
    controls = [control for output in outputs if isinstance(output, Explorer) for control in output.controls]
    yield from (header.text for table in tables for header in table.headers if isinstance(header, TextValue))
    yield from (text for text in result.figure_text if "\\mathdefault" not in text)
    yield from (control.name for control in controls)
    choices = (value for control in controls if control.kind == "select" for value in control.values)
    cells = (value for table in tables for row in table.rows for value in row)
    yield from (value.text for value in (*choices, *result.values.values(), *cells) if isinstance(value, TextValue))


def _remove_code(text: str, cells: tuple[Cell, ...]) -> str:
    """Each cell keeps its label and captions. Its other options then follow the original's."""
    lines = split_front_matter(text).body.split("\n")
    for cell in reversed(cells):
        indent = re.sub(r"[^>\s]", " ", re.split("[`~]", lines[cell.line - 1])[0])
        options = {name: cell.options[name] for name in ("label", *CAPTION_OPTIONS) if name in cell.options}
        for name, value in options.items():
            if not isinstance(value, str):
                options[name] = value[0] if len(value) == 1 else list(value)
        code_end = cell.code_line - 1 + len(cell.code.splitlines())
        fence_index = next(index for index in range(code_end, len(lines)) if re.search("```|~~~", lines[index]))
        lines[cell.line : fence_index] = [f"{indent}#| {line}" for line in format_yaml(options).splitlines()]
    return "\n".join(lines).lstrip("\n")
