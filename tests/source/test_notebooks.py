import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builder.core.diagnostics import BuildError
from builder.source.readers.notebook import decode_notebook, read_notebook
from builder.source.readers.saved_outputs import read_cell_outputs
from tests.harness import create_code_cell, create_image, format_cell, format_notebook

NOTEBOOK = "content/post.ipynb"
PNG = base64.b64encode(create_image()).decode()


def test_notebooks_are_private_until_the_setting_is_made(blog):
    blog.write(NOTEBOOK, format_notebook("Text"))
    assert "Left out: 1 notebook" in blog.run("build")
    assert "post/index.html" not in blog.read_output()


def test_a_notebook_runs_is_translated_and_ignores_its_stored_outputs(blog):
    blog.enable_two_languages('notebooks = "execute"')
    header = {"cell_type": "raw", "source": "---\ntitle: Tides\n---"}
    text = format_notebook(header, create_code_cell("x = 1 / 2\nprint(x)", "old"), "It is `{python} x`.")
    blog.write(NOTEBOOK, text)
    blog.write_post(format_cell(""), "É `{python} x`.", name="post.pt.md")
    assert blog.build() == ["post.ipynb"]
    assert blog.read_text() == "0.5 It is 0.5."
    assert blog.read_text("pt/post") == "0.5 É 0,5."
    assert "<h1>Tides</h1>" in blog.read_page()
    assert blog.read(NOTEBOOK) == text
    blog.edit(NOTEBOOK, '"old"', '"other"')
    assert blog.build() == []


def test_an_error_names_the_cell_and_its_line(blog):
    blog.write_settings('notebooks = "execute"')
    blog.write(NOTEBOOK, format_notebook("```\nunclosed", create_code_cell("x = 1\n1 / 0")))
    assert "content/post.ipynb:cell 2:2: ZeroDivisionError" in blog.build_expecting_failure()
    blog.write(NOTEBOOK, format_notebook(create_code_cell("x <- 1"), language="R"))
    assert "only Python notebooks can be run" in blog.build_expecting_failure()


def test_saved_outputs_of_every_kind(blog):
    blog.write_settings('notebooks = "saved"')
    bundles = [
        {"text/html": "<b>html</b>"},
        {"text/markdown": "*markdown*"},
        {"text/latex": r"$\sqrt{x}$"},
        {"image/png": PNG},
        {"application/json": {"key": 1}},
        {"application/vnd.jupyter.widget-view+json": {}, "text/plain": "IntSlider(value=3)"},
    ]
    attachment = {
        "cell_type": "markdown",
        "source": "![a](attachment:a.png)",
        "attachments": {"a.png": {"image/png": PNG}},
    }
    cells = [
        create_code_cell("stop()", "\x1b[31mred\x1b[0m", *bundles),
        create_code_cell("f()", jupyter={"source_hidden": True}),
    ]
    blog.write(
        NOTEBOOK,
        format_notebook("# Title", *cells, attachment, {"cell_type": "raw", "source": "<hr id=raw>"}, language="R"),
    )
    assert blog.build() == []
    assert "Shown with saved outputs: 1 post." in blog.last_output
    body = blog.read_body()
    for markup in (
        "<b>html</b>",
        "<em>markdown",
        "<msqrt>",
        "key",
        "IntSlider",
        'ansi-red">red',
        "<hr id=raw>",
        'class="fold"',
    ):
        assert markup in body
    assert body.count('width="40" height="30"') == 2
    assert "base64" not in body


def test_execute_enabled_overrides_the_setting(blog):
    blog.write_settings('notebooks = "saved"')
    blog.write(NOTEBOOK, format_notebook("---\nexecute: {enabled: true}\n---", create_code_cell("6 * 7", "old")))
    blog.build()
    assert blog.read_text() == "42"


def test_an_output_that_cannot_be_shown_is_named(blog):
    blog.write_settings('notebooks = "saved"')
    blog.write(NOTEBOOK, format_notebook("Text", create_code_cell("x", {"application/x-molecule": "C"})))
    assert "post.ipynb:cell 2: this cell has an output of type application/x-molecule" in blog.build_expecting_failure()


JSON_VALUES = st.recursive(
    st.sampled_from([None, 1, True, "", "a", "code", "stream", "error", "display_data", "```", "---\na: b"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["tags", "name", "text", "data", "output_type", "image/png", "text/html", "label"]), inner
        )
    ),
    max_leaves=8,
)


@given(
    st.sampled_from(["code", "markdown", "raw"]),
    st.sampled_from(["source", "metadata", "outputs", "attachments"]),
    JSON_VALUES,
)
def test_any_cell_is_read_or_rejected(cell_type, key, value):
    data = json.dumps({"cells": [{"cell_type": cell_type, "source": "a", key: value}]}).encode()
    try:
        source = read_notebook(NOTEBOOK, data)
        read_cell_outputs(decode_notebook(data).cells[0], shows_source=True)
    except BuildError as error:
        assert error.diagnostics[0].message
    else:
        assert source.locate_line(1).path == NOTEBOOK


@pytest.mark.parametrize("transform", [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n")])
def test_a_notebook_as_windows_saves_it(transform):
    text = format_notebook("a\nb", create_code_cell("1"))
    assert read_notebook(NOTEBOOK, transform(text).encode()).text == read_notebook(NOTEBOOK, text.encode()).text


def test_a_listed_fastpages_title_wins_over_the_heading(blog):
    blog.write_settings('notebooks = "saved"')
    blog.write("content/post.ipynb", format_notebook("# Heading\n> Summary\n- title: Listed\n- toc: true", "Text"))
    blog.build()
    assert "<h1>Listed</h1>" in blog.read_page()
