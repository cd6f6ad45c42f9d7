"""The tracer of a worker: it chooses how files are traced, and observes what no system call shows."""

import functools
import os
import re
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any, Protocol

from builder.inputs.environment import is_machine_variable
from builder.inputs.installation import get_package_name, is_installed
from builder.protocol.access_log import WRITE_KINDS, AccessEvent, AccessKind, AccessLog, read_access_log
from builder.protocol.messages import ACCESS_LOG_FILE
from builder.protocol.paths import SitePaths
from builder.tracing import clock, fallback
from builder.tracing.file_access import FileAccessRecorder
from builder.tracing.import_hooks import ImportObserver, register_post_import_hook
from builder.tracing.interception import Interceptor, find_caller, to_absolute_path
from builder.tracing.python_audit import PythonAuditTracer
from builder.tracing.static_analysis import SourceSymbols
from builder.tracing.variables import VariableObserver

_EXISTENCE_CHECK = re.compile(r"l?exists|is_?(file|dir|link|symlink|mount)|_?(join)?realpath|resolve|_check_.*|walk")
_SIZE_NAMES = {"st_size", "file_size", "get_file_info"}
_TIME_NAMES = {"st_mtime", "st_mtime_ns", "st_ctime", "st_ctime_ns", "getmtime", "getctime", "mtime", "mtime_ns"}
_SHELL_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)")
# Native libraries read their settings with `getenv`, which no hook sees. Most use their own name as a prefix.
_VARIABLE_PREFIXES = {"pyarrow": "ARROW_", "rasterio": "GDAL_", "pyogrio": "GDAL_", "h5py": "HDF5_", "netCDF4": "HDF5_"}


class SyscallTracer(Protocol):
    """A worker's control over the tracing of its system calls. Only Linux has one: `SupervisorConnection`."""

    def fileno(self) -> int: ...
    def start_tracing(self, root: str, job_directory: Path) -> bool: ...
    def set_paused(self, is_paused: bool) -> None: ...
    def reopen_log(self, path: Path) -> None: ...


class ProcessObservers:
    """The observers that start before preloading, and that a forked worker inherits."""

    def __init__(self, supervisor: SyscallTracer | None) -> None:
        self.supervisor = supervisor
        self.imports = ImportObserver()
        self.variables = VariableObserver()


class Tracer:
    """Writes the access log of one job."""

    def __init__(
        self, observers: ProcessObservers, paths: SitePaths, job_directory: Path, symbols: SourceSymbols
    ) -> None:
        """Start tracing. `symbols` are those of the post's code, and the author's modules are added as they load."""
        self._log_path = job_directory / ACCESS_LOG_FILE
        self.log = AccessLog(self._log_path)
        self._observers = observers
        self._paths = paths
        self._symbols = symbols
        self._recorder = FileAccessRecorder(self.log, paths, str(job_directory))
        self._looked_up_modules: list[str] = []
        self._recorded_names: set[str] = set()

        supervisor = observers.supervisor
        self.traces_syscalls = bool(supervisor and supervisor.start_tracing(paths.root, job_directory))
        self._interceptor = Interceptor(supervisor.set_paused if supervisor and self.traces_syscalls else None)
        self.pause = self._interceptor.pause
        if not self.traces_syscalls:
            PythonAuditTracer(self._recorder, self._interceptor).start()
        self._observe_imports()
        self._observe_file_sizes()
        clock.observe_clock(functools.partial(self.log.record_event, AccessKind.READ_CLOCK))
        observers.variables.on_read = self._record_variables

    def switch_job(self, job_directory: Path) -> None:
        """Continue in the log of the job that this process has resumed."""
        self._log_path = job_directory / ACCESS_LOG_FILE
        self.log.reopen(self._log_path)
        if self._observers.supervisor and self.traces_syscalls:
            self._observers.supervisor.reopen_log(self._log_path)

    def read_events(self) -> list[AccessEvent]:
        """Return the events of the job so far."""
        return read_access_log(self._log_path)

    def start_step(self, step: int | str) -> None:
        """Attribute the accesses from now on to `step`, a cell's number or an expression's key."""
        self.log.append_event(AccessKind.STEP, str(step), "")

    def finish_step(self) -> None:
        """Record the modules that the step looked up, and the native code that it loaded."""
        with self.pause():
            self._record_top_level_lookups()
            self._record_native_modules()

    def record_inferred_inputs(self) -> bool:
        """Record what follows from all of the author's code so far. Return whether the job has written a file."""
        with self.pause():
            events = self.read_events()
            self._record_variables(*self._observers.variables.names)
            if any(event.kind == AccessKind.INHERIT_VARIABLES for event in events):
                names = _SHELL_VARIABLE.findall("\n".join(self._symbols.strings))
                self.log.record_events(AccessKind.READ_VARIABLE, names)
            for kind, name, observed in events:
                self._record_metadata_reads(kind, name, observed)
            if self._symbols.reads_clock or self._has_read_clock_text(events):
                self.log.record_event(AccessKind.READ_CLOCK)
        return any(event.kind in WRITE_KINDS for event in events)

    def _observe_imports(self) -> None:
        """Load the author's modules from source, and record imports by name rather than as directory listings."""
        get_code = SourceFileLoader.get_code

        def get_code_from_source(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            if is_installed(loader.path):
                return get_code(loader, fullname)
            # Python would trust a .pyc whose source has the same size and the same whole second.
            with self.pause():
                self._recorder.record_access(AccessKind.IMPORT_SOURCE, loader.path)
                source = loader.get_data(loader.path)
            self._symbols.add_source(source)
            return loader.source_to_code(source, loader.path)

        def observe_metadata(metadata: Any) -> None:
            metadata.FastPath.children = self._run_untraced(metadata.FastPath.children)
            self._interceptor.wrap_function(metadata.Prepared, "__init__", self._on_distribution_lookup)

        SourceFileLoader.get_code = get_code_from_source  # type: ignore[method-assign, assignment]
        FileFinder._fill_cache = self._run_untraced(FileFinder._fill_cache)  # type: ignore[attr-defined]
        register_post_import_hook("importlib.metadata", observe_metadata)
        self._observers.imports.on_lookup = self._on_module_lookup

    def _run_untraced(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(*arguments: Any) -> Any:
            with self.pause():
                return function(*arguments)

        return wrapper

    def _on_distribution_lookup(self, _query: object, name: str | None) -> None:
        if name:
            self.log.record_event(AccessKind.FIND_PACKAGES, get_package_name(name.replace(".", "_")))

    def _on_module_lookup(self, name: str, search_path: Sequence[str] | None) -> None:
        self._looked_up_modules.append(name)
        if search_path:
            self._record_directory_lookups(search_path, name.rpartition(".")[2])

    def _record_directory_lookups(self, directories: Sequence[str], names: str) -> None:
        paths = (path for path in map(to_absolute_path, directories) if path and not is_installed(path))
        site_paths = (self._paths.to_site_path(os.path.normpath(path)) for path in paths)
        self.log.record_events(AccessKind.FIND_MODULES, (f"{path}|{names}" for path in site_paths))

    def _record_top_level_lookups(self) -> None:
        names = (self._observers.imports.looked_up_names | self._symbols.packages) - self._recorded_names
        self._recorded_names |= names
        # A library's own import of a standard module is left out, because the module is usually loaded already.
        names -= sys.stdlib_module_names - self._symbols.packages
        if not names:
            return
        self._record_directory_lookups(list(sys.path), " ".join(sorted(names)))
        packages = sorted(map(get_package_name, names - sys.stdlib_module_names))
        self.log.record_event(AccessKind.FIND_PACKAGES, " ".join(packages))

    def _record_native_modules(self) -> None:
        module_names = self._looked_up_modules
        self._looked_up_modules = []
        for package in sorted(fallback.find_untraceable_packages(module_names, self._symbols.packages)):
            self.log.record_event(AccessKind.INHERIT_VARIABLES, _VARIABLE_PREFIXES.get(package, f"{package.upper()}_"))
            if not self.traces_syscalls:
                self.log.record_event(AccessKind.USE_UNTRACED_READER, package)

    def _record_variables(self, *names: str) -> None:
        """A variable that describes the machine counts only if the author's code names it."""
        counted_names = (name for name in names if name in self._symbols.strings or not is_machine_variable(name))
        self.log.record_events(AccessKind.READ_VARIABLE, counted_names)

    def _observe_file_sizes(self) -> None:
        """A `stat` call can be an existence check or a read of the size. Only its caller tells which."""

        def observe_stat(path: object = None, *_: object, **keywords: object) -> None:
            frame = find_caller()
            if frame.f_code.co_name in ("stat", "lstat") and frame.f_back:
                frame = frame.f_back
            if _EXISTENCE_CHECK.fullmatch(frame.f_code.co_name) or keywords.get("dir_fd") is not None:
                return
            absolute_path = to_absolute_path(path)
            if absolute_path and not is_installed(absolute_path):
                self._interceptor.call_observer(self._recorder.record_access, AccessKind.READ_SIZE, absolute_path)

        for name in ("stat", "lstat"):
            self._interceptor.wrap_function(os, name, observe_stat)

    def _record_metadata_reads(self, kind: AccessKind, name: str, observed: str) -> None:
        """If the author's code names a file's size or time, each file that it found depends on that."""
        reads_time = not _TIME_NAMES.isdisjoint(self._symbols.names)
        reads_size = not _SIZE_NAMES.isdisjoint(self._symbols.names)
        if not reads_time and not reads_size:
            return
        names = []
        if kind in (AccessKind.READ, AccessKind.READ_SIZE, AccessKind.CHECK_EXISTENCE):
            names = [name]
        elif kind == AccessKind.LIST_DIRECTORY and not self.traces_syscalls:  # `DirEntry.stat` cannot be wrapped.
            names = [f"{name}/{entry}" for entry in observed.split("/") if entry]
        for file_name in names:
            path = os.path.join(self._paths.root, file_name)
            if reads_size:
                self._recorder.record_access(AccessKind.READ_SIZE, path)
            if reads_time and os.path.isfile(path):
                self._recorder.record_access(AccessKind.READ_TIME, path)

    def _has_read_clock_text(self, events: list[AccessEvent]) -> bool:
        """Return whether a file or variable supplied text with which SQL, NumPy or a child process reads the clock."""
        has_child_process = any(event[:2] == (AccessKind.INHERIT_VARIABLES, "") for event in events)
        code_words = self._symbols.names | self._symbols.strings
        patterns = clock.select_clock_patterns(code_words, has_child_process=has_child_process)
        if not patterns:
            return False
        values = (os.environ.get(name, "") for name in self._observers.variables.names & self._symbols.strings)
        names = {event.name for event in events if event.kind in (AccessKind.READ, AccessKind.OPEN_FOR_UPDATE)}
        return clock.has_clock_text(os.fsencode("\n".join(values)), patterns) or any(
            clock.has_clock_text_in_file(os.path.join(self._paths.root, name), patterns) for name in names
        )
