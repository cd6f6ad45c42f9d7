"""Reads the site's source files, within a size limit and never through a link that leaves the site."""

import os
import re

from builder.core import limits
from builder.core.constants import CONTENT_DIRECTORY
from builder.core.diagnostics import BuildError
from builder.core.text import decode_source
from builder.inputs import kinds
from builder.inputs.snapshot import InputSnapshot


def check_source_file(snapshot: InputSnapshot, path: str, max_bytes: int) -> None:
    """Raise `BuildError` unless the file at `path` exists, is in the site, and has at most `max_bytes`."""
    absolute_path = snapshot.get_absolute_path(path)
    try:
        if os.path.islink(absolute_path) and not snapshot.is_inside(path, CONTENT_DIRECTORY):
            raise BuildError(f"this is a link to a file outside {CONTENT_DIRECTORY}/", "Put the file itself here.")
        if os.path.getsize(absolute_path) > max_bytes:
            raise BuildError(
                f"this file may be {limits.format_megabytes(max_bytes)} at most", "Keep data in its own file."
            )
    except OSError as error:
        snapshot.get_state(kinds.EXISTENCE, path)
        raise BuildError(f"this file cannot be read: {error.strerror}") from None


def read_source_file(snapshot: InputSnapshot, path: str, max_bytes: int) -> bytes:
    check_source_file(snapshot, path, max_bytes)
    try:
        return snapshot.read_file(path)
    except OSError as error:
        raise BuildError(f"this file cannot be read: {error.strerror}") from None


def read_text_file(snapshot: InputSnapshot, path: str, max_bytes: int) -> str:
    return decode_source(read_source_file(snapshot, path, max_bytes))


def check_included_file(snapshot: InputSnapshot, path: str) -> None:
    """Raise `BuildError` unless `path` is a file that a page may include."""
    if not snapshot.is_inside(path, ".") or re.search(r"(^|/)\.", path):
        raise BuildError(f"'{path}' is outside the site or hidden, so it cannot be included")
    if not snapshot.is_file(path):
        raise BuildError(f"there is no file '{path}' to include")
