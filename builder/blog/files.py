"""Publishes the files that links lead to: the site's own, those that cells made, and chart libraries."""

import os
import posixpath
import re
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote, unquote

from builder.blog.images import PHOTO_SUFFIXES, ImagePublisher, ImageSource, remove_location
from builder.blog.model import OutputFile
from builder.blog.output_files import GENERATED, OutputFileRegistry
from builder.blog.resolver import LinkResolver, LinkTarget
from builder.blog.urls import add_hash_to_name, url_to_path
from builder.core.constants import CONTENT_DIRECTORY, FROZEN_SUFFIX, PAGE_SUFFIXES, STATIC_DIRECTORY
from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.core.hashing import compute_digest
from builder.inputs import kinds
from builder.inputs.scan import is_editor_temp_file
from builder.inputs.snapshot import InputSnapshot
from builder.render.links import find_links, rewrite_css_links
from builder.storage.store import Store

_NEEDED_DOTFILES = (".well-known", ".nojekyll", ".htaccess", ".domains", ".spa")
_MAX_SCANNED_FILE_BYTES = 20_000_000


class FilePublisher:
    """Adds files to the site's registry."""

    def __init__(
        self,
        snapshot: InputSnapshot,
        registry: OutputFileRegistry,
        resolver: LinkResolver,
        images: ImagePublisher,
        blobs: Store,
    ) -> None:
        self.skipped_dotfiles: list[str] = []
        self._snapshot = snapshot
        self._registry = registry
        self._resolver = resolver
        self._images = images
        self._blobs = blobs

    def publish_static_files(self) -> list[Diagnostic]:
        """Publish everything under static/ but its dotfiles, and return the errors."""
        errors = []
        for path in self._snapshot.walk_files(STATIC_DIRECTORY):
            parts = path.split("/")
            hidden_index = next(
                (index for index, part in enumerate(parts) if part.startswith(".") and part not in _NEEDED_DOTFILES), 0
            )
            if is_editor_temp_file(parts[-1]):
                continue
            if hidden_index:
                self.skipped_dotfiles.append("/".join(parts[: hidden_index + 1]))
            elif self._snapshot.is_inside(path, STATIC_DIRECTORY, CONTENT_DIRECTORY) and self._snapshot.is_file(path):
                self._registry.add_file("/".join(parts[1:]), self._create_copy(path))
            else:
                message = f"this is a link to a directory, or to a file outside {STATIC_DIRECTORY}/"
                errors.append(Diagnostic(Location(path), message, "Put the file itself here."))
        return errors

    def get_image_source(self, path: str) -> ImageSource:
        return ImageSource(
            self._snapshot.get_state(kinds.FILE, path), Path(self._snapshot.get_absolute_path(path)).read_bytes
        )

    def _create_copy(self, path: str) -> OutputFile:
        if path.lower().endswith(PHOTO_SUFFIXES):
            source = self.get_image_source(path)
            if self._images.get_info(source).has_location:
                return self._images.create_cached_file(
                    f"{source.digest}-private", path, lambda: remove_location(source.read_data())
                )
        return OutputFile(
            path, partial(self._snapshot.get_state, kinds.FILE, path), self._snapshot.get_absolute_path(path)
        )

    def publish_target(self, target: LinkTarget) -> None:
        """Publish the file that `target` leads to, if any, and the files that this one needs in turn."""
        path = url_to_path(target.url)
        if not target.source or (
            path in self._registry.files and self._registry.files[path].source_description == target.source
        ):
            return
        self._registry.add_file(path, self._create_copy(target.source))
        for link in self._list_embedded_links(target.source):
            file = self._resolver.find_file(
                posixpath.normpath(f"{posixpath.dirname(target.source)}/{unquote(re.split('[?#]', link)[0])}")
            )
            if file and not file.lower().endswith(PAGE_SUFFIXES):
                with suppress(BuildError):
                    self.publish_target(self._resolver.link_to_file(file, link, is_image=False))

    def _list_embedded_links(self, path: str) -> list[str]:
        suffix = posixpath.splitext(path)[1].lower()
        if (
            suffix not in (".html", ".htm", ".css")
            or os.path.getsize(self._snapshot.get_absolute_path(path)) > _MAX_SCANNED_FILE_BYTES
        ):
            return []
        text = self._snapshot.read_file(path).decode(errors="replace")
        if suffix != ".css":
            return [link for link, _ in find_links(text)]
        links: dict[str, str] = {}
        rewrite_css_links(text, lambda link, _: links.setdefault(link, link))
        return list(links)

    def publish_resources(self, patterns: tuple[str, ...], directory: str) -> None:
        """Publish the files under content/ that match `patterns`, which start at `directory`."""
        matches: set[str] = set()
        for pattern in patterns:
            name = pattern.removeprefix("!")
            name = posixpath.normpath(f"{CONTENT_DIRECTORY if name.startswith('/') else directory}/{name}")
            if name.startswith(f"{CONTENT_DIRECTORY}/"):
                paths = {path for glob in (name, f"{name}/**") for path in self._snapshot.get_members(kinds.GLOB, glob)}
                matches = matches - paths if pattern.startswith("!") else matches | paths
        for path in sorted(matches):
            if not path.lower().endswith((*PAGE_SUFFIXES, FROZEN_SUFFIX)):
                with suppress(BuildError):
                    self.publish_target(self._resolver.link_to_file(path, path, is_image=False))

    def get_asset_source(self, name: str) -> ImageSource:
        blob_name = name.partition(".")[0]
        return ImageSource(blob_name, partial(self._blobs.get_required, blob_name))

    def publish_asset(self, name: str) -> str:
        """Publish a file that a cell made, and return its URL."""
        digest, read_data = self.get_asset_source(name)
        file = OutputFile(name, partial(str, digest), read_data)
        if name.endswith(".jpeg") and self._images.get_info(self.get_asset_source(name)).has_location:
            file = self._images.create_cached_file(f"{digest}-private", name, lambda: remove_location(read_data()))
        self._registry.add_file(f"assets/cells/{name}", file)
        return f"assets/cells/{quote(name)}"

    def publish_library(self, name: str) -> str:
        """Publish a chart library's script from the installed package, and return its URL."""
        if name == "vega":
            digest = compute_digest(self._snapshot.package_providers.get("vl_convert", ""))
            file = self._images.create_cached_file(
                f"{digest}.js", GENERATED, lambda: import_module("vl_convert").javascript_bundle().encode()
            )
        else:
            spec = find_spec(name.partition("-")[0]) if re.fullmatch(r"plotly|bokeh(-\w+)?", name) else None
            if spec is None or spec.origin is None:
                raise BuildError(f"no installed package has the script '{name}'")
            directory = "package_data" if name == "plotly" else "server/static/js"
            path = os.path.join(os.path.dirname(spec.origin), directory, f"{name}.min.js")
            digest = self._snapshot.get_state(kinds.FILE, path)
            file = OutputFile(GENERATED, partial(str, digest), path)
        url = add_hash_to_name(f"assets/charts/{name}.js", digest)
        self._registry.add_file(url, file)
        return url
