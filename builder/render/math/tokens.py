"""TeX as a list of tokens, and the stream that the rewrites read them from."""

import re

from builder.core.diagnostics import BuildError

_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|%[^\n]*|#[1-9](?![0-9A-Fa-f]{2})|\s+|.", re.DOTALL)
_STARRED_COMMANDS = (r"\operatorname", r"\tag", r"\hspace")

type Tokens = list[str]


def tokenize(tex: str) -> Tokens:
    """Return the tokens of `tex`, without comments and with each run of white space as one space."""
    if "%" not in tex and "  " not in tex and tex.isprintable():
        return _TOKEN.findall(tex)
    tokens: Tokens = []
    for token in _TOKEN.findall(tex):
        if token[0] == "%":
            if tokens[-1:] and tokens[-1].isdigit():
                raise BuildError("TeX would drop the rest of the line after this %", r"Write a percent sign as \%.")
        elif token.isspace():
            tokens.append(" ")
        else:
            tokens.append("\\ " if token == "\\\n" else token)
    return tokens


def join_tokens(tokens: Tokens) -> str:
    """Return the TeX for `tokens`, with a space where a letter or a star would otherwise extend a command's name."""
    pieces = []
    command = ""
    for token in tokens:
        needs_space = command and (token[0].isalpha() or (token == "*" and command not in _STARRED_COMMANDS))
        pieces.append(f" {token}" if needs_space else token)
        command = token if token[0] == "\\" and token[-1].isalpha() else ""
    return "".join(pieces)


class TokenStream:
    """The tokens that are still to be read."""

    def __init__(self, tokens: Tokens) -> None:
        self._stack = tokens[::-1]

    def __bool__(self) -> bool:
        return bool(self._stack)

    def read_token(self) -> str:
        if not self._stack:
            raise BuildError("the formula ends too soon", "A command lacks an argument, or a brace is not closed.")
        return self._stack.pop()

    def push_back(self, tokens: Tokens) -> None:
        """Make `tokens` the next to be read."""
        self._stack += reversed(tokens)

    def peek_token(self) -> str:
        return self._stack[-1] if self._stack else ""

    def skip_spaces(self) -> None:
        while self.peek_token() == " ":
            self._stack.pop()

    def accept_token(self, token: str) -> bool:
        """Read `token`, after any spaces, if it comes next."""
        had_space = self.peek_token() == " "
        self.skip_spaces()
        if self.peek_token() == token:
            self._stack.pop()
            return True
        if had_space:
            self._stack.append(" ")
        return False

    def read_until(self, closing: str) -> Tokens:
        """Return the tokens before the next `closing` outside braces, and discard that token."""
        tokens: Tokens = []
        depth = 0
        while True:
            token = self.read_token()
            if token == closing and not depth:
                return tokens
            depth += {"{": 1, "}": -1}.get(token, 0)
            tokens.append(token)

    def read_argument(self) -> Tokens:
        self.skip_spaces()
        token = self.read_token()
        return self.read_until("}") if token == "{" else [token]

    def read_optional_argument(self) -> Tokens | None:
        return self.read_until("]") if self.accept_token("[") else None

    def read_word(self) -> str:
        """Return the next argument as text."""
        return "".join(self.read_argument()).strip()
