import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builder.render.highlight import highlight_code

FRAGMENTS = [
    *"\n\t\f\0 \\'\"#{}()[]:@.!%?$`<&é😀",
    '"""',
    'f"',
    "t'",
    "{{",
    "}}",
    "def ",
    "match",
    "lazy",
    "1e",
    "0x",
    "x",
]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("@cache\ndef área(x=1.5e3):  # <b>", "@f(cache)\nk(def) f(área)(x=m(1.5e3)):  c(# <b>)"),
        ("len(a.sum(b @ c)) or None", "f(len)(a.sum(b @ c)) k(or) k(None)"),
        ('f"{{é}} {abs(x):.2f}"', 's(f"{{é}} ){f(abs)(x):s(.2f)}s(")'),
        ("'''a\n\nb''' + c", "s('''a)\n\ns(b''') + c"),
        ("match x:\n    case 1: match = 2", "k(match) x:\n    k(case) m(1): match = m(2)"),
        ("lazy import os", "k(lazy) k(import) os"),
        ("%time x = 1\n!ls", "%time x = m(1)\n!ls"),
        ("if x: 'unclosed", "k(if) x: s('unclosed)"),
    ],
)
def test_python_gets_its_classes(code, expected):
    assert (
        html.unescape(re.sub(r'<span class="(\w)">(.*?)</span>', r"\1(\2)", highlight_code(code, "python"))) == expected
    )


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join))
def test_highlighting_keeps_the_text_and_no_element_spans_lines(code):
    lines = highlight_code(code, "python").split("\n")
    assert all(line.count("<span") == line.count("</span>") for line in lines)
    text = html.unescape(re.sub(r'<span class="\w">|</span>', "", "\n".join(lines)))
    assert text == code.replace("\0", "\ufffd").rstrip("\n")
