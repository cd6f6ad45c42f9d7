"""Renders one figure as SVG, once for each language whose labels change it."""

import io
import math
import re
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import matplotlib
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.category import StrCategoryFormatter
from matplotlib.collections import QuadMesh
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, FuncFormatter
from matplotlib.transforms import Bbox
from msgspec.structs import replace

from builder.protocol import outputs
from builder.protocol.messages import LabelTranslations
from builder.protocol.outputs import SvgImage
from builder.worker.plots.style import STYLE
from builder.worker.plots.svg import has_dark_colors, minify_svg, replace_text
from builder.worker.plots.text_metrics import TextMeasurer

_POINTS_PER_INCH = 72
_MAX_AVERAGE_LETTER_WIDTH = 0.7
_DEFAULT_RASTER_DPI = 180
_MAX_VECTOR_MARKS = 3_000
_MAX_VECTOR_VERTICES = 20_000
_MAX_TEXT_OFFSET_POINTS = 5_000
_SAVE_PARAMETERS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "builder",
    "svg.image_inline": True,
    "savefig.bbox": None,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_MARGIN_PARAMETERS = ("left", "right", "top", "bottom", "wspace", "hspace")


def export_figure(figure: Figure, labels: LabelTranslations, dpi: float = 0) -> tuple[outputs.Figure, set[str]]:
    """Return the output for `figure`, and the strings in it as the code wrote them. `dpi` is that of raster parts."""
    dpi = dpi or _DEFAULT_RASTER_DPI
    _rasterize_dense_axes(figure)
    _apply_default_layout(figure)
    image, strings = _render_svg(figure, {}, dpi)
    translations = {}
    for language, table in sorted(labels.items()):
        changed = {text: table[string] for text, string in strings.items() if string in table}
        if not changed:
            continue
        if all(_can_replace_without_layout(text, label, figure) for text, label in changed.items()):
            replacements = {strings[text]: label for text, label in changed.items()}
            translations[language] = replace(image, svg=replace_text(image.svg, replacements))
        else:
            translations[language] = _render_svg(figure, table, dpi)[0]
    return outputs.Figure(image, translations), set(strings.values())


def _rasterize_dense_axes(figure: Figure) -> None:
    for axes in filter(_is_dense, figure.axes):
        for artist in (*axes.collections, *axes.lines, *axes.patches):
            artist.set_rasterized(True)


def _apply_default_layout(figure: Figure) -> None:
    """Keep the panels of a figure from overlapping, unless the author has laid them out."""
    panels = [axes for axes in figure.axes if axes.get_subplotspec() and axes.get_label() != "<colorbar>"]
    if len(panels) < 2 or figure.get_layout_engine() is not None:
        return
    for name in _MARGIN_PARAMETERS:
        key: Any = f"figure.subplot.{name}"
        if getattr(figure.subplotpars, name) != STYLE.get(key, matplotlib.rcParamsDefault[key]):
            return
    figure.set_layout_engine("tight")


def _is_dense(axes: Any) -> bool:
    mark_count = len(axes.patches) + len(axes.lines)
    vertex_count = 0
    for line in axes.lines:
        vertex_count += len(line.get_xydata())
        if line.get_marker() not in ("None", "none", "", None):
            mark_count += len(line.get_xydata())
    for collection in axes.collections:
        if isinstance(collection, QuadMesh):
            mark_count += collection.get_coordinates().size // 2  # type: ignore[attr-defined, union-attr, unused-ignore]
        else:
            paths = collection.get_paths()
            mark_count += max(len(collection.get_offsets()), len(paths))
            vertex_count += sum(len(path.vertices) for path in paths)
    return mark_count > _MAX_VECTOR_MARKS or vertex_count > _MAX_VECTOR_VERTICES


def _can_replace_without_layout(text: Text, label: str, figure: Figure) -> bool:
    """Return whether `text` is a centred title or axis label, and `label` fits in its position."""
    if not re.fullmatch(r"[^$\n\\]+", text.get_text() + label) or text.get_wrap() or text.get_bbox_patch():
        return False
    if text.get_path_effects() or text.get_usetex() or text.get_horizontalalignment() != "center":
        return False
    letter_count = sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in label)
    label_width = letter_count * text.get_fontproperties().get_size_in_points() * _MAX_AVERAGE_LETTER_WIDTH
    for axes in figure.axes:
        width, height = axes.get_position().size * figure.get_size_inches() * _POINTS_PER_INCH
        if text is axes.title or text is axes.xaxis.label:
            return bool(label_width <= width)
        if text is axes.yaxis.label:
            return bool(label_width <= height)
    return False


def _render_svg(figure: Figure, labels: dict[str, str], dpi: float) -> tuple[SvgImage, dict[Text, str]]:
    buffer = io.StringIO()
    with _patch_text_rendering(labels) as (strings, extents), matplotlib.rc_context(_SAVE_PARAMETERS):
        figure.savefig(buffer, format="svg", dpi=dpi, metadata=_NO_METADATA)
    svg = minify_svg(buffer.getvalue(), _find_names(figure))
    width, height = figure.get_size_inches() * _POINTS_PER_INCH
    # Growing the view to hold all the text gives what a tight layout would, without a second rendering.
    view = Bbox.union([Bbox.from_bounds(0, 0, width, height), *extents])
    left = math.floor(view.x0)
    top = math.floor(height - view.y1)
    view_box = (left, top, math.ceil(view.x1) - left, math.ceil(height - view.y0) - top)
    return SvgImage(svg, view_box, _has_opaque_background(figure, list(strings)) or has_dark_colors(svg)), strings


def _has_opaque_background(figure: Figure, texts: list[Text]) -> bool:
    """Return whether any of `texts` is drawn on a colour that does not follow the page."""
    patches: list[Any] = [figure.patch, *(axes.patch for axes in figure.axes)]
    patches += filter(None, (text.get_bbox_patch() for text in texts))
    patches += [legend.get_frame() for legend in _list_legends(figure)]
    if any(patch.get_visible() and to_rgba(patch.get_facecolor())[3] for patch in patches):
        return True
    for axes in figure.axes:
        if axes.texts and (axes.images or any(isinstance(collection, QuadMesh) for collection in axes.collections)):
            return True
    return False


def _list_legends(figure: Figure) -> list[Legend]:
    return [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]


def _find_names(figure: Figure) -> set[str]:
    """Return the category labels and legend entries. These keep their dots even if they look like numbers."""
    names = {text.get_text() for legend in _list_legends(figure) for text in legend.get_texts()}
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            formatter = axis.get_major_formatter()
            has_explicit_labels = isinstance(formatter, FuncFormatter) and hasattr(formatter.func, "args")
            if has_explicit_labels or isinstance(formatter, StrCategoryFormatter | FixedFormatter):
                names |= {tick.label1.get_text() for tick in axis.majorTicks}
    return names


@contextmanager
def _patch_text_rendering(labels: dict[str, str]) -> Iterator[tuple[dict[Text, str], list[Bbox]]]:
    """Translate and measure text while it is drawn. This reaches ticks too, which each rendering creates anew."""
    strings: dict[Text, str] = {}
    extents: list[Bbox] = []
    get_text = Text.get_text
    draw_text = Text.draw
    draw_legend = Legend.draw
    compute_layout = Text._get_layout  # type: ignore[attr-defined]
    layouts: dict[tuple[object, ...], object] = {}

    def get_translated_text(text: Text) -> str:
        string = get_text(text)
        return labels.get(string, string)

    def get_cached_layout(text: Text, renderer: object) -> object:
        """matplotlib lays out each tick label four times in one rendering."""
        if text.get_wrap():
            return compute_layout(text, renderer)
        alignment = (text.get_horizontalalignment(), text.get_verticalalignment(), text.get_rotation())
        key = (text, renderer, text.get_text(), text.figure.dpi, hash(text.get_fontproperties()), alignment)
        if key not in layouts:
            layouts[key] = compute_layout(text, renderer)
        return layouts[key]

    def measure_artist(artist: Text | Legend, renderer: Any) -> None:
        extent = type(artist).get_window_extent(artist, renderer)  # type: ignore[arg-type]
        if all(math.isfinite(edge) and abs(edge) < _MAX_TEXT_OFFSET_POINTS for edge in extent.extents):
            extents.append(extent.padded(1))

    def draw_and_measure_text(text: Text, renderer: Any) -> None:
        draw_text(text, renderer)
        if text.get_visible() and get_text(text):
            strings[text] = get_text(text)
            if not (text.get_clip_on() and text.get_clip_box()):
                measure_artist(text, renderer)

    def draw_and_measure_legend(legend: Legend, renderer: Any) -> None:
        draw_legend(legend, renderer)
        if legend.get_visible() and legend.get_bbox_to_anchor().bounds != legend.parent.bbox.bounds:
            measure_artist(legend, renderer)

    measurer = TextMeasurer()
    patches = [
        (Text, "get_text", get_translated_text),
        (Text, "draw", draw_and_measure_text),
        (Text, "_get_layout", get_cached_layout),
        (Legend, "draw", draw_and_measure_legend),
        (
            RendererSVG,
            "get_text_width_height_descent",
            lambda *arguments, **keywords: measurer.measure_text(*arguments, **keywords),
        ),
        (RendererSVG, "_get_font_height_metrics", measurer.get_height_metrics),
    ]
    with ExitStack() as stack:
        for owner, name, replacement in patches:
            if name in vars(owner):
                stack.callback(setattr, owner, name, vars(owner)[name])
            else:
                stack.callback(delattr, owner, name)
            setattr(owner, name, replacement)
        yield strings, extents


def ignore_glyph_warnings() -> None:
    """The browser draws the text with its own fonts, so a glyph that matplotlib lacks is no defect."""
    warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support \w+ natively")
