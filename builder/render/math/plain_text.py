"""MathML as a line of readable text, for titles, anchors and descriptions."""

import re
import unicodedata
from html import unescape

_SUPERSCRIPTS = dict(zip("0123456789+−=()ni′″⊤*∗", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ⁿⁱ′″ᵀ**", strict=True))
_SUBSCRIPTS = dict(zip("0123456789+−=()aeijkmnoptx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑᵢⱼₖₘₙₒₚₜₓ", strict=True))
_ACCENTS = {"ˆ": "\u0302", "^": "\u0302", "¯": "\u0304", "˜": "\u0303", "~": "\u0303", "˙": "\u0307", "→": "\u20d7"}
_RELATIONS = set("=<>≤≥≠≈∈∼→")
_PIECE = re.compile(r"<(/?)(\w+)(?:([^<>]*/)|[^<>]*)>|([^<]+)")


def mathml_to_text(mathml: str) -> str:
    stack: list[list[str]] = [[]]
    for closing, name, empty, text in _PIECE.findall(mathml):
        if text:
            stack[-1].append("".join(map(_remove_style, unescape(text))))
        elif empty:
            stack[-1].append(" " if "width" in empty else "")
        elif not closing:
            stack.append([])
        elif len(stack) > 1:
            parts = stack.pop()
            stack[-1].append(_format_element(name, parts))
    return " ".join("".join(stack[0]).replace("\u2061(", "(").replace("\u2061", " ").split())


def _remove_style(character: str) -> str:
    if character in "\u2063\ufe00\ufe01":
        return ""
    return unicodedata.normalize("NFKC", character) if character >= "\U0001d400" else character


def _format_element(name: str, parts: list[str]) -> str:
    match name, parts:
        case "annotation" | "mphantom", _:
            return ""
        case "mo", [symbol] if symbol in _RELATIONS - {"→"}:
            return f" {symbol} "
        case "mfrac", [top, bottom]:
            return f"{_add_brackets(top)}/{_add_brackets(bottom)}"
        case "msqrt", _:
            return f"√{_add_brackets(''.join(parts))}"
        case "mroot", [base, degree]:
            return f"{_format_script(degree, _SUPERSCRIPTS, '')}√{_add_brackets(base)}"
        case "mover", [base, accent] if accent in _ACCENTS:
            return unicodedata.normalize("NFC", base + _ACCENTS[accent])
        case "msup" | "mover", [base, above]:
            return base + _format_script(above, _SUPERSCRIPTS, "^")
        case "msub" | "munder", [base, below]:
            return base + _format_script(below, _SUBSCRIPTS, "_")
        case "msubsup" | "munderover", [base, below, above]:
            return base + _format_script(below, _SUBSCRIPTS, "_") + _format_script(above, _SUPERSCRIPTS, "^")
        case "mtr" | "mtable", _:
            return (" " if name == "mtr" else "; ").join(parts)
    return "".join(parts)


def _add_brackets(text: str) -> str:
    return text if text.isalnum() or len(text) == 1 else f"({text})"


def _format_script(text: str, forms: dict[str, str], sign: str) -> str:
    text = text.replace(" ", "")
    return "".join(forms[char] for char in text) if forms.keys() >= set(text) else sign + _add_brackets(text)
