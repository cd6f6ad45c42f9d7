"""Runs observers before Python functions, without the observers being traced themselves."""

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

_CAPABILITY_SETS = (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids)


class Interceptor:
    """Installs observers, and knows for each thread whether tracing is paused."""

    def __init__(self, set_syscalls_paused: Callable[[bool], None] | None) -> None:
        self._set_syscalls_paused = set_syscalls_paused
        self._thread_state = threading.local()

    @property
    def is_paused(self) -> bool:
        return getattr(self._thread_state, "is_paused", False)

    @contextmanager
    def pause(self) -> Iterator[None]:
        """Do not trace what the calling thread accesses in this block."""
        if self.is_paused:
            yield
            return
        self._set_paused(True)
        try:
            yield
        finally:
            self._set_paused(False)

    def _set_paused(self, is_paused: bool) -> None:
        self._thread_state.is_paused = is_paused
        if self._set_syscalls_paused:
            self._set_syscalls_paused(is_paused)

    def call_observer(self, observer: Callable[..., None], *arguments: Any, **keywords: Any) -> None:
        """Call `observer`, unless tracing is paused. Its errors are left for the observed function to raise."""
        if not self.is_paused:
            with self.pause(), suppress(OSError, ValueError, TypeError):
                observer(*arguments, **keywords)

    def wrap_function(self, owner: object, name: str, observer: Callable[..., None]) -> None:
        """Make `owner.name` pass its arguments to `observer` before it runs."""
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            observer(*arguments, **keywords)
            return original(*arguments, **keywords)

        replace_function(owner, name, wrapper)


def replace_function(owner: object, name: str, replacement: Callable[..., Any]) -> None:
    """Set `owner.name`, keeping the function's entries in `os.supports_fd` and the like."""
    original = getattr(owner, name)
    setattr(owner, name, replacement)
    for capabilities in _CAPABILITY_SETS:
        if original in capabilities:
            capabilities.add(replacement)


def find_caller() -> FrameType:
    """Return the innermost frame outside this package."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame


def get_module_name(frame: FrameType) -> str:
    """Return the name of the module whose code `frame` runs."""
    return str(frame.f_globals.get("__name__"))


def to_absolute_path(path: object) -> str | None:
    """Return `path` as an absolute path with `..` and links unresolved, or None if it is not a usable path."""
    if not isinstance(path, str | bytes | os.PathLike):
        return None
    text = os.fsdecode(path)
    if "\0" in text:
        return None
    if os.name == "nt":
        return os.path.abspath(text)
    if os.path.isabs(text):
        return text
    try:
        return os.path.join(os.getcwd(), text)
    except OSError:  # The working directory was deleted.
        return None
