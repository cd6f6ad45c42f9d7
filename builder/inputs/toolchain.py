"""The versions of Python, builder and the installed packages, which cached work depends on."""

import os
import sys
import sysconfig
from typing import NamedTuple

from builder.core.hashing import compute_digest
from builder.inputs import kinds
from builder.inputs.environment import THREAD_COUNT_VARIABLES
from builder.inputs.installation import PACKAGE_DIRECTORY, get_import_path, is_installed
from builder.inputs.snapshot import InputSnapshot

# The interpreter or the C library reads these, so no hook sees the read.
_AMBIENT_VARIABLES = ("TZ", "PYTHONWARNINGS", "PYTHONOPTIMIZE", *THREAD_COUNT_VARIABLES)


class Toolchain(NamedTuple):
    """What every run and every rendered page depends on."""

    runtime: dict[str, str]
    """The parts that every run depends on, by the name that a report gives them."""
    packages_digest: str
    """A hash of all installed packages. A run depends only on those that it uses."""


def inspect_toolchain(snapshot: InputSnapshot) -> Toolchain:
    """Return the current toolchain, recording its files in `snapshot`."""
    source_files = [path for path in snapshot.walk_files(PACKAGE_DIRECTORY) if path.endswith(".py")]
    extra_import_path = [
        directory.removeprefix(str(snapshot.root))
        for directory in get_import_path()
        if not is_installed(directory) and directory != os.path.dirname(PACKAGE_DIRECTORY)
    ]
    runtime = {
        "Python": f"{sys.implementation.name} {sys.version.split()[0]} {sysconfig.get_platform()}",
        "builder": compute_digest(repr([snapshot.get_state(kinds.MODULE, path) for path in source_files])),
        "the import path": compute_digest(repr(extra_import_path)),
    }
    for name in _AMBIENT_VARIABLES:
        runtime[f"the variable {name}"] = snapshot.get_state(kinds.VARIABLE, name)
    return Toolchain(runtime, compute_digest(repr(sorted(snapshot.package_providers.items()))))
