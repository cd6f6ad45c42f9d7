"""Observes reads of the date and the wall time, which make no system call."""

import ctypes
import datetime
import functools
import gc
import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

from builder.protocol.paths import is_user_code
from builder.tracing.interception import find_caller, get_module_name

# These read the clock for their caller. When any other library reads it, that is for a log, a cache or a timeout.
_DATE_PACKAGES = {"pandas", "dateutil", "arrow", "pendulum", "dateparser", "humanize"}
# Each function of `time` reads the clock if it gets fewer than this many arguments.
TIME_ARGUMENT_COUNTS = {"time": 1, "time_ns": 1, "localtime": 1, "gmtime": 1, "ctime": 1, "asctime": 1, "strftime": 2}
_CLASS_METHODS = ((datetime.date, "today"), (datetime.datetime, "now"), (datetime.datetime, "utcnow"))

# Each pattern starts with a literal, which makes the search of a large file fast. The text is in lower case.
_SQL_CLOCK_PATTERNS = (rb"current_(?:date|time)", rb"localtime", rb"now(?:\(\s*\)|')", rb"today\(\s*\)")
_NUMPY_CLOCK_PATTERNS = (rb"""now(?<!\wnow)(?:["',;\t\r\n]|\Z)""", rb"""today(?<!\wtoday)(?:["',;\t\r\n]|\Z)""")
_NUMPY_DATE_WORDS = ("datetime64", "busday", "is_busday", "M8", "<M8")
_COMPRESSED_SUFFIXES = (".parquet", ".gz", ".zst", ".zip", ".npz", ".png", ".jpg")
_CHUNK_BYTES = 1 << 20
_OVERLAP_BYTES = 64


def observe_clock(on_read: Callable[[], None]) -> None:
    """Call `on_read` whenever the author's code reads the clock, directly or through a date library."""

    def report_read() -> None:
        frame = find_caller()
        while frame.f_back and _acts_for_caller(frame):
            frame = frame.f_back
        if is_user_code(frame.f_code.co_filename):
            on_read()

    for name in TIME_ARGUMENT_COUNTS:
        setattr(time, name, _ObservedTimeFunction(name, report_read))
    for owner, name in _CLASS_METHODS:
        _observe_class_method(owner, name, report_read)


def _acts_for_caller(frame: FrameType) -> bool:
    """Return whether `frame` runs a date library, or text that its caller passed to `exec` or `eval`."""
    return frame.f_code.co_filename == "<string>" or get_module_name(frame).partition(".")[0] in _DATE_PACKAGES


class _ObservedTimeFunction:
    """Replaces a function of `time`. Like the original, it does not become a method when a class stores it."""

    def __init__(self, name: str, report_read: Callable[[], None]) -> None:
        self._name = name
        self._original = getattr(time, name)
        self._report_read = report_read
        functools.update_wrapper(self, self._original)

    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) - arguments.count(None) < TIME_ARGUMENT_COUNTS[self._name]:
            self._report_read()
        return self._original(*arguments)

    def __reduce__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return repr(self._original)


def _observe_class_method(owner: type, name: str, report_read: Callable[[], None]) -> None:
    """Replace a method in the dictionary of a built-in type. A subclass would not reach pandas' compiled code."""
    original = vars(owner)[name]

    @functools.wraps(original)
    def read_clock(cls: type, *arguments: Any, **keywords: Any) -> Any:
        report_read()
        return original(cls, *arguments, **keywords)

    gc.get_referents(vars(owner))[0][name] = classmethod(read_clock)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


def has_clock_text(data: bytes, patterns: Iterable[bytes]) -> bool:
    """Return whether `data` matches any of `patterns`, in any letter case."""
    lower_case = data.lower()
    return any(re.search(pattern, lower_case) for pattern in patterns)


def has_clock_text_in_file(path: str, patterns: Iterable[bytes]) -> bool:
    """Return whether the file has text with which native code reads the clock, such as a query or a view."""
    if path.lower().endswith(_COMPRESSED_SUFFIXES) or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        overlap = b""
        while chunk := file.read(_CHUNK_BYTES):
            if has_clock_text(overlap + chunk, patterns):
                return True
            overlap = chunk[-_OVERLAP_BYTES:]
    return False


def select_clock_patterns(code_words: Iterable[str], *, has_child_process: bool) -> tuple[bytes, ...]:
    """Return the patterns for the native code that a post may pass text to. `code_words` are its names and strings."""
    patterns: tuple[bytes, ...] = ()
    if has_child_process or any(name in sys.modules for name in ("sqlite3", "duckdb")):
        patterns += _SQL_CLOCK_PATTERNS
    if has_child_process:
        patterns += (rb"sys\.(?:date|time)\(", rb"time\.time\(\)")
    if any(word.startswith(_NUMPY_DATE_WORDS) for word in code_words):
        patterns += _NUMPY_CLOCK_PATTERNS
    return patterns
