"""The `[tool.builder]` table of a site's pyproject.toml."""

import re
from collections.abc import Callable
from datetime import date
from typing import Any
from urllib.parse import quote, urlsplit

from msgspec import Struct
lazy from babel import localedata

from builder.core.constants import SETTINGS_FILE
from builder.core.diagnostics import BuildError, Location, suggest_closest_match
from builder.core.text import decode_source, get_line_number, parse_toml
from builder.inputs.snapshot import InputSnapshot

LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?", re.IGNORECASE)
_MATH_ENGINES = ("math-core", "latex2mathml")
_COMMENT_PROVIDER_KEYS = {"giscus": ("repo", "repo-id", "category-id"), "utterances": ("repo",)}
_LOCATED_SETTINGS = ("bibliography", "csl", "menu", "cover", "footer", "resources", "feed-aliases")
_MISSPELLED_HEADER = re.compile(r"(?im)^ *\[+ *(tools?[._-])?(blog[_-])?builder *\]")

type LocalizedText = str | dict[str, str]
"""One string for all languages, or a string for each."""


class MenuItem(Struct, frozen=True):
    """An entry of the `menu` setting: the path of a page under content/, or a URL."""

    target: str
    title: LocalizedText = ""


class Config(Struct, frozen=True):
    """A site's settings. docs/reference.md describes each."""

    title: LocalizedText = "Blog"
    description: LocalizedText = ""
    author: str = ""
    url: str = ""
    """Empty, or absolute with a trailing slash."""
    languages: tuple[str, ...] = ("en",)
    math: str = _MATH_ENGINES[0]
    macros: dict[str, str] = {}
    notebooks: str = ""
    bibliography: tuple[str, ...] = ()
    csl: str = ""
    menu: tuple[MenuItem, ...] | None = None
    social: tuple[str, ...] = ()
    footer: LocalizedText = ""
    cover: str = ""
    head: str = ""
    comments: dict[str, str] = {}
    tags: dict[str, LocalizedText] = {}
    feed_id: str = ""
    feed_id_since: date | None = None
    feed_aliases: tuple[str, ...] = ()
    html_aliases: bool = False
    resources: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    lines: dict[str, int] = {}
    """The line of each setting whose value names a file or a page."""

    def locate_setting(self, key: str) -> Location:
        return Location(SETTINGS_FILE, self.lines.get(key, 0))

    def localize_text(self, text: LocalizedText, language: str) -> str:
        """Return `text` in `language`, or else in the first of the site's languages that it has."""
        if isinstance(text, str):
            return text
        return next((text[candidate] for candidate in (language, *self.languages) if candidate in text), "")


def normalize_language_tag(text: str) -> str | None:
    """Return the standard spelling of a language tag (pt_br gives pt-BR), or None for an unknown language."""
    match = LANGUAGE_TAG.fullmatch(text)
    if not match or not localedata.exists(match[1].lower()):
        return None
    language, script, region = match.groups("")
    return "-".join(filter(None, (language.lower(), script.title(), region.upper())))


def parse_site_url(value: object) -> str:
    """Return `value` as an absolute, percent-encoded URL with a trailing slash."""
    text = _parse_string(value).strip()
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[^?#]*)?", text):
        raise BuildError(f"'{text}' is not a site URL", "Write it as https://user.github.io/blog/.")
    parts = urlsplit(text)
    return f"{parts.scheme}://{parts.netloc}{quote(parts.path.rstrip('/'), safe='/%~')}/"


def _parse_string(value: object) -> str:
    if not isinstance(value, str):
        raise BuildError(f"expected a string in quotes, found {value!r}")
    return value


def _parse_choice(value: object, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise BuildError(f"unknown value {value!r}", f"Choose {' or '.join(choices)}.")
    return str(value)


def _parse_language(value: object) -> str:
    tag = normalize_language_tag(_parse_string(value))
    if not tag:
        raise BuildError(f"'{value}' is not a known language", "Use codes such as en, pt or pt-BR.")
    return tag


def _parse_languages(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not value:
        raise BuildError("expected a list of languages", 'Write languages = ["en", "pt"].')
    return tuple(dict.fromkeys(map(_parse_language, value)))


def _parse_localized_text(value: object) -> LocalizedText:
    if isinstance(value, dict):
        return {_parse_language(language): _parse_string(text) for language, text in value.items()}
    return _parse_string(value)


def _parse_macros(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise BuildError("expected a table of macros", r"Write macros = { R = '\mathbb{R}' }.")
    for name, body in value.items():
        if not re.fullmatch(r"\\?[A-Za-z]+", name):
            raise BuildError(f"'{name}' is not a valid macro name", "Use letters only.")
        if re.search(r"[\b\t\f\r\n\x1b][a-z]", _parse_string(body)):
            raise BuildError(f"TOML read a backslash in '{name}' as an escape", "Put TeX in single quotes.")
    return {name.lstrip("\\"): body for name, body in value.items()}


def _parse_strings(value: object) -> tuple[str, ...]:
    if isinstance(value, list):
        return tuple(map(_parse_string, value))
    return (_parse_string(value),)


def _parse_boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise BuildError(f"expected true or false, found {value!r}")
    return value


def _parse_date(value: object) -> date:
    if type(value) is not date:
        raise BuildError(f"expected a date, found {value!r}", "Write it as 2027-01-31, without quotes.")
    return value


def _parse_table(value: object, example: str) -> dict[str, object]:
    if not isinstance(value, dict):
        raise BuildError(f"expected a table, found {value!r}", f"Write it as {example}.")
    return value


def _parse_menu(value: object) -> tuple[MenuItem, ...]:
    if not isinstance(value, list):
        raise BuildError("expected a list", 'Write menu = ["about", "posts"].')
    items = []
    for entry in value:
        if isinstance(entry, str):
            items.append(MenuItem(entry))
        elif isinstance(entry, dict) and entry.keys() == {"title", "url"}:
            items.append(MenuItem(_parse_string(entry["url"]), _parse_localized_text(entry["title"])))
        else:
            raise BuildError(
                f"{entry!r} is not a menu entry", 'Write "about", or { title = "Code", url = "https://..." }.'
            )
    return tuple(items)


def _parse_social_links(value: object) -> tuple[str, ...]:
    links = _parse_strings(value)
    for link in links:
        if not link.startswith(("https://", "http://", "mailto:")):
            raise BuildError(f"'{link}' does not start with https:// or mailto:")
    return links


def _parse_comments(value: object) -> dict[str, str]:
    table = _parse_table(value, '{ provider = "utterances", repo = "NAME/blog" }')
    options = {key: _parse_string(text) for key, text in table.items()}
    provider = _parse_choice(options.get("provider"), tuple(_COMMENT_PROVIDER_KEYS))
    for key in _COMMENT_PROVIDER_KEYS[provider]:
        if not options.get(key):
            raise BuildError(f"{provider} needs the key '{key}'")
    return options


def _parse_tag_names(value: object) -> dict[str, LocalizedText]:
    table = _parse_table(value, '{ ridge = { pt = "regressão ridge" } }')
    return {tag: _parse_localized_text(names) for tag, names in table.items()}


_SETTING_PARSERS: dict[str, Callable[[object], Any]] = {
    "title": _parse_localized_text,
    "description": _parse_localized_text,
    "author": _parse_string,
    "url": lambda value: parse_site_url(value) if value else "",
    "languages": _parse_languages,
    "math": lambda value: _parse_choice(value, _MATH_ENGINES),
    "macros": _parse_macros,
    "notebooks": lambda value: _parse_choice(value, ("execute", "saved")),
    "bibliography": _parse_strings,
    "csl": _parse_string,
    "menu": _parse_menu,
    "social": _parse_social_links,
    "footer": _parse_localized_text,
    "cover": _parse_string,
    "head": _parse_string,
    "comments": _parse_comments,
    "tags": _parse_tag_names,
    "feed-id": _parse_string,
    "feed-id-since": _parse_date,
    "feed-aliases": _parse_strings,
    "html-aliases": _parse_boolean,
    "resources": _parse_strings,
    "exclude": _parse_strings,
}


def load_config(snapshot: InputSnapshot, url: str | None = None) -> Config:
    """Read the site's settings. `url`, if given, overrides the `url` setting."""
    text = ""
    try:
        if snapshot.is_file(SETTINGS_FILE):
            text = decode_source(snapshot.read_file(SETTINGS_FILE))
        table = _find_builder_table(text)
    except BuildError as error:
        raise error.with_path(SETTINGS_FILE) from None
    settings = {}
    diagnostics = []
    for key, value in table.items():
        try:
            settings[key.replace("-", "_")] = _parse_setting(key, value)
        except BuildError as error:
            diagnostics.append(error.to_diagnostic(Location(SETTINGS_FILE, _find_key_line(key, text)), f"{key}: "))
    if diagnostics:
        raise BuildError.from_diagnostics(diagnostics)
    if url:
        settings["url"] = url
    return Config(**settings, lines={key: _find_key_line(key, text) for key in _LOCATED_SETTINGS if key in table})


def _parse_setting(key: str, value: object) -> Any:
    if key not in _SETTING_PARSERS:
        hint = suggest_closest_match(key.lower(), _SETTING_PARSERS, f"Known: {', '.join(_SETTING_PARSERS)}.")
        raise BuildError("unknown setting", hint)
    return _SETTING_PARSERS[key](value)


def _find_builder_table(text: str) -> dict[str, object]:
    tools = parse_toml(text).get("tool")
    if isinstance(tools, dict) and isinstance(tools.get("builder"), dict):
        return dict(tools["builder"])
    header = _MISSPELLED_HEADER.search(text)
    if header:
        raise BuildError("settings go under [tool.builder]", line=get_line_number(text, header.start()))
    return {}


def _find_key_line(key: str, text: str) -> int:
    """Return the line that sets `key`, or else the line of the table's header."""
    table_offset = text.rfind("\n", 0, max(text.find("[tool.builder"), 0)) + 1
    pattern = re.compile(rf"""(?m)^\s*?(\[tool\.builder\.)?["']?({re.escape(key)})["']?\s*[=.\]]""")
    match = pattern.search(text, table_offset)
    return get_line_number(text, match.start(2) if match else table_offset)
