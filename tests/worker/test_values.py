import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builder import table
from builder.render.locale import get_locale
from builder.worker.values import to_value
from tests.harness import extract_tables, format_cell, format_front_matter

EXPRESSIONS = {
    "0.29649:.3f": ("0.296", "0,296"),
    "130321:.1e": ("1.3 × 10⁵", "1,3 × 10⁵"),
    "0.1 + 0.2": ("0.3", "0,3"),
    "1234567": ("1234567", "1234567"),
    "1234567.891:,.2f": ("1,234,567.89", "1.234.567,89"),
    "1234567:n": ("1,234,567", "1.234.567"),
    "2.675:.2f": ("2.67", "2,67"),
    "-0.0001:.2f": ("0.00", "0,00"),
    "0.256:.1%": ("25.6%", "25,6%"),
    "np.float32(0.1)": ("0.1", "0,1"),
    "np.int64(7):03d": ("007", "007"),
    "1 / 3:.{1 + 1}f": ("0.33", "0,33"),
    "[1.5, 2.5, 3.5][1:][0]:.2f": ("2.50", "2,50"),
    "{'a:b': 0.5}['a:b']": ("0.5", "0,5"),
    "(lambda: 1.5)()": ("1.5", "1,5"),
    "'v1.5'": ("v1.5", "v1.5"),
    "'a'!r": ("'a'", "'a'"),
    "1 != 2": ("True", "True"),
    "float('inf')": ("∞", "∞"),
    "Decimal('1.10')": ("1.10", "1,10"),
    "date(2026, 3, 1)": ("March 1, 2026", "1 de março de 2026"),
    "date(2026, 3, 1):%B %Y": ("March 2026", "março 2026"),
    "'<b>*x*</b> $y$ @fig-z'": ("<b>*x*</b> $y$ @fig-z",) * 2,
    "markdown('$x^2$')": ("x2", "x2"),
}


def test_values_in_two_locales(blog):
    blog.enable_two_languages()
    setup = "import numpy as np\nfrom datetime import date\nfrom decimal import Decimal\nfrom builder import markdown"
    prose = " ¦ ".join(f"`{{python}} {expression}`" for expression in EXPRESSIONS)
    blog.write_post(format_cell(setup), prose)
    blog.write_post(format_cell(""), prose, name="post.pt.md")
    blog.build()
    shown = zip(blog.read_text().split(" ¦ "), blog.read_text("pt/post").split(" ¦ "), strict=True)
    assert dict(zip(EXPRESSIONS, shown, strict=True)) == EXPRESSIONS


@given(
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from([".3f", ",.2f", ".2e", "g", ""]),
    st.sampled_from(["pt", "fr", "de-CH"]),
)
def test_a_locale_changes_no_digit(number, spec, language):
    shown = get_locale(language).format_number(to_value(number, spec).text)
    mantissa, _, power = shown.partition(" × 10")
    decimal = get_locale(language).decimal_symbol
    digits = re.sub(rf"[^\d{decimal}-]", "", mantissa).replace(decimal, ".")
    exponent = power.translate(str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")) or "0"
    assert float(f"{digits}e{exponent}") == float(format(number, spec or ".6g").replace(",", ""))


def test_expressions_work_wherever_text_does(blog):
    blog.write_post(
        format_front_matter(description="'About `{python} n`'"),
        format_cell("from builder import table\nn = 12\ntable([[1]])", tbl_cap="Of `{python} n`"),
        "## Part `{python} n`\n\n| a |\n|---|\n| `{python} n | 1` |\n\n$$x^`{python} n` + `{python} 'a_b'`$$\n\n",
        (
            "<details><summary>Is $n$ `{python} n`?</summary>\n\n"
            "`{python} next(it := iter([1, 2]))` `{python} next(it)`\n\n</details>"
        ),
    )
    blog.build()
    assert blog.read_text() == "Of 12 1 Part 12 a 13 x12+a_b Is n 12? 1 2"
    assert "<msup><mi>x</mi><mn>12</mn></msup>" in blog.read_body()
    assert 'content="About 12"' in blog.read_page()


def test_every_shape_of_table(blog):
    setup = (
        "import numpy as np, pandas as pd, polars as pl\n"
        "from builder import table\ncolumns = {'a': [1, 2], 'b': [0.5, 0.25]}"
    )
    shapes = [
        "[[1, 0.5], [2, 0.25]], headers=['a', 'b']",
        "[{'a': 1, 'b': 0.5}, {'b': 0.25, 'a': 2}]",
        "[{'b': 0.5, 'a': 1}, {'b': 0.25, 'a': 2}], headers=['a', 'b']",
        "columns",
        "np.array([[1, 0.5], [2, 0.25]]), headers=['a', 'b']",
        "pd.DataFrame(columns)",
        "pd.DataFrame(columns).set_index('a')",
        "pl.DataFrame(columns)",
    ]
    blog.build_and_get_text(
        format_cell(setup),
        *(format_cell(f"table({shape}, formats={{'a': 'd', 'b': '.2f'}}, best={{'b': 'min'}})") for shape in shapes),
    )
    assert extract_tables(blog.read_body()) == [[["a", "b"], ["1", "0.50"], ["2", "0.25"]]] * len(shapes)
    assert blog.read_body().count('<td class="n"><strong>0.25</strong>') == len(shapes)


def test_frames_with_dates_gaps_dollars_and_length(blog):
    blog.build_and_get_text(
        format_cell("import pandas as pd, polars as pl"),
        format_cell(
            "pd.DataFrame({'s': ['$C$4', '$9 per_seat $11'], "
            "'x': [1.5, None]}, index=pd.to_datetime(['2026-03-01', None]))"
        ),
        format_cell(
            "pd.Series([3, 4], index=pd.MultiIndex.from_tuples([('a', 1), ('a', 2)], names=['k', 'n']), name='v')"
        ),
        format_cell("pl.Series('n', range(1000))"),
    )
    frame, series, long = extract_tables(blog.read_body())
    assert frame == [["", "s", "x"], ["Mar 1, 2026", "$C$4", "1.5"], ["—", "$9 per_seat $11", "—"]]
    assert series == [["k", "n", "v"], ["a", "1", "3"], ["a", "2", "4"]]
    assert long[10:13] == [["9"], ["⋮"], ["990"]]
    assert "20 of 1,000 rows" in blog.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rows": [[1, 2], [3]]}, "row 2 has 1 values"),
        ({"rows": [[1]], "headers": ["a"], "best": {"b": "min"}}, "best names 'b'"),
        ({"rows": [[1]], "headers": ["a"], "best": {"a": "least"}}, "min"),
        ({"rows": [["1"]], "headers": ["a"], "best": {"a": "min"}}, "needs numbers"),
        ({"rows": [[1, 2]], "formats": [".1f"]}, "formats has 1"),
        ({"rows": {"a": [1], "b": [1, 2]}}, "differ in length"),
    ],
)
def test_a_wrong_table_is_rejected(arguments, message):
    with pytest.raises(ValueError, match=message):
        table(**arguments)


def test_a_styled_frame_repeats(blog):
    styled = format_cell("import pandas as pd\npd.DataFrame({'a': [1, 2]}).style.highlight_max()")
    blog.build_and_get_text(styled, styled)
    first = blog.read_output()
    blog.build("--fresh")
    assert blog.read_output() == first
    assert len(set(re.findall(r'<table id="(\w+)"', blog.read_body()))) == 2


def test_rich_objects_and_display(blog):
    classes = """
        class Bold:
            def _repr_html_(self): return "<b>html</b>"
        class Slanted:
            def _repr_markdown_(self): return "*markdown*"
        class Dot:
            def _repr_svg_(self): return '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="5"/>'
        display(Bold()); print("between"); display(Slanted(), Dot(), object())
    """
    sympy = "import sympy\nx = sympy.Symbol('x')\nsympy.Matrix([[sympy.sqrt(x), sympy.Rational(1, 2)]])"
    shown = blog.build_and_get_text(
        format_cell(classes), format_cell(sympy), format_cell("from PIL import Image\nImage.new('RGB', (30, 20))")
    )
    assert shown.startswith("html between markdown <object object>")
    for markup in ("<b>html</b>", "<em>markdown</em>", "<msqrt>", 'width="7" height="5"', 'width="30" height="20"'):
        assert markup in blog.read_body()
    assert sorted(name[-3:] for name in blog.read_output() if name.startswith("assets/cells/")) == ["png", "svg"]
