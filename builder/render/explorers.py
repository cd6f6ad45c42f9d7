"""An explorer's controls and first frame. The other frames go to a file that the theme's script loads."""

from builder.protocol.outputs import Control, Explorer, format_plain_value
from builder.render.context import RenderContext
from builder.render.links import FRAMES_SCHEME
from builder.render.model import ExplorerData
from builder.render.text import escape, to_plain_text
from builder.render.values import render_label, render_value


def render_explorer(explorer: Explorer, frames: list[str], context: RenderContext) -> str:
    """Return the HTML for `explorer`, whose `frames` are already rendered."""
    initial_frame_index = 0
    values = []
    controls = []
    for index, control in enumerate(explorer.controls):
        initial_frame_index = initial_frame_index * len(control.values) + control.initial_index
        values.append(tuple(to_plain_text(render_value(value, context, "medium")) for value in control.values))
        controls.append(_render_control(control, values[-1], f"explorer{len(context.explorers) + 1}-{index}", context))
    link = f"{FRAMES_SCHEME}{len(context.explorers)}"
    context.explorers.append(ExplorerData(tuple(frames), tuple(values)))
    context.scripts.append("explorer.js")
    messages = f'data-loading="{context.get_string("loading")}" data-failed="{context.get_string("load_failed")}"'
    return (
        f'<div class="explorer"><form data-frames="{link}" autocomplete="off" {messages}>{"".join(controls)}</form>\n'
        f'<div class="stage">{frames[initial_frame_index]}</div></div>\n'
    )


def _render_control(control: Control, texts: tuple[str, ...], control_id: str, context: RenderContext) -> str:
    """The input is disabled until the script runs, so that nothing appears to work without it."""
    current_text = escape(texts[control.initial_index])
    if control.kind == "slider":
        field = (
            f'<input type="range" id="{control_id}" max="{len(texts) - 1}" value="{control.initial_index}" '
            f'aria-valuetext="{current_text}" disabled>'
            f'<output for="{control_id}" aria-live="off" '
            f'style="width:{max(map(len, texts)) + 1}ch">{current_text}</output>'
        )
    elif control.kind == "checkbox":
        checked_index = [format_plain_value(value) for value in control.values].index("True")
        checked = " checked" if checked_index == control.initial_index else ""
        field = f'<input type="checkbox" id="{control_id}" value="{checked_index}"{checked} disabled>'
    else:
        options = [f"<option>{escape(text)}</option>" for text in texts]
        options[control.initial_index] = f"<option selected>{current_text}</option>"
        field = f'<select id="{control_id}" disabled>{"".join(options)}</select>'
    return f'<div class="control"><label for="{control_id}">{render_label(control.name, context)}</label>{field}</div>'
