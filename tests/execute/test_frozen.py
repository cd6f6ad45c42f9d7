import hashlib
import json
import shutil

import pytest

from tests.harness import REPOSITORY, SiteFixture, extract_tables, format_cell, format_front_matter, read_tree

FROZEN = "content/post.frozen.json"


@pytest.fixture
def frozen(blog):
    blog.write("content/data/stock.txt", "17")
    code = "import glob, os\nos.getenv('TOKEN')\nsum(int(open(name).read()) for name in glob.glob('data/*.txt'))"
    assert blog.build_and_get_text(format_front_matter(freeze="true"), format_cell(code)) == "17"
    shutil.rmtree(blog.root / ".builder-cache")
    return blog


def test_results_survive_another_machine_and_absent_inputs(frozen, tmp_path):
    stored = frozen.read(FROZEN)
    assert json.loads(stored)["format"] == 2
    assert str(tmp_path) not in stored
    assert "TOKEN" not in stored
    shutil.rmtree(frozen.root / "content/data")
    (tmp_path / "site-packages/new-1.dist-info").mkdir(parents=True)
    frozen.environment |= {"PYTHONPATH": str(tmp_path / "site-packages"), "TOKEN": "other"}
    assert frozen.build("--fresh") == []
    assert frozen.read_text() == "17"
    assert frozen.read(FROZEN) == stored
    assert "post.frozen.json" not in frozen.read_output()


@pytest.mark.parametrize(
    ("name", "text", "expected"), [("content/data/stock.txt", "23", "23"), ("content/data/more.txt", "1", "18")]
)
def test_a_changed_input_runs_it_again(frozen, name, text, expected):
    frozen.write(name, text)
    assert frozen.build() == ["post.md"]
    assert frozen.read_text() == expected
    assert f"17 → {expected}" in frozen.last_output
    shutil.rmtree(frozen.root / ".builder-cache")
    assert frozen.build() == []
    assert frozen.read_text() == expected


def test_changed_code_runs_it_again(frozen):
    frozen.edit("content/post.md", "sum(", "-sum(")
    assert frozen.build() == ["post.md"]
    assert frozen.read_text() == "-17"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"result"', '<<<<<<< HEAD\n"result"', "corrupt"),
        ('"text": "17"', '"text": "18"', "changed after they were written"),
        ('"format": 2', '"format": 3', "from a newer builder"),
    ],
)
def test_corrupt_results_are_rejected_and_left_alone(frozen, old, new, message):
    frozen.edit(FROZEN, old, new)
    damaged = frozen.read(FROZEN)
    assert message in frozen.build_expecting_failure()
    assert FROZEN in frozen.last_output
    assert frozen.read(FROZEN) == damaged


def test_format_1_opens_whole(tmp_path):
    """The fixture's data file is absent, so its post can't run. Never make the fixture again."""
    shutil.copytree(REPOSITORY / "tests/data/frozen-1", tmp_path / "old")
    blog = SiteFixture(tmp_path / "old")
    assert blog.build() == []
    body = blog.read_body("pt/post")
    assert extract_tables(body)[0] == [["Nome", "n"], ["a", "17,5"], ["1 de mar. de 2026", "—"]]
    for part in ("printed", "<em>emphasis</em>", "<b>html</b>", ">Altura</text>", 'type="range"', "<img", "É 8,75."):
        assert part in body


def test_format_1_opens_with_every_output_kind(tmp_path):
    shutil.copytree(REPOSITORY / "tests/data/frozen-1-complete", tmp_path / "old")
    blog = SiteFixture(tmp_path / "old")
    assert blog.build() == []
    assert "Values: 8.75; 2; 17.5; March 1, 2026; 2026; text; marked" in blog.read_text("outputs")
    assert "35" in blog.read_text("pt/outputs")
    assert "Total: 121." in blog.read_text("inputs")
    assert "Total: 7." in blog.read_text("native")


def test_format_2_opens_with_its_new_output_kinds(tmp_path):
    shutil.copytree(REPOSITORY / "tests/data/frozen-2", tmp_path / "old")
    blog = SiteFixture(tmp_path / "old")
    assert blog.build() == []
    assert "(17; 0,5)" in blog.read_text("pt/post")
    for markup in ('<builder-chart data-library="plotly"', "<audio", 'style="width:20px"', '<span class="ansi-red">17'):
        assert markup in blog.read_body()


def test_deleting_one_file_of_a_glob_runs_it_again(frozen):
    frozen.write("content/data/more.txt", "1")
    frozen.build()
    shutil.rmtree(frozen.root / ".builder-cache")
    (frozen.root / "content/data/more.txt").unlink()
    assert frozen.build() == ["post.md"]
    assert frozen.read_text() == "17"


def test_an_input_that_this_checkout_had_must_not_disappear(frozen):
    frozen.build()
    shutil.rmtree(frozen.root / "content/data")
    assert frozen.build() == ["post.md"]
    assert frozen.read_text() == "0"


def test_converted_line_endings_cause_no_run(blog):
    blog.write("content/a.csv", "1\r\n2\r\n")
    blog.build_and_get_text(format_front_matter(freeze="true"), format_cell("len(open('a.csv').readlines())"))
    shutil.rmtree(blog.root / ".builder-cache")
    blog.write("content/a.csv", "1\n2\n")
    assert blog.build() == []


def test_the_frozen_file_has_nothing_private(blog, tmp_path):
    secret = "TOKEN=marker-one"
    blog.write(".env", secret)
    blog.write("private/marker-two.csv", "")
    blog.write(tmp_path / "outside.csv", "1")
    code = (
        "import os\nprint(open('../.env').read())\nos.listdir('../private')\nopen(os.path.abspath('../../outside.csv'))"
    )
    blog.build_and_get_text(format_front_matter(freeze="true"), format_cell(code, include="false"))
    for text in ("marker", str(tmp_path), hashlib.sha256(secret.encode()).hexdigest()[:32]):
        assert text not in blog.read(FROZEN)


def test_check_writes_no_frozen_file(blog):
    blog.write_post(format_front_matter(freeze="true"), format_cell("1"))
    blog.run("check")
    assert list(read_tree(blog.root)) == ["content/post.md"]
