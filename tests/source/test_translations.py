import pytest

from tests.harness import commit_all, extract_tables, format_cell, format_front_matter


def test_urls_for_every_kind_of_name(blog):
    blog.write_settings('languages = ["pt-BR", "en", "ar"]')
    for name in ("a/b.md", "a/b.en.qmd", "c/index.pt-br.md", "c/index.ar.md", "node.js.md", "_part.md", ".hidden/x.md"):
        blog.write_post(name, name=name)
    blog.build()
    pages = {name.removesuffix("index.html") for name in blog.read_output() if name.endswith("index.html")}
    assert pages == {"", "en/", "ar/", "a/b/", "en/a/b/", "c/", "ar/c/", "node.js/"}
    assert '<html lang="ar" dir="rtl">' in blog.read_page("ar/c")


def test_two_sources_for_one_url_and_an_unknown_language(blog):
    for name in ("a.md", "a/index.en.md", "b.fr.md"):
        blog.write_post("Text", name=name)
    output = blog.build_expecting_failure()
    assert "content/a.md: this and content/a/index.en.md would have the same URL" in output
    assert "b.fr.md: 'fr' is not one of the site's languages" in output


def test_a_translation_takes_the_code_options_and_neutral_keys(blog):
    blog.enable_two_languages()
    code = "from builder import table\ntable([['Cat', 0.5]], ['Pet', 'lambda'])"
    blog.write_post(
        format_front_matter(date="2026-03-01", tags="x", execute="{echo: false}"),
        format_cell(code, tbl_cap="Legenda"),
        name="post.pt.md",
    )
    blog.write_post(
        format_front_matter(labels="{Cat: '*Tom* <b>', lambda: $\\lambda$}"),
        format_cell("", tbl_cap="Caption"),
        "`{python} 'Cat'`",
    )
    assert blog.build() == ["post.pt.md"]
    assert extract_tables(blog.read_body()) == [[["Pet", "λ"], ["Tom <b>", "0.5"]]]
    assert blog.read_text().startswith("Caption")
    assert blog.read_body().count("<em>Tom</em>") == 2
    assert "March 1, 2026" in blog.read_page()
    assert "tags/x/" in blog.read_page()
    assert "<pre" not in blog.read_body()
    assert "1 de março de 2026" in blog.read_page("pt/post")


def test_copied_code_runs_once_and_other_code_by_itself(blog):
    blog.write_settings('languages = ["en", "pt", "de"]')
    for language, code in (("en", "1"), ("pt", "1"), ("de", "2")):
        blog.write_post(
            format_front_matter(independent=language == "de"), format_cell(code), name=f"post.{language}.md"
        )
    assert blog.build() == ["post.de.md", "post.en.md"]
    assert [blog.read_text(url) for url in ("post", "pt/post", "de/post")] == ["1", "1", "2"]


@pytest.mark.parametrize(
    "translation",
    [
        "No cells.",
        format_cell(""),
        format_cell("") * 3,
        format_cell("1", label="a"),
        format_cell("", label="b") + format_cell("", label="a"),
    ],
)
def test_a_translation_that_drifted_names_both_files(blog, translation):
    blog.enable_two_languages()
    blog.write_post(format_cell("1", label="a"), format_cell("2", label="b"))
    blog.write_post(translation, name="post.pt.md")
    headline = next(line for line in blog.build_expecting_failure().splitlines() if not line.startswith("Ran "))
    assert headline.startswith("content/post.pt.md:")
    assert "content/post.md" in headline


def test_empty_cells_with_no_original_are_an_error(blog):
    blog.enable_two_languages()
    blog.write_post(format_cell(""), name="post.pt.md")
    assert "post.pt.md:1: its cells are empty" in blog.build_expecting_failure()


def test_a_draft_translation_leaves_the_original_published(blog):
    blog.write_settings('languages = ["pt", "en"]')
    blog.write_post(format_front_matter(tags="a", order=2), "Text", name="about.en.md")
    blog.run("translate", "about", "pt")
    blog.build()
    assert blog.read_text("en/about") == "Text"
    assert "about/index.html" not in blog.read_output()


def test_a_translation_that_repeats_the_date_inherits_the_tags(blog):
    blog.write_settings('languages = ["pt", "en"]')
    blog.write_post(format_front_matter(date="2026-01-01", tags="tides"), name="post.en.md")
    blog.write_post(format_front_matter(date="2026-01-01"), name="post.pt.md")
    blog.build()
    assert "tags/tides/" in blog.read_page()


def test_check_lists_outdated_translations_and_unused_labels(blog):
    blog.enable_two_languages()
    blog.write_post(format_front_matter(date="2026-01-01"), "First")
    blog.write_post(format_front_matter(labels="{Old: Velho}"), "Primeiro", name="post.pt.md")
    commit_all(blog.root)
    assert "git diff" not in blog.run("check")
    blog.edit("content/post.md", "First", "Second")
    commit_all(blog.root)
    assert "post.pt.md: its original has changed since; see git diff " in blog.run("check")
    assert "post.pt.md:2: nothing uses the label 'Old'" in blog.last_output
