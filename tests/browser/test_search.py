import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import serve_directory
from tests.browser.test_reading import find_violations, open_search
from tests.harness import SAMPLE_POST, format_front_matter


@pytest.mark.parametrize(
    ("home", "word", "foreign"), [("", "colineares", "enormous"), ("en/", "collinear", "armadilhas")]
)
def test_search_in_each_language(visit, site, home, word, foreign):
    page = visit(site + home)
    assert not page.evaluate("performance.getEntriesByType('resource').some(r => /search/.test(r.name))")
    results = open_search(page, word)
    expect(results).to_have_count(1)
    assert "\\" not in results.inner_text()
    assert results.locator("mark").count() > 0
    assert find_violations(page) == []
    page.fill("dialog input", f'"{foreign}"')
    expect(page.get_by_role("status")).not_to_be_empty()
    page.fill("dialog input", word)
    results.locator("a").click()
    expect(page).to_have_url(f"{site}{home}{SAMPLE_POST}/")


def test_search_finds_every_post_of_a_large_site(visit, blog):
    for number in range(300):
        blog.write_post(
            format_front_matter(title=f"Post {number}"), "A zebra. " * (number % 25 == 0), "Text.", name=f"{number}.md"
        )
    blog.build()
    blog.edit("content/7.md", "Text.", "One more zebra.")
    blog.build()
    with serve_directory(blog) as url:
        links = open_search(visit(f"{url}7/"), "zebra").locator("a")
        expect(links).to_have_count(13)
        assert set(links.all_inner_texts()) == {f"Post {number}" for number in (7, *range(0, 300, 25))}


def test_search_shows_a_count_all_results_and_failures(visit, blog):
    for number in range(20):
        blog.write_post(f"# Post {number}\n\nzebra x {'walrus' if number == 7 else ''}", name=f"{number}.md")
    blog.build()
    with serve_directory(blog) as url:
        page = visit(url)
        results = open_search(page, "zebra")
        expect(page.get_by_role("status")).to_have_text("Results: 20")
        page.get_by_text("Show all").click()
        expect(results).to_have_count(20)
        page.fill("dialog input", "xgboost")
        expect(page.get_by_role("status")).to_have_text("Nothing found.")
        page.fill("dialog input", "walrus")
        page.press("dialog input", "Enter")
        expect(page).to_have_url(f"{url}7/")
        page.route("**/assets/search/**", lambda route: route.abort())
        open_search(page, "zebra")
        expect(page.get_by_role("status")).to_contain_text("unavailable")


def test_search_ranks_the_word_as_typed_above_longer_words(visit, blog):
    blog.write_post("# Ridges\n\n" + "ridges ridgeline " * 30, name="longer.md")
    blog.write_post("# Exact\n\nridge " + "filler " * 300, name="exact.md")
    blog.build()
    with serve_directory(blog) as url:
        expect(open_search(visit(url), "ridge").locator("a")).to_have_text(["Exact", "Ridges"])


# The language, the text of the one page to find, the text of another page, and queries with the text that each marks.
MATCHING_CASES = [
    (
        "en",
        "She studies trained models: np.linalg.solve, k-means and LinearRegression in a ﬁne café.",
        "A student of traits writes a line about the data.",
        {
            "study": "studies",
            "training": "trained",
            "model": "models",
            "MOD": "models",
            "linalg": "np.linalg.solve",
            "np.linalg.solve()": "np.linalg.solve",
            "kmeans": "k-means",
            "regression": "LinearRegression",
            "fine": "ﬁne",
            "cafe": "café",
            "cafe\u0301": "café",
            '"trained models"': "trainedmodels",
        },
    ),
    ("pt-BR", "A regressão dos modelos.", "Uma moda.", {"regressao": "regressão", "modelagem": "modelos"}),
    ("de", "Die Häuser sind groß.", "Der Hase.", {"Haus": "Häuser"}),
    ("ru", "Обучение моделей.", "Обед.", {"модель": "моделей", "обучение": "Обучение"}),
    ("ar", "قرأت الكِتاب أمس.", "كلمة أخرى.", {"كتاب": "الكِتاب", "الكتاب": "الكِتاب"}),
    ("hi", "यह किताब है।", "कि तब बात।", {"किताब": "किताब"}),
    ("ko", "모델을 학습합니다.", "모두 안녕.", {"모델": "모델을"}),
    (
        "zh",
        "我们用PyTorch训练了新的模型。",
        "这个模式的类型。",
        {"模型": "模型", "训练模型": "训练模型", "pytorch": "PyTorch"},
    ),
    ("ja", "回帰モデルを学習する。", "モノを回す。", {"モデル": "モデル", "ﾓﾃﾞﾙ": "モデル", "学習": "学習"}),
    ("th", "เราฝึกแบบจำลองใหม่", "เราไปตลาด", {"จำลอง": None}),
]


@pytest.mark.parametrize(
    ("language", "text", "other_text", "queries"), MATCHING_CASES, ids=[case[0] for case in MATCHING_CASES]
)
def test_search_matches_the_forms_of_a_word(visit, blog, language, text, other_text, queries):
    blog.write("pyproject.toml", f'[tool.builder]\nlanguages = ["{language}"]\n')
    blog.write_post("# 1\n\n", text, name="1.md")
    blog.write_post("# 2\n\n", other_text, name="2.md")
    blog.build()
    with serve_directory(blog) as url:
        page = visit(url)
        results = open_search(page, "")
        for query, marked_text in queries.items():
            page.fill("dialog input", "")
            expect(results).to_have_count(0)
            page.fill("dialog input", query)
            expect(results.locator("a"), query).to_have_text(["1"])
            expect(results.locator("p")).to_have_text(text)
            assert marked_text is None or "".join(results.locator("mark").all_inner_texts()) == marked_text


def test_search_needs_every_term_and_each_quoted_phrase(visit, blog):
    blog.write_post("# Both\n\n", "filler " * 100, "The descent has a gradient. ", "filler " * 100, name="both.md")
    blog.write_post("# Phrase\n\n", "Use gradient descent.", name="phrase.md")
    blog.write_post("# One\n\n", "A gradient.", name="one.md")
    blog.build()
    with serve_directory(blog) as url:
        page = visit(url)
        results = open_search(page, "descent gradient")
        expect(results.locator("a")).to_have_text(["Phrase", "Both"])
        expect(results.locator("p").last).to_have_text(
            re.compile(r"^… (filler )+The descent has a gradient\.( filler)+ …$")
        )
        page.fill("dialog input", "“gradient descent”")
        expect(results.locator("a")).to_have_text(["Phrase"])
        page.fill("dialog input", "(*")
        expect(page.get_by_role("status")).to_have_text("Nothing found.")


def test_search_ranks_across_segments_and_an_edit_rewrites_one(visit, blog):
    """`zebra` is common in the first segments, and rare in the last."""
    zebra_counts = dict.fromkeys(range(60), 1) | {5: 9, 150: 5, 30: 3}
    for number in range(160):
        title = "On the zebra" if number == 100 else f"Post {number}"
        blog.write_post(f"# {title}\n\n", "zebra " * zebra_counts.get(number, 0), "Text.", name=f"{number:03}.md")
    blog.build()
    index_directory = blog.root / "site/assets/search"
    old_shards = set(index_directory.glob("*-*.json"))
    blog.edit("content/159.md", "Text.", "Other text.")
    blog.build()
    removed_shards = old_shards - set(index_directory.glob("*-*.json"))
    assert len({path.name.partition("-")[0] for path in removed_shards}) == 1
    with serve_directory(blog) as url:
        links = open_search(visit(url), "zebra").locator("a")
        expect(links).to_have_count(15)
        assert links.all_inner_texts()[:4] == ["On the zebra", "Post 5", "Post 150", "Post 30"]


def test_search_recovers_when_the_site_is_published_again(visit, blog):
    blog.write_post("# Post\n\n", "A zebra.")
    blog.build()
    with serve_directory(blog) as url:
        page = visit(url)
        results = open_search(page, "zebra")
        expect(results).to_have_count(1)
        page.get_by_role("button", name="Close").click()
        blog.edit("content/post.md", "zebra", "walrus")
        blog.build()
        expect(open_search(page, "walrus").locator("p")).to_have_text("A walrus.")


def test_search_works_on_a_page_that_the_browser_has_translated(visit, blog):
    blog.write_post("A zebra.")
    blog.build()
    with serve_directory(blog) as url:
        page = visit(url)
        page.evaluate("document.documentElement.lang = 'fr'")
        expect(open_search(page, "zebra")).to_have_count(1)


def test_search_quotes_the_description_and_finds_a_tag(visit, blog):
    blog.write_post(format_front_matter(title="Post", description="On zebras.", tags="[savanna]"), "Text.")
    blog.build()
    with serve_directory(blog) as url:
        results = open_search(visit(url), "zebra savanna")
        expect(results.locator("p")).to_have_text("On zebras. Text.")
        expect(results.locator("mark")).to_have_text("zebras")


def test_search_tells_apart_segments_with_equal_text(visit, blog):
    for number in range(64):
        blog.write_post("# Log\n\nA zebra.", name=f"{number}.md")
    blog.build()
    with serve_directory(blog) as url:
        page = visit(url)
        open_search(page, "zebra")
        expect(page.get_by_role("status")).to_have_text("Results: 64")


def test_search_finds_the_singular_of_a_plural_that_starts_another_word(visit, blog):
    blog.write_post("# Singular\n\nA model.", name="a.md")
    blog.write_post("# Compound\n\nSee model_selection.", name="b.md")
    blog.build()
    with serve_directory(blog) as url:
        expect(open_search(visit(url), "models")).to_have_count(2)
