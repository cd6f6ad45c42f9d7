"""Observes which environment variables Python code reads."""

import os
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

from builder.inputs.installation import get_install_directories
from builder.protocol.paths import is_user_code

_MAPPING_MODULES = ("os", "collections.abc", "_collections_abc", __name__)


class VariableObserver:
    """Wraps `os.environ`. It starts before preloading, because libraries read their settings on import."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        """The variables that were read. "*" means all of them."""
        self.on_read: Callable[[str], None] | None = None
        self._iterating_lines: set[tuple[CodeType, int]] = set()
        get_install_directories()  # `is_user_code` needs its cached result, and computing that reads variables.
        environment_type: Any = type(os.environ)
        get_item = environment_type.__getitem__
        iterate = environment_type.__iter__

        def get_observed_item(environment: object, name: object) -> object:
            if not isinstance(name, str) or name not in self.names:
                self._observe_item(name)
            return get_item(environment, name)

        def iterate_observed(environment: object) -> Iterator[object]:
            self._observe_iteration()
            names: Iterator[object] = iterate(environment)
            return names

        environment_type.__getitem__ = get_observed_item
        environment_type.__iter__ = iterate_observed

    def _observe_item(self, name: object) -> None:
        frame = _find_reading_frame()
        if isinstance(name, str | bytes) and (frame.f_code, frame.f_lineno) not in self._iterating_lines:
            self._add_name(os.fsdecode(name))

    def _observe_iteration(self) -> None:
        """A library that iterates over all variables is copying them, unless its job is to read settings."""
        frame = _find_reading_frame()
        self._iterating_lines.add((frame.f_code, frame.f_lineno))
        if is_user_code(frame.f_code.co_filename) or "settings" in str(frame.f_globals.get("__name__")):
            self._add_name("*")

    def _add_name(self, name: str) -> None:
        self.names.add(name)
        if self.on_read:
            self.on_read(name)


def _find_reading_frame() -> FrameType:
    """Return the innermost frame that is not part of the implementation of `os.environ`."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__") in _MAPPING_MODULES:
        frame = frame.f_back
    return frame
