from playwright.sync_api import expect

from tests.commands.test_serve import run_preview_server
from tests.harness import format_cell


def test_the_page_follows_the_data_shows_a_problem_and_recovers(visit, blog):
    blog.write("content/stock.csv", "17")
    blog.write_post(
        "Filler.\n\n" * 80, format_cell("from builder import table\ntable([[int(open('stock.csv').read())]])")
    )
    with run_preview_server(blog) as preview:
        page = visit(f"{preview.url}post/")
        expect(page.locator("td")).to_have_text("17")
        page.evaluate("scrollTo(0, 1500)")
        blog.write("content/stock.csv", "23")
        expect(page.locator("td")).to_have_text("23")
        page.wait_for_function("scrollY === 1500")

        blog.edit("content/post.md", "int(", "nit(")
        expect(page.get_by_role("alert")).to_contain_text("content/post.md:163: NameError")
        blog.edit("content/post.md", "nit(", "-int(")
        expect(page.locator("td")).to_have_text("−23")
        expect(page.get_by_role("alert")).to_have_count(0)

        page.click(".open-search")
        page.fill("dialog input", "filler")
        expect(page.locator("dialog li")).to_have_count(1)


def test_a_running_post_is_marked_and_the_readers_state_is_kept(visit, blog):
    explorer = format_cell(
        "from builder import explore\nexplore(lambda n: print('n is', n), n=[1, 2, 3])", code_fold="true"
    )
    blog.write_post(explorer, format_cell("print('first')", echo="false"))
    with run_preview_server(blog) as preview:
        preview.wait_for_text("first")
        page = visit(f"{preview.url}post/")
        page.click(".fold summary")
        page.get_by_role("slider").press("End")
        blog.edit("content/post.md", "print('first')", "import time; time.sleep(3); print('second')")
        expect(page.locator("#builder-status")).to_contain_text("cell 2")
        expect(page.locator(".outdated")).to_have_text(["first"])  # With a list, it waits for exactly one match.
        expect(page.get_by_text("second")).to_be_visible()
        expect(page.locator(".stage")).to_have_text("n is 3")
        expect(page.locator(".fold pre")).to_be_visible()
    expect(page.locator("#builder-status")).to_contain_text("Disconnected")
