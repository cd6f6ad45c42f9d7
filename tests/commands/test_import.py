import base64
import hashlib
import json
import re
import tomllib

import feedparser
import pytest

from builder.commands.importers.files import list_unpublished_documents
from tests.harness import (
    SiteFixture,
    create_code_cell,
    create_image,
    format_cell,
    format_front_matter,
    format_notebook,
    read_tree,
)

PROJECT = """
project: {type: website, output-dir: docs, render: ["*.qmd", "*.ipynb", "*.md", "!notes/"]}
website:
  title: Tides
  site-url: https://example.org
  favicon: icon.png
  google-analytics: G-1
  page-footer: {left: "Text under *CC BY*"}
  navbar:
    left: [about.qmd]
    right: [{icon: github, href: "https://github.com/name"}]
  comments: {utterances: {repo: name/blog}}
format: {html: {theme: cosmo, code-fold: true}}
"""
POST = format_front_matter(title="A", date="2026-01-01") + format_cell(
    "import seaborn\nopen('ran', 'w'), open('a.csv')"
)
STORED = """
::: {.cell execution_count=1}
``` {.python .cell-code}
import seaborn
open('ran', 'w'), open('a.csv')
```

::: {.cell-output .cell-output-stdout}
```
stored 17
```
:::

::: {.cell-output .cell-output-display}
![](a_files/figure-html/cell-2-output-1.png){width=20}
:::
:::
"""


@pytest.fixture
def source(tmp_path):
    source = SiteFixture(tmp_path / "source")
    source.write("_quarto.yml", PROJECT)
    source.write("CNAME", "example.org")
    source.write("icon.png", create_image())
    source.write("index.qmd", format_front_matter(listing="{contents: posts, feed: true}") + "Welcome")
    source.write("about.qmd", format_front_matter(title="About"))
    source.write("posts/a.qmd", POST)
    source.write("posts/a.csv", "1")
    source.write("posts/plain.md", "![Caption](../icon.png)")
    source.write("posts/b/index.ipynb", format_notebook("# B", create_code_cell("1 / 0", "saved 23")))
    stored = {"hash": hashlib.md5(POST.encode()).hexdigest(), "result": {"markdown": STORED}}
    source.write("_freeze/posts/a/execute-results/html.json", json.dumps(stored))
    source.write("_freeze/posts/a/figure-html/cell-2-output-1.png", create_image())
    for name in ("README.md", "notes/a.qmd", "docs/a.md", "_private/a.qmd", ".env", "posts/.ipynb_checkpoints/a.md"):
        source.write(name, "secret17")
    source.write("posts/draft.qmd", format_front_matter(draft="true") + "secret17")
    return source


def test_a_quarto_blog_builds_with_no_edit_and_no_run(blog, source):
    before = read_tree(source.root)
    report = blog.run("import", source.root)
    assert "Ready: 5 pages. Needing attention: 0." in report
    assert "_quarto.yml:13: format.html.theme" in report
    assert read_tree(source.root) == before
    assert blog.read("content/posts/a.qmd") == POST
    assert tomllib.loads(blog.read("pyproject.toml"))["project"]["dependencies"] == ["seaborn"]

    assert blog.build() == []
    assert not (blog.root / "content/posts/ran").exists()
    assert blog.read_text("posts/a") == "Code stored 17"
    assert 'style="width:20px"' in blog.read_body("posts/a")
    assert blog.read_text("posts/b") == "Code saved 23"
    assert "<figcaption>Caption" in blog.read_body("posts/plain")
    for markup in ("Welcome", ">About</a>", "G-1", "<em>CC BY</em>", "https://github.com/name", "favicon.png"):
        assert markup in blog.read_page(".")
    assert "url=../posts/a/" in blog.read("site/posts/a.html")
    assert feedparser.parse(blog.read("site/index.xml")).entries[0].title == "A"
    assert blog.read("site/CNAME") == "example.org"
    assert blog.find_in_output("secret17") == []


def test_a_converted_result_follows_the_file_that_its_code_names(blog, source):
    blog.run("import", source.root)
    blog.write("content/posts/a.csv", "2")
    assert blog.build() == ["posts/a.qmd"]


def test_an_outdated_stored_result_is_not_converted(blog, source):
    source.edit("posts/a.qmd", "a.csv", "b.csv")
    assert "run in the first build:\n  content/posts/a.qmd" in blog.run("import", source.root)


def test_import_overwrites_nothing(blog, source):
    blog.write("content/about.qmd", "mine")
    assert "content/about.qmd: this exists already" in blog.run("import", source.root, status=1)
    assert read_tree(blog.root) == {"content/about.qmd": b"mine"}
    assert "inside the blog" in source.run("import", ".", "new", status=1)


def test_posts_of_other_generators(blog, tmp_path):
    source = SiteFixture(tmp_path / "source")
    source.write("_posts/2020-01-02-jekyll.md", format_front_matter(permalink="/old/") + "Text")
    source.write("hugo.md", '+++\ntitle = "Hugo"\ndate = 2020-01-03\n+++\nText')
    source.write("mkdocs.md", format_front_matter(date="{created: 2020-01-04}", authors="[Name]"))
    source.write("liquid.md", "Text\n\n{% include a.html %}")
    assert "content/liquid.md:3: '{% include a.html %}' is a template tag" in blog.run("import", source.root)
    (blog.root / "content/liquid.md").unlink()
    blog.build()
    for day in (2, 3, 4):
        assert f"January {day}, 2020" in blog.read_page("posts")
    assert "old/index.html" in blog.read_output()


def test_no_execute_shows_code_and_caches_nothing(blog):
    blog.write_post(format_cell("6 * 7", label="fig-a", fig_subcap="[A]"), "@fig-a-1")
    assert blog.build("--no-execute") == []
    assert "because of --no-execute: 1 post" in blog.last_output
    assert blog.read_text() == "Figure 1"
    assert blog.build() == ["post.md"]
    blog.build("--no-execute")
    assert "42" in blog.read_text()


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        ([], ["README.md", "a.ipynb"]),
        (["*.qmd"], ["README.md", "a.ipynb", "posts/c.md"]),
        (["posts/", "!posts/c.md"], ["README.md", "a.ipynb", "a.qmd", "posts/c.md"]),
    ],
)
def test_documents_that_quarto_leaves_out(patterns, expected):
    assert (
        list_unpublished_documents(["README.md", "a.qmd", "a.ipynb", "posts/b.qmd", "posts/c.md"], patterns) == expected
    )


def test_included_html_is_published_and_follows_its_file(blog):
    blog.write("content/posts/_metadata.yml", "format:\n  html:\n    include-after-body: ../_footer.html\n")
    blog.write("content/_footer.html", "<form>Subscribe</form>")
    header = "include-in-header:\n  - text: <script>let a</script>\n  - text: \\usepackage{a}\n  - preamble.tex\n"
    blog.write_post(f"---\ntitle: a <b>\n{header}---\nText", name="posts/a.qmd")
    blog.build()
    assert blog.read_body("posts/a").strip() == "<script>let a</script><p>Text</p>\n<form>Subscribe</form>"
    blog.write("content/_footer.html", "<form>Follow {{< meta title >}}</form>")
    blog.build()
    assert blog.read_text("posts/a").endswith("Follow a <b>")
    (blog.root / "content/_footer.html").unlink()
    assert "_metadata.yml:3: there is no file 'content/_footer.html' to include" in blog.build_expecting_failure()


def test_knitr_headers_diagram_files_and_output_file(blog):
    blog.write("content/posts/_metadata.yml", "output-file: index.html\n")
    blog.write_settings("html-aliases = true")
    blog.write_post(format_front_matter(output_file="upper.html"), name="Upper.qmd")
    blog.write("content/posts/a/flow.mmd", "flowchart LR\n  A --> B\n")
    blog.write("content/posts/a/_end.qmd", "---\n\nThe end\n")
    blog.write_post(
        "## Setup\n\n```{python setup, echo=FALSE}\n6 * 7\n```\n\n",
        "```{mermaid}\n%%| file: flow.mmd\n%%| fig-cap: Flow\n```\n\n{{< include _end.qmd >}}\n",
        name="posts/a/post.qmd",
    )
    blog.write_post("[A](/posts/a/)", name="b.qmd")
    blog.build()
    assert blog.read_text("posts/a/post") == "Setup 42 Flow The end"
    assert '<pre class="code"' not in blog.read_body("posts/a/post")
    assert 'url=../../posts/a/post/"' in blog.read_page("posts/a")


def test_old_urls_may_differ_in_the_case_of_a_directory(blog):
    blog.write_post(format_front_matter(aliases="/ML/a"), "![](plot)", name="a.qmd")
    blog.write_post(format_front_matter(aliases="/ml/b"), name="b.qmd")
    blog.write("content/plot.png", create_image())
    blog.build()
    assert "../../a/" in blog.read_page("ML/a")
    assert "../../b/" in blog.read_page("ml/b")
    assert re.search(r'src="../plot\.\w+\.png"', blog.read_body("a"))


def test_saved_outputs_leave_out_what_only_a_live_notebook_needs(blog):
    blog.write_settings('notebooks = "saved"')
    outputs = [
        {
            "text/plain": "  0%|          | 0/4 [00:00<?, ?it/s]",
            "application/vnd.jupyter.widget-view+json": {},
            "application/json": {"n": 0},
        },
        {"text/plain": "<IPython.core.display.Javascript object>", "application/javascript": "google.colab.output.x()"},
        {"text/plain": "[<matplotlib.lines.Line2D at 0x7f>]"},
        {"image/png": base64.b64encode(create_image()).decode()},
        "kept",
    ]
    blog.write(
        "content/post.ipynb", format_notebook(create_code_cell("plot()", *outputs), create_code_cell("#| echo: false"))
    )
    blog.build()
    assert blog.read_text() == "kept"
    assert "<img" in blog.read_body()
