"""The entry point, also for `python -m builder`."""

import atexit
import os
import sys
from pathlib import Path

from builder.commands.build import run_build
from builder.commands.invocation import find_site_root, report_failures
from builder.core.constants import OUTPUT_DIRECTORY
from builder.pipeline.up_to_date import BuildOptions
lazy from builder import cli


def main() -> None:
    """A plain `build` skips the option parser, whose import is a quarter of a build with nothing to do."""
    if sys.argv[1:] != ["build"]:
        cli.main(prog_name="builder")
    with report_failures() as reporter:
        run_build(BuildOptions(find_site_root(), Path(OUTPUT_DIRECTORY).resolve()), reporter)
    # A normal exit frees each object, which adds 3% to a build after an edit.
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
