"""The IPython lines that a build skips, and the test for the others."""

import ast
import re
import warnings

from builder.protocol.expressions import PARSE_ERRORS

INSTALL_LINE = re.compile(
    r"(?m)^([ \t]*)[%!] *(?:(?:\S*python[\d.]*|\{sys\.executable\}) -m |uv |sudo )?"
    r"(?:pip[\d.]*|conda|mamba|micromamba|uv|apt(?:-get)?)(?: -\S+)* (?:install|uninstall|add|update)\b(?:.*\\\n)*.*"
)
_NOTEBOOK_SETUP_LINE = re.compile(
    r"(?m)^([ \t]*)%(?:matplotlib|autoreload|aimport|config +InlineBackend|(?:re)?load_ext +autoreload)\b.*"
)
_IPYTHON_LINE = re.compile(r"(?m)^[ \t]*(?:[\w, ]+= *)?[%!?]|\?[ \t]*$")


def is_python(code: str) -> bool:
    """Return whether `code` is valid Python, without IPython's syntax."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except PARSE_ERRORS:
        return False
    return True


def has_ipython_syntax(code: str) -> bool:
    """Return whether `code` has a magic, a shell command or a help request."""
    return bool(_IPYTHON_LINE.search(code)) and not is_python(code)


def remove_skipped_magics(code: str) -> str:
    """Return `code` without the magics that install packages or set up a notebook. Line numbers are kept."""
    if not has_ipython_syntax(code):
        return code

    def blank_out(match: re.Match[str]) -> str:
        statement = f"{match[1]}pass" if match[1] else ""
        return statement + "\n" * match[0].count("\n")

    return _NOTEBOOK_SETUP_LINE.sub(blank_out, INSTALL_LINE.sub(blank_out, code))
