"""The HTML for each kind of output."""

from builder.protocol import outputs
from builder.protocol.outputs import Output, TextOutput
from builder.protocol.tracebacks import remove_source_lines
from builder.render.charts import render_chart
from builder.render.context import RenderContext
from builder.render.explorers import render_explorer
from builder.render.figures import render_media
from builder.render.html_outputs import render_html_output
from builder.render.plots import render_plot
from builder.render.printed_text import collapse_repeated_warnings, render_ansi
from builder.render.tables import render_table
from builder.source.model import CellOptions


def is_picture(output: Output) -> bool:
    """Return whether `output` needs alt text."""
    if isinstance(output, outputs.Explorer):
        return any(map(is_picture, output.frames[0]))
    return isinstance(output, outputs.Figure | outputs.ImageOutput | outputs.Chart)


def render_output(output: Output, alt: str, options: CellOptions, context: RenderContext, id_prefix: str = "") -> str:
    """Return the HTML for `output`. Its ids start with `id_prefix`, or else with a new prefix."""
    id_prefix = id_prefix or f"o{context.get_next_number('output')}"
    match output:
        case TextOutput():
            return _render_text(output, options, context)
        case outputs.Markdown():
            return context.render_computed_markdown(context.translate_label(output.text))
        case outputs.HtmlOutput():
            return render_html_output(output.html, context)
        case outputs.Table():
            return render_table(output, context)
        case outputs.Figure():
            return render_plot(output, alt, id_prefix, context)
        case outputs.ImageOutput():
            attributes = {"class": "output", "width": str(output.width or "")}
            link = context.add_asset(output.data, output.suffix)
            return f"<p>{render_media(link, alt or context.strings['figure'], attributes)}</p>\n"
        case outputs.Chart():
            with context.catch_errors():
                return render_chart(output, alt, context)
        case outputs.Explorer():
            return render_explorer(output, _render_frames(output, alt, options, context, id_prefix), context)
        case outputs.UnsupportedOutput():
            hint = "Show it in another form, or hide it with `#| output: false`."
            context.report_error(
                f"this cell has an output of type {output.description}, which a static page cannot show", hint
            )
    return ""


def _render_frames(
    explorer: outputs.Explorer, alt: str, options: CellOptions, context: RenderContext, id_prefix: str
) -> list[str]:
    figures = (output for output in outputs.flatten_outputs((explorer,)) if isinstance(output, outputs.Figure))
    needs_light_background = any(figure.image.needs_light_background for figure in figures)
    frames = []
    with context.enter_box():
        for frame in explorer.frames:
            pieces = []
            for index, output in enumerate(frame):
                if isinstance(output, outputs.Figure):  # One background for all, so that it does not flash.
                    pieces.append(
                        render_plot(
                            output, alt, f"{id_prefix}-{index}", context, forces_light_background=needs_light_background
                        )
                    )
                else:
                    pieces.append(render_output(output, alt, options, context, f"{id_prefix}-{index}"))
            frames.append("".join(pieces))
    return frames


def _render_text(output: TextOutput, options: CellOptions, context: RenderContext) -> str:
    text = output.text
    if output.stream == outputs.STDOUT and options.output == "asis":
        return context.render_computed_markdown(text)
    if output.stream == outputs.STDERR:
        if not options.warning:
            return ""
        text = collapse_repeated_warnings(text)
    if output.stream == outputs.TRACEBACK and not context.version.saved_outputs:
        cells = enumerate(context.version.cells, 1)
        text = remove_source_lines(text, {number for number, (_, other) in cells if other.echo and other.include})
    return f'<pre class="output {output.stream}" tabindex="0"><samp>{render_ansi(text)}</samp></pre>\n'
