"""`explore()`: every state of an interactive figure, computed at build time."""

import inspect
import math
from collections.abc import Callable, Iterable
from itertools import islice, product
from typing import Any

from builder.core import limits
from builder.protocol.outputs import Control, Explorer, Output
from builder.worker.display import OutputCollector
from builder.worker.numbers import is_number
from builder.worker.values import to_python_scalar, to_value


def explore(function: Callable[..., object], /, **arguments: Iterable[Any]) -> Explorer:
    """Give the reader a control for each argument, and show what `function` returns for their values."""
    collector = OutputCollector.current
    if collector is None:
        raise RuntimeError("explore() works only in a post that builder runs")
    if not arguments:
        raise TypeError("explore() needs values for an argument, as in explore(plot, degree=range(10))")
    choices = {name: _list_choices(name, values) for name, values in arguments.items()}
    if math.prod(map(len, choices.values())) > limits.MAX_EXPLORER_FRAMES:
        raise ValueError(f"these values have more than {limits.MAX_EXPLORER_FRAMES:,} combinations; use fewer")

    defaults = {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}
    controls = tuple(
        _create_control(name, values, defaults.get(name, inspect.Parameter.empty)) for name, values in choices.items()
    )

    def compute_frames() -> list[list[Output]]:
        combinations = (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))
        return [_compute_frame(collector, function, combination) for combination in combinations]

    frames = collector.figures.compute_frames(compute_frames) if collector.figures else compute_frames()
    return Explorer(controls, tuple(map(tuple, frames)))


def _list_choices(name: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(to_python_scalar(values), bool):
        return [bool(values), not values]
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{name} needs a list of values, not {values!r}")
    choices = [to_python_scalar(value) for value in islice(values, limits.MAX_EXPLORER_FRAMES + 1)]
    if not choices:
        raise ValueError(f"{name} has no values")
    return choices


def _create_control(name: str, values: list[Any], default: Any) -> Control:
    kind = "select"
    if len(values) == 2 and all(isinstance(value, bool) for value in values) and values[0] != values[1]:
        kind = "checkbox"
    elif all(map(is_number, values)):
        kind = "slider"
    return Control(name, kind, tuple(map(to_value, values)), _find_initial_index(values, to_python_scalar(default)))


def _find_initial_index(values: list[Any], default: Any) -> int:
    """Return the index of the value that is equal or nearest to `default`, or else 0."""
    if is_number(default) and all(map(is_number, values)):
        return min(range(len(values)), key=lambda index: abs(values[index] - default))
    for index, value in enumerate(values):
        if value is default or (value == default) is True:
            return index
    return 0


def _compute_frame(
    collector: OutputCollector, function: Callable[..., object], arguments: dict[str, Any]
) -> list[Output]:
    with collector.collect_outputs() as outputs:
        try:
            returned = function(**arguments)
        except Exception as error:
            error.add_note(f"(explore called it with {arguments})")
            raise
        if isinstance(returned, tuple):
            collector.show_final_values(*returned)
        else:
            collector.show_final_values(returned)
    if any(isinstance(output, Explorer) for output in outputs):
        raise TypeError("an explorer cannot contain another; give explore() several arguments instead")
    return outputs
