"""The life cycle of the process that runs one post."""

import atexit
import faulthandler
import os
import signal
import sys
import threading
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import msgspec
from msgspec.structs import replace

from builder.core import limits
from builder.core.files import LineWriter
from builder.protocol.messages import CRASH_DUMP_FILE, JOB_FILE, STEPS_FILE, CellSpec, ExecutionFailure, Job, StepResult
from builder.protocol.paths import SitePaths, get_import_directories
from builder.tracing.import_hooks import register_post_import_hook
from builder.tracing.static_analysis import SourceSymbols
from builder.tracing.tracer import ProcessObservers, SyscallTracer, Tracer
from builder.worker import checkpoints, explorers, namespace  # noqa: F401 (explorers: so that no fork imports it)
from builder.worker.capture import StreamCapture, install_ordered_streams
from builder.worker.display import OutputCollector
from builder.worker.display_hooks import install_display_hooks
from builder.worker.interpreter import CellInterpreter
from builder.worker.matplotlib_patches import register_matplotlib_patches
from builder.worker.preload import preload_modules

_JOB_DECODER = msgspec.json.Decoder(Job)


def prepare_process(supervisor: SyscallTracer | None) -> ProcessObservers:
    """Install the hooks that must be in place before any library is imported."""
    observers = ProcessObservers(supervisor)
    install_ordered_streams()
    install_display_hooks()
    register_post_import_hook("matplotlib", lambda _: import_module("builder.worker.plots.style").apply_style())
    register_matplotlib_patches()
    return observers


class _Worker:
    """Runs a job step by step, and appends each step's result to the job's directory."""

    def __init__(self, job_directory: Path, observers: ProcessObservers, *, can_fork: bool) -> None:
        self._can_fork = can_fork
        self._capture = StreamCapture()
        self._symbols = SourceSymbols()
        self._output_bytes = 0
        self._open_job(job_directory)
        preload_modules(self._job.preloaded_modules)
        self._capture.drain_streams()

        paths = SitePaths(self._job.root)
        self._collector = OutputCollector(self._capture, paths, self._job.labels)
        main_namespace = namespace.create_main_namespace(self._job)
        self._interpreter = CellInterpreter(main_namespace, self._collector, paths, self._symbols)
        self._syntax_errors = self._interpreter.load_program(self._job.program, job_directory)
        namespace.prepend_import_paths(get_import_directories(paths.root, self._job.source), self._symbols.packages)
        self._tracer = Tracer(observers, paths, job_directory, self._symbols)
        self._collector.activate()
        if can_fork:
            self._collector.fork_context = self._tracer.pause

    def _open_job(self, job_directory: Path) -> None:
        self._directory = job_directory
        self._job = _JOB_DECODER.decode((job_directory / JOB_FILE).read_bytes())
        self._pid = os.getpid()
        self._step_writer = LineWriter(job_directory / STEPS_FILE)
        self._capture.redirect_streams(job_directory)
        _enable_crash_dump(job_directory)

    def run(self) -> None:
        """Run every step, up to the first cell that fails."""
        steps = self._job.program.list_steps()
        index = 0
        unsaved_seconds = 0.0
        while index < len(steps) and not self._syntax_errors:
            step = steps[index]
            result = self._interpreter.run_step(step, self._tracer, can_fork=self._can_fork)
            if os.getpid() != self._pid:  # The cell forked, and this is its child.
                os._exit(0)
            index += 1
            unsaved_seconds += result.seconds
            if isinstance(step, CellSpec) and result.failures:
                self._write_step(result)
                break
            is_costly = isinstance(step, CellSpec) and unsaved_seconds > checkpoints.MIN_SAVED_SECONDS
            if index == self._job.pause_step or (is_costly and self._job.keeps_checkpoints and self._can_fork):
                unsaved_seconds = 0
                self._write_step_with_checkpoint(result, index)
                steps = self._job.program.list_steps()
            else:
                self._write_step(result)

        if self._tracer.record_inferred_inputs():
            namespace.flush_open_files()
        self._write_step(StepResult(failures=self._syntax_errors, is_last=True))

    def _write_step_with_checkpoint(self, result: StepResult, index: int) -> None:
        """Report a step. In a process that is resumed later, this returns with the new job loaded."""
        is_in_place = index == self._job.pause_step
        if not is_in_place and not checkpoints.is_fork_safe(self._tracer):
            self._write_step(result)
            return
        self._tracer.record_inferred_inputs()
        with self._tracer.pause():
            info = checkpoints.create_checkpoint_info(self._directory, index, self._job.root, self._tracer)
            self._write_step(replace(result, checkpoint=info))
            if is_in_place:
                job_directory: Path | None = checkpoints.wait_for_job(Path(info.directory))
            else:
                job_directory = checkpoints.fork_checkpoint(Path(info.directory))
            if job_directory:
                self._step_writer.close()
                self._open_job(job_directory)
                self._collector.labels = self._job.labels
                self._syntax_errors = self._interpreter.load_program(self._job.program, job_directory)
                self._tracer.switch_job(job_directory)

    def _write_step(self, result: StepResult) -> None:
        encoded = msgspec.json.encode(result)
        self._output_bytes += len(encoded)
        if self._output_bytes <= limits.MAX_RESULT_BYTES:
            self._step_writer.write_line(encoded)
            return
        message = f"the post's outputs exceed {limits.format_megabytes(limits.MAX_RESULT_BYTES)}"
        failure = ExecutionFailure(max(result.outputs, default=0), message)
        self._step_writer.write_line(msgspec.json.encode(StepResult(failures=(failure,), is_last=True)))
        os._exit(0)


def run_job(job_directory: Path, observers: ProcessObservers, *, can_fork: bool) -> NoReturn:
    """Run the job in `job_directory`, and exit."""
    exit_handler_count = atexit._ncallbacks()
    _Worker(job_directory, observers, can_fork=can_fork).run()
    if atexit._ncallbacks() > exit_handler_count:
        namespace.run_exit_handlers()
    os._exit(0)


def _enable_crash_dump(job_directory: Path) -> None:
    """Have a crash or a SIGTERM write the Python stack to the job's directory."""
    descriptor = os.open(job_directory / CRASH_DUMP_FILE, os.O_WRONLY | os.O_CREAT)
    faulthandler.enable(descriptor, all_threads=False, c_stack=False)
    if sys.platform != "win32":
        faulthandler.register(signal.SIGTERM, descriptor, all_threads=False, chain=True)
        # A cell's forks inherit these handlers, and their stacks must not be mixed with the worker's.
        null_descriptor = os.open(os.devnull, os.O_WRONLY)
        os.register_at_fork(after_in_child=lambda: os.dup2(null_descriptor, descriptor, inheritable=False))


def main() -> NoReturn:
    """Run a spawned worker.

    Its arguments are the job's directory, the build's process id, and a supervisor's socket.
    """
    job_directory, build_pid, *supervisor_descriptors = sys.argv[1:]
    supervisor = None
    if sys.platform == "linux" and supervisor_descriptors:
        from builder.tracing.supervisor import SupervisorConnection

        supervisor = SupervisorConnection.from_descriptor(int(supervisor_descriptors[0]))
    if int(build_pid):
        threading.Thread(target=_exit_with_build, args=[int(build_pid), os.dup(0)], daemon=True).start()
    run_job(Path(job_directory), prepare_process(supervisor), can_fork=False)


def _exit_with_build(build_pid: int, parent_pipe_descriptor: int) -> None:
    if sys.platform == "win32":
        import _winapi

        # Not a read of the pipe: on Windows, a blocked read can deadlock the loading of a DLL.
        _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, build_pid), _winapi.INFINITE)
        os.system(f"taskkill /f /t /pid {os.getpid()}")
    else:
        os.read(parent_pipe_descriptor, 1)  # Returns only when the build's end of the pipe closes.
        os.killpg(0, signal.SIGKILL)
