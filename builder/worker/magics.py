"""Translates IPython's syntax to Python. IPython is imported only for a cell that uses it."""

import re
from pathlib import Path
from typing import Any

from builder.protocol.magics import has_ipython_syntax, remove_skipped_magics


class MagicTranslator:
    """Holds the IPython shell of a worker, once a cell has needed one."""

    def __init__(self) -> None:
        self._shell: Any = None

    def translate_cell(self, code: str, job_directory: Path) -> str:
        """Return `code` as Python, with each statement on its original line."""
        code = remove_skipped_magics(code)
        if not has_ipython_syntax(code) and "get_ipython(" not in code:
            return code
        if self._shell is None:
            from builder.worker.ipython_shell import create_shell

            self._shell = create_shell(job_directory)
        # IPython drops leading blank lines, and recognizes a cell magic only on the first line.
        preamble = re.match(r"(?:[ \t]*(?:#.*)?\n)*", code)
        assert preamble
        return preamble[0] + str(self._shell.transform_cell(code[preamble.end() :]))

    @staticmethod
    def extract_python(code: str) -> str:
        """Return the Python that magics such as `%time` run, for static analysis."""
        code = re.sub(r"(?m)^([ \t]*)%time(it)? +", r"\1", code)
        return re.sub(r"(?m)^([ \t]*)[%!](.*)", lambda match: match[1] + repr(match[2]), code)
