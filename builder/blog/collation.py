"""Alphabetical order: accents and case count last, numbers count by value, and some languages have extra letters."""

import re
import unicodedata
from functools import cache

# Each of a language's own letters, as the letter that it follows and a character that sorts after all letters.
_NORDIC = {"æ": "z\uffe1", "ä": "z\uffe1", "ø": "z\uffe2", "ö": "z\uffe2", "å": "z\uffe3"}
_SWEDISH = _NORDIC | {"å": "z\uffe0"}
_OWN_LETTERS = {
    "es": "ñ",
    "pl": "ąćęńóśźż",
    "cs": "čřšž",
    "sk": "äčôšž",
    "sl": "čšž",
    "hr": "čćšž",
    "tr": "çğöşü",
    "ro": "ăâîșț",
    "hu": "öü",
    "ru": "й",
    "uk": "йї",
}
_UNDECOMPOSED = {"ł": "l\uffe0", "đ": "d\uffe0", "ø": "o", "æ": "ae", "œ": "oe", "ı": "h\uffe0"}


@cache
def _get_tailoring(language: str) -> dict[int, str]:
    letters = {"sv": _SWEDISH, "fi": _SWEDISH, "da": _NORDIC, "nb": _NORDIC, "no": _NORDIC, "nn": _NORDIC}.get(
        language, {}
    )
    own_letters = enumerate(_OWN_LETTERS.get(language, ""))
    letters = letters | {
        letter: unicodedata.normalize("NFD", letter)[0] + chr(0x1F000 + index) for index, letter in own_letters
    }
    return str.maketrans(_UNDECOMPOSED | letters)


def get_sort_key(text: str, language: str) -> tuple[str, str]:
    tailored = unicodedata.normalize("NFC", text.casefold()).translate(_get_tailoring(language.partition("-")[0]))
    letters = "".join(char for char in unicodedata.normalize("NFD", tailored) if not unicodedata.combining(char))
    return re.sub(r"\d+", lambda number: number[0].zfill(12), letters), text
