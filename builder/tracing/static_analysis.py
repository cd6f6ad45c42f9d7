"""What the author's source code refers to. This covers the inputs that no hook or system call reveals."""

import ast
import re
import warnings

from builder.protocol.expressions import PARSE_ERRORS
from builder.tracing.clock import TIME_ARGUMENT_COUNTS

# SQL, a script or a date string that reads the clock.
_CLOCK_IN_TEXT = re.compile(
    r"(?i)^(now|today)$|\bcurrent_(date|time|timestamp|localtimestamp)\b|\bget_current_time|\bsys\.(date|time)\("
    r"|\b(now|utcnow|today)\(\s*\)|\b(date|datetime|julianday|strftime|unixepoch)\([^()]*'now'|\btime\.time\(\)"
)

# A function may run where no hook is installed, as in a spawned process, and a native library has its own `now`.
_CLOCK_METHODS = {"now", "utcnow", "today"}
_CLOCK_FUNCTIONS = {"time", "time_ns", "clock_gettime", "clock_gettime_ns"}


class SourceSymbols:
    """The modules, names and strings in some source code, and whether it reads the clock."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self.names: set[str] = set()
        self.strings: set[str] = set()
        self.reads_clock = False
        self._time_module_aliases = {"time"}

    @property
    def packages(self) -> set[str]:
        """The top-level packages of `modules`."""
        return {module.partition(".")[0] for module in self.modules}

    def add_source(self, source: str | bytes) -> None:
        """Add the symbols of `source`. Invalid code has none, and running it reports the error."""
        try:
            with warnings.catch_warnings(action="ignore"):
                self.add_tree(ast.parse(source))
        except PARSE_ERRORS:
            return

    def add_tree(self, tree: ast.AST) -> None:
        """Add the symbols of a parsed module, statement or expression."""
        for node in ast.walk(tree):
            match node:
                case ast.Name(id=name):
                    self.names.add(name)
                case ast.Constant(value=str(text)):
                    self.strings.add(text)
                    self.reads_clock |= bool(_CLOCK_IN_TEXT.search(text))
                case ast.Attribute(value=owner, attr=name):
                    self.names.add(name)
                    self.reads_clock |= name in _CLOCK_METHODS or (name in _CLOCK_FUNCTIONS and self._is_time(owner))
                case ast.Call(func=ast.Attribute(value=owner, attr=name), args=arguments) if self._is_time(owner):
                    self.reads_clock |= len(arguments) < TIME_ARGUMENT_COUNTS.get(name, 0)
                case ast.Import(names=aliases):
                    self.modules.update(alias.name for alias in aliases)
                    self._time_module_aliases.update(
                        alias.asname or "time" for alias in aliases if alias.name == "time"
                    )
                case ast.ImportFrom(module=str(module), names=aliases, level=0):
                    names = {alias.name for alias in aliases}
                    self.names |= names
                    self.modules.update([module, *(f"{module}.{name}" for name in names)])
                    self.reads_clock |= module == "time" and bool(
                        names & {"*", *_CLOCK_FUNCTIONS, *TIME_ARGUMENT_COUNTS}
                    )

    def _is_time(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id in self._time_module_aliases
