import os
import random
import shutil

import pytest

from tests.harness import SiteFixture, format_cell, format_front_matter, wait_until

READ = format_cell("print(open('stock.txt').read())")
CHILD = "import subprocess, sys\nsubprocess.run([sys.executable, '-c', {!r}]);"


def test_an_edit_of_the_same_size_with_its_time_kept(blog):
    data = blog.write("content/stock.txt", "17")
    blog.build_and_get_text(READ)
    status = data.stat()
    data.write_text("23")
    os.utime(data, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert blog.build() == ["post.md"]
    assert blog.read_text() == "23"
    assert blog.run("build") == "Nothing changed.\n"


@pytest.mark.parametrize(
    "reading", ["print(open('stock.txt').read())", CHILD.format("print(open('stock.txt').read())")]
)
def test_an_edit_made_while_the_post_runs(blog, tmp_path, reading):
    blog.write("content/stock.txt", "17")
    signals = f"import os, time\nos.chdir({str(tmp_path)!r})\nopen('has-read', 'a').close()\ntime.sleep(3)"
    blog.write_post(format_cell(reading), format_cell(signals))
    with blog.start("build") as build:
        wait_until((tmp_path / "has-read").exists)
        blog.write("content/stock.txt", "23")
        assert "stock.txt changed while it ran" in build.communicate()[0]
    assert blog.read_text() == "23"
    assert blog.build() == []


def test_edits_that_need_no_run(blog):
    blog.write("content/stock.txt", "17")
    blog.write_post(
        format_cell("x, y = 1, 2\nopen('stock.txt').read()", tbl_cap="Old", echo="true"),
        "`{python} x` and `{python} y`.",
    )
    blog.build()
    for old, new in [
        ("```{python}", "# A title\n\nNew prose.\n\n```{python}"),
        ("Old", "New"),
        ("echo: true", "echo: false"),
        ("`{python} x` and `{python} y`", "`{python} y` only"),
        ("\n", "\r\n"),
    ]:
        blog.edit("content/post.md", old, new)
        assert blog.build() == [], new
    blog.write("templates/assets/_custom.css", "p { color: red }")
    blog.write_settings('title = "Other"')
    os.utime(blog.root / "content/stock.txt")
    assert blog.build() == []
    assert blog.read_text() == "New prose. New '17' 2 only."


def test_dropping_an_expression_with_effects_does_need_a_run(blog):
    assert blog.build_and_get_text(format_cell("xs = [1, 2]"), "`{python} xs.pop()` `{python} xs[-1]`") == "2 1"
    assert blog.build_and_get_text(format_cell("xs = [1, 2]"), "`{python} xs[-1]`") == "2"


def test_a_fresh_checkout_with_the_cache_restored_runs_nothing(blog, tmp_path):
    blog.write("content/stock.txt", "17")
    blog.write(
        "content/helper.py", "from pathlib import Path\nV = (Path(__file__).resolve().parent / 'stock.txt').read_text()"
    )
    blog.write_post(format_cell("import polars, helper\nhelper.V"), name="native.md")
    blog.build_and_get_text(format_cell("import helper, pandas, matplotlib.pyplot as plt\nplt.plot([int(helper.V)])"))
    shutil.copytree(
        blog.root, tmp_path / "deep/clone", ignore=shutil.ignore_patterns("site"), copy_function=shutil.copy
    )
    expected, clone = blog.read_output(), SiteFixture(tmp_path / "deep/clone")
    shutil.rmtree(blog.root)
    assert clone.build() == []
    assert clone.read_output() == expected


@pytest.mark.parametrize(
    "writing",
    [
        "open('out.txt', 'w').write(str(time.time()));",
        CHILD.format("import time; open('out.txt', 'w').write(str(time.time()))"),
    ],
)
def test_a_cell_that_writes_a_file_settles_and_remakes_it(blog, writing):
    blog.build_and_get_text(format_cell(f"import time, os\nos.listdir()\n{writing}"), "[file](out.txt)")
    assert blog.build() == []
    (blog.root / "content/out.txt").unlink()
    assert blog.build() == ["post.md"]
    assert blog.read("site/out.txt") == blog.read("content/out.txt")


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("reading", ["print(open('made.txt').read())", CHILD.format("print(open('made.txt').read())")])
def test_a_reader_gets_what_another_post_writes(blog, jobs, reading):
    blog.write_post(format_cell(reading), name="a-reader.md")
    for number in ("17", "23"):
        blog.write("content/stock.txt", number)
        blog.write_post(
            format_cell("import shutil, time\ntime.sleep(0.2)\nshutil.copy('stock.txt', 'made.txt');"), name="writer.md"
        )
        blog.build("--jobs", jobs)
        assert blog.read_text("a-reader") == number
        assert blog.build() == []


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_two_writers_of_one_file_are_rejected_by_name(blog, jobs):
    blog.write("content/large.bin", bytes(50_000_000))  # While this is hashed for one, the other could write.
    for name in "ab":
        blog.write_post(
            format_cell(f"open('large.bin').close()\nopen('scratch.txt', 'w').write('{name}')"), name=f"{name}.md"
        )
    output = blog.build_expecting_failure("--jobs", jobs).splitlines()
    assert any("a.md" in line and "b.md" in line and "scratch.txt" in line for line in output)


def test_a_failure_keeps_the_other_results(blog):
    blog.write_post(format_cell("1"), name="good.md")
    blog.write_post(format_cell("1 / 0"))
    blog.build_expecting_failure()
    blog.write_post(format_cell("1 / 1"))
    assert blog.build() == ["post.md"]


def test_the_report_says_why_and_what_moved(blog):
    blog.write("content/stock.txt", "17")
    code = (
        "from builder import table\nn = int(open('stock.txt').read())\n"
        "table([['same', 1], ['moves', n]], ['Item', 'Count'])"
    )
    blog.build_and_get_text(format_cell(code, label="tbl-stock"), "We have `{python} n / 2:.1f`, not `{python} 0`.")
    blog.write("content/stock.txt", "23")
    first, *moved = blog.run("build").splitlines()[:3]
    assert first.endswith(": stock.txt changed")
    assert moved == ["  post.md:8 `n / 2:.1f`: 8.5 → 11.5", "  tbl-stock, row 2 (moves), Count: 17 → 23"]


def test_the_cache_does_not_grow(blog):
    def size():
        return sum(path.is_file() for path in (blog.root / ".builder-cache").rglob("*"))

    blog.build_and_get_text(format_cell("0"))
    before = size()
    for number in range(1, 4):
        blog.write_post(format_cell(f"-{number}"), name="extra.md")
        blog.build_and_get_text(format_cell(str(number)))
    (blog.root / "content/extra.md").unlink()
    blog.build()
    assert size() == before


class RandomSiteEditor:
    """Makes random edits that leave a valid site."""

    def __init__(self, blog, seed):
        self.blog, self.rng, self.posts, self.save_count = blog, random.Random(seed), {}, 0
        self.write_settings(), self.write_helper(), self.write_data(), self.add_post(), self.add_post()

    def save_post(self, name):
        post = self.posts[name]
        self.save_count += 1
        header = format_front_matter(title=post["title"], date=post["date"], tags=post["tag"], draft=post["draft"])
        code = (
            "import helper, glob\n"
            f"v = helper.f(int(open(helper.DATA).read())) + {post['code']} + len(glob.glob('*.txt'))\nv / 8"
        )
        prose = f"## {post['prose']}\n\nIt is `{{python}} v / 3:.2f`. [Data](/data.txt) ![dot](/dot.svg)"
        self.blog.write_post(header, format_cell(code), prose, name=f"{name}.en.md")
        if post["translated"]:
            self.blog.write_post(format_cell(""), "É `{python} v / 3:.2f`.", name=f"{name}.pt.md")
        else:
            (self.blog.root / f"content/{name}.pt.md").unlink(missing_ok=True)

    def draw_number(self):
        return self.rng.randrange(10, 14)

    def create_name(self):
        return f"{self.rng.choice(['', 'playlists/one/'])}p{self.save_count}"

    def add_post(self):
        name = self.create_name()
        self.posts[name] = dict.fromkeys(("title", "prose", "code", "tag"), 1) | {
            "date": "2026-01-01",
            "draft": False,
            "translated": True,
        }
        self.save_post(name)

    def change_post(self):
        name, field = (
            self.rng.choice(sorted(self.posts)),
            self.rng.choice(["title", "prose", "code", "tag", "date", "draft", "translated"]),
        )
        post = self.posts[name]
        post[field] = (
            not post[field]
            if field in ("draft", "translated")
            else f"2026-01-{self.draw_number()}"
            if field == "date"
            else self.draw_number()
        )
        self.save_post(name)

    def delete_post(self):
        name = self.rng.choice(sorted(self.posts))
        for path in (self.blog.root / "content").glob(f"{name}.*.md"):
            path.unlink()
        return self.posts.pop(name)

    def remove_post(self):
        if len(self.posts) > 1:
            self.delete_post()

    def rename_post(self):
        post, name = self.delete_post(), self.create_name()
        self.posts[name] = post
        self.save_post(name)

    def write_data(self):
        self.blog.write("content/data.txt", str(self.draw_number()))
        self.blog.write("content/dot.svg", f'<svg width="{self.draw_number()}" height="1"/>')

    def toggle_extra_file(self):
        path = self.blog.root / self.rng.choice(["content/extra.txt", "static/extra.txt"])
        path.unlink() if path.exists() else self.blog.write(path, str(self.draw_number()))

    def write_helper(self):
        source = (
            "import os\nDATA = os.path.join(os.path.dirname(__file__), 'data.txt')\n"
            f"def f(x): return x * {self.draw_number()}"
        )
        self.blog.write("content/helper.py", source)

    def toggle_template(self):
        name, text = self.rng.choice(
            [
                ("header.html", "<header>%d</header>"),
                ("strings/pt.toml", 'code = "%d"\nposts = "P"'),
                ("assets/_custom.css", "p{order:%d}"),
            ]
        )
        path = self.blog.root / "templates" / name
        path.unlink() if path.exists() else self.blog.write(path, text % self.draw_number())

    def write_settings(self):
        languages = self.rng.choice(['["en", "pt"]', '["pt", "en"]'])
        self.blog.write_settings(
            f"languages = {languages}",
            f'title = "{self.draw_number()}"',
            self.rng.choice(["", 'url = "https://example.org/a/"']),
        )

    def make_edit(self):
        edits = [
            self.add_post,
            self.remove_post,
            self.rename_post,
            self.write_data,
            self.toggle_extra_file,
            self.write_helper,
            self.toggle_template,
            self.write_settings,
        ]
        self.rng.choice(edits + [self.change_post] * 5)()


@pytest.mark.parametrize("seed", range(30 if "FUZZ" in os.environ else 4))
def test_an_incremental_build_equals_a_clean_one(blog, tmp_path, seed):
    editor = RandomSiteEditor(blog, seed)
    for step in range(12):
        for _ in range(editor.rng.randint(1, 2)):
            editor.make_edit()
        blog.build(*["--drafts"] * (step % 5 == 3))
        blog.build()
        shutil.copytree(blog.root, tmp_path / f"clean{step}", ignore=shutil.ignore_patterns("site", ".builder-cache"))
        clean = SiteFixture(tmp_path / f"clean{step}")
        clean.build("--jobs", "1")
        assert blog.read_output() == clean.read_output(), f"after step {step}"
