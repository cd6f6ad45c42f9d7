import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.harness import REPOSITORY, extract_text, format_front_matter
from tests.pages import render, render_html

# Whether each is valid, and how latex2mathml shows it, are model-labelled.
FORMULAS = list(map(json.loads, (REPOSITORY / "tests/data/formulas.jsonl").read_text(encoding="utf-8").splitlines()))


def format_formula(formula):
    return f"$$\n{formula['tex']}\n$$" if formula["display"] else f"${formula['tex']}$"


def render_mathml(tex, **options):
    return re.sub(r"(?s)<annotation.*?</annotation>", "", render_html(f"$$\n{tex}\n$$", **options))


def test_valid_formulas_convert_whole_and_bad_ones_are_rejected():
    for formula in FORMULAS:
        page, errors = render(format_formula(formula))
        assert bool(errors) != formula["valid"], formula
        if formula["valid"]:
            assert ElementTree.fromstring(page).find(".//annotation").text == formula["tex"]
            assert "\\" not in extract_text(page)
            assert ("&" in extract_text(page)) == (r"\&" in formula["tex"])


def test_latex2mathml_is_rejected_wherever_it_would_be_wrong():
    accepted = [formula for formula in FORMULAS if not render(format_formula(formula), engine="latex2mathml")[1]]
    # Math within text is rewritten before either engine sees it.
    assert [f["tex"] for f in accepted if f["latex2mathml"] == "wrong"] == [r"\text{for all $x>0$}"]
    assert len(accepted) > 30


@pytest.mark.parametrize(
    ("tex", "rows", "text"),
    [
        (r"\begin{aligned} p &= 3q \\ q &< 5 \end{aligned}", 2, "p=3qq<5"),
        (r"a \\ b \\", 2, "ab"),
        (r"\begin{aligned}[t] a \\[8pt] b \cr c \\ \end{aligned}", 3, "abc"),
        (r"\begin{equation}\begin{split} a &= b \\ &= c \end{split}\end{equation}", 2, "a=b=c(1)"),
        (r"\begin{align} a &= b \nonumber \\ c \\ d \tag{$\dagger$} \end{align}", 3, "a=bc(1)d(†)"),
        (r"\begin{eqnarray*} a &=& b \end{eqnarray*}", 1, "a=b"),
        (r"\sum_{\substack{i \\ j}} \smash[b]{x}", 2, "∑ijx"),
        (r"\boldsymbol{1} \tag*{a}", 0, "𝟏a"),
        ("a\\\nb % comment\nc", 0, "a bc"),
        (r"\textcolor{#f00}{a} \mathop{E}\limits_x", 0, "aEx"),
    ],
)
def test_the_engines_gaps_are_filled(tex, rows, text):
    assert (render_mathml(tex).count("<mtr>"), extract_text(render_mathml(tex))) == (rows, text)


def test_equations_are_numbered_across_the_page():
    page = render_html("$\\ref{b}$\n\n\\begin{align}\na \\\\\nb \\label{b}\n\\end{align}\n\n$$c$$ {#eq-c}")
    assert extract_text(page) == "2 a(1)b(2) c(3)"
    assert 'id="b"' in page
    assert 'href="#b"' in page


def test_a_macro_may_hold_a_reference():
    assert extract_text(render_html("$\\def\\see{\\eqref{a}}$ $\\see\\see$\n\n$$x \\label{a}$$")) == "(1)(1) x(1)"


def test_macros_last_for_the_page_and_no_longer():
    definitions = (
        "\\newcommand{\\norm}[2][2]{\\|#2\\|_#1}\n\n$\\def\\half#1{#1/2} "
        "\\DeclareMathOperator{\\tr}{tr} \\let\\old\\pi \\renewcommand\\pi{2\\old}$"
    )
    page = render_html(definitions + r" $\norm{x} \norm[1]{\R} \half y \pi \tr$", macros={"R": r"\mathbb{R}"})
    assert extract_text(page) == "‖x‖2‖ℝ‖1y/22πtr"
    assert render(r"$\norm{x}$")[1]


@pytest.mark.parametrize(
    "tex",
    [
        r"\newcommand{\a}[1]{\a{#1#1}}\a{x}",
        r"\def\a{\a}\a",
        "{" * 5000 + "x" + "}" * 5000,
        "x" * 30_000,
        r"\eqref{none}",
        r"50% + x",
        r"{a \\ b}",
    ],
)
def test_a_invalid_formula_is_rejected_at_its_line(tex):
    assert [line for line, _ in render(f"Text\n\n$${tex}$$")[1]] == [3]


def test_the_longest_chain_of_commands_does_not_crash(blog):
    blog.write_post("$" + r"\hat" * 4900 + " x$")
    blog.build()
    assert blog.read_body().count("<mover") == 4900


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"\mathrlap{\,/}{=}", "width:0"),
        (r"\angl{n}", "border-top"),
        (r"\coloneq", ">−</mo>"),
        (r"a \thicksim b", "∼"),
        (r"\bigg{|}", "minsize"),
        (r"\rule{2em}{1pt}", "padding:0.100em 2.000em"),
        (r"\colorbox{red}{a}", "background:red"),
        (r"\href{https://example.org/}{a}", '<a href="https://example.org/">a</a>'),
        (r"\text{max_depth}", "max_depth"),
        (r"\log{x}", 'rspace="0.1667em"|<mspace'),
        (r"\color{green} a", r"var\(--green"),
        (r"\Large a", "font-size:1.44em"),
    ],
)
def test_commands_that_the_engine_lacks(tex, expected):
    assert re.search(expected, render_mathml(tex))


@given(
    st.lists(
        st.sampled_from(
            [
                r"x",
                r"2",
                r"^",
                r"_",
                r"{",
                r"}",
                r"[",
                r"]",
                r"&",
                r"\\",
                r"\\[1pt]",
                r"\frac",
                r"\sqrt",
                r"\left(",
                r"\right)",
                r"\text{",
                r"$",
                r"\tag{a}",
                r"\label{a}",
                r"\a",
                r"\def\a",
                r"#1",
                r"\let",
                r"\begin{align}",
                r"\end{align}",
                r"\begin{cases}",
                r"\end{cases}",
                r"\begin",
                r"\end",
                r"\color",
                r"\mathop",
                r"\limits",
                r"<",
                r"\eqref{a}",
            ]
        ),
        max_size=12,
    )
)
def test_any_tex_is_rejected_or_well_formed(pieces):
    page, errors = render("```math\n" + " ".join(pieces) + "\n```")
    if not errors:
        assert not re.search("[\ue000-\ue002]", "".join(ElementTree.fromstring(f"<p>{page}</p>").itertext()))


def test_math_in_titles_and_headings(blog):
    blog.write_settings('url = "https://example.org/"')
    heading = "Keep $\\mu$ and $\\sigma$"
    blog.write_post(
        format_front_matter(title=heading, date="2026-01-01", description="On $x^2 = \\frac{a+b}{\\mathbf{w}_1}$"),
        f"## {heading}\n## B",
    )
    blog.build()
    page = blog.read_page()
    assert "<title>Keep μ and σ · Blog</title>" in page
    assert 'content="On x² = (a+b)/w₁"' in page
    assert '<a href="#keep-μ-and-σ">Keep <math' in page
    assert "<h1>Keep <math" in page
    assert "<title>Keep μ and σ</title>" in blog.read("site/feed.xml")
    assert ">Keep <math" in blog.read_page("posts")


def test_only_rare_characters_ask_for_the_whole_font():
    assert 'class="rare"' in render_mathml(r"\mathfrak{g}")
    assert 'class="rare"' not in render_mathml(r"\overbrace{\hat\theta \in \mathbb R}")
