"""URLs here start at the site's root, with no slash in front, and a page's ends in one. A path is an unquoted URL."""

import re
import unicodedata
from functools import cache
from urllib.parse import quote, unquote

from builder.core.hashing import compute_digest

_SYMBOL_NAMES = {"+": "plus", "#": "sharp", "&": "and", ".": "dot"}
_MAX_SLUG_BYTES = 100


def get_language_root(language: str, languages: tuple[str, ...]) -> str:
    return "" if language == languages[0] else f"{language}/"


@cache
def get_page_url(key: str, language: str, languages: tuple[str, ...]) -> str:
    return get_language_root(language, languages) + (f"{quote(key)}/" if key else "")


def url_to_path(url: str) -> str:
    """Return the file that is served for `url`."""
    path = unquote(url.partition("#")[0].partition("?")[0])
    return f"{path}index.html" if not path or path.endswith("/") else path


def get_relative_root(url: str) -> str:
    """Return the relative URL of the site's root from `url`."""
    return "../" * url.count("/") or "./"


@cache
def get_tag_slug(tag: str) -> str:
    """Tags that differ only in case or spacing share a slug. Symbols are spelled out, so C, C++ and C# do not."""
    folded = unicodedata.normalize("NFC", tag.casefold())
    slug = re.sub(r"-+", "-", "".join(map(_spell_character, folded))).strip("-")
    if 0 < len(slug.encode()) <= _MAX_SLUG_BYTES:
        return slug
    return f"{slug[:20]}{compute_digest(folded)[:8]}"


def _spell_character(character: str) -> str:
    if unicodedata.category(character)[0] in "LMN":
        return character
    if character in " -_":
        return "-"
    return f"-{_SYMBOL_NAMES.get(character, f'{ord(character):x}')}-"


def add_hash_to_name(path: str, digest: str) -> str:
    stem, dot, suffix = path.rpartition(".")
    if dot and "/" not in suffix:
        return f"{stem}.{digest[:8]}.{suffix}"
    return f"{path}.{digest[:8]}"
