import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness import create_code_cell, format_cell, format_front_matter, format_notebook, wait_until

DATED = format_front_matter(date="2026-01-01")


def test_no_hidden_or_unpublished_text_is_in_any_output_file(blog):
    blog.write_settings('url = "https://example.org/"', 'notebooks = "saved"')
    blog.write_post(
        DATED,
        "visible\n\n",
        format_cell("# a comment\n#| include: false\nprint('secret17')"),
        format_cell("x = 'secret17' + 1", echo="false", error="true"),
        f"<!--\n{format_cell('secret17 = 1')}-->\n\nA <!-- secret17 --> b [secret17]{{.hidden}}\n\n",
        f"::: {{.hidden}}\nsecret17[^a]\n\n{format_cell('print("secret17")')}:::\n\n[^a]: secret17\n\n",
        "::: {.content-visible when-format='pdf'}\nsecret17\n:::\n",
    )
    for index, keys in enumerate([{"publish": "false"}, {"private": "true"}, {"date": "2999-01-01"}]):
        blog.write_post(format_front_matter(title="secret17", tags="secret17", **keys), "secret17", name=f"p{index}.md")
    blog.write("content/drafts/_metadata.yml", "draft: true")
    blog.write_post(DATED, "secret17", name="drafts/deep/a.md")
    blog.write("content/quiet/_metadata.yml", "execute: {echo: false}")
    blog.write_post(DATED, format_cell("secret17 = 1"), name="quiet/a.md")
    blog.write_post(format_front_matter(draft="true"), name="playlists/secret17/index.md")
    cells = [
        create_code_cell("secret17", "secret17", tags=["remove-cell"]),
        create_code_cell("#hide\nsecret17", "secret17"),
    ]
    blog.write(
        "content/notebook.ipynb",
        format_notebook("# Title", *cells, create_code_cell("secret17", tags=["remove-input"])),
    )
    blog.write("static/demo/.env", "secret17")
    blog.write("static/demo/.git/config", "secret17")
    blog.write("static/.nojekyll", "")
    blog.build()
    assert blog.find_in_output("secret17") == []
    assert any(name.startswith("assets/search/") for name in blog.find_in_output("visible"))
    assert ".nojekyll" in blog.read_output()
    assert "static/demo/.env, static/demo/.git." in blog.last_output
    assert "content/p2.md is held back until 2999-01-01" in blog.last_output


@pytest.mark.parametrize("text", ["---\n---\ndraft: true\n---\nText", "# Title\n\n---\ndraft: true\n---\nText"])
def test_misplaced_front_matter_is_an_error(blog, text):
    blog.write_post(text)
    assert "looks like front matter" in blog.build_expecting_failure()


def test_editing_directory_defaults_takes_effect(blog):
    blog.build_and_get_text("Text")
    blog.write("content/_metadata.yml", "draft: true")
    blog.build()
    assert "post/index.html" not in blog.read_output()


def test_a_scheduled_post_appears_when_it_falls_due(blog):
    due = datetime.now(UTC) + timedelta(seconds=8)
    blog.write_post(format_front_matter(date=due.isoformat()), "Text")
    blog.write_post("[a](post.md)", name="link.md")
    assert "leads to a post that is held back until" in blog.build_expecting_failure()
    blog.write_post("Text", name="link.md")
    blog.build()
    assert "post/index.html" not in blog.read_output()
    wait_until(lambda: time.time() > due.timestamp())
    blog.build()
    assert blog.read_text() == "Text"


def test_a_killed_build_with_drafts_leaves_none_behind(blog):
    blog.build_and_get_text("Text")
    for number in range(300):
        blog.write_post(format_front_matter(draft="true"), "secret17", name=f"draft{number}.md")
    blog.build()
    with blog.start("build", "--drafts") as build:
        wait_until(lambda: (blog.root / ".builder-cache/.builder-staging/20").exists() or build.poll() is not None)
        build.kill()
    blog.build()
    assert blog.find_in_output("secret17") == []


def test_directories_named_like_the_sites_own(blog):
    blog.write_post("Text", name="site/about.md")
    blog.write_post("Text", name="content/fly.io.md")
    blog.build()
    assert {"site/about/index.html", "content/fly.io/index.html"} <= blog.read_output().keys()
