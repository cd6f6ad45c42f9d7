"""A cell's code and outputs, shown as its options ask."""

import re
from collections.abc import Callable
from functools import partial

from markdown_it.token import Token

from builder.protocol.outputs import STDERR, HtmlOutput, Output, Table, TextOutput
from builder.render.code import render_fold, render_listing
from builder.render.context import RenderContext
from builder.render.figures import render_float, render_layout
from builder.render.model import ResultState
from builder.render.outputs import is_picture, render_output
from builder.render.text import format_attributes, to_plain_text
from builder.source.cell_options import find_late_option_lines
from builder.source.syntax.references import get_reference_kind


def render_cell(token: Token, context: RenderContext) -> str:
    return _CellRenderer(token.meta["index"], context).render_cell()


def _is_table(output: Output) -> bool:
    return isinstance(output, Table) or (isinstance(output, HtmlOutput) and "<table" in output.html)


class _CellRenderer:
    def __init__(self, index: int, context: RenderContext) -> None:
        self._context = context
        self._number = index + 1
        self._code, self._options = context.version.cells[index]
        self._outputs = (
            context.result.cells[index] if index < len(context.result.cells) and self._options.output else ()
        )
        self._anchor = self._options.label
        layout = {
            "layout": self._options.layout,
            "layout-ncol": self._options.layout_ncol,
            "layout-nrow": self._options.layout_nrow,
        }
        self._layout = {key: str(value) for key, value in layout.items() if value}

    def render_cell(self) -> str:
        context = self._context
        options = self._options
        if not options.include:
            if options.label and not context.references.has_anchor(options.label):
                context.references.add_label(options.label, context.line, reason="its cell is hidden")
            return ""
        code_html = self._render_code()
        output_html = self._render_outputs()
        self._register_anchor()
        if options.output_fold and output_html:
            output_html = render_fold(context.get_string("output"), output_html)
        if options.column and output_html:
            output_html = f"<div{format_attributes({'class': f'column-{options.column}'})}>{output_html}</div>"
        if context.request.state == ResultState.RUNNING and self._number > context.request.current_cell_count:
            output_html = f'<div class="outdated">{output_html}</div>'
        if not code_html and not output_html and not self._anchor:
            return ""
        return f'<div class="cell"{format_attributes({"id": self._anchor})}>{code_html}{output_html}</div>\n'

    def _register_anchor(self) -> None:
        """Register a label that no figure or table has taken."""
        context = self._context
        if not self._anchor:
            return
        if get_reference_kind(self._anchor) and not context.has_outputs:
            context.references.add_numbered_item(self._anchor, context.line)  # So that references to it are no errors.
            options = self._options
            for number, _ in enumerate(options.fig_subcap + options.tbl_subcap + options.fig_cap + options.tbl_cap, 1):
                context.references.add_alias(f"{self._anchor}-{number}", self._anchor)
        elif context.references.has_anchor(self._anchor) and not get_reference_kind(self._anchor):
            self._anchor = ""
        else:
            kind = "table" if self._anchor.startswith("tbl-") else "figure"
            context.references.add_label(self._anchor, context.line, reason=f"its cell made no {kind}")

    def _render_caption(self, text: str) -> str:
        return self._context.render_inline_text(text, self._number)

    def _render_code(self) -> str:
        options = self._options
        if not options.echo or not self._code:
            return ""
        lines = self._code.split("\n")
        option_indexes = set(find_late_option_lines(lines))
        code = "\n".join(line for index, line in enumerate(lines) if index not in option_indexes)
        if options.echo == "fenced":
            code = f"```{{python}}\n{code}\n```"
        attributes = {
            "id": options.lst_label,
            "filename": options.filename,
            "code-line-numbers": str(options.code_line_numbers),
        }
        saved = self._context.version.saved_outputs
        next_token = self._context.next_token
        caption = self._render_caption(options.lst_cap)
        self._context.next_token = next_token
        html = render_listing(code, saved.kernel_language if saved else "python", attributes, self._context, caption)
        if not options.code_fold:
            return html
        summary = self._render_caption(options.code_summary) or self._context.get_string("code")
        return render_fold(summary, html, is_open=options.code_fold == "show")

    def _render_outputs(self) -> str:
        options = self._options
        pieces = []
        picture_count = 0
        for output in self._outputs:
            alt = ""
            if is_picture(output):
                alt = self._get_alt(picture_count)
                picture_count += 1
            pieces.append(render_output(output, alt, options, self._context))
        table_indexes = [index for index, output in enumerate(self._outputs) if _is_table(output)]
        picture_indexes = [index for index, output in enumerate(self._outputs) if is_picture(output)]
        has_table = self._wrap_in_floats(pieces, table_indexes, "tbl", options.tbl_cap, options.tbl_subcap)
        has_figure = self._wrap_in_floats(pieces, picture_indexes, "fig", options.fig_cap, options.fig_subcap)
        if has_table or has_figure:
            return "".join(pieces)
        if options.fig_align in ("left", "right") and pieces:
            return f'<div class="align-{options.fig_align}">{"".join(pieces)}</div>'
        return render_layout(self._layout, pieces, self._context)

    def _get_alt(self, picture_index: int) -> str:
        options = self._options
        if not options.fig_alt:
            self._context.missing_alt.append(self._context.location)
        texts = options.fig_alt or tuple(filter(None, options.fig_subcap)) or options.fig_cap or ("",)
        return to_plain_text(re.sub("\0\\d+\0", "", self._render_caption(texts[min(picture_index, len(texts) - 1)])))

    def _wrap_in_floats(
        self, pieces: list[str], indexes: list[int], kind: str, captions: tuple[str, ...], subcaptions: tuple[str, ...]
    ) -> bool:
        """Replace the `pieces` at `indexes` with captioned figures or tables. Return whether the cell has any."""
        context = self._context
        label = self._options.label if get_reference_kind(self._options.label) == kind else ""
        if not indexes:  # A table may also come as Markdown or printed text.
            indexes = [index for index, html in enumerate(pieces) if html and not self._is_warning(index)][-1:]
        if not indexes or not (captions or subcaptions or label):
            return False
        items = [pieces[index] for index in indexes]
        for index in indexes:
            pieces[index] = ""
        if label:
            self._anchor = ""
        if max(len(captions), len(subcaptions)) > len(items) and context.has_outputs:
            context.report_error(
                f"this cell has {max(len(captions), len(subcaptions))} captions, but {len(items)} outputs for them"
            )

        def render_items(texts: tuple[str, ...], *, numbers_first: bool) -> str:
            floats = []
            for number, item in enumerate(items, 1):
                item_label = f"{label}-{number}" if label and (number > 1 or numbers_first) else label
                caption = self._render_caption(texts[number - 1]) if number <= len(texts) else ""
                floats.append(render_float({"id": item_label}, caption, partial(str, item), context, kind))
            return render_layout(self._layout, floats, context)

        attributes = {"id": label, "fig-align": self._options.fig_align}
        if len(captions) > 1:
            pieces[indexes[-1]] = render_items(captions, numbers_first=False)
            if label:  # Quarto calls the first one LABEL-1.
                context.references.add_alias(f"{label}-1", label)
            return True
        render_content: Callable[[], str] = partial(render_layout, self._layout, items, context)
        if subcaptions:
            render_content = partial(render_items, subcaptions, numbers_first=True)
        pieces[indexes[-1]] = render_float(
            attributes, self._render_caption("".join(captions)), render_content, context, kind
        )
        return True

    def _is_warning(self, index: int) -> bool:
        output = self._outputs[index]
        return isinstance(output, TextOutput) and output.stream == STDERR
