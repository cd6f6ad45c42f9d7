import pytest
from hypothesis import given
from hypothesis import strategies as st

from builder.core.diagnostics import BuildError
from builder.render.citations.bibliography import index_bibliography
from tests.harness import format_cell, format_front_matter

BIBLIOGRAPHY = r"""
% A comment
@string{journal = "Tidal {N}otes"}
@article{a, author = {M{\"u}ller, Ana and da Silva, Jo\~{a}o}, title = {On {DNA} \& <b> in $x^2$}, journal = journal,
  year = 2020, month = mar, doi = {10.1000/a_b}}
@online{b, author = {Lee, Kim and others}, title = {Web}, date = {2021-05-01}, url = {https://example.org/b}}
@misc{c, author = {{The Team}}, title = {Draft}, year = {2022}, eprint = {2201.00001}, archivePrefix = {arXiv}}
@misc{c, title = {Duplicate}}
"""
NUMERIC_STYLE = """<style xmlns="http://purl.org/net/xbiblio/csl" class="in-text" version="1.0"><info/>
<citation><layout prefix="[" suffix="]" delimiter=", "><text variable="citation-number"/></layout></citation>
<bibliography><layout><text variable="citation-number" suffix=". "/><text variable="title"/></layout>
</bibliography></style>"""


@pytest.fixture
def cited_blog(blog):
    blog.enable_two_languages('bibliography = "references.bib"')
    blog.write("references.bib", BIBLIOGRAPHY)
    return blog


def test_every_form_of_citation_and_the_list(cited_blog):
    cited_blog.write_post("[@a]", name="post.pt.md")
    text = cited_blog.build_and_get_text("[@a] ¦ @b ¦ [-@a] ¦ [see @a, p. 3; @c] ¦ @nobody ¦")
    *citations, references = text.split(" ¦ ")
    assert citations == [
        "(Müller and da Silva 2020)",
        "Lee et al. (2021)",
        "(2020)",
        "(see Müller and da Silva 2020, p. 3; The Team 2022)",
        "@nobody",
    ]
    assert references.startswith("References")
    assert "On DNA & <b> in x2" in references
    assert "Tidal Notes" in references
    for url in ("https://doi.org/10.1000/a_b", "https://example.org/b", "https://arxiv.org/abs/2201.00001"):
        assert f'<a href="{url}">' in cited_blog.read_body()
    assert cited_blog.read_text("pt/post").startswith("(Müller e da Silva 2020) Referências")


def test_editing_the_bibliography_runs_no_code(cited_blog):
    cited_blog.build_and_get_text(format_cell("1"), "[@a]")
    cited_blog.edit("references.bib", "2020", "2019")
    assert cited_blog.build() == []
    assert "2019" in cited_blog.read_text()


def test_an_unknown_key_gets_a_suggestion(cited_blog):
    cited_blog.edit("references.bib", "{a,", "{muller2020,")
    cited_blog.write_post("Text\n[@muler2020]")
    assert "post.md:2: the bibliography has no entry 'muler2020'" in cited_blog.build_expecting_failure()
    assert "Did you mean 'muller2020'?" in cited_blog.last_output


def test_csl_json_with_a_numeric_style_at_the_refs_div(blog):
    blog.write(
        "content/a.json", '[{"id": "x", "type": "book", "title": "Ex"}, {"id": "y", "type": "book", "title": "Why"}]'
    )
    blog.write("content/a.csl", NUMERIC_STYLE)
    header = format_front_matter(bibliography="a.json", csl="a.csl")
    assert blog.build_and_get_text(header, "[@y; @x]\n\n::: {#refs}\n:::\n\nEnd") == "[1, 2] 1. Why 2. Ex End"


@given(
    st.lists(st.sampled_from(["@article", "@string", "{", "}", "a", ",", "=", '"', "#", "\n", "%", " title"])).map(
        "".join
    )
)
def test_any_bibtex_is_indexed_or_rejected_at_a_line(text):
    try:
        assert index_bibliography(text, "a.bib").startswith(b"{")
    except BuildError as error:
        assert 1 <= error.diagnostics[0].location.line <= text.count("\n") + 1


def test_a_comment_after_a_field_does_not_hide_the_next_field():
    index = index_bibliography("@book{a,\n  year = 1970, % reprinted later\n  title = {Ridge}\n}", "a.bib")
    assert b'"title":"Ridge"' in index
