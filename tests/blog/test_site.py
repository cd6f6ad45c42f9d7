import re
from urllib.parse import unquote, urljoin
from xml.etree import ElementTree

import feedparser
import pytest

from tests.harness import (
    PLAYLIST,
    SAMPLE_POST,
    create_image,
    extract_text,
    format_cell,
    format_front_matter,
    posix_only,
)

URL = 'url = "https://example.org/lab/"'


def find_titles(page):
    return re.findall(r'<h[23]><a href="[^"]*" lang="\w+">(.*?)</a>', page)


def assert_links_work(blog):
    files = blog.read_output()
    for name in (name for name in files if name.endswith("index.html")):
        for link in re.findall(r' (?:href|src)="([^"#]+)', files[name].decode()):
            if not link.startswith("https:"):
                target = unquote(urljoin(f"https://host/base/{name}", link)).removeprefix("https://host/base/")
                assert target in files or f"{target}index.html" in files, (name, link)


def test_the_samples_links_playlist_and_feeds(sample):
    assert_links_work(sample)
    assert find_titles(sample.read_page(f"en/{PLAYLIST}"))[0] == "Feature scaling"
    middle = sample.read_page(f"en/{PLAYLIST}/w2-lab04-feature-engineering")
    assert "Part 2 of 3" in middle
    assert re.search('rel="prev"[^>]*w2-lab03', middle)
    assert re.search('rel="next"[^>]*pitfalls', middle)
    for directory in ("", "en/"):
        feed = feedparser.parse(sample.read_output()[f"{directory}feed.xml"])
        assert not feed.bozo
        assert feed.version == "atom10"
        assert len(feed.entries) == 3
        assert feed.entries[0].link == f"https://example.org/lab/{directory}{SAMPLE_POST}/"
        content = feed.entries[0].content[0].value
        assert "<msqrt>" in content
        assert "<table>" in content
        assert re.search(r'<img alt="[^"]+"[^>]* src="https://[^"]+\.svg"', content)


def test_a_lone_file_builds_and_says_what_is_left_out(blog):
    blog.write_post("# Hello\n\nWorld", name="hello.md")
    assert blog.run("build").count("No url is set") == 1
    assert blog.read_text("hello") == "World"
    assert find_titles(blog.read_page(".")) == ["Hello"]
    assert not {"feed.xml", "sitemap.xml"} & blog.read_output().keys()


def test_a_draft_leaves_no_trace(blog):
    blog.enable_two_languages(URL)
    blog.write_post(format_front_matter(date="2026-02-01"), "Public")
    blog.write("content/private.csv", "1")
    blog.build()
    clean = blog.read_output()
    assert "private.csv" not in clean
    assert "post/index.html" in clean
    blog.write("content/secret.png", create_image())
    code = format_cell("open('../ran', 'w').close()\nfrom PIL import Image\nImage.new('L', (1, 1))")
    blog.write_post(
        format_front_matter(draft="true", date="2026-01-01", tags="secret", aliases="/old/"),
        code,
        "![a](secret.png) [b](private.csv)",
        name="secret.md",
    )
    blog.write_post(format_cell(""), "Segredo", name="secret.pt.md")
    assert blog.build() == []
    assert blog.read_output() == clean
    assert not (blog.root / "ran").exists()
    blog.build("--drafts")
    assert {"pt/secret/index.html", "tags/secret/index.html", "private.csv"} <= blog.read_output().keys()
    blog.build()
    assert blog.read_output() == clean
    assert not (blog.root / "site/secret").exists()
    blog.write_post("[a](secret.md)")
    assert "not published" in blog.build_expecting_failure()


def test_dates_sort_and_the_feed_is_absolute(blog):
    blog.write_settings(URL)
    blog.write("content/a b/ç.png", create_image())
    for name, date in (("B", "2024-06-02 08:15:00"), ("C", "2024-06-03T08:15:00+02:00"), ("A", "2024-06-01")):
        blog.write_post(
            format_front_matter(title=name, date=date),
            "## Part\n![x](<a b/ç.png>) [a](A.md#part) [here](#part)",
            name=f"{name}.md",
        )
    blog.build()
    assert find_titles(blog.read_page("posts")) == ["C", "B", "A"]
    feed = feedparser.parse(blog.read_output()["feed.xml"])
    assert not feed.bozo
    assert [entry.updated_parsed[2:4] for entry in feed.entries] == [(3, 6), (2, 8), (1, 0)]
    links = re.findall(r'(?:src|href)="([^"]+)"', feed.entries[0].content[0].value)
    assert re.fullmatch(r"https://example.org/lab/a%20b/%C3%A7\.\w{8}\.png", links[0])
    assert links[1:] == ["https://example.org/lab/A/#part", "https://example.org/lab/C/#part"]
    assert '<img loading="lazy" width="40" height="30"' in blog.read_body("A")
    blog.build("--url", "https://moved.example.org")
    assert feedparser.parse(blog.read_output()["feed.xml"]).entries[0].id == feed.entries[0].id


def test_tags_and_names_in_any_script_and_pagination(blog):
    for number in range(22):
        blog.write_post(
            format_front_matter(date=f"2026-01-{number + 1:02}", tags="[C, C++, 'C#', 機械学習, ../up, '?']"),
            name=f"привет {number}%.md",
        )
    blog.build()
    assert_links_work(blog)
    assert {"c", "c-plus-plus", "c-sharp", "機械学習"} <= {path.name for path in (blog.root / "site/tags").iterdir()}
    assert [len(find_titles(blog.read_page(url))) for url in ("posts", "posts/page/2", "tags/c-sharp/page/2")] == [
        20,
        2,
        2,
    ]


def test_translations_in_the_sitemap_the_switch_and_the_lists(blog):
    blog.enable_two_languages(URL)
    blog.write("content/cover.png", create_image())
    blog.write_post(format_front_matter(date="2026-01-01", cover="cover.png"), name="pair.md")
    blog.write_post("[par](../pair.md) [só](../alone.md) [en](../pair.en.md) [site](/pt/pair)", name="pair/index.pt.md")
    blog.write_post(format_front_matter(date="2026-01-02"), name="alone.md")
    blog.build()
    entries = ElementTree.fromstring(blog.read_output()["sitemap.xml"])
    pair = ["https://example.org/lab/pair/", "https://example.org/lab/pt/pair/"]
    alternates = {entry[0].text: [link.get("href") for link in entry.findall("{*}link")] for entry in entries}
    assert alternates["https://example.org/lab/alone/"] == []
    assert alternates[pair[0]] == alternates[pair[1]] == [*pair, pair[0]]  # The last is x-default.
    assert "https://example.org/lab/" in alternates
    assert 'rel="alternate" hreflang' not in blog.read_page("alone")
    assert f'<link rel="canonical" href="{pair[1]}">' in blog.read_page("pt/pair")
    assert 'class="language" href="../pt/pair/"' in blog.read_page("pair")
    assert 'class="language" href="../pt/"' in blog.read_page("alone")
    assert re.findall('href="../../([^"]*)"', blog.read_body("pt/pair")) == ["pt/pair/", "alone/", "pair/", "pt/pair/"]
    assert '<span class="badge">inglês</span>' in blog.read_page("pt/posts")
    assert re.search(r'og:image" content="https://example.org/lab/cover\.\w+\.png"', blog.read_page("pt/pair"))


def test_static_files_and_aliases(blog):
    blog.write("static/.well-known/a.txt", "a")
    blog.write("static/favicon.ico", "icon")
    blog.write_post(format_front_matter(aliases="[/old/, /2020/old.html]"), "[a](/.well-known/a.txt) [tags](/)")
    blog.build()
    assert blog.read("site/.well-known/a.txt") == "a"
    assert 'href="../favicon.ico"' in blog.read_page()
    assert 'url=../post/"' in blog.read_page("old")
    assert 'url=../post/"' in blog.read("site/2020/old.html")


@pytest.mark.parametrize(
    ("link", "expected_message"),
    [
        ("[a](othr.md)", "Did you mean 'other.md'?"),
        ("[a](other.md#prat)", "Did you mean 'part'?"),
        ("[a](#none)", "no anchor"),
        ("[a](/gone/)", "leads nowhere"),
        ("![a](date.csv)", "leads nowhere"),
        ('<a href="../pyproject.toml">a</a>', "outside content/"),
        ("[a](%2e%2e/pyproject.toml)", "outside content/"),
        ("[a](/../pyproject.toml)", "outside content/"),
        ("[a](.env)", "hidden file"),
        ("[a](_notes.md)", "not published"),
    ],
)
def test_a_broken_link_fails_at_its_line(blog, link, expected_message):
    blog.write_settings()
    for name in ("other.md", "data.csv", ".env", "_notes.md"):
        blog.write_post("## Part", name=name)
    blog.write_post(f"Text\n\nand {link}")
    assert "content/post.md:3: " in blog.build_expecting_failure()
    assert expected_message in blog.last_output
    assert not (blog.root / "site").exists()


@posix_only
@pytest.mark.parametrize(
    ("link", "text"),
    [
        ("content/a.txt", "[a](a.txt)"),
        ("content/out", "[a](out/secret.md.txt)"),
        ("content/a.md", ""),
        ("static/a.txt", ""),
        ("static/out", ""),
    ],
)
def test_a_symbolic_link_publishes_nothing_from_outside(blog, tmp_path, link, text):
    (tmp_path / "secret.md.txt").write_text("secret")
    blog.write_post(text)
    (blog.root / "static").mkdir()
    (blog.root / link).symlink_to(tmp_path if link.endswith("out") else tmp_path / "secret.md.txt")
    assert "outside" in blog.build_expecting_failure()


@pytest.mark.parametrize(
    ("alias", "expected_message"),
    [
        ("../../x", "not a path within"),
        ("/a/../../x", "not a path within"),
        ("/other/", "would both be"),
        ("/OTHER/", "cannot tell apart"),
    ],
)
def test_an_alias_overwrites_nothing(blog, alias, expected_message):
    blog.write_post("Text", name="other.md")
    blog.write_post(format_front_matter(aliases=alias))
    assert expected_message in blog.build_expecting_failure()


def test_urls_that_differ_only_in_case_or_unicode_form(blog):
    for name in ("Post.md", "post/index.md", "caf\u00e9.md", "cafe\u0301/index.md"):
        blog.write_post("Text", name=name)
    assert "cannot tell apart" in blog.build_expecting_failure()
    assert "would have the same URL" in blog.last_output


def test_markup_in_text_and_data_stays_text(blog):
    evil = "</title><script>alert(1)</script>]]>"
    blog.write_settings(URL, f'title = "{evil}"', f'author = "{evil}"')
    code = (
        f"from builder import *\nimport matplotlib.pyplot as plt\nE = {evil!r}\nprint(E, '\\x00\\x0b')\nplt.title(E)\n"
    )
    code += "display(table([[E, 'a']], [E, E]))\nexplore(lambda a: table([[a]]), a=[E, 'a'])"
    keys = dict.fromkeys(("title", "description", "tags"), f"'{evil}'")
    blog.write_post(
        format_front_matter(**keys, date="2026-01-01", labels=f"{{a: '{evil}'}}", aliases="/old/"),
        format_cell(code),
        "`{python} E` $`{python} E`$",
    )
    blog.build()
    for name, data in blog.read_output().items():
        if name.endswith(".json") and "cells" in name:
            data = data.partition(b'"values"')[0]  # Those are set as text.
        assert b"<script>alert" not in data, name
    feed = feedparser.parse(blog.read_output()["feed.xml"])
    assert not feed.bozo
    assert feed.entries[0].title == evil
    assert extract_text(blog.read_page()).count(evil) >= 12


def test_no_path_of_this_machine_is_published(blog):
    blog.write(
        "content/helper.py",
        "import warnings, os\ndef f():\n    warnings.warn('at ' + __file__)\n    open(os.path.abspath('none'))",
    )
    caught = "import json, traceback\ntry: json.loads('')\nexcept ValueError: traceback.print_exc()"
    text = blog.build_and_get_text(format_cell("import helper\nhelper.f()", error="true"), format_cell(caught))
    assert "FileNotFoundError" in text
    assert "decoder.py" in text
    assert "UserWarning" in text
    assert not re.search(r"""["' ](/|\w:\\)\w""", text)


def test_the_site_replaces_templates_styles_and_strings(blog):
    blog.write_settings('languages = ["it"]')
    blog.write_post(format_front_matter(mood="<calm>"), "Text")
    blog.write(
        "templates/page.html",
        '{% extends "theme/page.html" %}{% block body %}{{ page.meta.mood }} {{ t.note }} {{ body }}{% endblock %}',
    )
    blog.write("templates/strings/it.toml", 'note = "Nota"')
    blog.write("templates/assets/style.css", "body { background: url(dot.png) }")
    blog.write("templates/assets/dot.png", create_image())
    blog.build()
    assert blog.read_text() == "<calm> Nota Text"
    assert re.search(
        r'url\("dot\.\w{8}\.png"\)', blog.read("site/" + re.search(r"assets/style\.\w+\.css", blog.read_page())[0])
    )


@pytest.mark.parametrize(
    "error", ["{{ page.nothing }}", "{% if %}", '{% include "none.html" %}', "{{ asset('none.js') }}"]
)
def test_a_templates_error_names_its_line_and_harms_nothing(blog, error):
    blog.build_and_get_text("Text")
    before = blog.read_output()
    blog.write("templates/page.html", f"<p>\n{error}")
    assert "templates/page.html:2: " in blog.build_expecting_failure()
    assert blog.read_output() == before
