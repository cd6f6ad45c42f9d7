import pytest

from builder.source.document import read_document
from builder.source.model import Author, SourceText
from tests.harness import format_cell, format_front_matter


def read(header):
    return read_document(SourceText("content/post.md", f"---\n{header}\n---\n"), ("pt", "de"))


@pytest.mark.parametrize(
    ("header", "field", "expected"),
    [
        ("Title: No", "title", "No"),
        ("title: 3.10", "title", "3.10"),
        ("title: C# # a comment", "title", "C#"),
        ("TAGS: ridge, no,  3.10", "tags", ("ridge", "no", "3.10")),
        ("tags: [on, 1.0]\ncategories: [x]", "tags", ("on", "1.0", "x")),
        ("tags:", "tags", ()),
        ("Draft: Yes", "draft", True),
        ("status: Draft\ndraft: false", "draft", True),
        ("published: false", "draft", True),
        ("image: a.png", "cover", "a.png"),
        ("author:\n  - name: A\n  - B", "authors", (Author("A"), Author("B"))),
        ("execute: false", "is_execution_enabled", False),
        (
            "execute: {freeze: auto, echo: false}\nformat: {html: {code-fold: true}}",
            "execute",
            {"echo": False, "code-fold": True},
        ),
        ("version: 1.10\ntoc: false", "extra", {"version": "1.10", "toc": False}),
    ],
)
def test_as_people_write_it(header, field, expected):
    assert getattr(read(header).front_matter, field) == expected


@pytest.mark.parametrize(
    "typed",
    ["2026-08-19", "2026-8-19", "2026/08/19", "'2026-08-19'", "19/08/2026", "8/19/2026", "19.08.2026",
     "August 19, 2026", "Wed, 19 Aug 2026", "19th of August 2026", "19 de agosto de 2026",
     "19. August 2026", "2026-08-19 8:15 pm", "2026-08-19 08:15:00 +0200", "2026-08-19T08:15:00Z"],
)  # fmt: skip
def test_dates(typed):
    assert read(f"date: {typed}").front_matter.date.date().isoformat() == "2026-08-19"


@pytest.mark.parametrize(
    ("header", "line", "expected_message"),
    [
        ("title: Queues: a short tour\ndraft: true", 2, "single quotes"),
        ("title: a\ndarft: true", 3, "Did you mean 'draft'?"),
        ("title: a\ndraft:true", 3, "space after the colon"),
        ("draft:true", 2, "space after each colon"),
        ("draft: ture", 2, "expected true or false"),
        ("status: wip", 2, "to be published"),
        ("draft: true\nDraft: false", 3, "set twice"),
        ("date: 01/02/2026", 2, "day or the month first"),
        ("date: 2026-02-30", 2, "not a date"),
        ("title: Tip #1", 2, "would drop the text"),
        ('title: "On $\\theta$"', 2, "Use single quotes"),
        ("title: *Bold* move", 2, "quotes"),
        ("tags:\n\t- a", 3, "tabs"),
        ("x: " + "[" * 50 + "]" * 50, 2, "nested more than"),
    ],
)
def test_a_ambiguous_header_is_rejected_at_its_line(header, line, expected_message):
    document = read(header)
    (error,) = document.errors
    assert document.front_matter is None
    assert error.location.line == line
    assert expected_message in f"{error.message} {error.hint}"


@pytest.mark.parametrize(
    "text", ["---\ndraft: true\n\nText", "+++\ndraft = true\n", "--\ndraft: true\n--", "title: a\ndraft: true\n---"]
)
def test_a_broken_header_is_never_taken_for_prose(text):
    assert read_document(SourceText("content/post.md", text), ("en",)).front_matter is None


def test_files_as_editors_save_them(blog):
    text = format_front_matter(title="Łódź", tags="a") + "Line\n\n" + format_cell('print("""a\nb""")', echo="false")
    blog.write_settings('title = "T"')
    blog.build_and_get_text(text)
    clean = blog.read_output()
    for saved in ("\ufeff" + text.replace("\n", "\r\n"), "\n" + text.replace("---\n", "--- \n"), text.rstrip()):
        blog.write_post(saved)
        blog.write("pyproject.toml", '\ufeff[tool.builder]\r\ntitle = "T"')
        assert blog.build() == []
        assert blog.read_output() == clean
    blog.write("content/post.md", "a\nação".encode("cp1252"))
    assert "post.md:2: this file is not UTF-8" in blog.build_expecting_failure()


@pytest.mark.parametrize(
    ("setting", "expected_message"),
    [
        ('langauges = ["en"]', "Did you mean 'languages'?"),
        ('languages = ["english"]', "not a known language"),
        ('url = "example.org"', "https://"),
        ('math = "katex"', "math-core or latex2mathml"),
        ('macros = { T = "\\top" }', "single quotes"),
        ("title = Notes", "not valid TOML"),
    ],
)
def test_wrong_settings(blog, setting, expected_message):
    blog.write_post("Text")
    blog.write_settings('author = "A"', setting)
    assert "pyproject.toml:3: " in blog.build_expecting_failure()
    assert expected_message in blog.last_output
