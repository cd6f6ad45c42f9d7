"""`builder new`."""

import posixpath
import re
from datetime import date
from pathlib import Path
from urllib.parse import quote, unquote

from builder.commands.scaffold import check_language_is_free, create_files, find_post, format_yaml
from builder.core.constants import CONTENT_DIRECTORY
from builder.core.diagnostics import BuildError
from builder.pipeline.reporter import ConsoleReporter
from builder.source.front_matter import parse_header, split_front_matter
from builder.source.readers.notebook import ATTACHMENT_SCHEME, decode_notebook, read_notebook
from builder.source.readers.saved_outputs import read_attachment

_STARTER_BODY = "Write here. Inline code is computed too: `{python} 6 * 7`.\n"
_TITLE_HEADING = re.compile(r"\s*# +(.+?)[ #]*(?:\n|$)")


def create_post(root: Path, raw_path: str, notebook_path: Path | None, reporter: ConsoleReporter) -> None:
    config, named, versions = find_post(root, raw_path)
    check_language_is_free(versions, named.language)
    path = named.path
    name = posixpath.basename(named.key) or "index"
    if len(config.languages) > 1 and path == f"{CONTENT_DIRECTORY}/{named.key}.md":
        path = f"{CONTENT_DIRECTORY}/{named.key}.{named.language}.md"
    text, attachments = _STARTER_BODY, dict[str, bytes]()
    try:
        if notebook_path:
            text, attachments = _convert_notebook(notebook_path, f"{name}-files")
        text = _complete_front_matter(text, name.replace("-", " ").replace("_", " ").capitalize())
    except BuildError as error:
        raise error.with_path(str(notebook_path)) from None
    directory = posixpath.dirname(path)
    create_files(root, {path: text.encode()} | {f"{directory}/{link}": data for link, data in attachments.items()})
    reporter.print_message(f"Started {path}. It is a draft until you remove `draft: true`.", "green")
    if notebook_path:
        reporter.print_message(f"Its code runs in {directory}/, so put the files that it reads there.")


def _complete_front_matter(text: str, default_title: str) -> str:
    """Return `text` as a draft with a title and a date, keeping the front matter that it has."""
    parts = split_front_matter(text)
    keys = {key.lower() for key in parse_header(parts)}
    body = parts.body
    heading = None if "title" in keys else _TITLE_HEADING.match(body)
    if heading:
        default_title = heading[1]
        body = body[heading.end() :]
    defaults = {key: value for key, value in {"title": default_title, "date": date.today()}.items() if key not in keys}
    header = re.sub(r"(?im)^draft *:.*\n", "", parts.header)
    return f"---\n{format_yaml(defaults)}{header}draft: true\n---\n\n{body.lstrip(chr(10))}"


def _convert_notebook(path: Path, attachment_directory: str) -> tuple[str, dict[str, bytes]]:
    """Return the notebook as Markdown without its outputs, and its attachments by their links."""
    data = path.read_bytes()
    source = read_notebook(path.name, data)
    if source.kernel_language != "python":
        raise BuildError(f"this is not a Python notebook: its language is {source.kernel_language}")
    lines = source.text.split("\n")
    for line, cell in sorted((source.notebook_cells or {}).items(), reverse=True):
        options = {name: list(value) if isinstance(value, tuple) else value for name, value in cell.options.items()}
        lines[line:line] = [f"#| {option_line}" for option_line in format_yaml(options).splitlines()]
    notebook = decode_notebook(data)
    attachments = {}

    def extract_attachment(match: re.Match[str]) -> str:
        link = f"{attachment_directory}/" + re.sub(r"[^\w.-]", "-", unquote(match[1]))
        attachments[link] = read_attachment(notebook, match[1]).data
        return quote(link)

    return re.sub(
        rf"""{ATTACHMENT_SCHEME}(\d+/[^"')>]+?)(?=["')>]| ")""", extract_attachment, "\n".join(lines)
    ), attachments
