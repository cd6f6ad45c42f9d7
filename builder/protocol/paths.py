"""Names for files that do not depend on, or reveal, where the site is on this machine."""

import os
import re
from functools import cached_property

from builder.inputs.installation import get_install_directories, is_installed
from builder.protocol.messages import EXPRESSION_FILENAME, parse_cell_filename

_MIN_REDACTED_LENGTH = 4


def is_user_code(filename: str) -> bool:
    """Return whether `filename` is that of a cell, an inline expression, or a module that is not installed."""
    if filename.startswith("<"):
        return filename == EXPRESSION_FILENAME or parse_cell_filename(filename) is not None
    return os.path.isabs(filename) and not is_installed(filename)


def is_outside_site(site_path: str) -> bool:
    """Return whether a name from `SitePaths.to_site_path` is outside the site."""
    return os.path.isabs(site_path) or f"{site_path}/".startswith("../")


def get_import_directories(root: str, source: str) -> list[str]:
    """Return the directory of the post `source` and each one above it, up to the site's `root`."""
    parts = source.split("/")[:-1]
    return [os.path.join(root, *parts[:depth]) for depth in range(len(parts), -1, -1)]


class SitePaths:
    """Converts absolute paths for one site."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._root_prefix = os.path.join(root, "")

    def is_in_site(self, path: str) -> bool:
        """Return whether the absolute `path` is the site's root or below it."""
        return (path + os.sep).startswith(self._root_prefix)

    def is_ancestor_of_site(self, path: str) -> bool:
        """Return whether the absolute `path` is the site's root or above it."""
        return self._root_prefix.startswith(os.path.join(path, ""))

    def to_site_path(self, path: str) -> str:
        """Return the absolute `path` with forward slashes, and relative to the root if it is in the site."""
        if self.is_in_site(path):
            path = path[len(self._root_prefix) :] or "."
        return path.replace(os.sep, "/")

    def to_relative_path(self, path: str) -> str:
        """Return the absolute `path` relative to the root. On another Windows drive it stays absolute."""
        try:
            return os.path.relpath(path, self.root).replace(os.sep, "/")
        except ValueError:
            return self.to_site_path(path)

    def redact_paths(self, text: str) -> str:
        """Shorten the paths of the site, of Python and of the home directory in `text`."""
        for directory, replacement in self._redactions:
            if directory in text:
                boundary = "" if directory.endswith(os.sep) else r"(?![\w.-])"
                text = re.sub(rf"(?<![\w.]){re.escape(directory)}{boundary}", replacement.replace("\\", r"\\"), text)
        return text

    @cached_property
    def _redactions(self) -> list[tuple[str, str]]:
        """Each private directory with its replacement, longest first."""
        home = os.path.expanduser("~")
        redactions = {(directory, "") for directory in (*get_install_directories(), self._root_prefix)}
        redactions |= {(self.root, "."), (home, "~")}
        # A repr doubles the backslashes of a Windows path, and a `WindowsPath` repr has forward slashes.
        redactions |= {(repr(directory)[1:-1], replacement) for directory, replacement in redactions}
        redactions |= {(directory.replace(os.sep, "/"), replacement) for directory, replacement in redactions}
        long_enough = [pair for pair in redactions if len(pair[0]) >= _MIN_REDACTED_LENGTH]
        return sorted(long_enough, key=lambda pair: (-len(pair[0]), pair))
