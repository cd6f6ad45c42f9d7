from playwright.sync_api import expect

from tests.browser.conftest import serve_directory
from tests.harness import format_cell, format_front_matter

MARKUP = "</script><img src=x onerror=boom()>"
CHARTS = {
    "plotly": "import plotly.express as px\npx.line(x=[1, 2], y=[0.5, 1.5], labels={'y': 'Height'}).show()",
    "vega": "import altair as alt, pandas as pd\n"
    f"frame = pd.DataFrame({{'Height': [0.5, 1.5], 'n': [{MARKUP!r}, 'b']}})\n"
    "alt.Chart(frame).mark_bar().encode(x='n', y='Height')",
    "bokeh": "from bokeh.plotting import figure, show\np = figure(height=300)\np.line([1, 2], [1, 2])\nshow(p)",
}


def test_each_library_draws_with_no_other_host_and_builds_repeat(visit, blog):
    blog.enable_two_languages()
    blog.write_post(*(format_cell(code, echo="false", fig_alt=name) for name, code in CHARTS.items()))
    blog.write_post(format_front_matter(labels="{Height: Altura}"), format_cell("") * 3, name="post.pt.md")
    blog.write_post("Text", name="plain.md")
    blog.build()
    first = blog.read_output()
    assert blog.build("--fresh") == ["post.md"]
    assert blog.read_output() == first
    assert "chart" not in blog.read_page("plain")
    with serve_directory(blog) as url:
        page = visit(f"{url}pt/post/", viewport={"width": 900, "height": 1600})
        for library in ("plotly", "vega"):
            chart = page.locator(f"[data-library={library}] > .chart")
            expect(chart).to_contain_text("Altura")
            expect(chart).to_contain_text("0,6")
        expect(page.locator("[data-library=bokeh] canvas").first).to_be_visible()
        page.click(".switch-theme")
        expect(page.locator(".ytitle")).to_have_css("fill", "rgb(223, 225, 229)")
        expect(page.locator("builder-chart > .note")).to_have_count(0)
        static_page = visit(f"{url}post/", java_script_enabled=False)
        expect(static_page.get_by_alt_text("vega")).to_be_visible()
        expect(static_page.locator("[data-library=plotly]")).to_contain_text("plotly")
