"""Decides what a fence is: a cell, a formula, a diagram, raw HTML, or code to show."""

import re

from markdown_it.token import Token

from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.core.text import get_line_number, normalize_option_name
from builder.protocol.magics import INSTALL_LINE, has_ipython_syntax
from builder.source.cell_options import CAPTION_OPTIONS, parse_options, read_header_options, split_cell
from builder.source.model import Cell
from builder.source.syntax.attributes import get_classes, parse_attributes
from builder.source.syntax.state import ParseState

_EXECUTABLE = re.compile(r"\{\s*([A-Za-z]\w*)\b(?![=-])(.*)")
_ESCAPED_CELL = re.compile(r"(?m)^( *`{3,}\{)\{([^{}\n]+)\}(\})")
_PYTHON_NAMES = ("python", "python3", "py")


def classify_fence(token: Token, state: ParseState) -> None:
    """Change the type of the fence `token` to what it stands for."""
    info = token.info.strip()
    raw_format = re.fullmatch(r"\{=(\w+)\}", info)
    executable = None if state.is_computed else _EXECUTABLE.fullmatch(info)
    if info == "math":
        token.type = "math_block"
        token.meta = {"label": "", "line": state.line + 1}
    elif raw_format:
        token.type = "html_inline"
        token.content = token.content if raw_format[1].startswith("html") else ""
    elif info.startswith("{{"):
        token.content = f"{token.markup}{info[1:-1]}\n{token.content}{token.markup}\n"
        token.meta = {"language": "markdown", "attributes": {}}
    elif executable:
        _classify_executable(token, executable[1].lower(), executable[2].strip(), state)
    else:
        attributes = parse_attributes(info)
        bare_language = re.match(r"[\w+#-]+", info)
        language = bare_language[0] if bare_language else next(iter(get_classes(attributes)), "")
        token.meta = {"language": language, "attributes": attributes}
        token.content = _ESCAPED_CELL.sub(r"\1\2\3", token.content)


def _classify_executable(token: Token, language: str, rest: str, state: ParseState) -> None:
    header_options = read_header_options(rest, state.line)
    token.meta = {"language": language, "attributes": {}, "header_options": header_options or {}}
    notebook_cells = state.source.notebook_cells
    is_in_markdown_cell = (
        notebook_cells is not None and state.line not in notebook_cells and state.source.locate_line(state.line).cell
    )
    if language in _PYTHON_NAMES:
        if is_in_markdown_cell:
            return
        if header_options is None:
            hint = "Options go on lines inside it: #| echo: false"
            state.report_error(state.line, "this cell's first line is not understood", hint)
        else:
            token.type = "cell"
        return
    if state.is_outline:
        return
    try:
        parts = split_cell(token.content, state.line + 1)
        options = parse_options(token.meta["header_options"] | parts.option_nodes, [])
    except BuildError as error:
        state.errors += error.diagnostics
        return
    token.content = parts.code
    if language == "mermaid" and options.get("eval", True):
        token.type = "diagram"
        token.meta = {"options": options}
    elif language == "css" and options.get("eval", True) and options.get("echo") is False:
        token.type = "html_inline"
        token.content = f"<style>{parts.code}</style>\n"
    elif options.get("eval", state.is_execution_enabled and not is_in_markdown_cell):
        hint = "To show it as code, remove the braces or add the line `#| eval: false`."
        state.report_error(state.line, f"only Python cells can be run, not {language}", hint)
    elif not options.get("include", True) or not options.get("echo", True):
        token.type = "html_inline"
        token.content = ""


def read_cell(token: Token, state: ParseState) -> tuple[Cell, list[tuple[str, int]]]:
    """Return the cell in the fence `token`, and its captions with their lines."""
    line = state.line
    try:
        nodes, code, code_line = split_cell(token.content, line + 1)
        nodes = token.meta["header_options"] | nodes
        options = parse_options(nodes, state.warnings)
    except BuildError as error:
        state.errors += error.diagnostics
        return Cell(line, line + 1, token.content, {}), []
    notebook_cell = (state.source.notebook_cells or {}).get(line)
    if notebook_cell:
        options = notebook_cell.options | options
    if token.map and token.map[1] - token.map[0] < token.content.count("\n") + 2:
        state.report_error(line, "this cell is never closed", f"End it with a line of {token.markup}.")
    install_line = INSTALL_LINE.search(code)
    if install_line and has_ipython_syntax(code):
        location = Location("", code_line + get_line_number(code, install_line.start()) - 1)
        hint = "Add the package to dependencies in pyproject.toml."
        state.warnings.append(Diagnostic(location, "a build installs nothing, so this line is skipped", hint))

    option_lines = {normalize_option_name(name): node.line for name, node in nodes.items()}
    captions = []
    for name in CAPTION_OPTIONS:
        texts = options.get(name, ())
        captions += [(text, option_lines.get(name, line)) for text in ([texts] if isinstance(texts, str) else texts)]
    return Cell(line, code_line, code, options), captions
