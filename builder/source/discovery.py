"""Decides which files are pages, of which post, and in which language."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from builder.config import LANGUAGE_TAG, Config, normalize_language_tag
from builder.core.constants import CONTENT_DIRECTORY, NOTEBOOK_SUFFIX, PAGE_SUFFIXES
from builder.core.diagnostics import BuildError
from builder.inputs.snapshot import InputSnapshot

# These are language codes too, but in a file name such as fly.io.md they are far more often something else.
_AMBIGUOUS_SUFFIXES = {"io", "rs", "ts", "sh", "md", "ml", "so", "cc", "co", "tf", "dev", "net", "org", "app", "com"}


class PageFile(NamedTuple):
    """What a page's path says about it."""

    path: str
    key: str
    language: str


def is_notebook(path: str) -> bool:
    return path.lower().endswith(NOTEBOOK_SUFFIX)


def has_page_name(path: str) -> bool:
    """Return whether `path` is under content/, has a page's suffix, and has no part that starts with _ or a dot."""
    is_in_content = path.startswith(f"{CONTENT_DIRECTORY}/")
    return is_in_content and path.lower().endswith(PAGE_SUFFIXES) and not re.search(r"/[_.]", path)


def is_page(path: str, config: Config) -> bool:
    """Return whether the file at `path` is a page of a site with `config`."""
    if not has_page_name(path) or (is_notebook(path) and not config.notebooks):
        return False
    return not any(PurePosixPath(path).full_match(f"{CONTENT_DIRECTORY}/{pattern}") for pattern in config.exclude)


def parse_page_path(path: str, languages: tuple[str, ...]) -> PageFile:
    """Return the post and the language that `path` names."""
    stem = path.removeprefix(f"{CONTENT_DIRECTORY}/").rpartition(".")[0]
    name, dot, suffix = stem.rpartition(".")
    language = languages[0]
    if dot and LANGUAGE_TAG.fullmatch(suffix):
        known_languages = {tag.lower(): tag for tag in languages}
        spelling = suffix.lower().replace("_", "-")
        if spelling in known_languages:
            stem = name
            language = known_languages[spelling]
        elif spelling not in _AMBIGUOUS_SUFFIXES and normalize_language_tag(suffix):
            hint = f"Add it to languages in pyproject.toml, which has {', '.join(languages)}, or rename the file."
            raise BuildError(f"'{normalize_language_tag(suffix)}' is not one of the site's languages", hint)
    key = re.sub(r"(?i)(^|/)index$", "", stem)
    return PageFile(path, unicodedata.normalize("NFC", key), language)


def find_page_paths(snapshot: InputSnapshot, config: Config) -> Iterator[str]:
    """Yield the path of each page, in sorted order."""
    return (path for path in snapshot.walk_files(CONTENT_DIRECTORY) if is_page(path, config))
