"""Decoding of source files, and small text conversions that several packages share."""

import re
from collections.abc import Iterable
from typing import Any
lazy import tomllib

from builder.core.diagnostics import BuildError


def decode_source(data: bytes) -> str:
    """Return the text of a UTF-8 file, without a byte order mark and with Unix line endings."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BuildError("this file is not UTF-8 text", "Save it again as UTF-8.", line=line) from None
    return normalize_newlines(text)


def normalize_newlines(text: str) -> str:
    """Return `text` with Unix line endings."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def join_lines(text: str | Iterable[str]) -> str:
    """Return text that a notebook stores whole or as a list of lines. `str.join` would iterate over a whole one."""
    return text if isinstance(text, str) else "".join(text)


def replace_surrogates(text: str) -> str:
    """Return `text` without lone surrogates, which undecodable file names produce and UTF-8 cannot encode."""
    return text.encode(errors="replace").decode()


def get_line_number(text: str, offset: int) -> int:
    """Return the line, from 1, of the character at `offset`."""
    return text.count("\n", 0, offset) + 1


def normalize_option_name(name: str) -> str:
    """Return the canonical spelling of a front-matter key or cell option: `Fig_Cap` gives `fig-cap`."""
    return re.sub(r"[_.]", "-", name.strip().lower())


def format_count(count: int, noun: str) -> str:
    """Return text such as "1 page" or "1,200 pages"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def parse_toml(text: str) -> dict[str, Any]:
    """Parse `text` as TOML. A syntax error becomes a `BuildError` with its line."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = min(error.lineno, text.rstrip().count("\n") + 1)
        if "\u00a0" in text.split("\n")[line - 1]:
            hint = "This line has a no-break space. Replace it with an ordinary space."
        elif "\\" in error.msg:
            hint = "Put TeX in single quotes."
        else:
            hint = "A string needs straight quotes around it."
        raise BuildError(f"this is not valid TOML: {error.msg}", hint, line=line) from None


def may_have_asian_script(text: str) -> bool:
    """Return False if `text` has nothing in U+0800 to U+1FFF or U+3000 to U+FFFF. A search by pattern is far slower."""
    data = text.encode(errors="surrogatepass")
    return any(lead_byte in data for lead_byte in (0xE0, 0xE1, *range(0xE3, 0xF0)))
