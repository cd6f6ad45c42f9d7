"""Finds the libraries that can be imported before a post starts, without the post being able to tell."""

import ast
import os
import re
import sys
import warnings
from collections.abc import Iterable
from functools import lru_cache

from builder.protocol.expressions import PARSE_ERRORS
from builder.protocol.magics import remove_skipped_magics
from builder.protocol.paths import get_import_directories

# These start no thread and read no data on import. Posts that share a prefix of this order share a fork server.
_PRELOADABLE_PACKAGES = (
    *("numpy", "pandas", "matplotlib", "seaborn", "scipy", "sklearn", "statsmodels", "sympy", "PIL", "plotly"),
    "altair",
)
# Importing one of these first has no effect on how the packages above are imported.
_NEUTRAL_PACKAGES = {"builder", "polars", "duckdb", "pyarrow", "IPython", "tqdm", "bokeh", *sys.stdlib_module_names}
# Importing a key changes the packages in its value.
_SIDE_EFFECTS = {"seaborn": {"matplotlib", "pandas"}, "matplotlib": {"PIL"}}
_CHANGES_IMPORTS = re.compile(r"environ|putenv|dotenv|sys\.(path|modules|meta_path)|%(set_)?env")


class _ImportScanner:
    """Follows the top-level statements of a post and its modules, up to the first that could affect an import."""

    def __init__(self, directories: list[str]) -> None:
        self.modules: set[str] = set()
        self.sources: list[str] = []
        self._directories = directories
        self._scanned_paths: set[str] = set()
        self._used_packages: set[str] = set()
        """The packages that were imported before some other statement ran."""

    def scan_source(self, source: str) -> bool:
        """Return False if the scan must stop."""
        self.sources.append(source)
        for statement in _summarize_statements(source):
            if statement is None:
                return False
            if not statement:
                self._used_packages = {name.partition(".")[0] for name in self.modules}
            if not all(map(self._scan_import, statement)):
                return False
        return True

    def _scan_import(self, name: str) -> bool:
        package = name.partition(".")[0]
        if self._find_user_module(package):
            path = self._find_user_module(name)
            if path is None or path in self._scanned_paths or os.path.isdir(path):
                return True
            self._scanned_paths.add(path)
            try:
                with open(path, errors="replace") as file:
                    return self.scan_source(file.read())
            except OSError:
                return False
        if package not in _PRELOADABLE_PACKAGES:
            return package in _NEUTRAL_PACKAGES
        if package not in self.modules and not self._used_packages.isdisjoint(_SIDE_EFFECTS.get(package, ())):
            return False
        if name.rpartition(".")[2].islower() or name.startswith("PIL"):
            self.modules |= {package, name}
        return True

    def _find_user_module(self, name: str) -> str | None:
        for directory in self._directories:
            base = os.path.join(directory, *name.split("."))
            for path in (f"{base}.py", os.path.join(base, "__init__.py"), base):
                if os.path.exists(path):
                    return path
        return None


@lru_cache(maxsize=1024)
def _summarize_statements(source: str) -> list[list[str] | None]:
    """Return, for each top-level statement, the modules that it imports, or None if it could affect later imports."""
    may_change_imports = bool(_CHANGES_IMPORTS.search(source))
    if "import" not in source:
        return [None if may_change_imports else []]
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(remove_skipped_magics(source)).body
    except PARSE_ERRORS:
        return [None]
    summaries: list[list[str] | None] = []
    for statement in statements:
        match statement:
            case ast.Import(names=aliases) if not getattr(statement, "is_lazy", False):
                summaries.append([alias.name for alias in aliases])
            case ast.ImportFrom(module=str(module), names=aliases, level=0) if not getattr(statement, "is_lazy", False):
                # Only a name that is imported from a top-level package is likely to be a module.
                submodules = [f"{module}.{alias.name}" for alias in aliases if "." not in module and alias.name != "*"]
                summaries.append([module, *submodules])
            case _:
                summaries.append(None if may_change_imports else [])
    return summaries


def find_preloadable_modules(root: str, source_path: str, cell_sources: Iterable[str]) -> tuple[str, ...]:
    """Return the modules to import before the cells of the post at `source_path` run, in canonical order."""
    scanner = _ImportScanner(get_import_directories(root, source_path))
    is_complete = all(scanner.scan_source(source) for source in cell_sources)
    modules = scanner.modules
    if "seaborn" in modules:
        modules |= {"numpy", "pandas", "matplotlib", "matplotlib.pyplot"}
    if not modules.isdisjoint(("pandas", "matplotlib", "scipy", "sklearn", "statsmodels")):
        modules.add("numpy")
    # NumPy imports this on first use. A post that does not use it cannot tell that it is loaded.
    if "numpy" in modules:
        modules.add("numpy.random")
    if "plotly" in modules:  # Showing any chart imports this, and with it IPython.
        modules.add("plotly.io._renderers")
    if is_complete and "pandas" in modules and any(".plot" in source for source in scanner.sources):
        modules |= {"matplotlib", "matplotlib.pyplot"}
    return tuple(sorted(modules, key=lambda name: (_PRELOADABLE_PACKAGES.index(name.partition(".")[0]), name)))
