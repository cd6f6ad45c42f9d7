"""Directory scans, and the one set of rules for the files that they ignore."""

import os
import re
lazy import glob

from builder.core import constants
from builder.core.files import IS_DIRECTORY, IS_FILE

type FileStates = dict[str, str]
"""The state of each member of a collection, by name."""

_BYTECODE_DIRECTORY = "__pycache__"
_NOT_DATA = re.compile(r"(?i).*\.(q?md|ipynb|whl)|pyproject\.toml|(uv|poetry)\.lock|requirements.*\.txt|\.git(ignore)?")
_GENERATED_DIRECTORY_MARKERS = {"pyvenv.cfg", "conda-meta", constants.MANIFEST_FILE}


def is_editor_temp_file(name: str) -> bool:
    """Return whether `name` is a backup, swap or thumbnail file of an editor or file manager."""
    return name.endswith(("~", ".swp", ".swx")) or name.startswith(".#") or name in (".DS_Store", "Thumbs.db")


def is_build_artifact(name: str) -> bool:
    """Return whether a build creates the directory entry `name` as a side effect."""
    return name in (_BYTECODE_DIRECTORY, constants.CACHE_DIRECTORY) or name.endswith(constants.FROZEN_SUFFIX)


def is_ignored_directory(name: str) -> bool:
    """Return whether a scan for the site's data skips the directory `name`."""
    return name.startswith(".") or name in (_BYTECODE_DIRECTORY, "node_modules")


def list_directory(root: str, name: str) -> FileStates:
    """Return the sorted entries of the directory `name`, which is relative to the site's `root`.

    Build artifacts are left out, and so is the output directory in the root.
    """
    try:
        with os.scandir(os.path.join(root, name)) as entries:
            is_directory = {entry.name: entry.is_dir() for entry in entries if not is_build_artifact(entry.name)}
    except OSError, ValueError:
        return {}
    if name in ("", "."):
        is_directory.pop(constants.OUTPUT_DIRECTORY, None)
    return {entry: IS_DIRECTORY if is_directory[entry] else IS_FILE for entry in sorted(is_directory)}


def find_matching_files(root: str, pattern: str) -> list[str]:
    """Return the sorted files that match the glob `pattern`, which is relative to `root`."""
    matches = glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True)
    paths = sorted(path.replace(os.sep, "/") for path in matches if os.path.isfile(os.path.join(root, path)))
    return [path for path in paths if not any(map(is_build_artifact, path.split("/")))]


def find_data_files(root: str) -> list[str]:
    """Return every file of the site that code could read as data: not its pages, theme or tools."""
    files = []
    visited_targets = set()
    pending = [""]
    while pending:
        directory = pending.pop()
        entries = list_directory(root, directory)
        if directory and not _GENERATED_DIRECTORY_MARKERS.isdisjoint(entries):
            continue
        for name, state in entries.items():
            path = directory + name
            if state == IS_FILE:
                if not _NOT_DATA.fullmatch(name) and not is_editor_temp_file(name):
                    files.append(path)
            elif not is_ignored_directory(name) and path != constants.TEMPLATES_DIRECTORY:
                target = os.path.realpath(os.path.join(root, path))
                if target not in visited_targets or not os.path.islink(os.path.join(root, path)):
                    visited_targets.add(target)
                    pending.append(path + "/")
    return sorted(files)
