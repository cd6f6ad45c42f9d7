from playwright.sync_api import expect

from tests.browser.conftest import serve_directory
from tests.browser.test_reading import PHONE
from tests.harness import SAMPLE_POST, format_cell, format_front_matter


def test_the_reader_keeps_their_language(visit, blog):
    blog.enable_two_languages()
    for name in ("1.md", "1.pt.md", "2.md", "10.md", "10.pt.md"):
        blog.write_post("Text", name=f"playlists/a/{name}")
    blog.build()
    with serve_directory(blog) as url:
        page = visit(f"{url}pt/playlists/a/1/")
        page.click("[rel=next]")
        expect(page.locator("[rel=next]")).to_have_attribute("href", "../../../pt/playlists/a/10/")
        page.goto(f"{url}pt/gone/")
        expect(page.locator("h1")).to_have_text("Página não encontrada")
        page.click("main .open-search")
        page.fill("dialog input", "text")
        expect(page.locator("dialog li")).to_have_count(3)


def test_the_phone_header_is_one_row_with_a_menu(visit, site):
    page = visit(f"{site}en/{SAMPLE_POST}/", viewport=PHONE)
    assert page.locator("header.site").bounding_box()["height"] < 60
    expect(page.locator(".contents ol")).to_be_hidden()
    page.click(".open-menu")
    expect(page.get_by_role("link", name="Português")).to_be_visible()


def test_tabs_citations_and_enlarging(visit, site):
    page = visit(f"{site}en/features/")
    page.get_by_role("tab", name="Table").press("ArrowRight")
    expect(page.get_by_text("One column")).to_be_visible()
    page.locator("a.citation").first.focus()
    expect(page.get_by_role("tooltip")).to_contain_text("Technometrics")
    page.locator(".plot").first.click()
    expect(page.locator("dialog.enlarged svg")).to_be_visible()


def test_comments_contact_their_host_only_when_opened(browser, blog):
    blog.write_settings('comments = { provider = "utterances", repo = "name/blog" }')
    blog.write_post(format_front_matter(date="2026-01-01"))
    blog.write_post(format_front_matter(date="2026-01-01", comments="false"), name="quiet.md")
    blog.build()
    assert "comments" not in blog.read_page("quiet")
    with serve_directory(blog) as url, browser.new_context() as context:
        requests = []
        context.route(
            lambda url: url.startswith("https:"), lambda route: (requests.append(route.request.url), route.abort())
        )
        page = context.new_page()
        page.goto(f"{url}post/")
        assert requests == []
        page.get_by_text("Comments").click()
        expect(page.get_by_text("could not be loaded")).to_be_visible()
        assert requests == ["https://utteranc.es/client.js"]


def test_an_explorer_says_that_it_failed_and_retries(visit, blog):
    blog.build_and_get_text(
        format_cell("from builder import explore\nexplore(lambda n: print('n is', n), n=[1, 2, 3])")
    )
    with serve_directory(blog) as url:
        page = visit(url)
        page.route("**/cells/*.json", lambda route: route.abort())
        page.goto(f"{url}post/")
        expect(page.locator(".explorer [role=status]")).to_contain_text("could not be loaded")
        page.unroute("**/cells/*.json")
        page.get_by_role("slider").press("End")
        expect(page.locator(".stage")).to_have_text("n is 3")
