"""Where Python, the installed packages and builder are, and what each installed distribution provides."""

import os
import re
import sys
import sysconfig
from functools import cache
from itertools import groupby

from builder.core.hashing import compute_digest

PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
PACKAGE_DIRECTORY_NAMES = ("site-packages", "dist-packages")
METADATA_SUFFIXES = (".dist-info", ".egg-info")
ENTRY_POINTS = "entry-points"
"""A pseudo package that every distribution with entry points provides."""

_INSTALL_SPECIFIC_ENTRY = re.compile(r"\.\.|bin$|.*\.dist-info$|.*\.pth,|.*__editable__")


def get_import_path() -> list[str]:
    """Return `sys.path` without the entry that depends on how builder was started."""
    if sys.flags.safe_path:
        return sys.path
    return sys.path[1:]


@cache
def get_install_directories() -> tuple[str, ...]:
    """Return the directories whose files change only through an install. Each ends with a separator."""
    directories = [PACKAGE_DIRECTORY, sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib")]
    directories += [entry for entry in sys.path if entry.endswith((*PACKAGE_DIRECTORY_NAMES, ".zip"))]
    directories += [os.path.join(sys.base_prefix, "DLLs"), os.path.join(sys.prefix, "share")]
    spellings = {*directories, *map(os.path.realpath, directories)}
    return tuple(os.path.join(directory, "") for directory in sorted(spellings))


def is_installed(path: str) -> bool:
    """Return whether the absolute `path` is in one of the install directories."""
    return (path + os.sep).startswith(get_install_directories())


def get_package_name(entry: str) -> str:
    """Return the package that a site-packages entry or a distribution name stands for, in lower case."""
    if entry.endswith(METADATA_SUFFIXES):
        entry = entry.rpartition(".")[0].partition("-")[0]
        return re.sub(r"[._]+", "_", entry).lower()
    return entry.partition(".")[0].replace("-", "_").lower()


def summarize_record(record: bytes) -> str:
    """Return a hash of a distribution's RECORD file, then the packages that it provides, separated by spaces.

    Lines that depend on the install location are left out, so that the hash is the same in every environment.
    """
    lines = sorted(line for line in record.decode(errors="replace").splitlines() if ".pyc," not in line)
    portable_lines: list[str] = []
    names = set()
    for entry, entry_lines in groupby(lines, key=lambda line: line.partition("/")[0]):
        if not _INSTALL_SPECIFIC_ENTRY.match(entry):
            portable_lines += entry_lines
            names.update(re.findall(r"^\w+", entry.lower()))
    if b"/entry_points.txt," in record:
        names.add(ENTRY_POINTS)
    return " ".join([compute_digest("".join(portable_lines)), *sorted(names)])
