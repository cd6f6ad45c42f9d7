"""An IPython shell that runs magics in the post's namespace, and sends its displays to the page."""

import subprocess
import sys
from pathlib import Path
from typing import Any, override

from IPython.core.displaypub import DisplayPublisher
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from builder.worker import display_hooks


class _PagePublisher(DisplayPublisher):
    @override
    def publish(self, data: Any, metadata: Any = None, *_: Any, **options: Any) -> None:
        display_id = (options.get("transient") or {}).get("display_id")
        update = options.get("update", False)
        display_hooks.display(data, raw=True, metadata=metadata, display_id=display_id, update=update)

    @override
    def clear_output(self, wait: bool = False) -> None:
        display_hooks.clear_output(wait)


class _PostShell(InteractiveShell):
    """Raises every error, where an interactive shell would print it and continue."""

    @override
    def showtraceback(self, *_: Any, **__: Any) -> None:
        raise  # noqa: PLE0704, RUF100

    @override
    def enable_gui(self, gui: object = None) -> None:
        """A build has no event loop for windows."""

    @override
    def init_virtualenv(self) -> None:
        """The environment is builder's own."""

    @override
    def init_prompts(self) -> None:
        """Libraries take `sys.ps1` for a sign of an interactive session."""

    def system(self, command: str) -> None:
        """Run a `!` command with the worker's own standard streams."""
        status = subprocess.call(self.var_expand(command, depth=1), shell=True)  # type: ignore[no-untyped-call]
        self.user_ns["_exit_code"] = status

    @override
    def run_cell(self, raw_cell: str, *_: Any, **__: Any) -> Any:
        """Run the body of a magic such as `%%capture`."""
        result = super().run_cell(raw_cell, silent=True)  # type: ignore[no-untyped-call]
        result.raise_error()
        return result

    @override
    def show_usage_error(self, exc: UsageError) -> None:
        raise exc


def create_shell(job_directory: Path) -> InteractiveShell:
    """Return a shell for `__main__` that reads no profile and keeps no history."""
    config = Config()
    config.HistoryManager.enabled = False
    config.InteractiveShell.colors = "nocolor"
    config.InteractiveShell.display_page = True
    (job_directory / "ipython").mkdir(exist_ok=True)
    shell = _PostShell.instance(
        config=config,
        user_module=sys.modules["__main__"],
        ipython_dir=str(job_directory / "ipython"),
        display_pub_class=_PagePublisher,
    )
    display_hooks.install_builtin_display()
    return shell
