"""Converts one BibTeX or BibLaTeX entry to a CSL item."""

import calendar
import re
from contextlib import suppress
from typing import Any

from bibtexparser.middlewares.names import InvalidNameError, parse_single_name_into_parts, split_multiple_persons_names
from pylatexenc.latex2text import LatexNodes2Text

from builder.render.citations.bibliography import BIBTEX_TYPE_KEY

_TYPES = {
    "article": "article-journal",
    **dict.fromkeys(("book", "booklet", "manual", "proceedings", "collection"), "book"),
    **dict.fromkeys(("inbook", "incollection"), "chapter"),
    **dict.fromkeys(("inproceedings", "conference"), "paper-conference"),
    **dict.fromkeys(("phdthesis", "mastersthesis", "thesis"), "thesis"),
    **dict.fromkeys(("techreport", "report"), "report"),
    **dict.fromkeys(("online", "electronic", "www"), "webpage"),
    "unpublished": "manuscript",
    "dataset": "dataset",
}
_TEXT_FIELDS = {
    "title": ("title",),
    "container-title": ("journaltitle", "journal", "booktitle"),
    "collection-title": ("series",),
    "publisher": ("publisher", "school", "institution", "organization", "howpublished"),
    "publisher-place": ("location", "address"),
    "volume": ("volume",),
    "issue": ("issue", "number"),
    "page": ("pages",),
    "edition": ("edition",),
    "genre": ("type",),
    "note": ("note",),
    "ISBN": ("isbn",),
}
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_FORMULA = re.compile(r"(?<!\\)\$([^$]+)\$")
_DECODER = LatexNodes2Text(math_mode="verbatim")
OTHERS = "\ue012"
"""The name that stands for `and others`."""


def _decode_tex(tex: str) -> str:
    """Return `tex` as text. A formula is kept, encoded so that no style changes its letter case."""
    tex = _FORMULA.sub(lambda match: f"\ue010{match[1].encode().hex()}\ue011", tex)
    if not re.search(r"[\\{}~`]|--", tex):
        return tex
    tex = re.sub(r"(?<!\\)([%&])", r"\\\1", re.sub(r"\\url\{([^{}]*)\}", r"\1", tex))
    try:
        return " ".join(str(_DECODER.latex_to_text(tex)).split())
    except Exception:  # A macro with missing arguments can raise anything.
        return re.sub(r"[{}]", "", tex)


def _parse_names(text: str) -> list[dict[str, str]]:
    names = []
    for name in split_multiple_persons_names(text):
        parsed = {"literal": OTHERS if name == "others" else _decode_tex(name)}
        with suppress(InvalidNameError):
            parts = parse_single_name_into_parts(name, strict=False)
            if parts.first:
                fields = {
                    "family": parts.last,
                    "given": parts.first,
                    "non-dropping-particle": parts.von,
                    "suffix": parts.jr,
                }
                parsed = {key: _decode_tex(" ".join(words)) for key, words in fields.items() if words}
        names.append(parsed)
    return names


def _parse_date(fields: dict[str, str]) -> list[int]:
    iso = re.match(r"(\d{4})(?:-(\d\d?))?(?:-(\d\d?))?", fields.get("date", ""))
    if iso:
        return [int(part) for part in iso.groups() if part]
    year = re.search(r"\d{4}", fields.get("year", ""))
    if not year:
        return []
    month = fields.get("month", "").lower()
    month_number = int(month) if re.fullmatch("0?[1-9]|1[0-2]", month) else _MONTHS.get(month[:3])
    return [int(year[0]), month_number] if month_number else [int(year[0])]


def convert_entry(fields: dict[str, str]) -> dict[str, Any]:
    """Return the CSL item for the BibTeX `fields`."""
    item: dict[str, Any] = {"type": _TYPES.get(fields[BIBTEX_TYPE_KEY], "article")}
    for variable, names in _TEXT_FIELDS.items():
        text = next(filter(None, map(fields.get, names)), "")
        if text:
            item[variable] = _decode_tex(text)
    if "page" in item:
        item["page"] = re.sub(r"\s*[-–—]+\s*", "-", item["page"])
    for role in ("author", "editor", "translator"):
        if fields.get(role):
            item[role] = _parse_names(fields[role])
    date_parts = _parse_date(fields)
    if date_parts:
        item["issued"] = {"date-parts": [date_parts]}

    url = fields.get("url", "")
    published_url = re.search(r"https?://[^\s{}]+", fields.get("howpublished", ""))
    arxiv_id = re.search(r"(?i)arxiv: ?(\d{4}\.\d{4,5}|[a-z-]+/\d{7})", fields.get("journal", ""))
    if not url and published_url:
        url = published_url[0]
    if published_url and "http" in item.get("publisher", ""):
        del item["publisher"]
    if (
        not url
        and fields.get("eprint")
        and (fields.get("archiveprefix") or fields.get("eprinttype", "")).lower() == "arxiv"
    ):
        url = f"https://arxiv.org/abs/{fields['eprint']}"
    if not url and arxiv_id:
        url = f"https://arxiv.org/abs/{arxiv_id[1]}"
    identifiers = {"URL": url, "DOI": re.sub(r"^(https?://(dx\.)?doi\.org/|doi:)", "", fields.get("doi", ""))}
    return item | {name: re.sub(r"[\\{}]", "", text) for name, text in identifiers.items() if text}
