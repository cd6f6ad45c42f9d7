"""One page read and rendered in this process, for tests that try very many."""

import tempfile
import tomllib
from pathlib import Path

import msgspec

from builder.render.article import render_article
from builder.render.model import Body, RenderRequest, RenderSettings
from builder.source.document import read_document
from builder.source.model import SourceText
from builder.source.translations import ParsedSource
from builder.source.units import create_post
from builder.storage.store import Store
from tests.harness import REPOSITORY

STRINGS = tomllib.loads((REPOSITORY / "templates/strings/en.toml").read_text(encoding="utf-8"))


def list_errors(diagnostics):
    return sorted({(error.location.line, error.message) for error in diagnostics})


def render(text, engine="math-core", macros=None, suffix="md", language="en"):
    """Return the page's HTML, and its errors as (line, message). Its code is not run."""
    source = SourceText(f"content/post.{suffix}", text)
    document = read_document(source, (language,))
    if document.front_matter is None:
        return "", list_errors(document.errors)
    parsed = ParsedSource(source, language, "", document.front_matter, document)
    post, errors = create_post("post", parsed, [parsed], "")
    if errors:
        return "", list_errors(errors)
    with tempfile.TemporaryDirectory() as directory:
        store = Store(Path(directory))
        request = RenderRequest(post.versions[0], RenderSettings(engine, macros or {}, STRINGS))
        article = render_article(request, Path(directory), store, store)
        html = msgspec.msgpack.decode(store.get_required(article.body_name), type=Body).html
    return html, list_errors(article.errors)


def render_html(text, **options):
    html, errors = render(text, **options)
    assert errors == []
    return html
