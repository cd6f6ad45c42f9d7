import io
import json
import re

import feedparser
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from builder.blog.collation import get_sort_key
from tests.harness import create_image, extract_text, format_cell, format_front_matter

URL = 'url = "https://example.org/"'


def test_menu_social_links_footer_head_and_about(blog):
    blog.enable_two_languages(
        'menu = ["about", { title = { en = "Code", pt = "Código" }, url = "https://example.org/code" }]',
        'social = ["mailto:a@example.org"]',
        'footer = "Under *CC BY*"',
        "head = '<meta name=\"own\">'",
    )
    blog.write("content/me.png", create_image())
    about = "{image: me.png, links: [{text: Mail, href: 'mailto:a@example.org'}]}"
    blog.write_post(format_front_matter(title="Me", about=about), name="about.md")
    blog.build()
    home = blog.read_page("pt")
    assert extract_text(re.search(r'(?s)<nav class="menu".*?</nav>', home)[0]) == "Me (inglês) Código"
    for markup in ('aria-label="E-mail"', "<em>CC BY</em>", '<meta name="own">'):
        assert markup in home
    assert '<img class="portrait"' in blog.read_page("about")
    assert "Português <small>(sem tradução)" in blog.read_page("about")


def test_lists_have_thumbnails_excerpts_years_and_related_posts(blog):
    blog.write_settings(URL, 'tags = { a = "Álgebra" }')
    figure = format_cell("import matplotlib.pyplot as plt\nplt.plot([1]);", echo="false")
    blog.write_post(format_front_matter(date="2025-01-01", tags="zsh, a"), "First words.\n\n", figure)
    blog.write_post(format_front_matter(date="2026-01-01", tags="a"), name="other.md")
    blog.build()
    thumbnail = re.search(r'class="thumbnail" src="\.\./([^"]+)', blog.read_page("posts"))[1]
    assert blog.read(f"site/{thumbnail}").startswith("<svg xmlns")
    assert "First words." in blog.read_page("posts")
    assert re.findall(r'class="section">(\d+)', blog.read_page("posts/archive")) == ["2026", "2025"]
    assert re.findall(r">(\w+) <small>", blog.read_page("tags")) == ["Álgebra", "zsh"]
    assert 'href="../other/"' in blog.read_page().partition('class="related"')[2]
    structured_data = json.loads(re.search(r'(?s)ld\+json">(.*?)</script>', blog.read_page())[1])
    assert structured_data["url"] == "https://example.org/post/"


def test_a_photo_is_resized_once_and_loses_its_location(blog):
    blog.write_settings(URL)
    exif = Image.Exif()
    exif.get_ifd(0x8825)[1] = "N"
    blog.write("content/photo.jpg", create_image((2000, 1000), "jpeg", exif=exif))
    blog.build_and_get_text("![a](photo.jpg)")
    assert re.search(r'srcset="\S+ 720w, \S+ 1440w"', blog.read_body())
    assert re.search(r'og:image" content="https://example.org/photo\.\w+\.jpg', blog.read_page())
    photos = [
        Image.open(io.BytesIO(data)) for name, data in blog.read_output().items() if name.endswith((".jpg", ".webp"))
    ]
    assert [0x8825 in photo.getexif() for photo in photos] == [False] * 4
    times = {path: path.stat().st_mtime_ns for path in blog.root.rglob("*.webp")}
    blog.build_and_get_text("More. ![a](photo.jpg)")
    assert {path: path.stat().st_mtime_ns for path in times} == times


@pytest.mark.parametrize(("setting", "card_count"), [("", 1), ('cover = "auto"', 3)])
def test_share_cards(blog, setting, card_count):
    blog.write_settings(URL, setting)
    blog.write_post("# One")
    blog.write_post("# Two", name="other.md")
    blog.build()
    assert sum("/card-" in name for name in blog.read_output()) == card_count


def test_feed_ids_are_permanent_and_old_entries_keep_theirs(blog):
    def read_ids():
        blog.build()
        return {entry.link[20:]: entry.id for entry in feedparser.parse(blog.read("site/feed.xml")).entries}

    blog.write_settings(URL)
    blog.write_post(format_front_matter(date="2026-01-01"), name="old.md")
    blog.write_post(format_front_matter(date="2026-03-01"))
    old_id = read_ids()["old/"]
    blog.write_settings(URL, 'feed-id = "one"', "feed-id-since = 2026-02-01")
    ids = read_ids()
    assert ids["old/"] == old_id
    blog.write_post(format_front_matter(date="2026-04-01", title="New"))
    assert read_ids() == ids
    blog.write_settings(URL, 'feed-id = "two"')
    assert read_ids()["post/"] != ids["post/"]


def test_a_relative_alias_in_a_translation_and_a_link_in_the_wrong_case(blog):
    blog.enable_two_languages()
    blog.write("content/data.csv", "1")
    blog.write_post(format_front_matter(aliases="old"), "[a](DATA.csv)", name="post.pt.md")
    blog.build()
    assert {"pt/old/index.html", "data.csv"} <= blog.read_output().keys()


@pytest.mark.parametrize(
    ("language", "expected"),
    [("pt", ["álgebra", "part 2", "part 10", "zsh"]), ("sv", ["zon", "år", "ära"]), ("es", ["nube", "ñandú", "oso"])],
)
def test_collation(language, expected):
    assert sorted(set(expected), key=lambda text: get_sort_key(text, language)) == expected


@given(st.integers(0, 10**9), st.integers(0, 10**9))
def test_numbers_in_names_sort_by_value(first, second):
    assert (get_sort_key(f"a{first}", "en") < get_sort_key(f"a{second}", "en")) == (first < second)
