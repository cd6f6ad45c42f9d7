"""Renders the formulas of one page, which share their macros and their numbering."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from html import escape
from itertools import accumulate, count
from pathlib import Path
from typing import NamedTuple

from builder.core import limits
from builder.core.diagnostics import BuildError
from builder.render.math.aliases import ALIASES
from builder.render.math.engines import ENGINES
from builder.render.math.katex_compat import ROW_GAP, rewrite_tokens
from builder.render.math.macros import expand_macros, parse_macro
from builder.render.math.numbering import ROW_TAG, EquationTag, extract_tags
from builder.render.math.styles import apply_marks
from builder.render.math.tokens import Tokens, TokenStream, join_tokens, tokenize

_INTERNAL_MARKS = re.compile("[\ue000-\ue004]")
_REFERENCE_MARK = "\ue002"
_ROW_PIECE = re.compile(f"(</?mtr>|<mtd[ >]|<mtext>{ROW_TAG}</mtext>|<mtext>{ROW_GAP}[\\d.]+{ROW_GAP}</mtext>)")
_NESTING_STEPS = dict.fromkeys(("{", r"\left", r"\begin"), 1) | dict.fromkeys(("}", r"\right", r"\end"), -1)
_LONG_INLINE_SYMBOL_COUNT = 24


class RenderedFormula(NamedTuple):
    html: str
    numbers: dict[str, str]
    """The number of each labelled equation, as HTML."""


@cache
def _load_common_characters() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("common-characters.txt").read_text(encoding="utf-8") + "\0")


@lru_cache(maxsize=4096)
def _convert_tex(engine: str, tex: str, is_display: bool) -> str:
    return apply_marks(ENGINES[engine](tex, is_display))


class MathRenderer:
    def __init__(self, engine: str, macros: dict[str, str], create_reference: Callable[[str], str]) -> None:
        """`create_reference` returns the HTML that stands for a labelled equation's number."""
        self._engine = engine
        self._create_reference = create_reference
        self._macros = ALIASES | {f"\\{name}": parse_macro(body) for name, body in macros.items()}
        self._equation_numbers = count(1)

    def render_formula(self, tex: str, *, is_display: bool, label: str = "") -> RenderedFormula:
        """Convert `tex`. The line of a `BuildError` counts from 0 at the formula's first line."""
        try:
            return self._render_formula(tex, is_display, label)
        except RecursionError:
            raise BuildError(f"this formula is nested more than {limits.MAX_FORMULA_DEPTH} levels deep") from None
        except BuildError as error:
            message, hint = error.diagnostics[0][1:3]
            command = re.search(r"\\[A-Za-z]+", message)
            occurrence = re.search(re.escape(command[0]) + "(?![A-Za-z])", tex) if command else None
            raise BuildError(message, hint, line=tex.count("\n", 0, occurrence.start()) if occurrence else 0) from None

    def _render_formula(self, tex: str, is_display: bool, label: str) -> RenderedFormula:
        if len(tex) > limits.MAX_FORMULA_LENGTH:
            raise BuildError(f"a formula may have {limits.MAX_FORMULA_LENGTH:,} characters at most")
        tokens, references = self._mark_references(expand_macros(tokenize(_INTERNAL_MARKS.sub("", tex)), self._macros))
        if not "".join(tokens).strip():
            return RenderedFormula("", {})
        _check_nesting(tokens)
        tokens, tags = extract_tags(rewrite_tokens(tokens), label, lambda: next(self._equation_numbers))
        _check_nesting(tokens, 3 * limits.MAX_FORMULA_DEPTH)  # Each declaration has added groups.
        mathml = _convert_tex(self._engine, join_tokens(tokens), is_display)

        numbers = [_render_tag_text(tag) for tag in tags]
        if ROW_TAG in mathml or ROW_GAP in mathml:
            mathml = _finish_rows(
                mathml, [_render_tag("mtd", tag, text) for tag, text in zip(tags, numbers, strict=True)]
            )
        outer_tag = _render_tag("span", tags[0], numbers[0]) if tags and '<mtd class="tag"' not in mathml else ""
        for reference in references:
            mathml = mathml.replace(_REFERENCE_MARK, reference, 1)

        classes = []
        if not _load_common_characters().issuperset(mathml):  # It needs the complete font.
            classes.append("rare")
        if not is_display and mathml.count("</m") > _LONG_INLINE_SYMBOL_COUNT:
            classes.append("long")
        attributes = (' display="block"' if is_display else "") + (f' class="{" ".join(classes)}"' if classes else "")
        annotation = f'<annotation encoding="application/x-tex">{escape(tex.strip(), quote=False)}</annotation>'
        html = f"<math{attributes}><semantics><mrow>{mathml}</mrow>{annotation}</semantics></math>"
        html = (
            f'<span class="equation"><span class="scroll">{html}</span>{outer_tag}</span>'
            if is_display
            else html + outer_tag
        )
        return RenderedFormula(
            html, {name: text for tag, text in zip(tags, numbers, strict=True) for name in tag.labels}
        )

    def _mark_references(self, tokens: Tokens) -> tuple[Tokens, list[str]]:
        r"""Replace each `\ref` and `\eqref` with a mark, and return the HTML for the marks too."""
        if r"\ref" not in tokens and r"\eqref" not in tokens:
            return tokens, []
        stream = TokenStream(tokens)
        marked = []
        references = []
        while stream:
            token = stream.read_token()
            if token not in (r"\ref", r"\eqref"):
                marked.append(token)
                continue
            reference = self._create_reference(stream.read_word())
            # One element, because each child of an `mtext` is laid out as a block.
            references.append(f"<span>{reference}</span>" if token == r"\ref" else f"<span>({reference})</span>")
            marked += ["{", r"\text", "{", _REFERENCE_MARK, "}", "}"]
        return marked, references


def _check_nesting(tokens: Tokens, max_depth: int = limits.MAX_FORMULA_DEPTH) -> None:
    if len(tokens) <= max_depth:
        return
    if max(accumulate(_NESTING_STEPS.get(token, 0) for token in tokens)) > max_depth:
        raise BuildError(f"this formula is nested more than {limits.MAX_FORMULA_DEPTH} levels deep")


def _render_tag_text(tag: EquationTag) -> str:
    if re.fullmatch(r"[\w.*' -]*", tag.tex):
        return escape(tag.tex)
    tex = tag.tex if re.fullmatch(r"\\[A-Za-z]+", tag.tex) else rf"\text{{{tag.tex}}}"
    return re.sub(r"<[^>]*>", "", _convert_tex("math-core", join_tokens(rewrite_tokens(tokenize(tex))), False))


def _render_tag(element: str, tag: EquationTag, text: str) -> str:
    if not tag.is_bare:
        text = f"({text})"
    if element == "mtd":
        text = f"<mtext>{text}</mtext>"
    anchor = f' id="{escape(tag.labels[0])}"' if tag.labels else ""
    return f'<{element} class="tag"{anchor}>{text}</{element}>'


def _finish_rows(mathml: str, tag_cells: list[str]) -> str:
    """Move each marked number into a last column, and turn each marked gap into space under its row."""
    pieces = _ROW_PIECE.split(mathml)
    cell_counts: list[int] = []
    outer_rows: list[tuple[int, int, int, bool]] = []
    row_start = 0
    is_tagged = False
    for index, piece in enumerate(pieces):
        if piece == "<mtr>":
            row_start = row_start if cell_counts else index
            cell_counts.append(0)
        elif piece.startswith("<mtd") and index % 2:
            cell_counts[-1] += 1
        elif piece == f"<mtext>{ROW_TAG}</mtext>":
            pieces[index] = ""
            is_tagged = True
        elif piece.startswith(f"<mtext>{ROW_GAP}"):
            pieces[index] = f'<mspace depth="{float(piece.split(ROW_GAP)[1]) + 0.25:.2f}em"/>'
        elif piece == "</mtr>":
            cell_count = cell_counts.pop()
            if not cell_counts:
                outer_rows.append((row_start, index, cell_count, is_tagged))
                is_tagged = False
    if any(row[3] for row in outer_rows):
        column_count = max(row[2] for row in outer_rows)
        remaining_cells = iter(tag_cells)
        for start, end, cell_count, is_tagged in outer_rows:
            pieces[start] = '<mtr><mtd class="spacer"></mtd>'
            if is_tagged:
                pieces[end] = "<mtd></mtd>" * (column_count - cell_count) + next(remaining_cells, "") + "</mtr>"
    return "".join(pieces)
