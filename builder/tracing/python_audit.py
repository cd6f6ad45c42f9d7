"""Observes file, process and network access through Python's audit events, where system calls cannot be traced."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from builder.protocol.access_log import AccessKind
from builder.tracing.fallback import is_traceable_package
from builder.tracing.file_access import FileAccessRecorder
from builder.tracing.interception import Interceptor, find_caller, get_module_name, replace_function, to_absolute_path
from builder.tracing.network import is_internal_socket

_PROCESS_EVENTS = (
    *("subprocess.Popen", "_posixsubprocess.fork_exec", "_winapi.CreateProcess", "os.startfile"),
    *("os.system", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.exec"),
)


class PythonAuditTracer:
    """Records what Python code accesses, and notes anything that could access more without Python seeing it."""

    def __init__(self, recorder: FileAccessRecorder, interceptor: Interceptor) -> None:
        self._recorder = recorder
        self._interceptor = interceptor
        self._descriptor_paths: dict[int, str] = {}
        self._handlers: dict[str, Callable[..., None]] = {
            "open": self._on_open,
            "os.listdir": self._on_list_directory,
            "os.scandir": self._on_list_directory,
            "os.mkdir": lambda path, _mode, directory: self._on_entry_change(path, directory, must_exist=False),
            "os.remove": functools.partial(self._on_entry_change, must_exist=True),
            "os.rmdir": functools.partial(self._on_entry_change, must_exist=True),
            "os.symlink": lambda _target, path, directory: self._on_entry_change(path, directory, must_exist=False),
            "os.rename": self._on_rename,
            "sqlite3.connect": self._on_sqlite_connect,
            "socket.connect": self._on_connect,
            "socket.sendto": self._on_connect,
            "socket.getaddrinfo": self._on_connect,
            "socket.gethostbyname": self._on_connect,
            **dict.fromkeys(_PROCESS_EVENTS, self._on_process_start),
        }

    def start(self) -> None:
        """Install the audit hook, and wrap the functions that raise no audit event."""
        sys.addaudithook(self._handle_event)
        self._wrap_os_open()
        functions = [(os, name) for name in ("stat", "lstat", "access", "readlink")]
        functions += [(os.path, name) for name in ("exists", "lexists", "isfile", "isdir", "islink")]
        for owner, name in functions:
            follows_symlinks = name not in ("lstat", "readlink", "lexists", "islink")
            observer = functools.partial(self._interceptor.call_observer, self._on_lookup, follows_symlinks)
            self._interceptor.wrap_function(owner, name, observer)
        globber = getattr(sys.modules.get("glob"), "_StringGlobber", None)
        if globber:  # `Path.glob` holds its own reference to the function.
            globber.lexists = staticmethod(os.path.lexists)

    def _handle_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in self._handlers:
            self._interceptor.call_observer(self._handlers[event], *arguments)
        elif event == "ctypes.dlsym":
            self._on_ctypes_lookup()

    def _wrap_os_open(self) -> None:
        """The audit event of `os.open` lacks `dir_fd`, and later calls may refer to the descriptor that it returns."""
        original = os.open

        @functools.wraps(original)
        def open_observed(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
            absolute_path = self._get_path(path, dir_fd)
            if absolute_path:
                self._interceptor.call_observer(self._on_open, absolute_path, None, flags)
            with self._interceptor.pause():
                descriptor = original(path, flags, mode, dir_fd=dir_fd)
            if absolute_path:
                self._descriptor_paths[descriptor] = absolute_path
            return descriptor

        replace_function(os, "open", open_observed)

    def _get_path(self, path: object, directory_descriptor: int | None = None) -> str | None:
        """Return the absolute path of `path`, which may be relative to a directory descriptor."""
        if directory_descriptor is None or directory_descriptor < 0 or not isinstance(path, str | bytes | os.PathLike):
            return to_absolute_path(path)
        if directory_descriptor not in self._descriptor_paths:
            self._record_untraced_reader("a directory descriptor")
            return None
        return os.path.join(self._descriptor_paths[directory_descriptor], os.fsdecode(path))

    def _on_open(self, path: object, _mode: object, flags: int) -> None:
        absolute_path = self._get_path(path)
        if not absolute_path:
            return
        updated_path = self._recorder.record_open(absolute_path, flags)
        if updated_path:
            self._recorder.record_resolved(AccessKind.OPEN_FOR_UPDATE, updated_path, absolute_path)
            self._recorder.record_resolved(AccessKind.ASSUME_WRITE, updated_path, absolute_path)

    def _on_lookup(self, follows_symlinks: bool, path: object, *_: object, **keywords: Any) -> None:
        absolute_path = self._get_path(path, keywords.get("dir_fd"))
        if not absolute_path:
            return
        self._recorder.record_access(AccessKind.CHECK_EXISTENCE, absolute_path)
        if not follows_symlinks or not keywords.get("follow_symlinks", True):
            self._recorder.record_access(AccessKind.READ_LINK, absolute_path, follow_symlinks=False)

    def _on_list_directory(self, path: object) -> None:
        absolute_path = self._get_path(".", path) if isinstance(path, int) else self._get_path(path or ".")
        if absolute_path:
            self._recorder.record_access(AccessKind.LIST_DIRECTORY, absolute_path)

    def _on_entry_change(self, path: object, directory_descriptor: int, must_exist: bool | None = None) -> None:
        absolute_path = self._get_path(path, directory_descriptor)
        if absolute_path:
            self._recorder.record_entry_change(absolute_path, must_exist=must_exist)

    def _on_rename(self, source: object, target: object, source_directory: int, target_directory: int) -> None:
        self._on_entry_change(source, source_directory, must_exist=True)
        self._on_entry_change(target, target_directory)

    def _on_sqlite_connect(self, database: object) -> None:
        self._record_untraced_reader("SQLite")
        if isinstance(database, str | os.PathLike) and not os.fspath(database).startswith((":", "file:")):
            self._on_open(database, None, os.O_RDWR | os.O_CREAT)

    def _on_connect(self, *arguments: object) -> None:
        if not is_internal_socket(str(arguments[-1])):
            self._recorder.log.record_event(AccessKind.USE_NETWORK)

    def _on_process_start(self, *_: object) -> None:
        self._record_untraced_reader("a child process")
        self._recorder.log.record_event(AccessKind.INHERIT_VARIABLES)

    def _on_ctypes_lookup(self) -> None:
        frame = find_caller()
        while frame.f_back and get_module_name(frame).startswith("ctypes") and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        if not is_traceable_package(get_module_name(frame)):
            self._record_untraced_reader("ctypes")

    def _record_untraced_reader(self, description: str) -> None:
        self._recorder.log.record_event(AccessKind.USE_UNTRACED_READER, description)
