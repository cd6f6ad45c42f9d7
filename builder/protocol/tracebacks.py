"""Stack frames of the author's code, and their text form."""

import re
from collections.abc import Callable, Container, Iterable

from builder.protocol.messages import EXPRESSION_FILENAME, StackFrame, parse_cell_filename
from builder.protocol.paths import SitePaths, is_user_code

_MAX_STACK_FRAMES = 20
_FRAME_WITH_CODE = re.compile(r"(?m)^(  (?:Cell (\d+)|\S.*), line \d+.*\n)    .*\n")


def select_user_frames(frames: Iterable[tuple[str, int, str, str]], paths: SitePaths) -> tuple[StackFrame, ...]:
    """Return the frames that are in cells or the author's modules. Of very many, the first and last are kept.

    Each of `frames` is a file name, a line, a function name and the code on that line.
    """
    selected = []
    for filename, line, function, code in frames:
        if is_user_code(filename) and filename != EXPRESSION_FILENAME:
            origin = parse_cell_filename(filename) or paths.to_site_path(filename)
            selected.append(StackFrame(origin, line, function.replace("<module>", ""), code.strip()))
    if len(selected) > _MAX_STACK_FRAMES:
        del selected[_MAX_STACK_FRAMES // 2 : -_MAX_STACK_FRAMES // 2]
    return tuple(selected)


def format_traceback(frames: Iterable[StackFrame], format_location: Callable[[StackFrame], str]) -> str:
    """Return `frames` in the layout of a Python traceback, without the final message."""
    lines = ["Traceback (most recent call last):"]
    for frame in frames:
        heading = f"  {format_location(frame)}"
        if frame.function:
            heading += f", in {frame.function}"
        lines.append(heading)
        if frame.code:
            lines.append(f"    {frame.code}")
    return "\n".join(lines)


def remove_source_lines(traceback_text: str, visible_cell_numbers: Container[int]) -> str:
    """Return a page's traceback without the code of modules, and of cells that are not in `visible_cell_numbers`."""

    def filter_frame(match: re.Match[str]) -> str:
        return match[0] if match[2] and int(match[2]) in visible_cell_numbers else match[1]

    return _FRAME_WITH_CODE.sub(filter_frame, traceback_text)
