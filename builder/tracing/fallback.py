"""Finds native code that can read files without Python seeing it."""

import sys
from collections.abc import Iterable
from importlib.machinery import EXTENSION_SUFFIXES

# Native code that is known to open files through Python, or not at all.
_TRACEABLE_PACKAGES = {
    *("numpy", "scipy", "matplotlib", "PIL", "pandas", "sklearn", "statsmodels", "contourpy", "kiwisolver"),
    *("fontTools", "msgspec", "markupsafe", "yaml", "bottleneck", "numexpr", "gmpy2", "charset_normalizer", "psutil"),
    *("threadpoolctl", "rpds", "orjson", "tornado", "vl_convert", "builder"),
    # pandas loads these wherever pyarrow is installed. pyarrow's readers are other modules.
    *("pyarrow.lib", "pyarrow._compute"),
} | sys.stdlib_module_names
_UNTRACEABLE_MODULES = ("_dbm", "_gdbm", "_tkinter", "PIL._imagingft", "scipy.io._fast_matrix_market._fmm_core")
_UNTRACEABLE_IF_IMPORTED_DIRECTLY = {"pyarrow", "cffi"}


def is_traceable_package(module_name: str) -> bool:
    """Return whether the native code of the module is known to read files only through Python."""
    if module_name.startswith(_UNTRACEABLE_MODULES):
        return False
    return module_name in _TRACEABLE_PACKAGES or module_name.partition(".")[0] in _TRACEABLE_PACKAGES


def get_extension_file(module_name: str) -> str | None:
    """Return the path of a loaded extension module, or None for any other module."""
    path = getattr(sys.modules.get(module_name), "__dict__", {}).get("__file__")
    if isinstance(path, str) and path.endswith(tuple(EXTENSION_SUFFIXES)):
        return path
    return None


def find_untraceable_packages(module_names: Iterable[str], imported_packages: set[str]) -> set[str]:
    """Return the packages with untraceable native code, among `module_names` and the author's `imported_packages`."""
    packages = imported_packages & _UNTRACEABLE_IF_IMPORTED_DIRECTLY
    for name in module_names:
        if get_extension_file(name) and not is_traceable_package(name):
            packages.add(name.partition(".")[0].strip("_"))
    return packages
