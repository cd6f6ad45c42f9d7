from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import serve_directory
from tests.conftest import require_tool
from tests.harness import PLAYLIST, REPOSITORY, SAMPLE_POST, format_cell, format_front_matter

AXE = REPOSITORY / ".ci/node_modules/axe-core/axe.min.js"
PHONE = {"width": 360, "height": 740}


def find_violations(page):
    page.add_script_tag(path=Path(require_tool(AXE.exists() and AXE, "axe-core (npm install --prefix .ci)")))
    found = page.evaluate("axe.run()")["violations"]
    return [(one["id"], one["nodes"][0]["html"][:200]) for one in found]


def open_search(page, query):
    page.click(".open-search")
    page.fill("dialog input", query)
    return page.locator("dialog li")


def test_switching_language_keeps_the_page(visit, site):
    page = visit(f"{site}{SAMPLE_POST}/")
    page.get_by_role("link", name="English").click()
    expect(page).to_have_url(f"{site}en/{SAMPLE_POST}/")
    expect(page.locator("h1")).to_have_text("The pitfalls of feature engineering")


def test_markup_stays_text_in_search_results_and_explorers(visit, blog):
    markup = "<img src=x onerror=boom()> &amp;"
    code = f"from builder import explore\nexplore(lambda word: print('needle', word), word=[{markup!r}, '<b>'])"
    blog.write_post(format_front_matter(title=f"'{markup}'"), format_cell(code, echo="false"), name="ação 1.md")
    blog.build()
    with serve_directory(blog) as url:
        page = visit(url)
        results = open_search(page, "needle")
        expect(results.locator("a")).to_have_text(markup.replace("&amp;", "&"))
        expect(results.locator("p")).to_contain_text(f"needle {markup}")
        results.locator("a").click()
        page.select_option("select", index=1)
        expect(page.locator(".stage")).to_have_text("needle <b>")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize(
    "url",
    [
        "",
        "en/posts/",
        "tags/",
        f"{PLAYLIST}/",
        f"{SAMPLE_POST}/",
        f"en/{SAMPLE_POST}/",
        "gone/",
        "features/",
        "posts/archive/",
    ],
)
def test_accessible_and_no_sideways_scroll_on_a_phone(visit, site, scheme, url):
    page = visit(site + url, viewport=PHONE, color_scheme=scheme)
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true); document.fonts.ready")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert find_violations(page) == []


def test_wide_things_scroll_in_their_own_box(visit, blog):
    table = format_cell("from builder import table\ntable([range(1000, 1040)], range(40))")
    figure = format_cell("import matplotlib.pyplot as plt\nplt.subplots(1, 4, figsize=(14, 3));")
    blog.build_and_get_text(
        "$$" + "x + " * 60 + "x$$\n\n",
        table,
        figure,
        "w" * 200,
        "\n\n- [x] a task\n\n> [!NOTE]\n> A note[^1]\n\n[^1]: Text\n\n",
    )
    with serve_directory(blog) as url:
        page = visit(f"{url}post/", viewport=PHONE)
        expect(page.locator(".equation .scroll")).to_have_attribute("tabindex", "0")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert find_violations(page) == []


def test_the_post_reads_without_javascript(visit, site):
    page = visit(f"{site}en/{SAMPLE_POST}/", java_script_enabled=False)
    for selector in (".stage svg", ".stage table", "#tbl-ridge table", "#eq-ridge", "#fig-sweep svg"):
        expect(page.locator(selector)).to_be_visible()
    expect(page.locator(".open-search")).to_be_hidden()
    expect(page.get_by_role("slider")).to_be_disabled()


def test_theme_toggle_contents_and_copying(visit, site):
    page = visit(f"{site}en/{SAMPLE_POST}/", permissions=["clipboard-read", "clipboard-write"])
    page.click(".switch-theme")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 24, 29)")
    page.locator(".contents").get_by_text("Ridge").click()
    expect(page.locator(".contents [aria-current]")).to_have_text("Ridge")
    expect(page.locator(".contents [aria-current]")).to_be_in_viewport()
    page.get_by_text("Imports and data").click()
    page.get_by_role("button", name="Copy").first.click()
    assert page.evaluate("navigator.clipboard.readText()").startswith("import matplotlib.pyplot as plt\n")


@pytest.mark.parametrize("arguments", [["--url", "https://example.org/lab"], []])
def test_the_404_page_works_deep_under_a_base_path(visit, blog, arguments):
    blog.write_post(format_front_matter(aliases="/old/"), "## Part")
    blog.build(*arguments)
    with serve_directory(blog) as url:
        page = visit(f"{url}a/b/gone/")
        expect(page.locator("body")).to_have_css("background-color", "rgb(253, 252, 250)")
        page.get_by_text("Go to the home page").click()
        expect(page).to_have_url(url)
        page.goto(f"{url}old/#part")
        expect(page).to_have_url(f"{url}post/#part")
