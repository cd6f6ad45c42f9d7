"""The state of one page while it is rendered, and the loop that renders its tokens."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from markdown_it.token import Token

from builder.core.diagnostics import BuildError, Diagnostic, Location
from builder.protocol.outputs import ExecutionResult
from builder.render.links import ASSET_SCHEME
from builder.render.locale import get_locale
from builder.render.math.renderer import MathRenderer
from builder.render.model import ExplorerData, Heading, RenderRequest, ResultState
from builder.render.references import ReferenceRegistry
from builder.render.text import escape
from builder.render.typography import apply_typography
from builder.source.readers.notebook import NotebookFile
from builder.source.syntax.parser import parse_blocks, parse_inline
from builder.source.syntax.state import ParseState
from builder.storage.store import Store

if TYPE_CHECKING:
    from builder.render.citations.processor import CitationProcessor

type TokenRule = Callable[[Token, RenderContext], str]
type ContainerRule = Callable[[Token, Sequence[Token], RenderContext], str]
"""Takes an opening token, and the tokens between it and its closing token."""


class RuleSet(NamedTuple):
    """The rules by token type. A token without a rule is rendered as its plain tag."""

    tokens: dict[str, TokenRule]
    containers: dict[str, ContainerRule]


class RenderContext:
    """What the rules share while they render one page."""

    def __init__(self, request: RenderRequest, rules: RuleSet, blobs: Store) -> None:
        self.request = request
        self.version = request.version
        self.strings = request.settings.strings
        self.locale = get_locale(self.version.language)
        self.blobs = blobs
        self.result = ExecutionResult()
        self.notebook: NotebookFile | None = None
        self.citations: CitationProcessor | None = None
        self.references = ReferenceRegistry(self.strings, self._report_error_at)
        self.math = MathRenderer(request.settings.math_engine, request.settings.macros, self._create_equation_reference)

        self.line = 0
        """The line to report for what is being rendered."""
        self.is_computed = False
        """Whether the tokens being rendered came from code."""
        self.box_depth = 0
        """The number of tables, figures and the like around the current token. In those, there is no margin."""
        self.subfigure_parent: list[str] | None = None
        """Inside a figure div: its label's number, and then the labels of its subfigures so far."""
        self.next_token: Token | None = None

        self.errors: list[Diagnostic] = []
        self.warnings: list[Diagnostic] = []
        self.contents: list[Heading] = []
        self.assets: list[str] = []
        self.scripts: list[str] = []
        self.explorers: list[ExplorerData] = []
        self.missing_alt: list[Location] = []
        self.used_labels: set[str] = set()
        self.link_lines: dict[str, int] = {}
        self.footnotes: dict[str, str] = {}
        """The HTML of each footnote that fits in the margin."""
        self.footnote_reference_ids: set[str] = set()
        """The ids of the footnote references that were rendered, and of their notes."""
        self.sidenote_ids: set[str] = set()
        self.footnote_prefix = ""
        self._rules = rules
        self._counts = Counter[str]()

    def close(self) -> None:
        """Free the notebook and the outputs now. Reference cycles would keep them for hundreds of pages."""
        vars(self).clear()

    @property
    def has_outputs(self) -> bool:
        """Whether `result` is complete, so that a missing output or value is an error."""
        return self.request.state == ResultState.CURRENT

    @property
    def location(self) -> Location:
        return self.version.source.locate_line(self.line)

    def report_error(self, message: str, hint: str = "") -> None:
        self._report_error_at(self.line, message, hint)

    def _report_error_at(self, line: int, message: str, hint: str) -> None:
        self.errors.append(Diagnostic(self.version.source.locate_line(line), message, hint))

    @contextmanager
    def catch_errors(self, prefix: str = "") -> Iterator[None]:
        """Report a `BuildError` from the block at the current line, and continue after the block."""
        try:
            yield
        except BuildError as error:
            diagnostic = error.diagnostics[0]
            self._report_error_at(self.line + diagnostic.location.line, prefix + diagnostic.message, diagnostic.hint)

    @contextmanager
    def enter_box(self) -> Iterator[None]:
        self.box_depth += 1
        yield
        self.box_depth -= 1

    def get_next_number(self, counter_name: str) -> int:
        self._counts[counter_name] += 1
        return self._counts[counter_name]

    def get_string(self, key: str) -> str:
        """Return an interface string as HTML."""
        return escape(self.strings[key])

    def add_asset(self, data: bytes, suffix: str) -> str:
        """Store a file for the page, and return a link to it."""
        self.assets.append(self.blobs.add(data) + suffix)
        return ASSET_SCHEME + self.assets[-1]

    def translate_label(self, text: str) -> str:
        """Return the page's translation of a string from code, or else the string."""
        labels = self.version.front_matter.labels
        if text not in labels:
            return text
        self.used_labels.add(text)
        return labels[text]

    def _create_equation_reference(self, label: str) -> str:
        return self.references.create_reference(label, "", self.line)

    def create_parse_state(self, **options: Any) -> ParseState:
        is_enabled = (
            self.version.front_matter.is_execution_enabled is not False
            and self.version.front_matter.execute.get("eval", True)
        )
        return ParseState(
            self.version.source, has_bibliography=self.citations is not None, is_execution_enabled=is_enabled, **options
        )

    def render_tokens(self, tokens: Sequence[Token]) -> str:
        """Return the HTML for a sequence of block or inline tokens."""
        pieces = []
        index = 0
        while index < len(tokens):
            token = tokens[index]
            index += 1
            if token.type == "text":
                pieces.append(escape(token.content).replace("&#x27;", "'"))
                continue
            if not self.is_computed:
                self.line = token.meta.get("line") or (token.map[0] + 1 if token.map else self.line)
            if token.type in self._rules.containers:
                end = find_closing_index(tokens, index - 1)
                pieces.append(self._rules.containers[token.type](token, tokens[index:end], self))
                index = end + 1
            elif token.type in self._rules.tokens:
                self.next_token = tokens[index] if index < len(tokens) else None
                pieces.append(self._rules.tokens[token.type](token, self))
            else:
                pieces.append(_render_plain_tag(token))
        return "".join(pieces)

    def render_inline(self, tokens: Sequence[Token]) -> str:
        if self.version.source.is_pandoc and not self.is_computed:
            apply_typography(tokens, self.version.language)
        return self.render_tokens(tokens)

    def render_computed_markdown(self, text: str) -> str:
        """Return the HTML for blocks that code produced."""
        state = self.create_parse_state(is_computed=True)
        tokens = parse_blocks(text, state)
        for error in state.errors:
            self.report_error(f"in this cell's output, {error.message}", error.hint)
        outer_prefix = self.footnote_prefix
        self.footnote_prefix = f"-{self.get_next_number('footnote scope')}-"
        with self._set_computed(True):
            html = self.render_tokens(tokens)
        self.footnote_prefix = outer_prefix
        return html

    def render_inline_text(
        self, text: str, preceding_cell_count: int | None = None, *, allows_html: bool = True
    ) -> str:
        """Return the HTML for inline Markdown.

        With `preceding_cell_count`, it is the author's and may have expressions.
        """
        if not text:
            return ""
        state = self.create_parse_state(
            is_computed=preceding_cell_count is None, preceding_cell_count=preceding_cell_count or 0
        )
        env: dict[str, Any] = {"parse_state": state}
        tokens = []
        for token in parse_inline(text, state, self.line, env):
            if token.type == "footnote_ref":  # The page's list of notes is complete by now.
                note_tokens = env["footnotes"]["list"][token.meta["id"]]["tokens"]
                tokens += [Token("text", "", 0, content=" ("), *note_tokens, Token("text", "", 0, content=")")]
                continue
            if token.type == "html_inline" and not allows_html:
                token.type = "text"
            tokens.append(token)
        self.errors += map(self.version.source.locate_diagnostic, state.errors)
        with self._set_computed(state.is_computed):
            return self.render_inline(tokens)

    @contextmanager
    def _set_computed(self, is_computed: bool) -> Iterator[None]:
        was_computed = self.is_computed
        self.is_computed = is_computed
        yield
        self.is_computed = was_computed


def find_closing_index(tokens: Sequence[Token], opening_index: int) -> int:
    """Return the index of the token that closes the one at `opening_index`, or that index if it opens nothing."""
    depth = 0
    for index in range(opening_index, len(tokens)):
        depth += tokens[index].nesting
        if depth == 0:
            return index
    return len(tokens)


def split_blocks(tokens: Sequence[Token]) -> list[Sequence[Token]]:
    """Return the tokens of each top-level block."""
    blocks = []
    index = 0
    while index < len(tokens):
        end = find_closing_index(tokens, index) + 1
        blocks.append(tokens[index:end])
        index = end
    return blocks


def _render_plain_tag(token: Token) -> str:
    if token.hidden or not token.tag:
        return ""
    if token.nesting < 0:
        return f"</{token.tag}>\n" if token.block else f"</{token.tag}>"
    attributes = "".join(f' {name}="{escape(str(value))}"' for name, value in token.attrs.items())
    starts_line = token.block and token.tag not in ("li", "td", "th", "dt", "dd")
    return f"<{token.tag}{attributes}>\n" if starts_line else f"<{token.tag}{attributes}>"
