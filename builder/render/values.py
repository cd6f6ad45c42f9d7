"""Computed values in sentences, tables and formulas."""

import re

from builder.protocol.expressions import PARSE_ERRORS, parse_expression
from builder.protocol.messages import Expression
from builder.protocol.outputs import DateTimeValue, Markdown, NumberValue, SequenceValue, TextValue, Value
from builder.render.context import RenderContext
from builder.render.model import ResultState
from builder.render.text import escape
from builder.source.syntax.state import TexParts

_TEX_ESCAPES = {char: f"\\{char}" for char in "{}$&#%_"} | {"\\": r"\textbackslash{}", "^": "ˆ", "~": "∼"}
_TAKES_ONE_TOKEN = re.compile(r"([_^]|\\sqrt|\\[dt]?frac)\s*$")
_FOLLOWING_SCRIPT = re.compile(r"\s*[\^!']")
_PRECEDING_DIVISION = re.compile(r"(/|\\div|\d)\s*$")
_PRECEDING_OPERATOR = re.compile(r"([-+*/]|\\(times|cdot|div|pm|mp|ast))\s*$")
_PRECEDING_FACTOR = re.compile(
    r"((?<![\\a-zA-Z])[a-zA-Z]+|[\d)]|\\(alpha|beta|gamma|delta|lambda|mu|sigma|theta|pi))\s*$"
)
_FOLLOWING_FACTOR = re.compile(r"\s*([a-zA-Z(/*]|\\(times|cdot|div)\b)")
_BRACKETED_GROUP = re.compile(r"\{[^{}]*\}|\\left.*?\\right|\([^()]*\)")
_CONTEXT_LENGTH = 24


def render_label(text: str, context: RenderContext) -> str:
    """Return a string from code as HTML: its translation, which is Markdown, or else itself as text."""
    translation = context.translate_label(text)
    if text not in context.version.front_matter.labels:
        return escape(text)
    return context.render_inline_text(translation, allows_html=False)


def render_value(value: Value, context: RenderContext, date_length: str = "long") -> str:
    """Return `value` as HTML, in the page's locale."""
    match value:
        case NumberValue():
            return escape(context.locale.format_number(value.text))
        case DateTimeValue():
            return escape(context.locale.format_datetime(value.iso, value.format_spec, date_length))
        case Markdown():
            return context.render_inline_text(context.translate_label(value.text))
        case SequenceValue():
            items = (render_value(item, context, date_length) for item in value.items)
            return escape(value.opening) + escape(_get_separator(value, context)).join(items) + escape(value.closing)
    return render_label(value.text, context)


def _get_separator(sequence: SequenceValue, context: RenderContext) -> str:
    """A comma between items would be mistaken for a decimal comma."""
    has_numbers = any(isinstance(item, NumberValue | SequenceValue) for item in sequence.items)
    if has_numbers and context.locale.decimal_symbol == ",":
        return sequence.separator.replace(",", ";")
    return sequence.separator


def _find_value(expression: Expression, context: RenderContext) -> Value | None:
    value = context.result.values.get(expression.key)
    if value is None and context.has_outputs:
        hint = (
            "The notebook stores no value for it. Set `execute: {enabled: true}`."
            if context.version.saved_outputs
            else ""
        )
        context.report_error(f"`{expression.text}` cannot be computed here", hint)
    return value


def render_expression(expression: Expression, context: RenderContext) -> str:
    """Return the value of an inline expression in prose."""
    value = _find_value(expression, context)
    html = f"<code>{escape(expression.text)}</code>" if value is None else render_value(value, context)
    if " × 10" in html:
        html = f'<span class="unbroken">{html}</span>'
    if context.locale.direction == "rtl" and isinstance(value, NumberValue | SequenceValue):
        html = f'<bdi dir="ltr">{html}</bdi>'
    elif context.locale.direction == "rtl":
        html = f"<bdi>{html}</bdi>"
    return mark_if_outdated(html, [expression], context)


def mark_if_outdated(html: str, parts: TexParts, context: RenderContext) -> str:
    """Dim `html` if it shows a value from before the run that is in progress."""
    if context.request.state != ResultState.RUNNING:
        return html
    if all(isinstance(part, str) or part.key in context.request.current_keys for part in parts):
        return html
    return f'<span class="outdated">{html}</span>'


def substitute_values(parts: TexParts, context: RenderContext) -> str:
    """Return a formula's TeX with the value of each expression in its position."""
    tex = ""
    for index, part in enumerate(parts):
        if isinstance(part, str):
            tex += part
            continue
        value = _find_value(part, context) or TextValue(part.text)
        value_tex = _to_tex(value, context)
        before = tex[-_CONTEXT_LENGTH:]
        if _needs_brackets(value, value_tex, part, before, str(parts[index + 1])):
            value_tex = rf"\left({value_tex}\right)"
        elif isinstance(value, Markdown):
            value_tex = f"{{{value_tex}}}"
        tex += f"{{{value_tex}}}" if _TAKES_ONE_TOKEN.search(before) else value_tex
    return tex


def _needs_brackets(value: Value, tex: str, expression: Expression, before: str, after: str) -> bool:
    """Return whether the text `before` or `after` would bind to only a part of the value."""
    has_script = bool(_FOLLOWING_SCRIPT.match(after))
    if isinstance(value, Markdown):
        while _BRACKETED_GROUP.search(tex):
            tex = _BRACKETED_GROUP.sub("", tex)
        if not re.search(r"[-+]", tex):
            return has_script and not re.fullmatch(r"\s*(\w|\d+|\\(?!frac)[a-zA-Z]+)?_?\s*", tex)
        is_factor = _PRECEDING_FACTOR.search(before) or _FOLLOWING_FACTOR.match(after)
        return bool(has_script or is_factor or _PRECEDING_OPERATOR.search(before.replace("+", "=")))
    if not isinstance(value, NumberValue):
        return False
    is_signed = tex.startswith(("-", "+"))
    is_product = r"\times" in tex or r"\%" in tex
    if has_script:
        return is_signed or is_product
    if r"\times" in tex and _PRECEDING_DIVISION.search(before):
        return True
    if not is_signed:
        return False
    # With a format such as `+.1f`, as in `2x `{python} b:+.1f``, the sign is meant as the operator.
    return bool(
        _PRECEDING_OPERATOR.search(before) or (_PRECEDING_FACTOR.search(before) and not _always_shows_sign(expression))
    )


def _always_shows_sign(expression: Expression) -> bool:
    try:
        return "+" in parse_expression(expression.text).format_spec
    except PARSE_ERRORS:
        return False


def _to_tex(value: Value, context: RenderContext) -> str:
    if isinstance(value, NumberValue):
        return context.locale.format_number_as_tex(value.text)
    if isinstance(value, SequenceValue):
        opening, closing = (re.sub("([{}])", r"\\\1", text) for text in (value.opening, value.closing))
        return opening + _get_separator(value, context).join(_to_tex(item, context) for item in value.items) + closing
    if isinstance(value, DateTimeValue):
        text = context.locale.format_datetime(value.iso, value.format_spec, "long")
    else:
        text = context.translate_label(value.text)
        if isinstance(value, Markdown) or (text != value.text and text.startswith("$")):
            return text.strip().strip("$").removeprefix(r"\displaystyle")
    return r"\text{" + "".join(_TEX_ESCAPES.get(char, char) for char in text) + "}"
