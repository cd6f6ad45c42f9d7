"""Sends `display()` and each library's `show()` to the page, so that none opens a window or a browser."""

import builtins
import itertools
from typing import Any

from builder.tracing.import_hooks import register_post_import_hook
from builder.worker.display import OutputCollector

_display_numbers = itertools.count(1)


class DisplayHandle:
    """Shows or replaces the displays that have one id."""

    def __init__(self, display_id: str) -> None:
        self.display_id = display_id

    def display(self, value: object, **options: Any) -> None:
        display(value, display_id=self.display_id, **options)

    def update(self, value: object, **options: Any) -> None:
        update_display(value, display_id=self.display_id, **options)


def display(
    *values: Any,
    raw: bool = False,
    metadata: Any = None,
    display_id: str | bool | None = None,
    update: bool = False,
    clear: bool = False,
    **_options: object,
) -> DisplayHandle | None:
    """Show each value in the page. The arguments are those of `IPython.display.display`."""
    collector = OutputCollector.current
    if collector is None:
        return None
    if clear:
        collector.clear_outputs(wait=True)

    def show_values() -> None:
        for value in values:
            if raw:
                for output in collector.formatter.format_bundle(value, metadata):
                    collector.add_output(output)
            else:
                collector.show_value(value)

    if not display_id:
        show_values()
        return None
    if display_id is True:
        display_id = f"display-{next(_display_numbers)}"
    with collector.collect_outputs() as outputs:
        show_values()
    collector.update_display(display_id, outputs)
    if not update:
        collector.add_display(display_id, outputs)
    return DisplayHandle(display_id)


def update_display(value: object, *, display_id: str, **options: Any) -> None:
    """Replace the displays that have `display_id`."""
    display(value, display_id=display_id, **(options | {"update": True}))


def clear_output(wait: bool = False) -> None:
    """Remove what the current cell has shown."""
    if OutputCollector.current:
        OutputCollector.current.clear_outputs(wait=wait)


def _publish_display_data(data: Any, metadata: Any = None, *_: object, **options: Any) -> None:
    display_id = (options.get("transient") or {}).get("display_id")
    display(data, raw=True, metadata=metadata, display_id=display_id, update=options.get("update", False))


def _show_first_argument(value: object, *_arguments: object, **_options: object) -> None:
    display(value)


def _show_open_figures(*_arguments: object, **_options: object) -> None:
    if OutputCollector.current and OutputCollector.current.figures:
        OutputCollector.current.figures.show_open_figures()


def _do_nothing(*_arguments: object, **_options: object) -> None:
    """Stands in for a function that sets up a notebook."""


def _patch_module(module_name: str, **replacements: object) -> None:
    register_post_import_hook(module_name, lambda module: vars(module).update(replacements))


def _patch_altair(altair: Any) -> None:
    altair.TopLevelMixin.show = _show_first_argument


def install_builtin_display() -> None:
    """Make `display` available without an import, as in a notebook."""
    builtins.display = display  # type: ignore[attr-defined]


def install_display_hooks() -> None:
    """Replace the display functions of each library, as soon as it is imported."""
    install_builtin_display()
    _patch_module("matplotlib.pyplot", show=_show_open_figures)
    _patch_module(
        "IPython.core.display_functions",
        display=display,
        update_display=update_display,
        clear_output=clear_output,
        publish_display_data=_publish_display_data,
    )
    _patch_module("plotly.io._renderers", show=_show_first_argument)
    _patch_module("plotly.offline.offline", init_notebook_mode=_do_nothing)
    _patch_module("bokeh.io.showing", show=_show_first_argument)
    _patch_module("bokeh.io.output", output_notebook=_do_nothing)
    register_post_import_hook("altair", _patch_altair)
