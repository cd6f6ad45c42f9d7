"""Smart quotes and dashes, as Pandoc applies them, in the page's language. Only the author's prose is changed."""

import re
from collections.abc import Sequence

from markdown_it.token import Token

# The opening and closing double quote, then the opening and closing single quote.
_QUOTES = {
    **dict.fromkeys(("de", "cs", "sk", "sl", "lt", "et", "is", "bg"), ("„", "“", "‚", "‘")),
    **dict.fromkeys(("es", "it", "ca", "el", "pt-PT", "nb", "no"), ("«", "»", "“", "”")),
    **dict.fromkeys(("ru", "uk", "be"), ("«", "»", "„", "“")),
    **dict.fromkeys(("pl", "hu", "ro"), ("„", "”", "«", "»")),
    **dict.fromkeys(("sv", "fi", "he"), ("”", "”", "’", "’")),
    **dict.fromkeys(("ja", "zh-Hant", "zh-TW"), ("「", "」", "『", "』")),
    "fr": ("«\u202f", "\u202f»", "“", "”"),
    "ar": ("”", "“", "’", "‘"),
}
_DEFAULT_QUOTES = ("“", "”", "‘", "’")
_PUNCTUATION = re.compile(r"""---?|\.\.\.|["']|\\ """)
_REPLACEMENTS = {"---": "—", "--": "–", "...": "…", "\\ ": "\u00a0"}
_VERBATIM_TAG = re.compile(r"(?i)<(/?)(?:code|kbd|samp|tt|script|style)\b")
_OPENING_CONTEXT = re.compile(r"[\s(\[{—–\-/“‘\"']|")
_WORD_TOKENS = ("code_inline", "math", "expression", "reference", "image")


class _Smartener:
    def __init__(self, language: str) -> None:
        self.previous_character = ""
        self._quotes = _QUOTES.get(language) or _QUOTES.get(language.partition("-")[0], _DEFAULT_QUOTES)
        self._open_quotes: set[str] = set()

    def replace_punctuation(self, match: re.Match[str]) -> str:
        mark = match[0]
        if mark in _REPLACEMENTS:
            return _REPLACEMENTS[mark]
        before = match.string[match.start() - 1] if match.start() else self.previous_character
        after = match.string[match.end() : match.end() + 3]
        opening, closing = self._quotes[:2] if mark == '"' else self._quotes[2:]
        is_elision = mark == "'" and re.match(r"\d\d", after)
        is_unspaced = mark not in self._open_quotes and before >= "\u3000"
        if (_OPENING_CONTEXT.fullmatch(before) or is_unspaced) and not after[:1].isspace() and not is_elision:
            self._open_quotes.add(mark)
            return opening
        if mark == "'" and (mark not in self._open_quotes or after[:1].isalnum()):
            return "’"
        if mark not in self._open_quotes:  # An inch mark, for example.
            return "”"
        self._open_quotes.remove(mark)
        return closing


def apply_typography(tokens: Sequence[Token], language: str) -> None:
    """Replace the straight quotes and the runs of hyphens in the text among the inline `tokens`."""
    smartener = _Smartener(language)
    is_verbatim = False
    for token in tokens:
        if token.type == "html_inline":
            tag = _VERBATIM_TAG.match(token.content)
            is_verbatim = not tag[1] if tag else is_verbatim
        elif token.info == "auto":  # The start or the end of an autolink.
            is_verbatim = token.nesting > 0
        elif token.type in ("text", "text_special") and token.content:
            if token.type == "text" and not is_verbatim:
                token.content = _PUNCTUATION.sub(smartener.replace_punctuation, token.content)
            smartener.previous_character = token.content[-1]
        elif token.type in _WORD_TOKENS:
            smartener.previous_character = "x"
        elif token.type.endswith("break"):
            smartener.previous_character = " "
