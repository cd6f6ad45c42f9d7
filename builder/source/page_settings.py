"""Interprets the keys of front matter and of `_metadata.yml`."""

import re
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.source.cell_options import create_style_warning, is_within_one_edit, parse_options
from builder.source.dates import parse_date
from builder.source.model import Author, FrontMatter, HtmlInclude, Link
from builder.source.yaml_nodes import YamlNode

type Fields = dict[str, Any]

# A key that is one letter off one of these is an error. Any other unknown key goes to templates, as `page.meta`.
_SPELL_CHECKED_KEYS = (
    *("title", "description", "author", "tags", "categories", "cover", "image", "order", "draft", "status"),
    *("published", "aliases", "labels", "execute", "inputs", "freeze", "timeout", "format", "code-fold"),
    *("code-summary", "date", "updated", "date-modified"),
)
# Quarto ignores unknown keys. A misspelling of one of these hides and reveals nothing, so there it is a warning.
_DECORATIVE_KEYS = ("cover", "image", "tags", "categories", "author", "order", "format", "code-summary")
_CELL_OPTION_KEYS = (
    *("echo", "eval", "warning", "error", "output", "include", "code-fold", "code-summary", "code-line-numbers"),
    *("fig-width", "fig-height", "fig-dpi", "fig-align"),
)
_STYLE_KEYS = re.compile(
    r"theme|css|page-layout|title-block-.*|toc-.*|highlight-style|code-(tools|overflow|link|block-.*)|grid|mainfont"
    r"|fontsize|(reference|citation|cap|fig-cap|tbl-cap)-location|filters"
    r"|crossref|number-(depth|offset)"
)
_HUGO_IMAGE_KEYS = {"caption", "focal_point", "filename"}  # Its themes find the file by a fixed name.
_AUTHOR_DETAILS = {"url", "affiliation", "affiliations", "email", "orcid"}
_PUBLISHED_STATUSES = ("published", "publish", "public", "final", "done", "complete")
_DATE_KEYWORDS = ("today", "now", "last-modified")
_MERGED_FIELDS = ("execute", "labels", "extra")


def _parse_line(node: YamlNode) -> str:
    return " ".join(node.to_text().split())


def _parse_words(node: YamlNode) -> tuple[str, ...]:
    words = node.to_texts() if isinstance(node.value, list) else re.split("[,;]", node.to_text())
    return tuple(dict.fromkeys(filter(None, (" ".join(word.split()) for word in words))))


def _get_text(node: YamlNode, *keys: str) -> str:
    """Return the text of the first of `keys` that `node` has. Of a list, that is the first item's name."""
    for key in keys:
        child = node.get_child(key)
        if child and not child.is_empty and child.list_items():
            first = child.list_items()[0]
            return _get_text(first, "name", "literal") if isinstance(first.value, dict) else _parse_line(first)
    return ""


def _parse_author(node: YamlNode) -> Author:
    if not isinstance(node.value, dict):
        return Author(_parse_line(node))
    name_node = node.get_child("name") or node
    name = _get_text(node, "name") or f"{_get_text(name_node, 'given')} {_get_text(name_node, 'family')}".strip()
    if not name:
        raise node.create_error("an author needs a name", "Write `name: ...`.")
    url = _get_text(node, "url")
    return Author(
        name, url if url.startswith(("https://", "http://")) else "", _get_text(node, "affiliation", "affiliations")
    )


def _parse_authors(node: YamlNode) -> Fields:
    """Like Quarto, skip an entry that has only a URL or an affiliation."""
    items = [item for item in node.list_items() if not item.is_empty]
    items = [item for item in items if not (isinstance(item.value, dict) and item.value.keys() <= _AUTHOR_DETAILS)]
    return {"authors": tuple(map(_parse_author, items))}


def _parse_cover(node: YamlNode) -> Fields:
    node = node.get_child("image") or node.get_child("path") or node
    if isinstance(node.value, dict) and not _HUGO_IMAGE_KEYS.isdisjoint(node.value):
        return {}
    is_placeholder = node.to_text().lower() in ("true", "false", "none")
    return {"cover": "" if is_placeholder else node.to_text()}


def _parse_timeout(node: YamlNode) -> Fields:
    if node.to_number() <= 0:
        raise node.create_error("expected a number of seconds above 0")
    return {"timeout": node.to_number()}


def _parse_status(node: YamlNode) -> Fields:
    status = node.to_text().lower()
    if status != "draft" and is_within_one_edit(status, "draft"):
        raise node.create_error(f"unknown status '{status}'", "Did you mean 'draft'?")
    if status not in ("draft", *_PUBLISHED_STATUSES):
        raise node.create_error(f"it is not clear whether '{status}' is to be published", "Write draft or published.")
    return {"draft": status == "draft"}


def _parse_about(node: YamlNode) -> Fields:
    if node.is_false() or (isinstance(node.value, str) and " " in node.value):
        return {}
    links = node.get_child("links")
    fields: Fields = {"about": ()}
    if links and not links.is_empty:
        items = [item for item in links.list_items() if _get_text(item, "href", "url")]
        fields["about"] = tuple(Link(_get_text(item, "text", "icon"), _get_text(item, "href", "url")) for item in items)
    image = node.get_child("image")
    return fields | (_parse_cover(image) if image else {})


def _parse_listing(node: YamlNode) -> Fields:
    paths = []
    for listing in node.list_items():
        contents = listing.get_child("contents")
        for item in contents.list_items() if contents else [YamlNode(".", node.line)]:
            if isinstance(item.value, dict):
                raise item.create_error(
                    "a listing of items that are not pages is not supported", "Write them as a Markdown list."
                )
            paths.append(item.to_text())
    return {"listing": tuple(paths)}


def _parse_includes(node: YamlNode) -> tuple[HtmlInclude, ...]:
    """An item is a file's path, or a mapping with `file` or `text`."""
    includes = []
    for item in node.list_items():
        text = item.get_child("text")
        includes.append(
            HtmlInclude(html=text.to_text()) if text else HtmlInclude((item.get_child("file") or item).to_text())
        )
    return tuple(includes)


_FIELD_PARSERS: dict[str, Callable[[YamlNode], Fields]] = {
    "title": lambda node: {"title": _parse_line(node)},
    "subtitle": lambda node: {"subtitle": _parse_line(node)},
    "description": lambda node: {"description": _parse_line(node)},
    "abstract": lambda node: {"abstract": node.to_text()},
    "author": _parse_authors,
    "authors": _parse_authors,
    "tags": lambda node: {"tags": _parse_words(node)},
    "categories": lambda node: {"tags": _parse_words(node)},
    "cover": _parse_cover,
    "image": _parse_cover,
    "image-alt": lambda node: {"cover_alt": _parse_line(node)},
    "order": lambda node: {"order": node.to_number()},
    "draft": lambda node: {"draft": node.to_flag()},
    "private": lambda node: {"draft": node.to_flag()},
    "published": lambda node: {"draft": not node.to_flag()},
    "publish": lambda node: {"draft": not node.to_flag()},
    "status": _parse_status,
    "aliases": lambda node: {"aliases": _parse_words(node)},
    "permalink": lambda node: {"aliases": (f"/{node.to_text().lstrip('/')}",)},
    "slug": lambda node: {"slug": node.to_text()},
    "output-file": lambda node: {"output_file": node.to_text()},
    "labels": lambda node: {
        "labels": {key: text.to_text() for key, text in node.to_mapping().items() if not text.is_empty}
    },
    "inputs": lambda node: {"inputs": node.to_texts()},
    "freeze": lambda node: {} if node.to_flag("auto") == "auto" else {"freeze": node.to_flag()},
    "timeout": _parse_timeout,
    "independent": lambda node: {"independent": node.to_flag()},
    "translation-of": lambda node: {"translation_of": node.to_text()},
    "bibliography": lambda node: {"bibliography": node.to_texts()},
    "csl": lambda node: {"csl": node.to_text()},
    "nocite": lambda node: {"nocite": " ".join(node.to_texts())},
    "toc": lambda node: {"toc": not node.is_false()},
    "number-sections": lambda node: {"number_sections": not node.is_false()},
    "comments": lambda node: {"comments": not node.is_false()},
    "include-in-header": lambda node: {"header_includes": _parse_includes(node)},
    "header-includes": lambda node: {"header_includes": tuple(HtmlInclude(html=text) for text in node.to_texts())},
    "include-before-body": lambda node: {"leading_includes": _parse_includes(node)},
    "include-after-body": lambda node: {"trailing_includes": _parse_includes(node)},
    "about": _parse_about,
    "listing": _parse_listing,
    "resources": lambda node: {
        "resources": tuple(item.to_text() for item in node.list_items() if isinstance(item.value, str))
    },
}


class SettingsParser:
    """Collects the fields that the keys of one file set."""

    def __init__(self, languages: tuple[str, ...], *, is_pandoc: bool) -> None:
        self.warnings: list[Diagnostic] = []
        self._languages = languages
        self._is_pandoc = is_pandoc
        self._fields: Fields = {}
        self._lines: dict[str, int] = {}
        self._has_date = False

    def parse_settings(self, nodes: dict[str, YamlNode], locate_line: Callable[[int], Location]) -> FrontMatter:
        """Return the settings in `nodes`. Raise `BuildError` at the first invalid one."""
        self._has_date = "date" in nodes
        extra = {}
        seen_keys = set()
        for raw_key, node in nodes.items():
            key = raw_key.strip().lower().replace("_", "-")
            if key not in _SPELL_CHECKED_KEYS:
                extra[raw_key] = node.to_data()
            elif key in seen_keys:
                raise node.create_error(f"'{key}' is set twice")
            seen_keys.add(key)
            self._add_key(key, raw_key, node)
        locations = {name: locate_line(line) for name, line in self._lines.items()}
        return FrontMatter(**self._fields, extra=extra, locations=locations)

    def _add_key(self, key: str, raw_key: str, node: YamlNode) -> None:
        try:
            fields = self._parse_key(key, node)
        except BuildError as error:
            raise BuildError.from_diagnostics([error.to_diagnostic(Location("", node.line), f"{raw_key}: ")]) from None
        is_intended = key == "images" or (self._is_pandoc and key == "data" and self._has_date)
        if fields is None and not is_intended:
            for known_key in _SPELL_CHECKED_KEYS:
                if not is_within_one_edit(key, known_key):
                    continue
                misspelling = node.create_error(f"unknown key '{raw_key}'", f"Did you mean '{known_key}'?")
                if not self._is_pandoc or known_key not in _DECORATIVE_KEYS:
                    raise misspelling
                self.warnings += misspelling.diagnostics
            if _STYLE_KEYS.fullmatch(key) and self._is_pandoc:
                self.warnings.append(create_style_warning(key, node.line))
        for name, value in (fields or {}).items():
            self._fields[name] = _combine_values(self._fields[name], value) if name in self._fields else value
            self._lines[name] = node.line

    def _parse_key(self, key: str, node: YamlNode) -> Fields | None:
        """Return the fields that `key` sets, or None if the key is unknown."""
        if key not in (*_SPELL_CHECKED_KEYS, *_FIELD_PARSERS, *_CELL_OPTION_KEYS, "lastmod"):
            return None
        if node.is_empty:
            return {}
        if key in _FIELD_PARSERS:
            return _FIELD_PARSERS[key](node)
        if key == "execute":
            return self._parse_execute(node)
        if key == "format":
            html = node.get_child("html")
            for html_key, child in html.value.items() if html and isinstance(html.value, dict) else ():
                if html_key in (*_FIELD_PARSERS, *_CELL_OPTION_KEYS, "execute") or _STYLE_KEYS.fullmatch(html_key):
                    self._add_key(html_key, html_key, child)
            return {}
        if key in _CELL_OPTION_KEYS:
            is_other_meaning = key in ("output", "include", "warning", "error") and not node.is_false()
            return {} if is_other_meaning else {"execute": parse_options({key: node}, self.warnings)}
        return self._parse_dates("date" if key == "date" else "updated", node)

    def _parse_dates(self, field_name: str, node: YamlNode) -> Fields:
        nodes = {field_name: node}
        if isinstance(node.value, dict):  # As Material for MkDocs has it.
            names = {"created": "date", "updated": "updated"}
            nodes = {names[key]: child for key, child in node.value.items() if key in names}
        fields = {}
        for name, child in nodes.items():
            if child.to_text().lower() in _DATE_KEYWORDS:
                self.warnings.append(create_style_warning(f"{name}: {child.to_text()}", child.line))
            elif child.to_text():
                fields[name] = parse_date(child.to_text(), self._languages, is_month_first=self._is_pandoc)
        return fields

    def _parse_execute(self, node: YamlNode) -> Fields:
        nodes = dict(node.value) if isinstance(node.value, dict) else {"enabled": node}
        enabled = nodes.pop("enabled", None)
        options = parse_options(nodes, self.warnings)
        if "label" in options:
            raise node.create_error("a label belongs to one cell")
        if enabled is None:
            return {"execute": options}
        return {"execute": options, "is_execution_enabled": enabled.to_flag()}


def _combine_values(earlier: Any, later: Any) -> Any:
    """Return the value of a field that two synonymous keys set."""
    if isinstance(earlier, tuple):
        return tuple(dict.fromkeys(earlier + later))
    if isinstance(earlier, dict):
        return earlier | later
    return earlier or later


def apply_defaults(own: FrontMatter, defaults: FrontMatter, field_names: tuple[str, ...] | None = None) -> FrontMatter:
    """Return `own` with each field that it does not set taken from `defaults`, or only each of `field_names`."""
    names = [name for name in defaults.locations if field_names is None or name in field_names]
    if not names and (field_names is not None or not defaults.extra):
        return own
    changes = {name: getattr(defaults, name) for name in names if name not in own.locations}
    for name in _MERGED_FIELDS:
        if field_names is None or name in field_names:
            changes[name] = getattr(defaults, name) | getattr(own, name)
    return replace(own, **changes, locations={name: defaults.locations[name] for name in names} | own.locations)
