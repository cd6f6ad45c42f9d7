"""What the text of a post's code says that it needs. Nothing is run."""

import posixpath
import re
import sys
from collections.abc import Iterable
from pathlib import PurePosixPath

from builder.protocol.packages import get_distribution_name

_IMPORT = re.compile(r"(?m)^[ \t]*(?:from +(\w+)[\w.]* +import\b|import +([\w., ]+?) *(?:[#;]|$))")
_STRING = re.compile(r"""(['"])([^'"\n]{1,300})\1""")
_PROVIDED_MODULES = {"builder", "IPython", "google", "ipykernel", *sys.stdlib_module_names}


def _list_imported_modules(code: str) -> set[str]:
    names = (name for package, modules in _IMPORT.findall(code) for name in (package or modules).split(","))
    return {re.split(r"[. ]", name.strip())[0] for name in names} - {""}


def list_requirements(codes: Iterable[str], site_paths: Iterable[str]) -> list[str]:
    """Return the distributions that `codes` import, other than the modules among `site_paths`."""
    modules = set[str]().union(*map(_list_imported_modules, codes))
    own_modules = {name for path in site_paths if path.endswith(".py") for name in PurePosixPath(path[:-3]).parts}
    names = {get_distribution_name(name).strip("_") for name in modules - own_modules - _PROVIDED_MODULES}
    if "altair" in names:
        names.add("vl-convert-python")
    return sorted(filter(str.isascii, names), key=str.lower)


def list_named_files(code: str, directory: str, site_paths: set[str]) -> set[str]:
    """Return those of `site_paths` that `code`, which runs in `directory`, imports or may name in a string."""
    names = {text for _, text in _STRING.findall(code)} | {f"{name}.py" for name in _list_imported_modules(code)}
    paths = {posixpath.normpath(f"{directory}/{name}") for name in names}
    nearby_paths = (path for path in site_paths if path.startswith(f"{directory}/"))
    return (paths & site_paths) | {path for path in nearby_paths if posixpath.basename(path) in names}
