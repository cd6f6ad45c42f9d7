import pytest

from tests.harness import extract_tables, extract_text, format_cell, format_front_matter
from tests.pages import render, render_html


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("![A *cap*](a.png)", "<figcaption>A <em>cap</em></figcaption>"),
        ("![Cap]\n\n[Cap]: a.png {width=50%}", 'style="width:50%"'),
        ("![](a.mp4)", '<video src="a.mp4" controls'),
        ("![](a b.png){fig-align=left}", '<figure class="figure align-left"><img src="a%20b.png"'),
        ("[x]{.aside}", '<span class="aside">x</span>'),
        ("H~2~O 2^10^", "H<sub>2</sub>O 2<sup>10</sup>"),
        ("a^[note]", '<small class="sidenote"><b>1</b> note</small>'),
        ("Term\n: Meaning", "<dt>Term</dt>\n<dd>Meaning</dd>"),
        ("www.example.org or a@example.org", '<a href="mailto:a@example.org">'),
        ('a -- b --- "c" `--` $a--b$', "a – b — “c” <code>--</code>"),
        ('```{.python filename="a.py"}\nx\n```', '<p class="filename">a.py</p>'),
        ('```{.python code-line-numbers="2"}\nx\ny\n```', '<span class="line marked">y'),
        ("```python\nx  # <1>\n```\n\n1. Why", '<small class="annotation">1</small>'),
        ("::: {layout-ncol=2}\na\n\nb\n:::", '<div style="--span:30"><p>b</p>'),
        ("::: panel-tabset\n## A\na\n\n## B\nb\n:::", '<section class="tab"><p class="tab-title">B</p>'),
        ("**Why? ** and 2 ** 3", "<strong>Why? </strong> and 2 ** 3"),
        ("{{< fa star >}}a [{{< fa brands github >}}](b)", '<p>a <a href="b">github</a>'),
        ("a. One\nb. Two\n\nText", '<ol type="a">\n<li>One</li>\n<li>Two</li>\n</ol>\n<p>Text'),
        ("(iv) Four\n(v) Five", '<ol type="i" start="4">\n<li>Four</li>\n<li>Five</li>'),
        ("1. One\n   A.  Inner\n   B.  Next\n2. Two", '<ol type="A">\n<li>Inner</li>\n<li>Next</li>'),
        ("B. Russell wrote it.\n\np. 5 has it.", "<p>B. Russell wrote it.</p>\n<p>p. 5 has it.</p>"),
        ("See [the Method].\n\n## The method {#how}", '<a href="#how">the Method</a>'),
        ("It is: \\\n\nC:\\dir\\\n", "<p>It is: <br>\n</p>\n<p>C:\\dir\\</p>"),
        ("````\n```{{.python .run}}\n```\n````", "```{.python .run}"),
        ('{{< video a.mp4\n    title="Demo"\n>}}', '<video src="a.mp4"'),
        ("{{< youtube abc >}}", "youtube-nocookie.com/embed/abc"),
        ("{{< tweet someone 17 >}}", '<a href="https://x.com/someone/status/17">'),
        ("|a|b|\n|-:|:-:|:-:|\n|1|2|", ">2</td>\n</tr>\n</tbody>"),
        ("|a|b|c|\n|:--|:--|\n|1|2|3|", "<td>3</td>"),
        ("+---+-----+\n| a | b\n+---+-----+\n| c | d |\n+---+-----+", "<td>d</td>"),
        ("---\nlayout: grid #default\ntoc: true\ntoc: true\ndate: 2020-01-01\ndata: x\n---\nText", "<p>Text</p>"),
        (r"$\operatorname*{\mathbb{E}}_x \operatorname{\mathrm{Var}} \require{cancel}$", "𝔼"),
        (r"$\pmatrix{a&b\\c&d} \bbox[5px]{x}$", "<mtd><mi>d</mi></mtd>"),
        ("```{r name, eval=FALSE}\nx <- 1\n```", '<pre class="code"'),
        ("```{css echo=FALSE}\np { margin: 0 }\n```", "<style>p { margin: 0 }</style>"),
        ('::: {.carousel-item image="a.png" caption="One"}\n:::', '<img src="a.png" alt="One"> One'),
        ("{{< pdf cv.pdf height=600 >}}", '</iframe> <a href="cv.pdf">'),
        ("---\nauthor:\n  - url: https://example.org/\n---\nText", "<p>Text</p>"),
        (r"$\underbrace{x}_{a \\ b}$", "<mi>b</mi></mtd></mtr></mtable>"),
        ("::: note\n- ```sh\n  ls\n  ```\n- ::: inner\n  a\n  :::\n:::\n\nEnd", "</div>\n<p>End</p>"),
        ("<div>\n<b>Note:</b> `<s>` starts it\n</div>", "<code>&lt;s&gt;</code> starts"),
        ("[a](https://example.org/\npage)", '<a href="https://example.org/page">'),
        (r"Given \[open\_note\], go", "Given [open_note], go"),
        ('{{< video src="https://youtu.be/abc" allowfullscreen >}}', "embed/abc"),
        ("---\ndate: 09.20.24\n---\nText", "<p>Text</p>"),
        ("> $$\nx = y\n$$", '<blockquote>\n<span class="equation">'),
        ('---\ndate: "2023"\ncategories: &id001\n- a\ntags: *id001\n---\nText', "<p>Text</p>"),
        ("<p>One\ntwo</p>\n```text\nx\n```", 'two</p>\n<pre class="code"'),
        ("<p>One</p>\n![Caption](a.png)", "<figcaption>Caption</figcaption>"),
        (r"$\alpha*x \* y$", "∗</mo><mi>x</mi><mo"),
        ("---\nimage:\n  caption: A\n---\nText", "<p>Text</p>"),
        ("**If you _force it: _** and a _ b", "<strong>If you <em>force it: </em></strong> and a _ b"),
        ("{{< kbd Ctrl-C >}}", "<kbd>Ctrl-C</kbd>"),
        ("{{< video https://youtu.be/abc >}}", "youtube-nocookie.com/embed/abc"),
        ("```{r}\n#| eval: false\nx <- 1\n```", '<pre class="code"'),
        ("**提示：**先保存\n再说", "<strong>提示：</strong>先保存再说"),
        (format_front_matter(number_sections="true") + "## A\n### B", '<span class="section-number">1.1</span> B'),
        ("```{mermaid}\nflowchart LR\n  A --> B\n```", '<img class="diagram'),
    ],
)
def test_markup(text, expected):
    assert expected in render_html(text, suffix="qmd")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "::: {#thm-a}\n## Name\nTrue.\n:::\n\n::: proof\nClear.\n:::\n\n@thm-a",
            "Theorem 1 (Name). True. Proof. Clear. Theorem 1",
        ),
        (
            "::: {#fig-a}\n![One](a.png){#fig-b}\n\n![Two](b.png){#fig-c}\n\nBoth\n:::\n\n@fig-a, @fig-c",
            "(a) One (b) Two Figure 1. Both Figure 1, Figure 1 (b)",
        ),
        ('```{#lst-a .python lst-cap="Code"}\nx\n```\n\n@lst-a', "Listing 1. Code Listing 1"),
        ("$$x \\label{a}$$\n\nSee \\eqref{a}.", "x(1) See (1)."),
        ("| a |\n|---|\n: Cap {#tbl-a}\n\n见@tbl-a。", "Table 1. Cap a 见Table 1。"),
        ("*5$* or *10$*", "5$ or 10$"),
        ("@someone and a@b.org", "@someone and a@b.org"),
    ],
)
def test_text(text, expected):
    assert extract_text(render_html(text, suffix="qmd")) == expected


@pytest.mark.parametrize("text", ["+---+---+\n| a | b |\n+===+===+\n| 1 | 2 |\n+---+---+", "a    b\n---  ---\n1    2"])
def test_grid_and_simple_tables(text):
    assert extract_tables(render_html(text, suffix="qmd")) == [[["a", "b"], ["1", "2"]]]


def test_a_markdown_file_keeps_githubs_reading():
    assert render_html('![Alt](a.png)\n\n"a" -- b') == '<p><img src="a.png" alt="Alt"></p>\n<p>&quot;a&quot; -- b</p>\n'


def test_quotes_follow_the_pages_language():
    assert extract_text(render_html('"a"', suffix="qmd", language="de")) == "„a“"


@pytest.mark.parametrize(
    ("text", "line", "expected_message"),
    [
        ("a\n\n@thm-nope", 3, "nothing here is labelled"),
        ("## Foo\n\n## Bar {#foo}", 3, "used twice"),
        ("$$\na\n\\farc\n$$", 3, "unknown command"),
        ("a\n{{< nope >}}", 2, "shortcode 'nope'"),
        ("a\n[@key]", 2, "no bibliography"),
        ("::: {#abc-a}\nx\n:::\n\n@abc-a", 5, "not a kind of reference"),
        ("a\n{% include x.html %}", 2, "template tag"),
        (format_cell("1", label="fig-a", eval="false") + "@fig-a", 7, "made no figure"),
    ],
)
def test_errors(text, line, expected_message):
    ((actual_line, message),) = render(text, suffix="qmd")[1]
    assert actual_line == line
    assert expected_message in message


def test_includes_and_variables(blog):
    blog.write("content/_part.md", format_cell("x = 17") + "Part")
    blog.write("content/_variables.yml", "version: '1.10'")
    text = "{{< include _part.md >}}\n\n`{python} x` {{< var version >}} {{< meta title >}}"
    assert blog.build_and_get_text(format_front_matter(title="T"), text) == "Part 17 1.10 T"
    for part, expected_message in (
        ("\n" + format_cell("1 / 0"), "content/_part.md:3: ZeroDivisionError"),
        ("{{< include _part.md >}}", "form a cycle"),
        ("{{< include ../../a.md >}}", "outside the site"),
    ):
        blog.write("content/_part.md", part)
        assert expected_message in blog.build_expecting_failure()


def test_a_styling_option_is_one_warning_and_a_pandoc_anchor_is_found(blog):
    blog.write_post(
        "## 1. First step\n\n[a](#first-step)\n\n", format_cell("1", code_overflow="wrap") * 2, name="post.qmd"
    )
    assert blog.run("build").count("the option 'code-overflow' has no effect (and in 1 other location)") == 1
    assert '<a href="#1-first-step">a</a>' in blog.read_body()
