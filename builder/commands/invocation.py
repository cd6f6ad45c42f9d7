"""What every command needs around its own work: the site's root, a reporter, and an exit status."""

import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from builder.core.constants import CONTENT_DIRECTORY
from builder.core.diagnostics import BuildError
from builder.pipeline.reporter import ConsoleReporter

_INTERRUPTED_STATUS = 130


@contextmanager
def report_failures() -> Iterator[ConsoleReporter]:
    """Yield a reporter, and turn each expected failure into a message and an exit status."""
    gc.set_threshold(100_000)  # A build makes many objects and few cycles.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    reporter = ConsoleReporter()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield reporter
    except BuildError as error:
        reporter.report_errors(error.diagnostics, Path.cwd())
        sys.exit(1)
    except OSError as error:
        prefix = f"{error.filename}: " if error.filename else ""
        reporter.print_message(f"builder: {prefix}{error.strerror or error}", "red", is_error=True)
        sys.exit(1)
    except UnicodeEncodeError as error:
        if sys.getfilesystemencoding() == "utf-8":
            raise
        message = f"builder: the locale's encoding cannot name '{error.object}'. Set PYTHONUTF8=1."
        reporter.print_message(message, "red", is_error=True)
        sys.exit(1)
    except KeyboardInterrupt:
        reporter.print_message("Stopped.", is_error=True)
        sys.exit(_INTERRUPTED_STATUS)
    finally:
        gc.freeze()  # Skips the collections that Python makes when it exits.


def find_site_root() -> Path:
    """Return the working directory. Raise `BuildError` if it is not the root of a site."""
    if not os.path.isdir(CONTENT_DIRECTORY):
        hint = "Run builder in a site's root, or start a site with `builder init`."
        raise BuildError("there is no such directory here", hint, path=CONTENT_DIRECTORY)
    return Path.cwd().resolve()
