"""What the commands that create files share. None of them overwrites one."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from builder.config import Config, load_config
from builder.core.constants import CONTENT_DIRECTORY, PAGE_SUFFIXES
from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.inputs.snapshot import InputSnapshot
from builder.source.discovery import PageFile, find_page_paths, has_page_name, parse_page_path

_EXISTS_MESSAGE = "this exists already, and is left as it is"


class PostFiles(NamedTuple):
    config: Config
    named: PageFile
    """What the author's path names."""
    versions: list[PageFile]
    """The files that the post has now."""


def check_paths_are_free(root: Path, names: list[str]) -> None:
    existing_names = [name for name in names if os.path.lexists(root / name)]
    if existing_names:
        raise BuildError.from_diagnostics(Diagnostic(Location(name), _EXISTS_MESSAGE) for name in existing_names)


def create_files(root: Path, files: dict[str, bytes]) -> None:
    """Create all of `files` under `root`, or none if any exists."""
    check_paths_are_free(root, list(files))
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        with open(root / name, "xb") as file:
            file.write(data)


def format_yaml(fields: dict[str, Any], indent: str = "") -> str:
    """Return `fields` as YAML with each key and each string on one line. None gives a key with no value."""

    def format_scalar(value: Any) -> str:
        text = yaml.safe_dump([value], allow_unicode=True, width=10**9).removeprefix("- ").removesuffix("\n")
        return json.dumps(value, ensure_ascii=False) if "\n" in text else str(text)

    lines = []
    for key, value in fields.items():
        line = f"{indent}{format_scalar(key)}:"
        if isinstance(value, dict):
            lines.append(f"{line}\n{format_yaml(value, indent + '  ')}")
        elif isinstance(value, list):
            lines.append(f"{line}\n" + "".join(f"{indent}  - {format_scalar(item)}\n" for item in value))
        else:
            lines.append(f"{line}\n" if value is None else f"{line} {format_scalar(value)}\n")
    return "".join(lines)


def find_post(root: Path, raw_path: str) -> PostFiles:
    """Return the post that `raw_path` names, with or without content/ and a suffix."""
    snapshot = InputSnapshot(root)
    config = load_config(snapshot)
    path = Path(os.path.relpath(raw_path, root) if os.path.isabs(raw_path) else os.path.normpath(raw_path)).as_posix()
    path = f"{CONTENT_DIRECTORY}/{path.removeprefix(f'{CONTENT_DIRECTORY}/')}"
    if not path.lower().endswith(PAGE_SUFFIXES):
        path += ".md"
    try:
        if not has_page_name(path):
            raise BuildError(
                "this cannot be a page",
                f"A page is under {CONTENT_DIRECTORY}/, and no name in its path starts with _ or a dot.",
            )
        named = parse_page_path(path, config.languages)
        stem = Path(named.key).name
        candidates = (
            parse_page_path(other, config.languages) for other in find_page_paths(snapshot, config) if stem in other
        )
        return PostFiles(config, named, [file for file in candidates if file.key == named.key])
    except BuildError as error:
        raise error.with_path(path) from None


def check_language_is_free(versions: list[PageFile], language: str) -> None:
    for version in versions:
        if version.language == language:
            raise BuildError(_EXISTS_MESSAGE, path=version.path)
