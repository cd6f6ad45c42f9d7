"""The files of the site by path, with an error for any two that cannot both be served."""

import unicodedata
from collections.abc import Iterator

from builder.blog.model import OutputFile
from builder.core.constants import MANIFEST_FILE
from builder.core.diagnostics import Diagnostic, Location

GENERATED = "a page that builder makes"


class OutputFileRegistry:
    def __init__(self) -> None:
        self.files: dict[str, OutputFile] = {}
        self._conflicts: list[Diagnostic] = []

    def add_file(self, path: str, file: OutputFile) -> None:
        """Add `file`, unless the same source has already added `path`."""
        earlier = self.files.setdefault(path, file)
        if earlier.source_description != file.source_description:
            self._conflicts.append(
                _create_conflict(
                    earlier.source_description, file.source_description, f"would both be published as /{path}"
                )
            )

    def find_conflicts(self) -> Iterator[Diagnostic]:
        yield from self._conflicts
        # macOS and Windows take these spellings for one name, so one would overwrite the other there.
        spellings = {MANIFEST_FILE: (f"{MANIFEST_FILE}/", GENERATED)}
        for path, file in sorted(self.files.items(), key=lambda item: item[1].is_redirect):
            name = path
            spelling = path
            while name:
                folded = unicodedata.normalize("NFC", name).casefold()
                if folded in spellings:
                    earlier_spelling, earlier_source = spellings[folded]
                    # Old URLs such as /ML/a/ and /ml/b/ cannot be renamed, and overwrite nothing.
                    shares_directory = file.is_redirect and earlier_spelling[-1] == spelling[-1] == "/"
                    if earlier_spelling != spelling and not shares_directory:
                        message = f"have URLs that a file system cannot tell apart: /{earlier_spelling} and /{spelling}"
                        yield _create_conflict(earlier_source, file.source_description, message)
                    break
                spellings[folded] = spelling, file.source_description
                name = name.rpartition("/")[0]
                spelling = f"{name}/"


def _create_conflict(first: str, second: str, message: str) -> Diagnostic:
    if first == GENERATED:
        first, second = second, first
    return Diagnostic(Location(first), f"this and {second} {message}", "Rename one of them.")
