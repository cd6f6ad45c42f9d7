"""Explains a worker's unexpected exit, and locates a failure in the author's files."""

import re
import signal
from pathlib import Path

from builder.core.diagnostics import Diagnostic, Location
from builder.protocol.access_log import AccessEvent, AccessKind
from builder.protocol.messages import CRASH_DUMP_FILE, ExecutionFailure, StackFrame
from builder.protocol.outputs import STDERR
from builder.protocol.paths import SitePaths
from builder.protocol.tracebacks import format_traceback, select_user_frames
from builder.source.model import ExecutionUnit

# How faulthandler writes a character that is not ASCII.
_ESCAPED_CHARACTER = re.compile(r"\\(x[89a-f][0-9a-f]|u[0-9a-f]{4}|U000[0-9a-f]{5})")
_DUMP_FRAME = re.compile(r'File "(.+)", line (\d+) in (.+)')
_KILLED_STATUS = -9


def _read_text(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


def describe_exit_status(status: int, job_directory: Path) -> tuple[str, str]:
    """Return a message and a hint for a worker that exited before its last step."""
    if status < 0:
        hint = "The machine may have run out of memory." if status == _KILLED_STATUS else ""
        return f"Python crashed ({signal.strsignal(-status)})", hint
    last_line = _read_text(job_directory / STDERR)[-500:].strip().rpartition("\n")[2]
    return f"Python exited with status {status} before the post's end", last_line


def parse_crash_dump(
    job_directory: Path, root: str, events: list[AccessEvent], message: str, hint: str
) -> ExecutionFailure:
    """Return a failure at the step that was running, with the stack that faulthandler wrote."""
    step = next((event.name for event in reversed(events) if event.kind == AccessKind.STEP), "0")
    dump = _read_text(job_directory / CRASH_DUMP_FILE)
    dump = _ESCAPED_CHARACTER.sub(lambda match: match[0].encode().decode("unicode_escape"), dump)
    frames = [(filename, int(line), function, "") for filename, line, function in reversed(_DUMP_FRAME.findall(dump))]
    return ExecutionFailure(
        int(step) if step.isdigit() else step, message, select_user_frames(frames, SitePaths(root)), hint
    )


def failure_to_diagnostic(failure: ExecutionFailure, unit: ExecutionUnit) -> Diagnostic:
    """Return `failure` at its line in the post, with a traceback if that adds anything."""

    def locate_frame(frame: StackFrame) -> Location:
        if isinstance(frame.origin, str):
            return Location(frame.origin, frame.line)
        return unit.code_locations[frame.origin - 1].add_lines(frame.line - 1)

    message = failure.message
    cell_frames = [frame for frame in failure.frames if isinstance(frame.origin, int)]
    if isinstance(failure.step, str):
        location = unit.expression_locations.get(failure.step, Location(unit.source))
        message = f"`{failure.step.partition(' ')[2]}` failed: {message}"
    elif cell_frames:
        location = locate_frame(cell_frames[-1])
    elif failure.step:
        location = unit.code_locations[failure.step - 1]
    else:
        location = Location(unit.source)

    details = ""
    if [locate_frame(frame) for frame in failure.frames] not in ([], [location]):
        details = format_traceback(failure.frames, lambda frame: str(locate_frame(frame)))
    return Diagnostic(location, message, failure.hint, details)
