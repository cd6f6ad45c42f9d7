"""Formats one page's citations and references with a CSL style."""

import io
import re
import warnings
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import citeproc
import msgspec
from citeproc.source.json import CiteProcJSON

from builder.core.diagnostics import BuildError
from builder.render.citations.bibliography import BIBTEX_TYPE_KEY
from builder.render.citations.bibtex import OTHERS, convert_entry
from builder.render.model import CitationSources
from builder.render.text import escape, to_plain_text
from builder.source.syntax.references import CitedItem
from builder.storage.store import Store

_DEFAULT_STYLE = Path(__file__).with_name("author-date.csl")
# The processor does not escape fields, so these characters pass through it in disguise.
_DISGUISE = str.maketrans("<>&\0", "\ue013\ue014\ue015\ufffd")
_UNDISGUISE = str.maketrans({"\ue013": "&lt;", "\ue014": "&gt;", "\ue015": "&amp;"})
_URL = re.compile(r"https?://[^\s<\"]*[^\s<\".,;)]")
_AUTHOR_AND_DATE = re.compile(r"(?s)(.*?[^\s,]),?\s((?:\d{4}|n\.\s?d|s\.\s?[dfa]|o\.\s?J)\S*)$")


@lru_cache(maxsize=8)
def _load_index(directory: Path, blob_name: str) -> dict[str, msgspec.Raw]:
    return msgspec.json.decode(Store(directory).get_required(blob_name), type=dict[str, msgspec.Raw])


def _disguise_markup(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _disguise_markup(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_disguise_markup(child) for child in value]
    return value.translate(_DISGUISE) if isinstance(value, str) else value


def _find_locale(language: str) -> str:
    names = {path.stem.removeprefix("locales-") for path in Path(citeproc.LOCALES_PATH).glob("locales-*.xml")}
    base = language.partition("-")[0]
    candidates = [
        language,
        {"pt": "pt-BR", "en": "en-US", "zh-Hant": "zh-TW"}.get(language),
        citeproc.PRIMARY_DIALECTS.get(base),
    ]
    return next((name for name in candidates if name in names), "en-US")


class CitationProcessor:
    """Keys are registered while the page is rendered. Nothing is formatted until all are known."""

    def __init__(self, sources: CitationSources, blobs: Store, language: str) -> None:
        self._entries: dict[str, msgspec.Raw] = {}
        for blob_name in sources.bibliographies:
            self._entries |= _load_index(blobs.directory, blob_name)
        self._style_xml = blobs.get_required(sources.style) if sources.style else _DEFAULT_STYLE.read_bytes()
        self._language = language
        self._items: dict[str, dict[str, Any]] = {}
        self._labels: dict[str, str] = {}
        self._affixes = ("(", "; ", ")")

    @property
    def keys(self) -> Iterable[str]:
        return self._entries.keys()

    def has_key(self, key: str) -> bool:
        return key in self._entries

    def register_keys(self, keys: Iterable[str]) -> None:
        for key in keys:
            if key not in self._items:
                entry = msgspec.json.decode(self._entries[key])
                item = convert_entry(entry) if BIBTEX_TYPE_KEY in entry else {"type": "article"} | entry
                # The processor ignores the letter case of ids, so it gets numbers.
                self._items[key] = _disguise_markup(item) | {"id": str(len(self._items))}

    @cached_property
    def _style(self) -> Any:
        return citeproc.CitationStylesStyle(io.BytesIO(self._style_xml), _find_locale(self._language), validate=False)

    def render_bibliography(self) -> str:
        """Format every registered key, and return the list of references. Call it before `render_citation`."""
        if not self._items:
            return ""
        try:
            with warnings.catch_warnings(action="ignore"):
                entries = self._format_entries()
        except Exception as error:  # The processor has no error type of its own.
            raise BuildError(
                f"the citation style cannot format these entries: {type(error).__name__}: {error}"
            ) from None
        items = "".join(f'<li id="ref-{escape(key)}">{self._add_links(html, key)}</li>\n' for key, html in entries)
        return f'<ul class="bibliography" id="refs">\n{items}</ul>\n' if items else ""

    def _format_entries(self) -> list[tuple[str, str]]:
        processor = citeproc.CitationStylesBibliography(
            self._style, CiteProcJSON(self._items.values()), citeproc.formatter.html
        )
        citations = {key: citeproc.Citation([citeproc.CitationItem(item["id"])]) for key, item in self._items.items()}
        for citation in citations.values():
            processor.register(citation)
        if self._style.has_bibliography():
            processor.sort()
        layout = self._style.root.citation.layout
        prefix, delimiter, suffix = (escape(layout.get(name, "")) for name in ("prefix", "delimiter", "suffix"))
        self._affixes = (prefix, delimiter or "; ", suffix)
        if self._style.root.get("class") == "note":
            self._affixes = ("(", "; ", ")")
        for key, citation in citations.items():
            self._labels[key] = (
                self._finish_text(processor.cite(citation, None)).removeprefix(prefix).removesuffix(suffix)
            )
        if not self._style.has_bibliography():
            return []
        keys = list(self._items)
        return [
            (keys[int(item_id)], self._finish_text(entry))
            for item_id, entry in zip(processor.keys, processor.bibliography(), strict=True)
        ]

    def _finish_text(self, formatted: object) -> str:
        text = re.sub(rf",?\s(?:\S{{1,5}}\s)?{OTHERS}\.?", " et al.", str(formatted)).translate(_UNDISGUISE)
        return re.sub(r"(?<!\.)([.?!])((?:</i>)?)\.(?!\.)", r"\1\2", text)

    def _add_links(self, html: str, key: str) -> str:
        """Link each URL, and add the entry's DOI or URL if the style has left both out."""
        item = self._items[key]
        doi = str(item.get("DOI", "")).translate(_UNDISGUISE)
        url = f"https://doi.org/{quote(to_plain_text(doi))}" if doi else str(item.get("URL", "")).translate(_UNDISGUISE)
        if doi and doi in html and f"doi.org/{doi}" not in html:
            return html.replace(doi, f'<a href="{url}">{doi}</a>')
        if doi:
            html = html.replace(f"https://doi.org/{doi}", url)
        if _URL.fullmatch(url) and not _URL.search(html):
            html += f" {url}"
        return _URL.sub(lambda match: f'<a href="{match[0]}">{match[0]}</a>', html)

    def render_citation(self, items: list[CitedItem], *, is_narrative: bool, is_linked: bool) -> str:
        """Return a citation. The prefix and suffix of each of `items` are HTML."""
        opening, delimiter, closing = self._affixes
        author = ""
        parts = []
        for item in items:
            label = self._labels.get(item.key, "")
            author_and_date = _AUTHOR_AND_DATE.fullmatch(label)
            if is_narrative:
                author = f"{author_and_date[1] if author_and_date else self._get_author_names(item.key)} "
            if author_and_date and (is_narrative or item.suppresses_name):
                label = author_and_date[2]
            if is_linked and self._style.has_bibliography():
                label = f'<a class="citation" href="#ref-{escape(item.key)}">{label}</a>'
            parts.append(f"{item.prefix} {label}{item.suffix}".lstrip())
        return f"{author}{opening}{delimiter.join(parts)}{closing}"

    def _get_author_names(self, key: str) -> str:
        """Return the names that precede a numeric citation in a sentence."""
        item = self._items[key]
        names = [
            name.get("family") or name.get("literal", "") for name in item.get("author") or item.get("editor") or ()
        ]
        text = f"{names[0]} et al." if len(names) > 2 or OTHERS in names else " &amp; ".join(names)
        return text.translate(_UNDISGUISE)
