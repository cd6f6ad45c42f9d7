"""Environment variables as dependencies. Only hashes of their values are ever stored."""

import os
import re

from builder.core.files import MISSING
from builder.core.hashing import compute_digest

THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_SHELL_STATE_VARIABLES = {"_", "OLDPWD", "PWD", "SHLVL"}
_MACHINE_VARIABLE = re.compile(
    # The user, the shell and the terminal.
    r"_|HOME|PATH|PATHEXT|(OLD)?PWD|SHLVL|SHELL|USER(NAME|PROFILE|DOMAIN.*)?|LOGNAME|MAIL|HOSTNAME|TE?MP(DIR)?|PS\d"
    r"|(COLOR)?TERM(_.*|INFO)?|COLUMNS|LINES|(NO|FORCE)_COLOR|LS_COLORS|TMUX.*|STY|WINDOWID|(ITERM|KITTY|VTE|WT)_.*"
    # The desktop session.
    r"|(WAYLAND_)?DISPLAY|XAUTHORITY|(XDG|DBUS|SSH|GPG|GNOME|SYSTEMD|VSCODE|WSL|XPC)_.*|SESSION_MANAGER"
    r"|(LOCAL)?APPDATA|SYSTEMROOT|INVOCATION_ID|JOURNAL_STREAM|MEMORY_PRESSURE_.*"
    # The Python installation, and builder's own switches.
    r"|VIRTUAL_ENV.*|(CONDA|UV|PYENV|PYTEST|BUILDER)_.*|PYTHON.*|MPLCONFIGDIR"
    # The CI run.
    r"|CI|(CI|GITHUB|GITLAB|RUNNER|ACTIONS|CIRCLE|BUILDKITE)_.*|Image(OS|Version)"
)


def is_machine_variable(name: str) -> bool:
    """Return whether the variable `name` describes the machine, the session or the CI run."""
    return bool(_MACHINE_VARIABLE.fullmatch(name))


def hash_variable(name: str) -> str:
    """Return a hash of the variable's value, or `MISSING`. The name "*" stands for the whole environment."""
    if name == "*":
        return compute_digest(
            repr(sorted(item for item in os.environ.items() if item[0] not in _SHELL_STATE_VARIABLES))
        )
    if name not in os.environ:
        return MISSING
    return compute_digest(f"{name}={os.environ[name]}")


def hash_inherited_variables(prefix: str) -> dict[str, str]:
    """Return a hash of each variable whose name starts with `prefix`, except machine variables."""
    names = sorted(name for name in os.environ if name.startswith(prefix) and not is_machine_variable(name))
    return {name: hash_variable(name) for name in names}
