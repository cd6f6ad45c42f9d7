"""Converts the outputs and attachments that a notebook file stores."""

import re
from typing import Any
from urllib.parse import unquote

import msgspec

from builder.core.diagnostics import BuildError
from builder.core.text import join_lines
from builder.protocol import mime
from builder.protocol.outputs import (
    REPR,
    STDERR,
    STDOUT,
    TRACEBACK,
    ImageOutput,
    Markdown,
    NumberValue,
    Output,
    TextOutput,
    TextValue,
    Value,
)
from builder.protocol.terminal import COLOR_CODE, apply_terminal_controls
from builder.source.readers.notebook import NotebookFile, NotebookFileCell

_MAX_NOISE_LENGTH = 1000
_OUTPUTS_DECODER = msgspec.json.Decoder(list[dict[str, Any]] | None)
# An empty figure, or a progress widget as it was before its first step.
_EMPTY_OUTPUT = re.compile(
    r"<Figure size .* with 0 Axes>|.*\b0%\| +\| 0.*\]\s*|.*\b0(\.00)?\w* \[00:00, .*\]\s*"
    r"|HBox\(children=\(.*Progress\(.*"
)
# What a plotting call returns. Beside its figure, a run does not show that either.
_PLOT_OBJECT = re.compile(r"\[?<(matplotlib\.|seaborn\.|mpl_toolkits\.|Axes|\w+Container object)(?s:.*)>\]?|Text\(.*\)")


def read_cell_outputs(cell: NotebookFileCell, *, shows_source: bool) -> tuple[Output, ...]:
    """Return a code cell's stored outputs. Without `shows_source`, a traceback is reduced to its message."""
    try:
        outputs: list[Output | None] = []
        for item in _merge_streams(_OUTPUTS_DECODER.decode(cell.outputs) or []):
            outputs.append(_convert_output(item, shows_source))
    except (ValueError, TypeError, LookupError, AttributeError, msgspec.DecodeError) as error:
        raise BuildError(f"this cell's stored outputs are corrupt: {error}", "Run the cell again in Jupyter.") from None
    has_image = any(isinstance(output, ImageOutput) for output in outputs)
    return tuple(output for output in outputs if output and not _is_noise(output, has_image=has_image))


def _is_noise(output: Output, *, has_image: bool) -> bool:
    if not isinstance(output, TextOutput) or output.stream != REPR or len(output.text) > _MAX_NOISE_LENGTH:
        return False
    return bool(_EMPTY_OUTPUT.fullmatch(output.text) or (has_image and _PLOT_OBJECT.fullmatch(output.text)))


def _merge_streams(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Join consecutive pieces of one stream, so that a progress bar can overwrite itself."""
    merged: list[dict[str, Any]] = []
    for item in items:
        if item["output_type"] != "stream":
            merged.append(item)
        elif merged and merged[-1].get("name") == item["name"]:
            merged[-1]["text"].append(join_lines(item["text"]))
        else:
            merged.append(item | {"text": [join_lines(item["text"])]})
    return merged


def _convert_output(item: dict[str, Any], shows_source: bool) -> Output | None:
    if item["output_type"] == "stream":
        text = apply_terminal_controls(mime.join_text(item["text"]))
        return TextOutput(text, STDERR if item["name"] == "stderr" else STDOUT) if text.strip() else None
    if item["output_type"] == "error":
        message = f"{item['ename']}: {item['evalue']}"
        text = "\n".join(item.get("traceback", ())) if shows_source else ""
        return TextOutput(apply_terminal_controls(text or COLOR_CODE.sub("", message)), TRACEBACK)
    return mime.format_bundle(item.get("data", {}), item.get("metadata"))


def read_expression_values(notebook: NotebookFile) -> dict[str, Value]:
    """Return the values of inline expressions that Quarto's Jupyter extension has stored, by their code."""
    values: dict[str, Value] = {}
    for cell in notebook.cells:
        for item in cell.metadata.get("user_expressions") or ():
            bundle = item.get("result", {}).get("data", {})
            text = mime.join_text(bundle.get("text/plain", ""))
            if "text/markdown" in bundle:
                values[item["expression"]] = Markdown(mime.join_text(bundle["text/markdown"]))
            elif re.fullmatch(r"-?\d+(\.\d+)?(e[+-]?\d+)?", text):
                values[item["expression"]] = NumberValue(text)
            elif text:
                values[item["expression"]] = TextValue(re.sub(r"""(?s)^(['"])(.*)\1$""", r"\2", text))
    return values


def read_attachment(notebook: NotebookFile, reference: str) -> ImageOutput:
    """Return the attachment that `reference`, "CELL INDEX/NAME", names."""
    index, _, name = reference.partition("/")
    attachments = (
        notebook.cells[int(index)].attachments if index.isdigit() and int(index) < len(notebook.cells) else None
    )
    bundle = (attachments or {}).get(unquote(name)) or (attachments or {}).get(name) or {}
    for mime_type, data in bundle.items():
        if mime_type in mime.MEDIA_SUFFIXES:
            try:
                return ImageOutput(mime.MEDIA_SUFFIXES[mime_type], mime.decode_media(mime_type, data))
            except ValueError, TypeError:
                break
    raise BuildError(f"this cell has no attached image '{unquote(name)}'")
