import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.harness import extract_text, format_cell, format_front_matter
from tests.pages import render, render_html


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("~~old~~", "<s>old</s>"),
        ("- [x] done", 'checked="checked"'),
        ("Text[^a]\n\n[^a]: The $x$ note.", '<li id="fn1" class="footnote-item in-margin" value="1"><p>The <math'),
        ("<kbd>a</kbd>", "<kbd>a</kbd>"),
        ("## Title {#own .wide}", '<h2 id="own" class="wide">Title<a'),
        ("## 1. Ação & reação\n## 1. Ação & reação", 'id="1-ação--reação-1"'),
        ("See https://example.org/a_b.", '<a href="https://example.org/a_b">'),
        ("![A *dog*](https://example.org/a.png){width=50%}", 'style="width:50%" alt="A dog">'),
        ("```python\nif x: pass\n```", '<span class="k">if</span>'),
        ("```{=html}\n<hr id=a>\n```", "<hr id=a>"),
        ("> [!TIP]\n> Body", '<div class="callout tip"><p class="title">Tip</p>\n<p>Body</p>\n</div>'),
        ("::: {.callout-note}\n## Own $x$\nBody\n:::", '<p class="title">Own <math'),
        (
            '::: {.callout-caution collapse="true" title="A b"}\nBody\n:::',
            '<details class="callout caution"><summary class="title">A b',
        ),
        (
            "::: {.callout-note collapse=false}\n::: wide\n```\n:::\n```\n:::\n:::",
            ' open><summary class="title">Note</summary>\n<div class="wide">',
        ),
        ("me@fig-tree.org", "me@fig-tree.org"),
    ],
)
def test_syntax(text, expected):
    assert expected in render_html(text)


def test_cross_references():
    page = render_html(
        "@Fig-a, [-@tbl-a], [Eq @eq-a], [@sec-b; @fig-a], $\\eqref{eq-a}$.\n\n## One\n\n### Two {#sec-b}\n\n"
        "![Dog](https://example.org/a.png){#fig-a}\n\n| a |\n|---|\n: Cats {#tbl-a}\n\n$$x$$ {#eq-a}"
    )
    assert (
        extract_text(page)
        == "Figure 1, 1, Eq 1, Section 1.1, Figure 1, (1). One Two Figure 1. Dog Table 1. Cats a x(1)"
    )
    assert "<p><figure" not in page


def test_callouts_hold_cells_and_speak_the_pages_language(blog):
    blog.write_settings('languages = ["pt"]')
    quoted = "".join(f"> {line}\n" for line in format_cell("print(1 / 2)").splitlines())
    table = format_cell("from builder import table\ntable([[0.5]])", label="tbl-a")
    assert (
        blog.build_and_get_text(f"> [!WARNING]\n{quoted}\n::: callout-tip\n{table}:::\n\n@tbl-a")
        == "Aviso 0.5 Dica Tabela 1 0,5 Tabela 1"
    )


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("a\n\nb\n@fig-none", 4, "nothing here is labelled 'fig-none'"),
        ("## A {#x}\n\n## B {#x}", 3, "used twice"),
        ("a\n\n::: callout-note\nb", 3, "never closed"),
        ("::: callout-nite\nb\n:::", 1, "unknown callout"),
        ("a\n{{< include x.md >}}", 2, "shortcode"),
        ("```{r}\n1\n```", 1, "only Python"),
        ("```{python, echo=c(1, 2)}\n1\n```", 1, "first line is not understood"),
        ("```{python, ehco=FALSE}\n1\n```", 1, "unknown cell option"),
        ("\n" + format_cell("1", ehco="false"), 3, "unknown cell option 'ehco'"),
        (format_cell("1", label="a", echo="perhaps"), 3, "expected true or false"),
        (format_cell("1", fig_cap="A: b"), 2, "not valid YAML"),
        ("```{python}\n1\n", 1, "never closed"),
        ("<details>\n<summary>A</summary>\n" + format_cell("1"), 3, "inside an HTML block"),
        (format_front_matter(title="T") + "a\nb $\\farc{1}{2}$", 5, 'unknown command "\\farc"'),
        ("> " * 90 + "deep", 1, "nested more than"),
    ],
)
def test_syntax_errors_have_their_line(text, line, message):
    assert [(at, message in output) for at, output in render(text)[1]] == [(line, True)]


PIECES = [
    *(
        "$",
        "$$",
        "`",
        "```",
        "`{python} x`",
        "```{python}\n",
        "#| ",
        "label: fig-a",
        "echo: ",
        "{python}",
        "{#eq-a}",
        "{#fig-a}",
    ),
    *(
        "\n",
        "\n",
        "\n\n",
        " ",
        "    ",
        "\t",
        "> ",
        "- ",
        "## ",
        "---\n",
        "title: ",
        "date: ",
        "tags: ",
        "labels:\n  ",
        "execute: ",
    ),
    *(
        "|",
        "|---|\n",
        ": ",
        ":::",
        "::: callout-note\n",
        "[!NOTE]",
        "@fig-a",
        "@eq-a",
        "[",
        "]",
        "(",
        ")",
        "![",
        "^[",
        "[^a]",
        "[^a]: ",
    ),
    *(
        "{",
        "}",
        "<div>",
        "<!--",
        "\\",
        "\\\\",
        "\\[",
        "\\]",
        "\\begin{align}",
        "\\end{align}",
        "\\tag",
        "\\def\\a",
        "\\a",
        "\\text{",
    ),
    *(
        "\\newcommand",
        "\\label{a}",
        "\\eqref{a}",
        "#1",
        "&",
        "%",
        "*",
        "'",
        '"',
        "a",
        "1",
        "é",
        "\0",
        "[ ] ",
        "https://a.b",
    ),
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_a_page_or_a_located_problem(text):
    page, errors = render(text)
    assert "\0" not in page
    assert all(1 <= line <= text.count("\n") + 1 for line, _ in errors)
