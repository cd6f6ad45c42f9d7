"""`_metadata.yml`: front-matter defaults for a directory and those below it."""

import posixpath

from builder.core import limits
from builder.core.constants import CONTENT_DIRECTORY, METADATA_FILE
from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.inputs import kinds
from builder.inputs.snapshot import InputSnapshot
from builder.source.model import FrontMatter
from builder.source.page_settings import SettingsParser, apply_defaults
from builder.source.readers.files import read_text_file
from builder.source.yaml_nodes import parse_yaml

_FILE_NAMES = ("_metadata.yaml", METADATA_FILE)  # The later one wins.


class DirectoryDefaults:
    """Reads each directory's file once."""

    def __init__(self, snapshot: InputSnapshot, languages: tuple[str, ...]) -> None:
        self.warnings: list[Diagnostic] = []
        self._snapshot = snapshot
        self._languages = languages
        self._defaults: dict[str, FrontMatter] = {posixpath.dirname(CONTENT_DIRECTORY): FrontMatter()}

    def get_defaults(self, directory: str) -> FrontMatter:
        """Return the defaults for pages in `directory`. Raise `BuildError` if a file that applies is invalid."""
        if directory not in self._defaults:
            defaults = self.get_defaults(posixpath.dirname(directory))
            entries = self._snapshot.get_members(kinds.DIRECTORY, directory)
            for name in _FILE_NAMES:
                if name in entries:
                    defaults = apply_defaults(self._read_file(f"{directory}/{name}"), defaults)
            self._defaults[directory] = defaults
        return self._defaults[directory]

    def _read_file(self, path: str) -> FrontMatter:
        parser = SettingsParser(self._languages, is_pandoc=True)
        try:
            nodes = parse_yaml(read_text_file(self._snapshot, path, limits.MAX_SETTINGS_BYTES))
            settings = parser.parse_settings(nodes, lambda line: Location(path, line))
        except BuildError as error:
            raise error.with_path(path) from None
        self.warnings += [
            warning._replace(location=Location(path, warning.location.line)) for warning in parser.warnings
        ]
        return settings
