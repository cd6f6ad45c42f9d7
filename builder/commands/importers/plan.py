"""Decides what an import will write, without writing anything."""

import glob
import posixpath
import re
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from builder.commands.importers import files
from builder.commands.importers.quarto_settings import QuartoSettings
from builder.core import limits
from builder.core.constants import CONTENT_DIRECTORY, STATIC_DIRECTORY
from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.core.text import decode_source
from builder.source.discovery import has_page_name
from builder.source.yaml_nodes import YamlNode, parse_yaml

_PROJECT_FILES = ("_quarto.yml", "_quarto.yaml")
_META_SHORTCODE = re.compile(r"\{\{< *meta +([\w-]+)[\w.-]* *>\}\}")
# As defaults, these would change each page, and not only supply a `meta` shortcode.
_PAGE_KEYS = {"title", "date", "description", "format", "execute"}
_FEED_KEY = re.compile(r"(?s)\blisting:.{0,2000}?\bfeed: *+(?!false)")


@dataclass
class ImportPlan:
    is_quarto: bool
    copies: dict[str, str] = field(default_factory=dict)
    """The blog's file for each path of the new site."""
    settings: dict[str, Any] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)
    """Front matter for every page."""
    dropped_settings: list[str] = field(default_factory=list)
    skipped_files: list[Diagnostic] = field(default_factory=list)


def _read_project(source: Path, name: str) -> YamlNode:
    try:
        if (source / name).stat().st_size > limits.MAX_SETTINGS_BYTES:
            raise BuildError(f"this file may be {limits.format_megabytes(limits.MAX_SETTINGS_BYTES)} at most")
        return YamlNode(parse_yaml(decode_source((source / name).read_bytes()), is_strict=False), 1)
    except BuildError as error:
        raise error.with_path(str(source / name)) from None


def _list_texts(project: YamlNode, *keys: str) -> list[str]:
    node = project.get_child(*keys)
    return [item.value for item in node.list_items() if isinstance(item.value, str) and item.value] if node else []


def create_plan(source: Path) -> ImportPlan:
    project_name = next((name for name in _PROJECT_FILES if (source / name).is_file()), "")
    project = _read_project(source, project_name) if project_name else YamlNode({}, 1)
    plan = ImportPlan(is_quarto=bool(project_name))
    paths = []
    for path in files.list_source_files(source, (_list_texts(project, "project", "output-dir") or ["_site"])[0]):
        content_path = files.get_content_path(path, is_quarto=plan.is_quarto)
        if not files.is_copyable(source, path):
            plan.skipped_files.append(Diagnostic(Location(path), "this link was not copied", "Copy its target."))
        elif f"{CONTENT_DIRECTORY}/{content_path}" in plan.copies:
            plan.skipped_files.append(Diagnostic(Location(path), f"another file became {content_path}", "Rename it."))
        elif path != project_name:
            plan.copies[f"{CONTENT_DIRECTORY}/{content_path}"] = path
            paths.append(content_path)
        if path.lower().endswith((".rmd", ".markdown")):
            plan.skipped_files.append(Diagnostic(Location(path), "this is not a page", "Rename it to .qmd or .md."))

    draft_patterns = [f"!{path}" for path in _list_texts(project, "website", "drafts")]
    unpublished = files.list_unpublished_documents(paths, _list_texts(project, "project", "render") + draft_patterns)
    published = {path for path in paths if has_page_name(f"{CONTENT_DIRECTORY}/{path}")}.difference(unpublished)
    plan.settings = {"title": source.name, "notebooks": "saved", "feed-id": uuid.uuid4().urn}
    if "CNAME" in paths:
        plan.copies[f"{STATIC_DIRECTORY}/CNAME"] = plan.copies.pop(f"{CONTENT_DIRECTORY}/CNAME")
    if project_name:
        _add_quarto_settings(plan, source, project, project_name, published)
    if unpublished:
        plan.settings["exclude"] = [glob.escape(path) for path in unpublished]
    return plan


def _add_quarto_settings(
    plan: ImportPlan, source: Path, project: YamlNode, project_name: str, published: set[str]
) -> None:
    def read_text(path: str) -> str | None:
        if f"{CONTENT_DIRECTORY}/{posixpath.normpath(path)}" not in plan.copies:
            return None
        with open(source / path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(limits.MAX_SETTINGS_BYTES)

    converted = QuartoSettings(project, published, read_text)
    plan.settings |= converted.settings | {"html-aliases": True}
    texts = {path: read_text(path) or "" for path in sorted(published)}
    quoted_keys = {key for text in texts.values() for key in _META_SHORTCODE.findall(text)}
    project_keys = project.to_mapping()
    plan.defaults = converted.defaults | {
        key: project_keys[key].to_data() for key in sorted(quoted_keys.intersection(project_keys) - _PAGE_KEYS)
    }
    plan.dropped_settings = [f"{project_name}:{line}: {name}" for line, name in converted.list_dropped_settings()]
    feed_paths = [f"{path.rpartition('.')[0]}.xml" for path, text in texts.items() if _FEED_KEY.search(text)]
    if feed_paths:
        plan.settings["feed-aliases"] = feed_paths
    suffix = posixpath.splitext(converted.favicon)[1].lower()
    if read_text(converted.favicon) is not None:
        plan.copies[f"{STATIC_DIRECTORY}/favicon{suffix.replace('jpeg', 'jpg')}"] = converted.favicon
