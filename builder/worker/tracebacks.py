"""Describes an exception in terms of the author's code."""

import traceback

from builder.core.text import replace_surrogates
from builder.protocol.messages import ExecutionFailure, StackFrame, parse_cell_filename
from builder.protocol.packages import get_distribution_name
from builder.protocol.paths import SitePaths
from builder.protocol.tracebacks import format_traceback, select_user_frames

_TIMED_FILENAMES = ("<timed exec>", "<timed eval>")


def create_failure(error: BaseException, step: int | str, paths: SitePaths) -> ExecutionFailure:
    """Return the message of `error`, its frames in the author's code, and a hint."""
    summary = traceback.TracebackException.from_exception(error)
    frames: list[tuple[str, int, str, str]] = []
    for frame in summary.stack:
        filename = frame.filename
        line = frame.lineno or 1
        cell_frames = [earlier for earlier in frames if parse_cell_filename(earlier[0])]
        if filename in _TIMED_FILENAMES and cell_frames and cell_frames[-1][3].startswith("%%"):
            filename = cell_frames[-1][0]  # The body of `%%time` starts on the line after the magic.
            line += cell_frames[-1][1]
        frames.append((filename, line, frame.name, frame.line or ""))
    if isinstance(error, SyntaxError):
        frames.append((error.filename or "", error.lineno or 1, "", error.text or ""))
    lines = (line for line in summary.format_exception_only() if not line.startswith(" "))
    message = replace_surrogates(paths.redact_paths(next(lines, type(error).__name__).strip()))
    return ExecutionFailure(step, message, select_user_frames(frames, paths), _get_hint(error))


def format_failure(failure: ExecutionFailure) -> str:
    """Return a traceback for a page. Lines count from the start of their cell, so editing prose changes nothing."""

    def format_location(frame: StackFrame) -> str:
        if isinstance(frame.origin, int):
            return f"Cell {frame.origin}, line {frame.line}"
        return f"{frame.origin.rpartition('/')[2]}, line {frame.line}"

    return f"{format_traceback(failure.frames, format_location)}\n{failure.message}"


def _get_hint(error: BaseException) -> str:
    match error:
        case ModuleNotFoundError(name=str(name)) if "." not in name:
            return (
                f"If it is a package, install it beside builder (python -m pip install {get_distribution_name(name)}) "
                "and list it under dependencies in pyproject.toml."
            )
        case SystemExit():
            return "A post must run to its end. Remove the call to exit."
        case EOFError() if "reading a line" in str(error):
            return "A build has no input for input(). Put the value in the code or in a file."
        case FileNotFoundError():
            return "Relative paths start at the post's own directory."
    return ""
