import re
from decimal import Decimal

import babel.numbers
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builder.render.locale import get_locale
from builder.worker.values import to_value
from tests.harness import extract_tables, format_cell, format_front_matter


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        (12345.67, "12345.67"),
        (99999.99, "99999.99"),
        (round(1234567.891, 2), "1234567.89"),
        (20240117.0, "20240117"),
        (1 / 3, "0.333333"),
        (1e8 / 3, "33333333"),
        (1e16 / 3, "3.33333 × 10¹⁵"),
    ],
)
def test_default_digits(number, expected):
    assert get_locale("en").format_number(to_value(number).text) == expected


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["en", "pt", "fr", "de-CH", "hi", "tr"]))
def test_a_default_number_reads_back_within_its_shown_precision(number, language):
    mantissa, _, power = get_locale(language).format_number(to_value(number).text).partition(" × 10")
    exponent = int(power.translate(str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")) or "0")
    shown = babel.numbers.parse_decimal(mantissa, language.replace("-", "_")).scaleb(exponent)
    error = abs(shown - Decimal(repr(number)))
    assert error <= Decimal("0.5").scaleb(shown.as_tuple().exponent)
    assert error <= abs(Decimal(number)) * Decimal("5.1e-6") or abs(number) < 1e-300


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("fr", "25.6%", "25,6\u00a0%"),
        ("de", "-25.6%", "-25,6\u00a0%"),
        ("tr", "25.6%", "%25,6"),
        ("hi", "12,345,678", "1,23,45,678"),
        ("es", "1,234", "1234"),
        ("it", "12,345", "12.345"),
    ],
)
def test_percent_and_grouping_follow_cldr(language, text, expected):
    assert get_locale(language).format_number(text).replace("\u202f", "\u00a0") == expected


def test_columns_indexes_and_display_options(blog):
    blog.build_and_get_text(
        format_cell("import pandas as pd, polars as pl"),
        format_cell("pd.DataFrame({'a': [1234567.89, -1234568.1], 'id': [20240117, None]})"),
        format_cell("pd.Series([0, 0, 0, 1, 1, 2]).value_counts()"),
        format_cell("pl.Series('x', [1.5, None, float('nan')])"),
        format_cell("pd.set_option('display.precision', 2, 'display.max_rows', 4)\npd.DataFrame({'a': [1 / 3] * 9})"),
    )
    exact, counts, gaps, options = extract_tables(blog.read_body())
    assert exact == [["a", "id"], ["1234567.89", "20240117"], ["−1234568.1", "—"]]
    assert '<td class="n" data-pad="0">−1234568.1<' in blog.read_body()
    assert counts[1:] == [["0", "3"], ["1", "2"], ["2", "1"]]
    assert gaps[1:] == [["1.5"], ["—"], ["NaN"]]
    assert [row[-1] for row in options[1:]] == ["0.33", "0.33", "⋮", "0.33", "0.33"]


def test_values_in_formulas_sequences_and_headers(blog):
    blog.write_settings('languages = ["pt"]')
    text = blog.build_and_get_text(
        format_cell("import numpy as np, pandas as pd, pathlib\nx = -3\nn = 130000\npd.DataFrame({0.5: [1]})"),
        "$`{python} x`^2$ ¦ $1/`{python} n:.1e`$ ¦ `{python} (1.125, 2.375)` ¦ `{python} np.datetime64('2026-03')`",
        " ¦ `{python} pathlib.Path.home() / 'a'`",
    )
    assert text.split(" ¦ ") == ["0,5 1 (−3)2", "1/(1,3×105)", "(1,125; 2,375)", "março de 2026", "~/a"]


def test_values_in_right_to_left_prose_are_isolated(blog):
    blog.write_settings('languages = ["he"]')
    blog.build_and_get_text("שלום `{python} -3.5`")
    assert '<bdi dir="ltr">-3.5</bdi>' in blog.read_body()


def test_deleting_a_lookup_with_a_side_effect_runs_again(blog):
    setup = format_cell("import collections\nc = collections.defaultdict(int)")
    assert blog.build_and_get_text(setup, '`{python} c["z"]` `{python} len(c)`') == "0 1"
    assert blog.build_and_get_text(setup, "`{python} len(c)`") == "0"


@pytest.mark.parametrize("workers", ["fork", "spawn"])
def test_a_translations_side_effect_changes_no_other_version(blog, workers):
    blog.environment["BUILDER_WORKERS"] = workers
    blog.enable_two_languages()
    blog.write_post(format_cell("xs = [1, 2, 3]"), format_cell("xs.pop()"))
    blog.write_post(format_cell(""), "`{python} xs.pop()`\n\n", format_cell(""), name="post.pt.md")
    blog.build()
    assert blog.read_text() == "3"
    assert blog.read_text("pt/post") == "3 3"


def test_translations_with_different_numbers_are_rejected(blog):
    blog.enable_two_languages()
    blog.write_post(format_cell("import math"), "`{python} math.log(3):.2f`")
    translation = (format_cell(""), "\n\n`{python} math.log(2):.2f`")
    blog.write_post(*translation, name="post.pt.md")
    output = blog.build_expecting_failure()
    assert re.search(r"post.pt.md:7: .*0\.69.*content/post.md:5 .*1\.10", output)
    assert "independent: true" in output
    blog.write_post(format_front_matter(independent="true"), *translation, name="post.pt.md")
    blog.build()
    blog.write_post(format_cell(""), "`{python} math.log(3):.1%` `{python} 5`", name="post.pt.md")
    blog.build()
    assert blog.read_text("pt/post") == "109,9% 5"
