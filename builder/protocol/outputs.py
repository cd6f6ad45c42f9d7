"""The values and outputs that code produces, independent of any language.

These structs are the frozen format. Every tag and field name is pinned, so that a rename in the code cannot change it.
A new tag or field needs a new format version: see docs/contributing.md.
"""

from msgspec import Struct, field


class TaggedStruct(Struct, frozen=True, tag_field="type", omit_defaults=True):
    """The base of the structs that appear in unions."""


class TextValue(TaggedStruct, frozen=True, tag="text"):
    """A string, shown as plain text."""

    text: str = field(name="text")


class NumberValue(TaggedStruct, frozen=True, tag="number"):
    """A number as Python formatted it, such as 1,234.50 or 1.3e+05. A page substitutes its own separators."""

    text: str = field(name="text")


class DateTimeValue(TaggedStruct, frozen=True, tag="moment"):
    """A month, a date, or a date and time, in ISO 8601."""

    iso: str = field(name="iso")
    format_spec: str = field(name="spec", default="")


class Markdown(TaggedStruct, frozen=True, tag="markdown"):
    """Markdown, as a value or as an output."""

    text: str = field(name="text")


class SequenceValue(TaggedStruct, frozen=True, tag="sequence"):
    """A tuple, list or similar container, whose items each follow the page's locale."""

    items: tuple[Value, ...] = field(name="items")
    opening: str = field(name="opening", default="")
    closing: str = field(name="closing", default="")
    separator: str = field(name="separator", default=", ")


Value = TextValue | NumberValue | DateTimeValue | Markdown | SequenceValue
Row = tuple[Value | None, ...]

STDOUT = "stdout"
STDERR = "stderr"
TRACEBACK = "error"
REPR = "value"


class TextOutput(TaggedStruct, frozen=True, tag="printed"):
    """Preformatted text."""

    text: str = field(name="text")
    stream: str = field(name="stream")
    """`STDOUT`, `STDERR`, `TRACEBACK` or `REPR`."""


class HtmlOutput(TaggedStruct, frozen=True, tag="html"):
    """Raw HTML."""

    html: str = field(name="html")


class ImageOutput(TaggedStruct, frozen=True, tag="image"):
    """An image, audio or video file."""

    suffix: str = field(name="suffix")
    data: bytes = field(name="data")
    width: int = field(name="width", default=0)
    """In CSS pixels, or 0 for the file's own size."""


class Chart(TaggedStruct, frozen=True, tag="chart"):
    """A chart that a script draws in the browser."""

    library: str = field(name="library")
    """"plotly", "vega" or "bokeh"."""
    spec: str = field(name="spec")
    """JSON."""


class UnsupportedOutput(TaggedStruct, frozen=True, tag="unsupported"):
    """An output that has no form that a static page can show."""

    description: str = field(name="description")


class Table(TaggedStruct, frozen=True, tag="table"):
    """A table of values. None is a missing value."""

    headers: tuple[Value, ...] = field(name="headers")
    rows: tuple[Row, ...] = field(name="rows")
    highlighted_cells: tuple[tuple[int, int], ...] = field(name="best", default=())
    index_column_count: int = field(name="index_columns", default=0)
    omitted_row_count: int = field(name="omitted", default=0)
    """The number of rows that are left out of the middle."""


class SvgImage(Struct, frozen=True, omit_defaults=True):
    """One rendering of a matplotlib figure."""

    svg: str = field(name="svg")
    """The content of the `svg` element. A `text` element of class `n` holds a number."""
    view_box: tuple[int, int, int, int] = field(name="box")
    needs_light_background: bool = field(name="own_colors", default=False)


class Figure(TaggedStruct, frozen=True, tag="figure"):
    """A matplotlib figure, with a rendering for each language whose labels change it."""

    image: SvgImage = field(name="drawing")
    translations: dict[str, SvgImage] = field(name="translations", default={})


class Control(Struct, frozen=True):
    """One input of an explorer."""

    name: str = field(name="name")
    kind: str = field(name="kind")
    """"slider", "select" or "checkbox"."""
    values: tuple[Value, ...] = field(name="values")
    initial_index: int = field(name="start")


class Explorer(TaggedStruct, frozen=True, tag="explorer"):
    """Controls, and the precomputed outputs for each combination of their values."""

    controls: tuple[Control, ...] = field(name="controls")
    frames: tuple[tuple[Output, ...], ...] = field(name="frames")
    """In row-major order: the last control's value changes fastest."""


Output = Markdown | TextOutput | HtmlOutput | ImageOutput | Table | Figure | Explorer | Chart | UnsupportedOutput


class ExecutionResult(Struct, frozen=True):
    """Everything that one run of a post produced."""

    cells: tuple[tuple[Output, ...], ...] = field(name="cells", default=())
    values: dict[str, Value] = field(name="values", default={})
    """By the key of an inline expression."""
    figure_text: tuple[str, ...] = field(name="figure_text", default=())
    """Every string that a figure shows, and that a label could therefore change."""


def format_plain_value(value: Value) -> str:
    """Return `value` as Python formatted it, for reports."""
    if isinstance(value, DateTimeValue):
        return value.iso
    if isinstance(value, SequenceValue):
        return value.opening + value.separator.join(map(format_plain_value, value.items)) + value.closing
    return value.text


def flatten_outputs(outputs: tuple[Output, ...]) -> list[Output]:
    """Return `outputs`, followed by the outputs of every frame of the explorers among them."""
    explorers = [output for output in outputs if isinstance(output, Explorer)]
    return [*outputs, *(output for explorer in explorers for frame in explorer.frames for output in frame)]
