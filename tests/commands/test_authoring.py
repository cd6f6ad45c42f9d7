import base64
import json
import os
import re

import pytest

from tests.harness import format_cell, format_front_matter, posix_only, read_tree


def test_init_makes_a_site_that_builds_and_overwrites_nothing(blog):
    blog.write(".gitignore", "mine")
    blog.run("init")
    assert blog.read(".gitignore") == "mine"
    assert "repeat" in blog.run("check")
    blog.build()
    assert "k=0,048" in blog.read_text("pt/posts/tea")
    assert ">Minutos<" in blog.read_body("pt/posts/tea")
    before = read_tree(blog.root)
    assert "exists already" in blog.run("init", status=1)
    assert read_tree(blog.root) == before


def test_new_starts_a_draft_once(blog):
    blog.enable_two_languages()
    blog.write_post("Text", name="taken/index.md")
    blog.run("new", "notes/sea-level")
    blog.build()
    assert "notes/sea-level/index.html" not in blog.read_output()
    blog.build("--drafts")
    assert "<h1>Sea level</h1>" in blog.read_page("notes/sea-level")
    for path in ("content/notes/sea-level.en.md", "taken", "../outside", "_hidden"):
        blog.run("new", path, status=1)


def test_translate_empties_the_cells_and_lists_the_labels(blog):
    blog.enable_two_languages()
    code = (
        "from builder import table\nimport matplotlib.pyplot as plt\n"
        "plt.title('Height')\ntable([['Cat', 0.5]], ['Pet: kind', 'n'])"
    )
    quoted = "".join(f"> {line}\n" for line in format_cell("print('quoted')").splitlines())
    blog.write_post(
        format_front_matter(title="'A: b'", date="2026-01-01"),
        format_cell(code, label="tbl-a", tbl_cap="Pets", echo="false"),
        quoted,
        name="post.en.md",
    )
    blog.run("translate", "post", "pt")
    draft = blog.read("content/post.pt.md")
    assert "draft: true\nlabels:\n  'Pet: kind':\n  Height:\n  Cat:\n---" in draft
    assert "```{python}\n#| label: tbl-a\n#| tbl-cap: Pets\n```\n\n> ```{python}\n> ```" in draft
    assert blog.build("--drafts") == []
    assert "Cat 0,5" in blog.read_text("pt/post")
    assert "exists already" in blog.run("translate", "content/post.en.md", "pt", status=1)
    assert "not one of the site's languages" in blog.run("translate", "post", "fr", status=1)


def test_a_notebook_becomes_a_post(blog):
    def prose(text, picture):
        attachment = {"shot.png": {"image/png": base64.b64encode(picture).decode()}}
        return {"cell_type": "markdown", "source": [text, "![shot](attachment:shot.png)"], "attachments": attachment}

    sources = [
        "%matplotlib inline\nx = (7\n% 4)\n%time print(x)",
        "text = '''\n%%not magic\n```\n'''",
        "",
        "y = 1",
    ]
    cells = [
        prose("# Tides: a note\n", b"one"),
        *({"cell_type": "code", "source": code} for code in sources),
        prose("End ", b"two"),
    ]
    blog.write("a.ipynb", json.dumps({"cells": cells, "nbformat": 4}))
    blog.write_post("Text")
    blog.run("new", "tides", "--from", "a.ipynb")
    blog.build("--drafts")
    assert re.fullmatch("3 CPU times: .+ Wall time: .+ End", blog.read_text("tides"))
    assert "<h1>Tides: a note</h1>" in blog.read_page("tides")
    assert [blog.read_output()[name] for name in re.findall(r'src="\.\./([^"]+)', blog.read_body("tides"))] == [
        b"one",
        b"two",
    ]
    blog.write("b.ipynb", "{")
    assert "not a notebook" in blog.run("new", "b", "--from", "b.ipynb", status=1)


def test_check_finds_a_number_that_does_not_repeat(blog):
    blog.enable_two_languages()
    blog.write_post(
        format_cell("import matplotlib.pyplot as plt\nplt.plot([1])"),
        "![](https://example.org/a.png)",
        name="steady.md",
    )
    blog.write_post(format_front_matter(freeze="true"), format_cell("import time\ntime.time_ns()"), name="frozen.md")
    output = blog.run("check")
    for note in ("steady.md: no translation into pt", "steady.md:1: no alt text", "steady.md:6: no alt text"):
        assert note in output
    blog.write_post(format_cell("import numpy as np"), "`{python} np.random.default_rng().random()`")
    assert "content/post.md: two runs gave different results" in blog.run("check", status=1)
    assert "post.md:5" in blog.last_output
    blog.write_post("[a](gone.md)")
    assert "leads nowhere" in blog.run("check", status=1)
    assert not (blog.root / "site").exists()


@pytest.mark.parametrize("arguments", [["bild"], ["build", "--jobs", "0"], ["build", "--url", "example.org"], ["new"]])
def test_a_wrong_call_exits_with_2(blog, arguments):
    assert "Usage" in blog.run(*arguments, status=2)


def test_help_version_and_no_site(blog):
    assert "Examples:" in blog.run("--help")
    assert re.fullmatch(r"builder, version [\d.]+\n", blog.run("--version"))
    assert "builder init" in blog.build_expecting_failure()
    assert list(blog.root.iterdir()) == []


@posix_only
@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_progress_and_colour_unless_asked_not_to(blog, no_color):
    blog.write_post(format_cell("1"))
    blog.environment |= {"NO_COLOR": no_color, "TERM": "xterm"}
    screen, terminal = os.openpty()
    with blog.start("build", stdout=terminal) as build:
        shown = b""
        while b"Built" not in shown:
            shown += os.read(screen, 65536)
    os.close(screen), os.close(terminal)
    assert build.returncode == 0
    assert b"Running posts" in shown
    assert bool(re.search(rb"\x1b\[3\dm", shown)) != bool(no_color)
    assert "\x1b" not in blog.run("build", "--fresh")
