"""The two converters. Each takes TeX with no macros left, and returns the content of a `math` element."""

import re
import threading
from functools import cache
from html import unescape
lazy from concurrent.futures import ThreadPoolExecutor
lazy from xml.etree.ElementTree import fromstring

from math_core import LatexError, LatexToMathML
lazy from latex2mathml.converter import convert

from builder.core.diagnostics import BuildError

# math-core recurses for each nested command, and a few thousand of those overflow an ordinary stack.
_MAX_COMMANDS_ON_DEFAULT_STACK = 150
_DEEP_STACK_BYTES = 255 * 2**20  # Windows allows less than 256 MiB.

_MATHML_PATCHES = [
    (trigger, re.compile(pattern), replacement)
    for trigger, pattern, replacement in (
        ("&Apply", "&ApplyFunction;", "\u2061"),
        # `0{,}296` is one number.
        (",", r'</mn>(?:<mo rspace="0">,</mo>|<mrow><mo>,</mo></mrow>)<mn>', ","),
        # The rest is for Chromium. It sets a combining arrow, which has no width, off to the side.
        ("\u20d7", '<mo stretchy="false">\u20d7</mo>', '<mo class="vec" stretchy="false">→</mo>'),
        ("~", '<mo stretchy="true">~</mo>', '<mo stretchy="true">˜</mo>'),
        # Without a strut, the root sign of a short letter hangs far below the line.
        ("<msqrt>", "<msqrt>", '<msqrt><mspace height="0.7em"/>'),
        ("<mroot>", "<mroot>(<m[in]>[^<]*</m[in]>)", r'<mroot><mrow><mspace height="0.7em"/>\1</mrow>'),
        # Vertical bars jump to twice their size around a letter with a descender.
        (
            "</mo></mrow>",
            r"<mo>([‖|])</mo>((?:<m[ino]>[^<]*</m[ino]>|</?msub>){1,16})<mo>\1</mo></mrow>",
            r'<mo stretchy="false">\1</mo>\2<mo stretchy="false">\1</mo></mrow>',
        ),
        # A sized bracket that is the base of a script is not stretched.
        (
            "minsize",
            r"(<msu[bp](?:sup)?>)(<mo [^<>]*minsize[^<>]*>[^<]*</mo>)",
            r'\1<mrow>\2<mspace width="0"/></mrow>',
        ),
        ("3.5em", '<mspace width="3.5em"/>', '<mspace width="2em"/>'),
        # Script letters differ from calligraphic ones by a font feature.
        ("\ufe01", "<mi>(?=[^<]*\ufe01)", '<mi class="script">'),
    )
]

_ENGINE_HINT = 'Remove math = "latex2mathml" from pyproject.toml, to use the default engine.'
_MISREAD_BY_LATEX2MATHML = re.compile(
    r"\\begin\{(?!([pbBvV]?matrix|cases)\})|matrix\} ?[_^]"
    r"|\\(text[a-z]*)\{[^}]*[\\<>&{]|\\(boxed|[bx]?cancel|argm..|arg)\b"
)
_EQUIVALENT_SYMBOLS = str.maketrans("-∣∥·*^~⟂ˉ―‾∶", "−|‖⋅∗ˆ˜⊥¯¯¯:", " \u00a0\u2009\u2061\u2063\ufe00\ufe01")


@cache
def _get_converter() -> LatexToMathML:
    return LatexToMathML(allow_unreliable_rendering=True, fancy_error=False)


def convert_with_math_core(tex: str, is_display: bool) -> str:
    try:
        if tex.count("\\") + tex.count("{") <= _MAX_COMMANDS_ON_DEFAULT_STACK:
            mathml = _get_converter().convert_with_local_state(tex, displaystyle=is_display)
        else:
            default_stack_bytes = threading.stack_size(_DEEP_STACK_BYTES)
            with ThreadPoolExecutor(1) as thread:
                future = thread.submit(_get_converter().convert_with_local_state, tex, displaystyle=is_display)
                threading.stack_size(default_stack_bytes)
            mathml = future.result()
    except LatexError as error:
        message = str(error).partition(": ")[2].rstrip(".")
        raise BuildError(message[:1].lower() + message[1:]) from None
    return _patch_mathml(_get_content(mathml))


def _get_content(mathml: str) -> str:
    return mathml[mathml.index(">") + 1 : -len("</math>")]


def _patch_mathml(mathml: str) -> str:
    for trigger, pattern, replacement in _MATHML_PATCHES:
        if trigger in mathml:
            mathml = pattern.sub(replacement, mathml)
    return mathml


def convert_with_latex2mathml(tex: str, is_display: bool) -> str:
    """This engine fails silently, so it gets only what math-core accepts, and must show the same symbols."""
    expected = convert_with_math_core(tex, is_display)
    try:
        mathml = _get_content(convert(tex, display="block" if is_display else "inline"))
        elements = list(fromstring(f"<math>{mathml}</math>").iter())
    except Exception:  # Its errors share no base class.
        raise BuildError("latex2mathml cannot convert this formula", _ENGINE_HINT) from None
    # Chromium ignores every mathvariant but "normal", and draws no menclose.
    loses_style = any(element.get("mathvariant", "normal") != "normal" for element in elements)
    if _MISREAD_BY_LATEX2MATHML.search(tex) or loses_style or _list_symbols(mathml) != _list_symbols(expected):
        raise BuildError("latex2mathml would show this formula wrongly", _ENGINE_HINT)
    return _patch_mathml(re.sub(r"&#x([0-9A-Fa-f]+);", _decode_character_reference, mathml))


def _decode_character_reference(reference: re.Match[str]) -> str:
    character = chr(int(reference[1], 16))
    return reference[0] if character in '<>&"' else character


def _list_symbols(mathml: str) -> str:
    """Return what a reader would see, in order, with the structure that gives it meaning."""
    marked = re.sub(r"<(mfrac|msqrt|mroot|mtr|mtd)\b[^>]*>", r"[\1]", mathml)
    text = unescape(re.sub(r"<[^>]*>", "", marked)).replace("″", "′′").replace("≔", ":=")
    return re.sub(r"[.⋅]{3}|⋯", "…", text.translate(_EQUIVALENT_SYMBOLS))


ENGINES = {"math-core": convert_with_math_core, "latex2mathml": convert_with_latex2mathml}
