"""Renders one version of a post."""

import re
from contextlib import closing
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import msgspec
from markdown_it.token import Token

from builder.core.diagnostics import BuildError, Location
from builder.core.hashing import compute_digest
from builder.core.text import may_have_asian_script
from builder.protocol.outputs import ExecutionResult
from builder.render import links
from builder.render.citations.rules import insert_bibliography
from builder.render.context import RenderContext
from builder.render.locale import get_locale
from builder.render.model import Article, ArticleLink, Body, ExplorerData, Heading, InlineHtml, RenderRequest
from builder.render.rules import RULES
from builder.render.text import (
    add_math_aria_labels,
    escape,
    prevent_punctuation_wrap,
    strip_comments,
    strip_links,
    to_plain_text,
)
from builder.source.front_matter import split_front_matter
from builder.source.model import FrontMatter
from builder.source.readers.notebook import ATTACHMENT_SCHEME, decode_notebook
from builder.source.readers.saved_outputs import read_cell_outputs, read_expression_values
from builder.source.syntax.parser import parse_blocks
from builder.storage.store import Store
lazy from builder.render.citations.processor import CitationProcessor

# One word, for the reading time, of scripts that have no spaces: Chinese and Japanese, then Thai, Lao and Khmer.
_UNSPACED_WORD_PATTERN = "[\u3040-\u30ff\u3400-\u9fff]{2}|[\u0e00-\u0eff\u1780-\u17ff]{5}"
_EXCERPT_LENGTH = 180
_PARAGRAPH = re.compile(r"(?s)<p>(.{0,20000}?)</p>")
_PICTURE = re.compile(r'<svg class="plot|<img\b[^<>]*?\ssrc="(?!data:)([^"]+)"')
_BADGE_URL = re.compile(r"badge|shields\.io")
_CODE = re.compile(r"(<pre\b(?:[^<]++|<(?!/pre>))*+(?:</pre>)?)")


def preload_renderer(languages: tuple[str, ...]) -> None:
    """Import this module, and load the locales that pages need."""
    for language in languages:
        get_locale(language)


def render_article(request: RenderRequest, root: Path, results: Store, blobs: Store) -> Article:
    """Render a page, and store its body and assets in `blobs`. Its errors are in the article."""
    with closing(RenderContext(request, RULES, blobs)) as context:
        with context.catch_errors():
            _load_inputs(context, root, results)
        return _create_article(context)


def _create_article(context: RenderContext) -> Article:
    version = context.version
    settings = version.front_matter
    state = context.create_parse_state()
    tokens = parse_blocks(split_front_matter(version.source.text).body, state)
    context.errors += map(version.source.locate_diagnostic, state.errors)
    title_heading = None if settings.title else _take_title_heading(tokens)
    html = "" if state.errors else context.render_tokens(tokens)

    # These come after the body, so that they can use its macros.
    fields = {name: _render_field(name, context) for name in ("title", "subtitle", "description", "abstract")}
    if title_heading:
        fields["title"] = context.render_inline(title_heading.children or [])
    if fields["abstract"]:
        abstract = f"<strong>{context.get_string('abstract')}.</strong> {fields['abstract']}"
        html = f'<div class="abstract"><p>{abstract}</p></div>\n{html}'
    html = _finish_html(insert_bibliography(html, context), context)
    explorers = tuple(
        ExplorerData(tuple(_finish_html(frame, context) for frame in data.frames), data.values)
        for data in context.explorers
    )
    contents = tuple(
        Heading(item.level, item.anchor, _finish_inline(item.html, context).html) for item in context.contents
    )
    title = _finish_inline(fields["title"] or escape(_get_title_from_path(version.path)), context)
    subtitle = _finish_inline(fields["subtitle"], context)
    description = _finish_inline(fields["description"], context)

    # Prose comes before code, so that a search result quotes prose where it can.
    pieces = _CODE.split(html)
    text = to_plain_text(" ".join(pieces[::2] + pieces[1::2]), keeps_math=False)
    word_count = text.count(" ") + (len(re.findall(_UNSPACED_WORD_PATTERN, text)) if may_have_asian_script(text) else 0)
    excerpt = "" if description.text else _get_excerpt(html)
    first_image = _find_first_image(html)
    html = _add_includes(html, settings)
    anchors = dict.fromkeys(links.find_anchors(html))
    all_html = "".join((html, *(frame for data in explorers for frame in data.frames)))
    return Article(
        title=title,
        subtitle=subtitle,
        description=description,
        excerpt=excerpt,
        body_name=context.blobs.add(
            msgspec.msgpack.encode(Body(html, contents if settings.toc else (), text, explorers))
        ),
        text_digest=compute_digest(text),
        word_count=word_count,
        anchors=tuple(anchors),
        links=tuple(
            ArticleLink(target, is_image, _locate_link(target, context))
            for target, is_image in links.find_links(all_html)
            if not target.startswith("#") or unquote(target[1:]) not in anchors
        ),
        assets=tuple(dict.fromkeys(context.assets)),
        scripts=tuple(dict.fromkeys(context.scripts)),
        figure_count=html.count('<svg class="plot'),
        first_image=first_image,
        missing_alt=tuple(dict.fromkeys(context.missing_alt)),
        used_labels=tuple(sorted(context.used_labels | (settings.labels.keys() & set(context.result.figure_text)))),
        errors=tuple(context.errors),
        warnings=tuple(context.warnings),
    )


def _load_inputs(context: RenderContext, root: Path, results: Store) -> None:
    request = context.request
    version = request.version
    if request.result_name:
        context.result = msgspec.json.decode(results.get_required(request.result_name), type=ExecutionResult)
    saved = version.saved_outputs
    if saved or (version.source.notebook_cells is not None and ATTACHMENT_SCHEME in version.source.text):
        data = (root / (saved.path if saved else version.path)).read_bytes()
        if compute_digest(data) != (saved.file_digest if saved else version.source.file_digest):
            raise BuildError("this notebook changed while it was being read", "Build again.")
        context.notebook = decode_notebook(data)
    if saved and context.notebook:
        # A traceback can quote any cell.
        shows_source = all(options.echo and options.include for _, options in version.cells)
        cells = tuple(
            read_cell_outputs(context.notebook.cells[index], shows_source=shows_source) if index >= 0 else ()
            for index in saved.cell_indexes
        )
        stored_values = read_expression_values(context.notebook)
        expressions = (item.expression for item in version.occurrences)
        context.result = ExecutionResult(
            cells, {item.key: stored_values[item.text] for item in expressions if item.text in stored_values}
        )
    if request.citation_sources:
        context.citations = CitationProcessor(request.citation_sources, context.blobs, version.language)


def _render_field(name: str, context: RenderContext) -> str:
    settings = context.version.front_matter
    context.line = settings.locations.get(name, Location()).line
    with context.enter_box():
        return context.render_inline_text(
            getattr(settings, name), len(context.version.cells), allows_html=name == "abstract"
        )


def _add_includes(html: str, settings: FrontMatter) -> str:
    """What is meant for the head starts the body, where scripts and styles work alike and links are resolved."""
    leading = "".join(include.html for include in (*settings.header_includes, *settings.leading_includes))
    trailing = "".join(include.html for include in settings.trailing_includes)
    return strip_comments(leading) + html + strip_comments(trailing)


def _finish_html(html: str, context: RenderContext) -> str:
    html = strip_comments(context.references.resolve_placeholders(html))
    return prevent_punctuation_wrap(add_math_aria_labels(html)) if "<math" in html else html


def _finish_inline(html: str, context: RenderContext) -> InlineHtml:
    html = strip_links(strip_comments(context.references.resolve_placeholders(html)))
    return InlineHtml(html, to_plain_text(html))


def _take_title_heading(tokens: list[Token]) -> Token | None:
    """Remove a leading `# Heading` from `tokens`, and return its content. In a notebook, cells may come before it."""
    index = 0
    while index < len(tokens) and (
        tokens[index].type == "cell" or tokens[index].content.startswith(("<!--", '<a href="https://colab'))
    ):
        index += 1
    if index == len(tokens) or (tokens[index].type, tokens[index].tag) != ("heading_open", "h1"):
        return None
    heading = tokens[index + 1]
    del tokens[index : index + 3]
    return heading


def _get_title_from_path(path: str) -> str:
    file = PurePosixPath(path)
    name = file.name.partition(".")[0]
    if name.lower() == "index":
        name = file.parent.name if path.count("/") > 1 else ""
    return re.sub(r"[-_]+", " ", re.sub(r"^\d{4}-\d\d-\d\d[-_]", "", name)).capitalize()


def _get_excerpt(html: str) -> str:
    text = ""
    for paragraph in _PARAGRAPH.finditer(html):
        text = f"{text} {to_plain_text(paragraph[1])}".strip()
        if len(text) > _EXCERPT_LENGTH / 2:
            break
    if len(text) <= _EXCERPT_LENGTH:
        return text
    return (text[:_EXCERPT_LENGTH].rpartition(" ")[0] or text[: _EXCERPT_LENGTH // 2]).rstrip(",;:.") + "…"


def _find_first_image(html: str) -> str:
    """Only the site's own images count, so that a list of posts contacts no other host."""
    for picture in _PICTURE.finditer(html):
        if not picture[1]:
            return links.FIRST_FIGURE
        if links.is_internal(picture[1]) and not _BADGE_URL.search(picture[1]):
            return picture[1].replace("&amp;", "&")
    return ""


def _locate_link(target: str, context: RenderContext) -> Location:
    """The line of a link in raw HTML is found by searching the source."""
    source = context.version.source
    line = context.link_lines.get(target)
    if line is None and not target.startswith("cell-"):
        match = re.search(rf"""[("'=](?:{re.escape(target)}|{re.escape(unquote(target))})(?![\w./#-])""", source.text)
        line = source.text.count("\n", 0, match.end()) + 1 if match else 0
    return source.locate_line(line or 0)
