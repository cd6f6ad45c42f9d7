import numpy as np
from playwright.sync_api import expect

from tests.browser.conftest import serve_directory
from tests.harness import PLAYLIST, REPOSITORY, SAMPLE_POST, format_cell


def compute_ridge_errors(penalty):
    x, y = np.loadtxt(REPOSITORY / f"content/{PLAYLIST}/noisy-cosine.csv", delimiter=",", skiprows=1, usecols=(0, 1)).T
    columns = x[:, None] ** np.arange(1, 10)
    z = (columns - columns[::2].mean(0)) / columns[::2].std(0)
    u, s, vt = np.linalg.svd(z[::2], full_matrices=False)
    residuals = z @ (vt.T @ (s / (s**2 + penalty) * (u.T @ (y[::2] - y[::2].mean())))) + y[::2].mean() - y
    return [f"{np.sqrt(np.mean(part**2)):.3f}".replace(".", ",") for part in (residuals[::2], residuals[1::2])]


def test_dragging_lambda_redraws_the_curve_with_numpys_errors(visit, site):
    page = visit(f"{site}{SAMPLE_POST}/", viewport={"width": 1000, "height": 700})
    slider, stage, output = page.get_by_role("slider"), page.locator(".stage"), page.locator(".explorer output")
    expect(stage.locator("td")).to_have_text(["0,000", "1,717"])
    assert not page.evaluate("performance.getEntriesByType('resource').some(r => r.name.endsWith('.json'))")
    slider.scroll_into_view_if_needed()
    page.wait_for_function("document.querySelector('.stage').style.minHeight")
    box, frame, before = slider.bounding_box(), stage.bounding_box(), stage.locator("svg").inner_html()

    page.mouse.move(box["x"] + 5, middle := box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.85, middle, steps=20)
    page.mouse.up()
    penalty = float(output.inner_text().replace(",", "."))
    assert 0.01 < penalty < 3
    assert stage.locator("svg").inner_html() != before
    expect(stage.locator("td")).to_have_text(compute_ridge_errors(penalty))
    assert (slider.bounding_box(), stage.bounding_box()) == (box, frame)

    slider.press("End")
    expect(slider).to_have_attribute("aria-valuetext", "3")
    expect(stage.locator("td")).to_have_text(compute_ridge_errors(3))
    expect(stage.locator("svg")).to_contain_text("Treino")


def test_several_controls_by_touch_and_no_shift_below(visit, blog):
    code = (
        "from builder import explore\nexplore(lambda n, word, loud: print(f'{word} {loud}\\n' * n), n=[1, 5], "
        "word=['a', 'b'], loud=[True, False])"
    )
    blog.build_and_get_text(format_cell(code, echo="false"), "Below")
    with serve_directory(blog) as url:
        page = visit(f"{url}post/", has_touch=True)
        page.wait_for_function("document.querySelector('.stage').style.minHeight")
        below = page.get_by_text("Below").bounding_box()
        page.get_by_label("loud").tap()
        page.get_by_label("word").select_option("b")
        slider = page.get_by_label("n", exact=True)
        slider.tap(position={"x": slider.bounding_box()["width"] - 5, "y": 18})
        expect(page.locator(".stage")).to_have_text("b False " * 5)
        assert page.get_by_text("Below").bounding_box() == below
