import io

import numpy as np
import pytest
from PIL import Image

from tests.browser.conftest import serve_directory
from tests.harness import format_front_matter


@pytest.mark.parametrize(
    "command", ["xrightarrow", "xleftarrow", "xmapsto", "overrightarrow", "overleftrightarrow", "overbrace"]
)
def test_a_stretched_sign_is_drawn_from_end_to_end(visit, blog, command):
    blog.write_post(format_front_matter(), rf"$$\{command}{{\hspace{{28em}}}}$$")
    blog.build()
    with serve_directory(blog) as url:
        page = visit(f"{url}post/")
        page.evaluate("document.fonts.ready")
        picture = Image.open(io.BytesIO(page.locator("mover").first.screenshot()))
    inked_columns = (np.asarray(picture.convert("L")) < 200).any(axis=0)
    assert inked_columns.mean() > 0.95


def test_punctuation_stays_on_its_formulas_line(visit, blog):
    blog.write_post(format_front_matter(), "Take ($x + y$), then more.")
    blog.build()
    with serve_directory(blog) as url:
        page = visit(f"{url}post/")
        page.evaluate("document.fonts.ready")
        lines = page.locator(".prose p").first.evaluate(
            """paragraph => {
                paragraph.style.cssText = "width: 0; line-height: 50px; overflow-wrap: normal"
                return Math.round(paragraph.offsetHeight / 50)
            }"""
        )
    assert lines == len(["Take", "(x + y),", "then", "more."])
