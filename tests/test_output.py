import shutil

import pytest

from tests.harness import format_cell, format_front_matter, linux_only, posix_only, read_tree


@pytest.mark.parametrize(
    "out", [".", "..", "content", "content/new", "static", "templates/x", "mine", "mine/notes.txt"]
)
def test_an_unsafe_output_directory_is_rejected_before_anything_is_touched(blog, out):
    blog.write_post(format_cell("open('ran', 'w')"))
    blog.write("mine/notes.txt", "mine")
    before = read_tree(blog.root)
    assert "--out" in blog.build_expecting_failure("--out", out)
    assert read_tree(blog.root) == before


def test_only_what_changed_is_written_and_only_our_files_go(blog):
    blog.write_post("One", name="gone.md")
    blog.build_and_get_text("Two")
    blog.write("site/gone/mine.txt", "mine")
    assets = [path for path in (blog.root / "site/assets").rglob("*.*") if path.parent.name != "search"]
    times = {path: path.stat().st_mtime_ns for path in assets}
    assert len(blog.find_in_output('"One"')) == len(blog.find_in_output('"one"')) == 1  # Its text, and its shard.
    shutil.rmtree(blog.root / ".builder-cache")
    (blog.root / "content/gone.md").unlink()
    blog.build()
    assert [name for name in blog.read_output() if name.startswith("gone")] == ["gone/mine.txt"]
    assert {path: path.stat().st_mtime_ns for path in times} == times
    assert blog.find_in_output('"One"') == blog.find_in_output('"one"') == []
    assert len(blog.find_in_output('"two"')) == 1


def test_a_foreign_file_is_never_replaced(blog):
    blog.build_and_get_text("Text")
    blog.write("site/new/index.html", "mine")
    blog.write_post("Text", name="new.md")
    before = blog.read_output()
    assert "site/new/index.html: this output path already exists" in blog.build_expecting_failure()
    assert blog.read_output() == before


def test_corruption_of_the_output_is_repaired(blog):
    blog.build_and_get_text("Text")
    before = blog.read_output()
    blog.write("site/post/index.html", "damaged")
    (blog.root / "site/404.html").unlink()
    blog.build()
    assert blog.read_output() == before


@posix_only
def test_nothing_is_written_or_removed_through_a_link(blog, tmp_path):
    blog.build_and_get_text("Text")
    shutil.move(blog.root / "site/post", tmp_path / "outside")
    (blog.root / "site/post").symlink_to(tmp_path / "outside")
    before = read_tree(tmp_path / "outside")
    (blog.root / "content/post.md").rename(blog.root / "content/other.md")
    blog.build_expecting_failure()
    assert read_tree(tmp_path / "outside") == before


@linux_only
def test_a_locale_that_cannot_name_a_file_is_reported(blog):
    blog.write_post(format_front_matter(date="2026-01-02", tags="[ação]"))
    blog.environment |= {"LC_ALL": "C", "PYTHONUTF8": "0"}
    assert "Set PYTHONUTF8=1" in blog.build_expecting_failure()


def test_a_template_error_on_one_of_many_pages_keeps_its_line_and_the_site(site_for_each_launcher):
    """So many files are written by several processes or threads."""
    blog = site_for_each_launcher
    for number in range(100):
        blog.write_post(f"# Page {number}", name=f"{number}.md")
    blog.build()
    before = blog.read_output()
    body = '{{ body }}{% if title.text == "Page 77" %}{{ missing }}{% endif %}'
    blog.write("templates/page.html", f'{{% extends "theme/page.html" %}}\n{{% block body %}}{body}{{% endblock %}}')
    assert "templates/page.html:2: UndefinedError" in blog.build_expecting_failure("--jobs", "2")
    assert blog.read_output() == before
