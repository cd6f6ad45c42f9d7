"""Expands macros before an engine sees them, so that an endless one is rejected and cannot exhaust memory."""

from typing import NamedTuple

from builder.core import limits
from builder.core.diagnostics import BuildError
from builder.render.math.tokens import Tokens, TokenStream, tokenize

DEFINERS = {
    *(r"\newcommand", r"\renewcommand", r"\providecommand", r"\DeclareMathOperator"),
    *(r"\def", r"\gdef", r"\edef", r"\xdef", r"\global", r"\let"),
}
_BUILT_IN_PREFIX = "\0"
"""Marks a command that `\\let` has copied, and that is therefore not expanded again."""


class Macro(NamedTuple):
    body: Tokens
    arity: int = 0
    default: Tokens | None = None


def parse_macro(tex: str) -> Macro:
    """Return a macro with the body `tex`, and as many parameters as that uses."""
    body = tokenize(tex)
    return Macro(body, max((int(token[1]) for token in body if _is_parameter(token)), default=0))


def _is_parameter(token: str) -> bool:
    return token[0] == "#" and len(token) == 2


def expand_macros(tokens: Tokens, macros: dict[str, Macro]) -> Tokens:
    """Return `tokens` with every macro expanded. Definitions among them are added to `macros`."""
    if DEFINERS.isdisjoint(tokens) and macros.keys().isdisjoint(tokens):
        return tokens
    stream = TokenStream(tokens)
    expanded: Tokens = []
    budget = 5 * limits.MAX_FORMULA_LENGTH
    while stream:
        token = stream.read_token()
        if token in DEFINERS:
            _read_definition(token, stream, macros)
        elif token in macros:
            macro = macros[token]
            stream.skip_spaces()
            arguments = [] if macro.default is None else [stream.read_optional_argument() or macro.default]
            arguments += [stream.read_argument() for _ in range(macro.arity - len(arguments))]
            pieces = [arguments[int(piece[1]) - 1] if _is_parameter(piece) else [piece] for piece in macro.body]
            budget -= 1 + sum(map(len, pieces))
            if budget < 0 or len(expanded) > limits.MAX_FORMULA_LENGTH:
                raise BuildError(f"the macro {token} grows without end, or past the limit", "Does it use itself?")
            stream.push_back([token for piece in pieces for token in piece])
        else:
            expanded.append(token.lstrip(_BUILT_IN_PREFIX) or " ")
    return expanded


def _read_definition(definer: str, stream: TokenStream, macros: dict[str, Macro]) -> None:
    if definer == r"\global":
        return
    operator_command = [r"\operatorname", "*"] if stream.accept_token("*") else [r"\operatorname"]
    name = stream.read_word()
    if not name.startswith("\\"):
        raise BuildError(f"{definer} needs the name of a command, not '{name}'")
    if definer == r"\let":
        stream.accept_token("=")
        old = stream.read_word()
        macro = macros.get(old, Macro([_BUILT_IN_PREFIX + old]))
    elif definer == r"\DeclareMathOperator":
        macro = Macro([*operator_command, "{", *stream.read_argument(), "}"])
    elif definer.endswith("def"):
        parameters = [token for token in stream.read_until("{") if token != " "]
        if parameters != [f"#{number + 1}" for number in range(len(parameters))]:
            raise BuildError(rf"\def takes only plain parameters here, as in \def{name}#1#2{{...}}")
        body = stream.read_until("}")
        macro = Macro(expand_macros(body, macros) if definer in (r"\edef", r"\xdef") else body, len(parameters))
    else:
        arity = "".join(stream.read_optional_argument() or "0").strip()
        if arity not in tuple("0123456789"):
            raise BuildError(f"{name} cannot have '{arity}' arguments")
        default = stream.read_optional_argument()
        macro = Macro(stream.read_argument(), int(arity), default)
    if any(_is_parameter(token) and int(token[1]) > macro.arity for token in macro.body):
        raise BuildError(f"{name} uses an argument that it does not declare")
    if definer != r"\providecommand" or name not in macros:
        macros[name] = macro
