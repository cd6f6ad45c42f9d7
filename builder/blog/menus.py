"""The entries of the header's menu."""

import re

from builder.blog.listings import LanguageIndex, to_inline_html
from builder.blog.model import PageGroup
from builder.config import Config, MenuItem
from builder.core.diagnostics import BuildError, suggest_closest_match
from builder.render.links import is_internal

_MAX_PAGES_IN_MENU = 6
_SECTION_KEYS = ("posts", "playlists", "tags")


def create_menu(index: LanguageIndex, config: Config, unpublished_keys: set[str]) -> tuple[PageGroup, ...]:
    """Return the entries of the `menu` setting, or else the sections and the top-level pages."""
    items = config.menu
    overflow: tuple[PageGroup, ...] = ()
    if items is None:
        keys = [key for key in _SECTION_KEYS if key in index.listings]
        page_keys = [summary.key for summary in index.loose_pages if "/" not in summary.key]
        items = tuple(map(MenuItem, keys + page_keys[:_MAX_PAGES_IN_MENU]))
        if len(page_keys) > _MAX_PAGES_IN_MENU:  # The home page lists them all.
            overflow = (PageGroup(to_inline_html(f"{index.strings['pages']}…"), f"{index.get_url('')}#pages"),)
    entries = (_create_entry(item, index, config, unpublished_keys) for item in items)
    return (*filter(None, entries), *overflow)


def _create_entry(item: MenuItem, index: LanguageIndex, config: Config, unpublished_keys: set[str]) -> PageGroup | None:
    title_text = config.localize_text(item.title, index.language)
    key = (
        item.target
        if item.target in index.pages
        else re.sub(r"(^|/)index$", "", re.sub(r"\.(q?md|ipynb)$", "", item.target.strip("/")))
    )
    if key in index.listings or key in index.pages:
        summary = index.pages[key].summary if key in index.pages else None
        if key in index.listings:
            own_title = summary.title if summary and summary.language == index.language else index.listings[key].title
            return PageGroup(to_inline_html(title_text) if title_text else own_title, index.get_url(key))
        assert summary
        language = "" if summary.language == index.language else summary.language
        return PageGroup(to_inline_html(title_text) if title_text else summary.title, summary.url, language=language)
    if key in unpublished_keys or key in _SECTION_KEYS:
        return None
    if title_text and (not is_internal(item.target) or "." in key):  # A URL, or a file of the site.
        return PageGroup(
            to_inline_html(title_text), item.target.lstrip("/") if is_internal(item.target) else item.target
        )
    hint = suggest_closest_match(key, {*index.pages, *index.listings})
    error = BuildError(f"menu: there is no page '{item.target}'", hint)
    raise BuildError.from_diagnostics([error.to_diagnostic(config.locate_setting("menu"))])
