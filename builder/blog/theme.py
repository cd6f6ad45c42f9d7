"""The theme's files, and the site's own that replace them."""

import os
import posixpath
import re
from functools import cached_property
from typing import NamedTuple

from builder.blog.urls import add_hash_to_name
from builder.core.constants import TEMPLATES_DIRECTORY
from builder.core.diagnostics import BuildError
from builder.core.hashing import compute_digest
from builder.core.text import decode_source, get_line_number, parse_toml
from builder.inputs import kinds
from builder.inputs.installation import PACKAGE_DIRECTORY
from builder.inputs.scan import is_editor_temp_file
from builder.inputs.snapshot import InputSnapshot

# A wheel has the theme inside the package, and a checkout beside it.
BUILT_IN_DIRECTORY = next(
    filter(
        os.path.isdir,
        [
            os.path.join(PACKAGE_DIRECTORY, "theme"),
            os.path.join(os.path.dirname(PACKAGE_DIRECTORY), TEMPLATES_DIRECTORY),
        ],
    )
)
_CSS_IMPORT = re.compile(r"""@import\s+["']([^"':]+)["'];""")
_CSS_URL = re.compile(r"""url\(["']?([^"':)#]+)["']?\)""")
_CSS_COMMENT = re.compile(r"(?ms)^\s*/\*.*?\*/\n")


class Asset(NamedTuple):
    url: str
    content: bytes | str
    """The content, or the path of a file to copy."""


class Theme:
    def __init__(self, snapshot: InputSnapshot) -> None:
        own_paths = [
            path
            for path in snapshot.walk_files(TEMPLATES_DIRECTORY)
            if not is_editor_temp_file(posixpath.basename(path))
        ]
        self.built_in_files = {
            path[len(BUILT_IN_DIRECTORY) + 1 :]: path for path in snapshot.walk_files(BUILT_IN_DIRECTORY)
        }
        self.files = self.built_in_files | {path[len(TEMPLATES_DIRECTORY) + 1 :]: path for path in own_paths}
        """The path of each file, by its name in the theme."""
        states = [snapshot.get_state(kinds.FILE, path) for path in (*self.built_in_files.values(), *own_paths)]
        self.digest = compute_digest(repr(states + own_paths))
        self._snapshot = snapshot
        self._strings: dict[str, dict[str, str]] = {}

    def read_text(self, path: str) -> str:
        try:
            return decode_source(self._snapshot.read_file(path))
        except BuildError as error:
            raise error.with_path(path) from None

    def has_strings_for(self, language: str) -> bool:
        return any(f"strings/{name}.toml" in self.files for name in (language, language.partition("-")[0]))

    def get_strings(self, language: str) -> dict[str, str]:
        """Each file adds to the one before: English, the language, its region; the theme's, then the site's."""
        if language not in self._strings:
            names = [f"strings/{name}.toml" for name in ("en", language.partition("-")[0], language)]
            paths = dict.fromkeys(
                files[name] for name in names for files in (self.built_in_files, self.files) if name in files
            )
            self._strings[language] = {key: text for path in paths for key, text in self._read_strings(path).items()}
        return self._strings[language]

    def _read_strings(self, path: str) -> dict[str, str]:
        try:
            strings = parse_toml(self.read_text(path))
        except BuildError as error:
            raise error.with_path(path) from None
        for key, text in strings.items():
            if not isinstance(text, str):
                raise BuildError(f"'{key}' must be a string in quotes", path=path)
        return strings

    @cached_property
    def assets(self) -> dict[str, Asset]:
        """The published assets, by their names under assets/."""
        assets = {}
        stylesheet_names = []
        for name, path in self.files.items():
            if not name.startswith("assets/") or "/." in name:
                continue
            if path.startswith(TEMPLATES_DIRECTORY) and not self._snapshot.is_inside(path, TEMPLATES_DIRECTORY):
                raise BuildError(f"this is a link to a file outside {TEMPLATES_DIRECTORY}/", path=path)
            if not name.endswith(".css"):
                assets[name] = Asset(
                    add_hash_to_name(name, self._snapshot.get_state(kinds.FILE, path)),
                    self._snapshot.get_absolute_path(path),
                )
            elif not posixpath.basename(name).startswith("_"):
                stylesheet_names.append(name)
        urls = {name: asset.url for name, asset in assets.items()}
        for name in stylesheet_names:
            css = self._bundle_stylesheet((name,), urls).encode()
            assets[name] = Asset(add_hash_to_name(name, compute_digest(css)), css)
        return {name.removeprefix("assets/"): asset for name, asset in assets.items()}

    def _bundle_stylesheet(self, import_chain: tuple[str, ...], urls: dict[str, str]) -> str:
        """Return the last stylesheet of `import_chain`, with its imports inlined and other assets under their
        hashed names.
        """
        name = import_chain[-1]
        text = self.read_text(self.files[name])

        def resolve_name(match: re.Match[str]) -> str:
            return posixpath.normpath(posixpath.join(posixpath.dirname(name), match[1]))

        def rewrite_url(match: re.Match[str]) -> str:
            url = urls.get(resolve_name(match))
            return f'url("{posixpath.relpath(url, posixpath.dirname(import_chain[0]))}")' if url else match[0]

        def inline_import(match: re.Match[str]) -> str:
            imported_name = resolve_name(match)
            if imported_name not in self.files or imported_name in import_chain:
                raise BuildError(
                    f"'{match[1]}' cannot be imported",
                    path=self.files[name],
                    line=get_line_number(text, text.find(match[0])),
                )
            return self._bundle_stylesheet((*import_chain, imported_name), urls)

        return _CSS_IMPORT.sub(inline_import, _CSS_URL.sub(rewrite_url, _CSS_COMMENT.sub("", text)))
