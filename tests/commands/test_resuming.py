"""The preview's checkpoints: it resumes where it can, and always settles on what a clean build gives."""

import os
import random
import re
import shutil
import time

import psutil
import pytest

from tests.commands.test_serve import Client, run_preview_server
from tests.harness import SiteFixture, extract_text, format_cell, is_running, linux_only, wait_until

# Cells that are slow enough to be followed by a checkpoint. N is replaced by a number.
STATEMENTS = [
    "xs.append(N)",
    "xs[0] += random.randrange(100) + N",
    "xs.append(int(np.random.randint(100)) + int(generator.integers(N + 1)))",
    "xs.append(next(counter) * N)",
    "xs.append(lines.readline().strip() + 'N')",
    "xs.append(len(open('data.txt').read()) + N)",
    "open('made.txt', 'w').write(str(xs) + 'N')",
    "xs.append(len(open('made.txt').read()) + N)",
    "print(len(xs), N, file=log, flush=True); xs.append(open('log.txt').read())",
]
SETUP = """
    import itertools, random, time
    import numpy as np
    xs = [0]
    generator = np.random.default_rng(1)
    counter = itertools.count()
    lines = open('data.txt', buffering=1)
    log = open('log.txt', 'w')
    open('made.txt', 'w').close()
"""


def get_settled_text(preview):
    page = preview.get("/post/")[1]
    body = re.search(r'(?s)<div class="prose">(.*)</div>\n</article>', page)
    return None if not body or 'class="outdated"' in page else extract_text(body[1])


@linux_only
@pytest.mark.parametrize("seed", range(20 if "FUZZ" in os.environ else 2))
def test_the_settled_preview_equals_a_clean_build(blog, tmp_path, seed):
    rng = random.Random(seed)

    def create_statement():
        return rng.choice(STATEMENTS).replace("N", str(rng.randrange(1, 99)))

    def save_post():
        cells = (format_cell(f"time.sleep(0.12)\n{statement}\nprint(xs)") for statement in statements)
        blog.write_post(format_cell(SETUP), *cells, f"`{{python}} {expression}`")

    statements = [create_statement() for _ in range(5)]
    expression = "len(xs)"
    blog.write("content/data.txt", "a\nb\nc\n")
    save_post()
    with run_preview_server(blog) as preview:
        for step in range(8):
            for _ in range(rng.randint(1, 2)):
                match rng.randrange(5):
                    case 0:
                        blog.write("content/data.txt", f"{step}\n" * rng.randint(2, 9))
                    case 1:
                        expression = rng.choice(["xs.pop()", "random.random()", "next(counter)"])
                    case _:
                        statements[max(rng.randrange(5), rng.randrange(5))] = create_statement()
                save_post()
                time.sleep(rng.choice([0, 0.3]))
            clean = SiteFixture(tmp_path / f"clean{step}")
            shutil.copytree(blog.root / "content", clean.root / "content")
            clean.build()
            wait_until(lambda clean=clean: get_settled_text(preview) == clean.read_text(), 20)


@pytest.mark.parametrize(("workers", "library"), [("fork", "numpy"), ("fork", "polars"), ("spawn", "numpy")])
def test_an_edit_resumes_after_the_slow_cell(blog, workers, library):
    blog.environment["BUILDER_WORKERS"] = workers
    use = "polars.Series([1]).to_frame().lazy().sum().collect()\n" if library == "polars" else ""
    slow = format_cell(f"import {library}, os, time\n{use}time.sleep(1)\ntoken = os.urandom(8).hex()")
    blog.write_post(slow, format_cell("print('value', 0, token)"))
    with blog.start("serve", "--port", "0", "--verbose") as process:
        preview = Client(process)
        try:
            preview.wait_for_text("value 0")
            for number in (1, 2):
                if (workers, library) != ("fork", "numpy"):
                    next(line for line in process.stdout if "has run ahead" in line)
                blog.write_post(slow, format_cell(f"print('value', {number}, token)"))
                next(line for line in process.stdout if "content/post.md resumes after step 1" in line)
                preview.wait_for_text(f"value {number}")
            children = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        finally:
            process.kill()
    wait_until(lambda: not any(map(is_running, children)), 10)


def test_nothing_waits_for_a_running_post(blog):
    blog.write_post(format_cell("print('early' + 'output')"), format_cell("while True: pass"), "first")
    blog.write_post(format_cell("6 * 7"), name="other.md")
    with run_preview_server(blog) as preview:
        preview.wait_for_text("<samp>42", "/other/")
        preview.wait_for_text("earlyoutput")
        blog.edit("content/post.md", "first", "second")
        preview.wait_for_text("second")
        (blog.root / "content/other.md").rename(blog.root / "content/renamed.md")
        preview.wait_for_text("<samp>42", "/renamed/")
        blog.edit("content/post.md", "second", format_cell("if x"))
        preview.wait_for_text("SyntaxError")


def test_an_error_in_a_translation_does_not_hold_back_the_original(blog, tmp_path):
    blog.enable_two_languages()
    blog.write("content/n.txt", "value17")
    blog.write_post(format_cell("print(open('n.txt').read())"))
    blog.write_post(format_cell(""), r"$\farc$", name="post.pt.md")
    with run_preview_server(blog) as preview:
        preview.wait_for_text("value17")
        blog.write("content/n.txt", "value23")
        preview.wait_for_text("value23")
        (blog.root / ".builder-cache").rename(tmp_path / "removed")  # Atomic, as the preview may still be writing.
        blog.write("content/n.txt", "value29")
        preview.wait_for_text("value29")
        assert (blog.root / ".builder-cache/.gitignore").exists()
