"""Makes a worker look, to a post's code, like a script that was started in the post's directory."""

import atexit
import faulthandler
import gc
import io
import os
import random
import sys
import warnings
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

from builder.protocol.messages import Job
from builder.tracing.import_hooks import register_post_import_hook

_RANDOM_SEED = 0
_EXIT_TIMEOUT_SECONDS = 2
_SPAWN_MODULES = ("multiprocessing.popen_spawn", "multiprocessing.popen_forkserver")


def create_main_namespace(job: Job) -> dict[str, Any]:
    """Set up the working directory and the random seeds, and return the namespace of a new `__main__`."""
    path = os.path.join(job.root, job.source)
    os.chdir(os.path.dirname(path))
    sys.argv = [os.path.basename(path)]
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # So that child processes leave no stale .pyc in the site.

    module = ModuleType("__main__")
    module.__file__ = path
    module.__spec__ = ModuleSpec("__main__", None)  # Or a spawned child would run the Markdown as Python.
    sys.modules["__main__"] = module

    warnings.formatwarning = lambda message, category, *_, **__: f"{category.__name__}: {message}\n"
    random.seed(_RANDOM_SEED)
    register_post_import_hook("numpy.random", lambda generator: generator.seed(_RANDOM_SEED))
    register_post_import_hook("multiprocessing", _configure_multiprocessing)
    return vars(module)


def prepend_import_paths(directories: list[str], imported_packages: set[str]) -> None:
    """Put `directories` first on the import path, also for those of `imported_packages` that are loaded already."""
    sys.path[:0] = directories
    for name in (imported_packages & sys.modules.keys()) - {"builder", "__main__", *sys.builtin_module_names}:
        paths = [os.path.join(directory, name) + end for directory in directories for end in (".py", "/__init__.py")]
        if any(map(os.path.isfile, paths)):
            for loaded_name in [loaded for loaded in sys.modules if loaded.partition(".")[0] == name]:
                del sys.modules[loaded_name]


def flush_open_files() -> None:
    """Flush the files that the post never closed, as Python does at the end of a script."""
    for file in gc.get_objects():
        if type(file) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(ValueError, OSError):
                file.flush()


def run_exit_handlers() -> None:
    """Run the `atexit` handlers with a timeout, because one of them waits for every child process."""
    faulthandler.dump_traceback_later(_EXIT_TIMEOUT_SECONDS, exit=True, file=2)
    atexit._run_exitfuncs()


def _configure_multiprocessing(multiprocessing: Any) -> None:
    from multiprocessing.reduction import ForkingPickler

    def reject_cell_defined_objects(_pickler: object, value: object) -> object:
        if not isinstance(value, FunctionType | type) or value.__module__ != "__main__":
            return NotImplemented
        if any(name.startswith(_SPAWN_MODULES) for name in list(sys.modules)):
            raise RuntimeError(
                f"a new process cannot import '{value.__name__}', which is defined in a cell; "
                "move it to a module beside the post, and import it"
            )
        return NotImplemented

    ForkingPickler.reducer_override = reject_cell_defined_objects  # type: ignore[method-assign, assignment]
    if sys.platform == "linux":  # Unlike the default start method, a fork has the functions that cells define.
        multiprocessing.context._default_context._default_context = multiprocessing.get_context("fork")
