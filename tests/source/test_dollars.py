import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.harness import extract_tables, extract_text
from tests.pages import render, render_html


def find_formulas(text):
    return [html.unescape(tex) for tex in re.findall(r"(?s)<annotation[^>]*>(.*?)</annotation>", render_html(text))]


@pytest.mark.parametrize(
    "text",
    [
        "costs $5 and $10",
        "$20,000 and $30,000",
        "R$ 5,00 e R$ 10,00",
        "R$5 e US$10",
        "US$/R$",
        "R$/kg e US$/kg",
        "It is $5 (about R$ 25).",
        "from $5 to 10$ or so",
        "5$/kg and 10$/kg",
        "$5-$10, or $5/$6",
        "a $ sign and a $ sign",
        "in dollars ($) or reais (R$)",
        "$HOME/$USER and $PATH",
        "rated $$ or $$$, not $$$$",
        "costs $$ and more $$ than that",
    ],
)
def test_prices_stay_text(text):
    assert extract_text(render_html(text)) == text
    assert find_formulas(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Plans cost $4 or $12, and $2x$ is the load.", ["2x"]),
        ("costs $5 and $x$", ["x"]),
        ("2$x$ and the $n$th", ["x", "n"]),
        ("$R$ and $x \\in R$ and $2 R$", ["R", "x \\in R", "2 R"]),
        ("$x$ costs 5", ["x"]),
        ("$5 and `a$b`", []),
        (r"\$x\$ and $\$5$", [r"\$5"]),
        (r"$ \alpha + 1 $ and $ x_1 $", [r"\alpha + 1", "x_1"]),
        ("$a_1 * b$ and $c_2 * d$", ["a_1 * b", "c_2 * d"]),
        (r"$\text{for all $x>0$}$", [r"\text{for all $x>0$}"]),
        ("$`a+b`$", ["a+b"]),
        (r"\(x^2\) but \[1\] and \(an aside\)", ["x^2"]),
        ("$a +\nb$", ["a +\nb"]),
        ("[$x$](https://example.org/$a$)", ["x"]),
    ],
)
def test_what_is_math(text, expected):
    assert find_formulas(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "$$\nx\n=\n- y\n$$",
        "Right under text:\n$$\nx\n=\n- y\n$$\nand on.",
        "Opens here $$\nx\n=\n- y\n$$ and on.",
        "> Quoted\n> $$\n> x\n> =\n> - y\n> $$",
        "- Item\n  $$\n  x\n  =\n  - y\n  $$\n- Next",
        "1. Item\n\n   $$x\n   =\n   - y$$.",
        "```math\nx\n=\n- y\n```",
        "\\[\nx\n=\n- y\n\\]",
        "::: callout-note\n$$\nx\n=\n- y\n$$\n:::",
    ],
)
def test_one_display_formula(text):
    assert find_formulas(text) == ["x\n=\n- y"]
    assert 'display="block"' in render_html(text)
    assert "$" not in render_html(text)


def test_a_label_swallows_no_prose():
    page = render_html("$$\na\n$$ {#eq-a}\n\nBetween, see @eq-b.\n\n$$b$$ {#eq-b}")
    assert extract_text(page) == "a(1) Between, see Equation 2. b(2)"


def test_an_unclosed_formula_is_an_error_at_its_line():
    assert render("Text\n\n$$\na\n\nMore text")[1] == [(3, "this formula is never closed")]


def test_bars_in_a_tables_formulas():
    text = "| a | b |\n|---|---|\n| $|x|$ | $\\|w\\|^2$ |\n| $5 | 10$ \\| `a\\|b` |\n|$5|$6|"
    assert find_formulas(text) == ["|x|", r"\|w\|^2"]
    assert extract_tables(render_html(text)) == [[["a", "b"], ["|x|", "‖w‖2"], ["$5", "10$ | a|b"], ["$5", "$6"]]]
    assert render("| a |\n|---|\n| 1 | 2 |")[1] == [(3, "this row has more than the table's 1 cells")]


WORDS = ["apple", "river", "stone"]


@given(st.lists(st.sampled_from([*WORDS, "$", "$$", "R$", "\\$", "5", " ", " ", "\n", "\n\n", "x", "/"]), max_size=30))
def test_no_word_is_lost_around_dollars(pieces):
    text = "".join(pieces)
    page, errors = render(text)
    if not errors:
        assert [re.sub(r"(?s)<annotation.*?</annotation>|<[^>]*>", "", page).count(word) for word in WORDS] == [
            text.count(word) for word in WORDS
        ]
