"""Indexes a bibliography file by key. An entry's TeX is decoded only once the entry is cited."""

import json
import logging
import re
from typing import Any

import msgspec
lazy from bibtexparser.entrypoint import parse_string
lazy from bibtexparser.model import Entry

from builder.core.diagnostics import BuildError
from builder.source.yaml_nodes import parse_yaml

BIBTEX_TYPE_KEY = "bibtex type"
"""Present in an entry that has BibTeX's fields, and not those of CSL-JSON."""


def index_bibliography(text: str, path: str) -> bytes:
    """Return JSON that maps each key to its entry. Of entries with the same key, the first counts."""
    if path.lower().endswith((".json", ".yml", ".yaml")):
        entries = _read_csl_entries(text, is_json=path.lower().endswith(".json"))
    else:
        entries = _read_bibtex_entries(text)
    return msgspec.json.encode(entries)


def _read_csl_entries(text: str, *, is_json: bool) -> dict[str, dict[str, Any]]:
    try:
        items = json.loads(text) if is_json else parse_yaml(text, is_strict=False)["references"].to_data()
        return {str(item["id"]): dict(item) for item in reversed(items)}
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise BuildError("this is not a list of CSL items, each with an id", line=getattr(error, "lineno", 0)) from None


def _read_bibtex_entries(text: str) -> dict[str, dict[str, Any]]:
    logging.getLogger("bibtexparser").setLevel(logging.ERROR)
    library = parse_string(re.sub(r"(?m)^[ \t]*%.*", "", text), parse_stack=[])
    macros = {string.key.lower(): string.value for string in library.strings}
    blocks = list(library.entries)
    for failed in library.failed_blocks:
        if failed.ignore_error_block is None:
            raise BuildError(
                "this entry is not valid BibTeX", "Check its braces and commas.", line=(failed.start_line or 0) + 1
            )
        if isinstance(failed.ignore_error_block, Entry):  # Its key or one of its fields is repeated.
            blocks.append(failed.ignore_error_block)
    entries: dict[str, dict[str, Any]] = {}
    for entry in blocks:
        # The parser includes a comment that follows one field in the name of the next.
        fields = {
            re.split(r"[\s\0]", field.key.lower())[-1]: _evaluate_field(str(field.value), macros)
            for field in reversed(entry.fields)
        }
        entries.setdefault(entry.key, fields | {BIBTEX_TYPE_KEY: entry.entry_type.lower()})
    for fields in entries.values():
        parent = entries.get(fields.get("crossref", ""), {})
        fields.update(
            {
                name: text
                for name, text in (parent | {"booktitle": parent.get("title", "")}).items()
                if text and name not in fields
            }
        )
    return entries


def _evaluate_field(value: str, macros: dict[str, str]) -> str:
    """Return the text of a field: pieces in braces or quotes, numbers and macro names, joined by #."""
    pieces = [value]
    if "#" in value:
        pieces = [""]
        depth = 0
        is_quoted = False
        for character in value:
            depth += (character == "{") - (character == "}")
            is_quoted ^= character == '"' and not depth
            if character == "#" and not depth and not is_quoted:
                pieces.append("")
            else:
                pieces[-1] += character
    texts = []
    for piece in map(str.strip, pieces):
        piece = macros.get(piece.lower(), piece)
        texts.append(piece[1:-1] if piece[:1] in ("{", '"') else piece)
    return " ".join("".join(texts).split())
