"""Runs cells and inline expressions in one namespace."""

import __future__

import ast
import inspect
import io
import linecache
import time
import tokenize
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

import msgspec
from msgspec.structs import replace

from builder.protocol.expressions import PARSE_ERRORS, parse_expression
from builder.protocol.messages import (
    EXPRESSION_FILENAME,
    CellSpec,
    Evaluation,
    ExecutionFailure,
    Program,
    Step,
    StepResult,
    get_cell_filename,
)
from builder.protocol.outputs import TRACEBACK, TextOutput, Value
from builder.protocol.paths import SitePaths
from builder.tracing.static_analysis import SourceSymbols
from builder.tracing.tracer import Tracer
from builder.worker import checkpoints
from builder.worker.display import OutputCollector
from builder.worker.magics import MagicTranslator
from builder.worker.tracebacks import create_failure, format_failure
from builder.worker.values import to_python_scalar, to_value

_CONVERSIONS: dict[str, Callable[[object], str]] = {"r": repr, "s": str, "a": ascii}


class CellInterpreter:
    """Executes the steps of a program, one at a time."""

    def __init__(
        self, namespace: dict[str, Any], collector: OutputCollector, paths: SitePaths, symbols: SourceSymbols
    ) -> None:
        self._namespace = namespace
        self._collector = collector
        self._paths = paths
        self._symbols = symbols
        self._translator = MagicTranslator()
        self._python_sources: list[str] = []
        self._cell_number = 0
        self._compiler_flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._event_loop: Any = None

    def load_program(self, program: Program, job_directory: Path) -> tuple[ExecutionFailure, ...]:
        """Translate each cell to Python and note its symbols. Return the syntax errors of all cells."""
        failures = []
        self._python_sources = []
        for number, cell in enumerate(program.cells, 1):
            source = self._translator.translate_cell(cell.code, job_directory) if cell.is_enabled else ""
            self._python_sources.append(source)
            try:
                with warnings.catch_warnings(action="ignore"):
                    self._symbols.add_tree(ast.parse(source, get_cell_filename(number)))
            except PARSE_ERRORS as error:
                if not cell.allow_error:
                    failures.append(create_failure(error, number, self._paths))
            if source != cell.code:
                self._symbols.add_source(self._translator.extract_python(cell.code))
        for expression in program.expressions:
            with suppress(*PARSE_ERRORS):
                self._symbols.add_tree(parse_expression(expression.text).tree)
        return tuple(failures)

    def run_step(self, step: Step, tracer: Tracer, *, can_fork: bool) -> StepResult:
        """Run the next step. The values of a variant are left out if its side effects cannot be isolated."""
        start_time = time.monotonic()
        result = StepResult()
        if isinstance(step, CellSpec):
            result = self._run_cell(step, tracer)
        elif not step[0].variant:
            result = self._run_evaluations(step, tracer)
        elif can_fork and checkpoints.is_fork_safe(tracer):
            data = checkpoints.call_in_fork(lambda: msgspec.json.encode(self._run_evaluations(step, tracer)), tracer)
            result = msgspec.json.decode(data or b"{}", type=StepResult)
        return replace(result, seconds=time.monotonic() - start_time)

    def _run_evaluations(self, evaluations: tuple[Evaluation, ...], tracer: Tracer) -> StepResult:
        values: dict[str, Value] = {}
        failures = []
        with self._collector.collect_outputs():  # What an expression prints is discarded.
            for evaluation in evaluations:
                expression = evaluation.expressions[0]
                tracer.start_step(expression.key)
                try:
                    tree = parse_expression(expression.text).tree
                    value = eval(compile(tree, EXPRESSION_FILENAME, "eval"), self._namespace)
                    for expression in evaluation.expressions:
                        values[expression.key] = self._format_value(value, expression.text)
                except BaseException as error:
                    failures.append(create_failure(error, expression.key, self._paths))
        tracer.finish_step()
        return StepResult(values=values, failures=tuple(failures))

    def _format_value(self, value: object, expression_text: str) -> Value:
        _, conversion, format_spec = parse_expression(expression_text)
        if conversion:
            value = _CONVERSIONS[conversion](to_python_scalar(value))
        if "{" in format_spec:
            format_spec = eval(f"f{format_spec!r}", self._namespace)
        return to_value(value, format_spec)

    def _run_cell(self, cell: CellSpec, tracer: Tracer) -> StepResult:
        self._cell_number += 1
        number = self._cell_number
        if not cell.is_enabled:
            return StepResult()
        tracer.start_step(number)
        try:
            with self._collector.collect_cell(number, cell.figure_defaults):
                self._execute_and_show(cell, number)
        except BaseException as error:
            return StepResult(failures=(create_failure(error, number, self._paths),))
        finally:
            tracer.finish_step()
        return StepResult(self._collector.take_changed_cells(), figure_text=self._collector.take_figure_text())

    def _execute_and_show(self, cell: CellSpec, number: int) -> None:
        filename = get_cell_filename(number)
        linecache.cache[filename] = (len(cell.code), None, [f"{line}\n" for line in cell.code.split("\n")], filename)
        try:
            self._collector.show_final_values(self._execute_source(self._python_sources[number - 1], filename))
        except (Exception, SystemExit) as error:
            if not cell.allow_error:
                raise
            if self._collector.figures:
                self._collector.figures.discard_open_figures()
            traceback_text = format_failure(create_failure(error, number, self._paths))
            self._collector.add_output(TextOutput(traceback_text, TRACEBACK))

    def _execute_source(self, source: str, filename: str) -> object:
        """Run `source`, and return the value of its last expression if that is to be shown."""
        statements = ast.parse(source, filename).body
        last_expression = None
        if statements and isinstance(statements[-1], ast.Expr) and not _ends_with_semicolon(source):
            last_expression = statements[-1].value
            del statements[-1]
        code = compile(ast.Module(statements, []), filename, "exec", self._compiler_flags, dont_inherit=True)
        self._compiler_flags |= code.co_flags & __future__.annotations.compiler_flag
        self._evaluate_code(code)
        if last_expression is None:
            return None
        code = compile(ast.Expression(last_expression), filename, "eval", self._compiler_flags, dont_inherit=True)
        value = self._evaluate_code(code)
        if self._is_plot_adjustment(last_expression, value):
            return None
        return value

    def _evaluate_code(self, code: CodeType) -> object:
        value = eval(code, self._namespace)
        if not code.co_flags & inspect.CO_COROUTINE:
            return value
        if self._event_loop is None:
            import asyncio

            self._event_loop = asyncio.new_event_loop()
        return self._event_loop.run_until_complete(value)

    def _is_plot_adjustment(self, node: ast.expr, value: object) -> bool:
        """Return whether `node` is a call such as `plt.xlim(0, 1)`, whose return value is not meant to be shown."""
        figures = self._collector.figures
        if not figures or not isinstance(node, ast.Call) or not isinstance(node.func, ast.Attribute):
            return False
        if node.func.attr.startswith("get") or figures.find_figures(value):
            return False
        owner = node.func.value
        while isinstance(owner, ast.Attribute | ast.Subscript | ast.Call):
            owner = owner.func if isinstance(owner, ast.Call) else owner.value
        if not isinstance(owner, ast.Name):
            return False
        receiver = self._namespace.get(owner.id)
        is_pyplot = inspect.ismodule(receiver) and receiver.__name__ == "matplotlib.pyplot"
        return is_pyplot or bool(figures.find_figures(receiver))


def _ends_with_semicolon(source: str) -> bool:
    if ";" not in source:
        return False
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    return [token.string for token in tokens if token.string.strip() and token.type != tokenize.COMMENT][-1] == ";"
