"""Rewrites TeX as KaTeX's users write it, where math-core would reject or misread it."""

import re
from collections.abc import Callable

from builder.core.diagnostics import BuildError
from builder.render.math import styles
from builder.render.math.tokens import Tokens, TokenStream

type Rule = Callable[[str, TokenStream], Tokens]
"""Takes a command, reads its arguments from the stream, and returns what replaces them all."""

ROW_GAP = "\ue000"
"""Marks, in a row's text, the extra space to leave under the row."""

_ENVIRONMENTS = {"split": "aligned", "alignedat": "aligned", "darray": "array", "smallmatrix": "subarray"}
_TEXT_COMMANDS = (r"\text", r"\textrm", r"\textbf", r"\textit", r"\textsf", r"\texttt")
_ESCAPED_CHARACTERS = (r"\&", r"\%", r"\_", r"\$", r"\{", r"\}", r"\#")
_BOLD_DIGITS = str.maketrans("0123456789", "𝟎𝟏𝟐𝟑𝟒𝟓𝟔𝟕𝟖𝟗")
_FONT_SCALES = {
    r"\tiny": 0.5,
    r"\sixptsize": 0.6,
    r"\scriptsize": 0.7,
    r"\footnotesize": 0.8,
    r"\small": 0.9,
    r"\normalsize": 1,
    r"\large": 1.2,
    r"\Large": 1.44,
    r"\LARGE": 1.73,
    r"\huge": 2.07,
    r"\Huge": 2.49,
}
_STYLED_COMMANDS = {
    r"\mathrlap": "width:0;display:flex;justify-content:flex-start",
    r"\mathllap": "width:0;display:flex;justify-content:flex-end",
    r"\mathclap": "width:0;display:flex;justify-content:center",
    r"\angl": "border-top:.05em solid;border-right:.05em solid;padding:.1em .1em 0 0",
    r"\phase": "border-bottom:.05em solid;padding:0 0 .1em .6em;background:linear-gradient(to bottom right,"
    "transparent 46%,currentColor 50%,transparent 54%) 0/.55em 100% no-repeat",
    r"\overlinesegment": "border:.05em solid;border-width:.05em 0 0;padding-top:.15em",
    r"\underlinesegment": "border:.05em solid;border-width:0 0 .05em;padding-bottom:.15em",
    r"\textcircled": "border:.05em solid;border-radius:50%;padding:.2em .25em",
}
_SIZED_DELIMITERS = [f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "m", "r")]
_GROUP_ENDS = ("", "}", "&", "\\\\", r"\end", r"\right", r"\middle", r"\tag", r"\label")


def rewrite_tokens(tokens: Tokens) -> Tokens:
    rules = _RULES | _SCRIPT_RULES if "\\\\" in tokens else _RULES
    if rules.keys().isdisjoint(tokens):
        return tokens
    stream = TokenStream(tokens)
    rewritten = []
    while stream:
        token = stream.read_token()
        rewritten += rules[token](token, stream) if token in rules else [token]
    return rewritten


def _read_rewritten_argument(stream: TokenStream) -> Tokens:
    return rewrite_tokens(stream.read_argument())


def _read_rest_of_group(stream: TokenStream) -> Tokens:
    """Return the tokens that a declaration such as `\\large` applies to."""
    tokens = []
    depth = 0
    while stream and (depth or stream.peek_token() not in _GROUP_ENDS):
        tokens.append(stream.read_token())
        if tokens[-1] in ("{", r"\left", r"\begin"):
            depth += 1
        elif tokens[-1] in ("}", r"\right", r"\end"):
            depth -= 1
    return tokens


def _apply_declaration(css: str, stream: TokenStream) -> Tokens:
    """Only the group's opening is returned.

    Its content goes back into the stream, so that no chain of these recurses.
    """
    stream.push_back([*_read_rest_of_group(stream), "}", "}"])
    return styles.mark_style(css, [])[:-2]


def _rewrite_environment(command: str, stream: TokenStream) -> Tokens:
    name = stream.read_word()
    rewritten = [command, "{", *_ENVIRONMENTS.get(name, name.replace("matrix*", "matrix")), "}"]
    if command == r"\end":
        return rewritten
    if name.endswith("matrix*") or name in ("aligned", "alignedat", "gathered", "array"):
        option = stream.read_optional_argument() if stream.peek_token() == "[" else None
        if option is not None and "".join(option) not in tuple("tbclr"):
            stream.push_back(["[", *option, "]"])
    if name == "alignedat":
        stream.read_argument()
    elif name in ("array", "darray"):
        rewritten += ["{", *re.sub(r"@\{[^{}]*\}", "", stream.read_word()), "}"]
    elif name == "smallmatrix":
        rewritten += ["{", "c", "}"]
    return rewritten


def _rewrite_row_end(command: str, stream: TokenStream) -> Tokens:
    gap: Tokens = []
    option = stream.read_optional_argument() if stream.peek_token() == "[" else None
    if option is not None:
        ems = styles.parse_length("".join(option))
        if ems is None:
            stream.push_back(["[", *option, "]"])
        else:
            gap = [r"\text", "{", ROW_GAP, *f"{max(ems, 0):.2f}", ROW_GAP, "}"]
    stream.skip_spaces()
    return [] if stream.peek_token() == r"\end" else [*gap, command]


def _rewrite_text(command: str, stream: TokenStream) -> Tokens:
    """Math and boxes inside text interrupt the text command."""
    pieces = [command, "{"]
    text = TokenStream(stream.read_argument())
    while text:
        token = text.read_token()
        if token in ("$", r"\("):
            pieces += ["}", "{", *rewrite_tokens(text.read_until("$" if token == "$" else r"\)")), "}", command, "{"]
        elif token in _STYLED_COMMANDS:
            content = _rewrite_text(command, text)
            pieces += ["}", *styles.mark_style(_STYLED_COMMANDS[token], content), command, "{"]
        elif token in _ESCAPED_CHARACTERS or token in ("_", "&", "#"):
            pieces += ["\\" + token[-1], "{", "}"]  # Without the braces, the space after it is lost.
        elif token not in _FONT_SCALES:
            pieces.append({"\\ ": "~", "^": "ˆ"}.get(token, token))
    return ["{", *pieces, "}", "}"] if pieces.count(command) > 1 else [*pieces, "}"]


def _rewrite_bold(command: str, stream: TokenStream) -> Tokens:
    return [command, "{", *(token.translate(_BOLD_DIGITS) for token in _read_rewritten_argument(stream)), "}"]


def _rewrite_smash(_command: str, stream: TokenStream) -> Tokens:
    stream.read_optional_argument()
    return []


def _rewrite_color(command: str, stream: TokenStream) -> Tokens:
    if stream.accept_token("["):
        return [command, "["]
    name = stream.read_word()
    css = f"color:{styles.get_theme_color(name) or name}"
    if not styles.get_theme_color(name) and not re.fullmatch(r"#([\dA-Fa-f]{3}){1,2}", name):
        return [command, "{", *name, "}"]
    if command == r"\color":
        return _apply_declaration(css, stream)
    return styles.mark_style(css, _read_rewritten_argument(stream))


def _rewrite_color_box(command: str, stream: TokenStream) -> Tokens:
    css = "padding:.3em;color:#000"
    if command == r"\fcolorbox":
        css += f";border:.05em solid {styles.validate_color(stream.read_word())}"
    css += f";background:{styles.validate_color(stream.read_word())}"
    return styles.mark_style(css, _rewrite_text(r"\text", stream))


def _rewrite_rule(_command: str, stream: TokenStream) -> Tokens:
    texts = ("".join(stream.read_optional_argument() or "0pt"), stream.read_word(), stream.read_word())
    offset, width, height = map(styles.parse_length, texts)
    if offset is None or width is None or height is None:
        raise BuildError(r"\rule needs lengths with units, as in \rule{2em}{1pt}")
    css = f"background:currentColor;position:relative;bottom:{offset:.3f}em;padding:{height:.3f}em {width:.3f}em 0 0"
    return styles.mark_style(css, [])


def _rewrite_link(command: str, stream: TokenStream) -> Tokens:
    url = stream.read_word().replace("\\", "")
    text = url if command == r"\url" else re.sub(r"\\(text|math)[a-z]*|[{}]", "", stream.read_word())
    if "\\" in text:
        raise BuildError(r"the text of \href must be plain text")
    return styles.mark_link(url, text)


def _rewrite_verbatim(_command: str, stream: TokenStream) -> Tokens:
    delimiter = stream.read_token()
    tokens = []
    while (token := stream.read_token()) != delimiter:
        tokens.append(token)
    escapes = {"\\": r"\textbackslash{}", "^": "ˆ", "~": "∼"} | {text[1]: f"{text}{{}}" for text in _ESCAPED_CHARACTERS}
    return [r"\texttt", "{", *(escapes.get(character, character) for character in "".join(tokens)), "}"]


def _rewrite_character(_command: str, stream: TokenStream) -> Tokens:
    base, digits = (16, "0123456789abcdefABCDEF") if stream.accept_token('"') else (10, "0123456789")
    code = ""
    while len(code) < 5 and stream.peek_token() in tuple(digits):
        code += stream.read_token()
    character = chr(int(code or "0", base))
    if not character.isprintable():
        raise BuildError(r"\char needs the code of a printable character")
    return _rewrite_text(r"\text", TokenStream([character]))


def _rewrite_operator(command: str, stream: TokenStream) -> Tokens:
    body = _read_rewritten_argument(stream)
    if not stream.accept_token(r"\limits") or not stream.accept_token("_"):
        return [command, "{", *body, "}"]
    return [command, "{", r"\underset", "{", *_read_rewritten_argument(stream), "}", "{", *body, "}", "}"]


def _rewrite_operator_name(command: str, stream: TokenStream) -> Tokens:
    """math-core takes only plain text as a name. Any other becomes an upright `\\mathop`."""
    stars = ["*"] if stream.accept_token("*") else []
    name = stream.read_argument()
    if not any(token in ("_", "^") or token.startswith((r"\math", r"\bold", r"\hat", r"\wide")) for token in name):
        stream.push_back(["{", *name, "}"])
        return [command, *stars]
    stream.skip_spaces()
    has_limits = stars and stream.peek_token() == "_"
    stream.push_back([r"\mathop", "{", r"\mathrm", "{", *name, "}", "}", *([r"\limits"] if has_limits else [])])
    return []


def _rewrite_script(command: str, stream: TokenStream) -> Tokens:
    """Stack the lines of a script such as `_{first \\\\ second}`, as MathJax does."""
    if stream.peek_token() != "{":
        return [command]
    script = stream.read_argument()
    if "\\\\" in script[1:-1] and r"\begin" not in script:
        script = [r"\begin", *"{subarray}{c}", *script, r"\end", *"{subarray}"]
    stream.push_back(["{", *script, "}"])
    return [command]


def _rewrite_box(_command: str, stream: TokenStream) -> Tokens:
    """MathJax's `\\bbox` takes a colour, a padding and CSS. It is drawn as a plain frame."""
    stream.read_optional_argument()
    return [r"\boxed"]


def _rewrite_space(command: str, stream: TokenStream) -> Tokens:
    """`\\hspace` takes its length in braces and the others take it bare, but KaTeX accepts both for each."""
    stream.accept_token("*")
    stream.skip_spaces()
    if stream.peek_token() == "{":
        length = stream.read_word()
    else:
        length = ""
        while styles.parse_length(length) is None and len(length) < 12:
            length += stream.read_token()
    return [command, "{", *length, "}"] if command == r"\hspace" else [command, *length, " "]


def _rewrite_delimiter(command: str, stream: TokenStream) -> Tokens:
    return [command, *stream.read_argument()]


def _rewrite_function(command: str, stream: TokenStream) -> Tokens:
    """math-core leaves no space between a function's name and a group, so a simple group loses its braces."""
    if stream.peek_token() != "{":
        return [command]
    argument = stream.read_argument()
    has_script = stream.peek_token() in ("^", "_")
    stream.push_back(["{", *argument, "}"] if has_script or not set(argument).isdisjoint(_GROUP_COMMANDS) else argument)
    return [command]


_GROUP_COMMANDS = {r"\over", r"\choose", r"\atop", r"\color", r"\bf", r"\rm", r"\it", r"\cal", *_FONT_SCALES}
_FUNCTION_NAMES = "log ln lg exp sin cos tan cot sec csc sinh cosh tanh arcsin arccos arctan det dim max min arg"
_SCRIPT_RULES: dict[str, Rule] = dict.fromkeys("_^", _rewrite_script)
_RULES: dict[str, Rule] = {
    **dict.fromkeys(_TEXT_COMMANDS, _rewrite_text),
    **dict.fromkeys((r"\begin", r"\end"), _rewrite_environment),
    **dict.fromkeys((r"\color", r"\textcolor"), _rewrite_color),
    **dict.fromkeys((r"\colorbox", r"\fcolorbox"), _rewrite_color_box),
    **dict.fromkeys((r"\href", r"\url"), _rewrite_link),
    **dict.fromkeys((r"\hspace", r"\mskip", r"\mkern", r"\kern", r"\hskip"), _rewrite_space),
    **dict.fromkeys(_SIZED_DELIMITERS, _rewrite_delimiter),
    **dict.fromkeys((f"\\{name}" for name in _FUNCTION_NAMES.split()), _rewrite_function),
    **dict.fromkeys(
        _FONT_SCALES, lambda command, stream: _apply_declaration(f"font-size:{_FONT_SCALES[command]}em", stream)
    ),
    **dict.fromkeys(
        _STYLED_COMMANDS,
        lambda command, stream: styles.mark_style(_STYLED_COMMANDS[command], _read_rewritten_argument(stream)),
    ),
    "\\\\": _rewrite_row_end,
    r"\bbox": _rewrite_box,
    r"\boldsymbol": _rewrite_bold,
    r"\char": _rewrite_character,
    r"\mathop": _rewrite_operator,
    r"\operatorname": _rewrite_operator_name,
    r"\rule": _rewrite_rule,
    r"\smash": _rewrite_smash,
    r"\verb": _rewrite_verbatim,
}
