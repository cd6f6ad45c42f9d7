"""Decides which files of a blog are copied, and which of its documents stay unpublished."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from builder.core.constants import CONTENT_DIRECTORY
from builder.source.discovery import has_page_name

_SKIPPED_DIRECTORIES = ("node_modules", "__pycache__", "site_libs", "_freeze", "_extensions", "_site", "_book", "renv")
# Jekyll and fastpages publish these, although their names start with an underscore.
_JEKYLL_DIRECTORY = re.compile(r"^_(?=(posts|notebooks|pages)/)")
_REPOSITORY_DOCUMENT = re.compile(
    r"(?i)(^|/)(readme|claude|agents)\.\w+$|\.(html|llms)\.md$|\.(quarto|out|embed)\.ipynb$"
)
_SUFFIX_PRIORITY = (".qmd", ".ipynb", ".md")


def list_source_files(source: Path, output_directory: str) -> Iterator[str]:
    """Yield the files that a post could need. Of dotfiles, only .gitignore is one: it keeps private data out of git."""
    for directory, directory_names, file_names in source.walk():
        directory_names[:] = sorted(
            name
            for name in directory_names
            if not name.startswith(".")
            and name not in _SKIPPED_DIRECTORIES
            and directory / name != source / output_directory
            and not (directory / name / "pyvenv.cfg").exists()
        )
        for name in sorted(file_names):
            if name == ".gitignore" or not name.startswith("."):
                yield (directory / name).relative_to(source).as_posix()


def is_copyable(source: Path, path: str) -> bool:
    """Return whether `path` is a regular file, and not a link that leaves `source`."""
    return (source / path).is_file() and Path(os.path.realpath(source / path)).is_relative_to(source)


def get_content_path(path: str, *, is_quarto: bool) -> str:
    """Return the path under content/ for the blog's file `path`."""
    return path if is_quarto else _JEKYLL_DIRECTORY.sub("", path)


def matches_quarto_glob(path: str, pattern: str) -> bool:
    """A pattern may name a directory, and one with a * matches at any depth unless it starts with / or ./."""
    name = re.sub(r"^\.?/+|/+$", "", pattern) or "**"
    candidates = [name, f"{name}/**"]
    if "*" in pattern and not pattern.startswith(("/", "./")):
        candidates.append(f"**/{name}")
    return any(map(PurePosixPath(path).full_match, candidates))


def list_unpublished_documents(paths: list[str], render_patterns: list[str]) -> list[str]:
    """Return those of `paths` that would be pages here, but that `render_patterns` or Quarto's own rules leave out."""
    included_patterns = [pattern for pattern in render_patterns if not pattern.startswith("!")] or ["/"]
    excluded_patterns = [pattern[1:] for pattern in render_patterns if pattern.startswith("!")]
    documents = [path for path in paths if has_page_name(f"{CONTENT_DIRECTORY}/{path}")]
    published: dict[str, str] = {}
    for path in sorted(documents, key=lambda path: _SUFFIX_PRIORITY.index(PurePosixPath(path).suffix.lower())):
        if _REPOSITORY_DOCUMENT.search(path) and path not in included_patterns:
            continue
        if any(matches_quarto_glob(path, pattern) for pattern in excluded_patterns):
            continue
        if any(matches_quarto_glob(path, pattern) for pattern in included_patterns):
            published.setdefault(path.rpartition(".")[0], path)  # Sources with one stem have one URL.
    return sorted(set(documents) - set(published.values()))
