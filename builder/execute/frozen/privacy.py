"""Keeps what the page does not publish out of a frozen file."""

import hashlib
import html
import os
import posixpath
import re
from functools import cache

from msgspec.structs import replace

from builder.core.files import IS_DIRECTORY, IS_FILE, MISSING
from builder.core.hashing import DIGEST_LENGTH, compute_digest
from builder.protocol.outputs import (
    STDERR,
    TRACEBACK,
    ExecutionResult,
    Explorer,
    Figure,
    Output,
    TextOutput,
    flatten_outputs,
)
from builder.protocol.paths import SitePaths
from builder.protocol.tracebacks import remove_source_lines
from builder.source.model import Visibility

_MACHINE_FILE = re.compile(r"/(etc|usr|lib|lib64|s?bin|run|opt|snap|nix|System|Library)/|\w:/(Windows|Program Files)")
_GIT_FILE = re.compile(r"(^|/)\.git(/|$|config$)|/\.config/git/")


def remove_hidden_outputs(result: ExecutionResult, cell_visibility: tuple[int, ...]) -> ExecutionResult:
    """Return `result` without the outputs, warnings and source lines that no version shows."""
    visible_code = {number for number, flags in enumerate(cell_visibility, 1) if flags & Visibility.CODE}
    cells = tuple(
        _filter_outputs(outputs, flags, visible_code)
        for outputs, flags in zip(result.cells, cell_visibility, strict=True)
    )
    figure_text = result.figure_text
    visible_svgs = _list_svgs(cells)
    if len(visible_svgs) != len(_list_svgs(result.cells)):
        svg = "".join(visible_svgs)
        # A formula or a text of several lines is not one string in the SVG.
        figure_text = tuple(
            text for text in figure_text if html.escape(text, quote=False) in svg or re.search("[$\n]", text)
        )
    return ExecutionResult(cells, result.values, figure_text)


def _list_svgs(cells: tuple[tuple[Output, ...], ...]) -> list[str]:
    return [output.image.svg for outputs in cells for output in flatten_outputs(outputs) if isinstance(output, Figure)]


def _filter_outputs(outputs: tuple[Output, ...], visibility: int, visible_code: set[int]) -> tuple[Output, ...]:
    if not visibility & Visibility.OUTPUT:
        return ()
    kept: list[Output] = []
    for output in outputs:
        match output:
            case TextOutput(stream=stream) if stream == STDERR and not visibility & Visibility.WARNINGS:
                pass
            case TextOutput(stream=stream) if stream == TRACEBACK:
                kept.append(replace(output, text=remove_source_lines(output.text, visible_code)))
            case Explorer():
                kept.append(
                    replace(
                        output,
                        frames=tuple(_filter_outputs(frame, visibility, visible_code) for frame in output.frames),
                    )
                )
            case _:
                kept.append(output)
    return tuple(kept)


def to_portable_name(name: str, root: str) -> str | None:
    """Return a dependency's name without the machine's directories, or None if it only describes the machine."""
    if _MACHINE_FILE.match(name) or _GIT_FILE.search(name):
        return None
    if not os.path.isabs(name):
        return name
    home = os.path.expanduser("~").replace(os.sep, "/")
    if name.startswith(f"{home}/"):
        return "~" + name.removeprefix(home)
    return SitePaths(root).to_relative_path(name)


def from_portable_name(name: str) -> str:
    return os.path.expanduser(name) if name.startswith("~/") else name


def hash_member_name(name: str) -> str:
    """Return the key for a member of a collection. Names of files that the post did not read stay private."""
    return compute_digest(name)[: DIGEST_LENGTH // 2]


@cache
def protect_state(name: str, state: str) -> str:
    """Return `state`, or a slow hash of it for a dotfile: `.env` is short enough to guess from a fast one."""
    is_dotfile = re.search(r"(^|/)\.[^./]", name) or posixpath.basename(name).endswith(".env")
    if not is_dotfile or state in (MISSING, IS_FILE, IS_DIRECTORY):
        return state
    return "scrypt:" + hashlib.scrypt(state.encode(), salt=name.encode(), n=2**14, r=8, p=1, dklen=16).hex()
