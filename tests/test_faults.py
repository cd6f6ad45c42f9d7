import hashlib
import random
import re
import shutil
import signal
import sys
import time

import pytest

from tests.harness import (
    CRASH,
    SiteFixture,
    create_code_cell,
    format_cell,
    format_front_matter,
    format_notebook,
    is_running,
    posix_only,
    wait_until,
)

HANG = """
    import os, subprocess, sys, time
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
    with open("pids.part", "w") as file: print(os.getpid(), child.pid, file=file)
    os.replace("pids.part", "pids")
"""


def get_rlimit_options(**limits):
    def apply():
        import resource

        for name, value in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))

    return {"preexec_fn": apply} if sys.platform == "linux" else {}


def assert_processes_exit(blog):
    pids = list(map(int, blog.read("content/pids").split()))
    wait_until(lambda: not any(map(is_running, pids)), 10)


def write_many_posts(blog, word):
    for number in range(30):
        blog.write_post(
            format_front_matter(date="2026-01-01"),
            format_cell(f"'{word}', {number}"),
            f"{word} " * 500,
            name=f"{word[0]}{number % 3}/p{number}.md",
        )


def build_clean_copy(blog, tmp_path):
    shutil.copytree(blog.root / "content", tmp_path / "clean/content")
    clean = SiteFixture(tmp_path / "clean")
    clean.build()
    return clean.read_output()


@posix_only
@pytest.mark.parametrize(("how", "status"), [("SIGKILL", -9), ("SIGINT", 130), ("SIGTERM", 130)])
def test_a_stopped_build_leaves_no_process(site_for_each_launcher, how, status):
    site_for_each_launcher.write_post(format_cell(HANG), format_cell("while True: pass"))
    with site_for_each_launcher.start("build") as build:
        wait_until((site_for_each_launcher.root / "content/pids").exists)
        build.send_signal(getattr(signal, how))
        assert "Traceback" not in build.communicate()[0]
        assert build.returncode == status
    assert_processes_exit(site_for_each_launcher)


def test_a_build_killed_at_any_moment(blog, tmp_path):
    write_many_posts(blog, "before")
    started = time.monotonic()
    blog.build()
    duration, rng = time.monotonic() - started, random.Random(0)
    for iteration in range(8):
        shutil.rmtree(blog.root / "content")
        write_many_posts(blog, f"{iteration}after")
        with blog.start("build") as build:
            if iteration % 2:
                wait_until(
                    lambda build=build: (
                        (blog.root / ".builder-cache/.builder-staging/1").exists() or build.poll() is not None
                    )
                )
            time.sleep(rng.uniform(0, 0.1 if iteration % 2 else duration))
            build.kill()
        pages = [data for name, data in blog.read_output().items() if name.endswith(".html")]
        assert all(page.rstrip().endswith(b"</html>") for page in pages)
    blog.build()
    assert blog.read_output() == build_clean_copy(blog, tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="a limit on file size stands in for a full disk")
@pytest.mark.parametrize("large", ["static/large.bin", "content/large.md"])
def test_a_full_disk(blog, tmp_path, large):
    blog.build_and_get_text("Before")
    before = blog.read_output()
    blog.write_post("After")
    blog.write(large, "word " * 200_000)
    assert "File too large" in blog.build_expecting_failure(**get_rlimit_options(FSIZE=500_000))
    assert blog.read_output() == before
    (blog.root / large).unlink()
    blog.build()
    assert blog.read_output() == build_clean_copy(blog, tmp_path)


def test_two_builds_at_once(blog, tmp_path):
    write_many_posts(blog, "word")
    with blog.start("build") as first, blog.start("build") as second:
        output = first.communicate()[0] + second.communicate()[0]
    assert (first.returncode, second.returncode, output.count("Ran ")) == (0, 0, 30)
    assert blog.read_output() == build_clean_copy(blog, tmp_path)


def test_corruption_of_any_file_of_the_cache(blog):
    blog.build_and_get_text(format_cell("import os\nlen(os.listdir()) + 16"))
    expected = blog.read_output()
    for iteration, path in enumerate(
        sorted(path for path in (blog.root / ".builder-cache").rglob("*") if path.is_file())
    ):
        data = path.read_bytes()
        path.write_bytes(data.replace(b"17", b"18") + b" " if iteration % 2 else data[: len(data) // 2])
        shutil.rmtree(blog.root / "site")
        blog.build()
        assert blog.read_output() == expected, path


def test_a_cache_entry_in_another_encoding_is_ignored(blog):
    blog.write(".builder-cache/stamp", hashlib.sha256(b"[]").hexdigest()[:32] + "[]")
    assert blog.build_and_get_text("Text") == "Text"


def test_a_prose_edit_renders_only_its_own_page(blog):
    blog.write_post("Text", name="other.md")
    blog.build_and_get_text("Before")
    blobs = {path: path.stat().st_mtime_ns for path in (blog.root / ".builder-cache/build/blobs").iterdir()}
    blog.build_and_get_text("After")
    assert sum(path.exists() and path.stat().st_mtime_ns == time_ns for path, time_ns in blobs.items()) == 1


def test_a_cache_that_cannot_be_written(blog):
    blog.write(".builder-cache", "a file in its place")
    assert blog.build_and_get_text(format_cell("17")) == "17"
    assert "is not writable" in blog.last_output


@pytest.mark.parametrize(
    ("code", "expected_message"),
    [
        pytest.param("import ctypes; ctypes.string_at(0)", "post.md:6: Python crashed", marks=posix_only),
        ("import os; os._exit(0)", "post.md:5: Python exited with status 0"),
        ("import sys; sys.exit()", "post.md:6: SystemExit"),
        ("input('Name? ')", "no input for input()"),
        ("while True: pass", "still running after 2 s"),
        pytest.param(
            "import re; re.match('(a*)*b', 'a' * 99)", "post.md:6: the post was still running", marks=posix_only
        ),
        ("while True: print('x' * 9999)", "printed more than 20 MB"),
        ("import no_such_package", "pip install no_such_package"),
        ("def f(): f()\nf()", "post.md:6: RecursionError"),
        ("%nothing", "post.md:6: "),
    ],
)
def test_a_cell_that_goes_wrong(site_for_each_launcher, code, expected_message):
    site_for_each_launcher.write_post(
        format_front_matter(timeout=2 if "still running" in expected_message else 200), format_cell(f"x = 1\n{code}")
    )
    assert expected_message in site_for_each_launcher.build_expecting_failure()
    assert len(site_for_each_launcher.last_output) < 3000


@posix_only
def test_a_post_that_is_out_of_time_is_signalled_once_and_alone(site_for_each_launcher, tmp_path):
    # A second signal would cut the worker's stack dump short, and with it the line in the message.
    listening = f"""
        import os, signal
        def note(*_):
            with open({str(tmp_path / "signalled")!r}, "a") as file: print(who, file=file)
        signal.signal(signal.SIGTERM, note)
        who = "worker" if os.fork() else "child"
        while True: signal.pause()
    """
    site_for_each_launcher.write_post(format_front_matter(timeout=2), format_cell(listening))
    assert "still running" in site_for_each_launcher.build_expecting_failure()
    assert (tmp_path / "signalled").read_text() == "worker\n"


@posix_only
def test_a_timeout_shows_where_the_post_was_and_not_its_children(site_for_each_launcher):
    code = """
        import multiprocessing, time
        ready = multiprocessing.Semaphore(0)
        def nap():
            ready.release()
            time.sleep(300)
        children = [multiprocessing.get_context("fork").Process(target=nap) for _ in range(4)]
        for child in children: child.start(); ready.acquire()
        children[0].terminate(); children[0].join()
        children[1].join()
    """
    site_for_each_launcher.write_post(format_front_matter(timeout=5), format_cell(code))
    assert "post.md:13: the post was still running" in site_for_each_launcher.build_expecting_failure()
    assert "nap" not in site_for_each_launcher.last_output


@posix_only
def test_a_crash_names_a_module_whose_path_has_accents(tmp_path):
    blog = SiteFixture(tmp_path / "Área de Trabalho")
    blog.write("content/análise_μ.py", "import ctypes\ndef regressão():\n    ctypes.string_at(0)\n")
    blog.write_post(format_cell("import análise_μ\nanálise_μ.regressão()"))
    assert "  content/análise_μ.py:3, in regressão\n" in blog.build_expecting_failure()


@posix_only
def test_threads_and_children_left_running_do_not_hold_the_build(site_for_each_launcher):
    more = "import threading, multiprocessing\nthreading.Thread(target=time.sleep, args=[300]).start()\n"
    more += "multiprocessing.Process(target=time.sleep, args=[300]).start()\n'done'"
    assert site_for_each_launcher.build_and_get_text(format_cell(HANG), format_cell(more)) == "'done'"
    assert_processes_exit(site_for_each_launcher)


@pytest.mark.parametrize(
    "unclosed", ["<!--", "<script>", "<th><math>", "<math><semantics>", "<a ", "\\newcommand{\n", "\\[\n", "$\\text{"]
)
def test_text_that_never_closes_takes_bounded_time(blog, unclosed):
    blog.write_post(unclosed * 30_000)
    with blog.start("build", **get_rlimit_options(CPU=30)) as build:
        output = build.communicate()[0]
    assert not CRASH.search(output)
    assert re.search(r"Built 1 page" if build.returncode == 0 else r"(?m)^content/post.md:\d+: ", output)


PAST_THE_LIMITS = {
    "5 MB at most": "word " * 1_100_000,
    "nested more than 40": "".join("  " * depth + "- a\n" for depth in range(60)),
    "20,000 characters": "$" + "x+" * 20_000 + "x$",
    "grows without end": r"$\def\a#1{\a{#1#1}}\a x$",
    "2,000 characters": "`{python} " + "1+" * 2000 + "1`",
    "100,000 rows": format_cell("import builder, itertools\nbuilder.table(itertools.count())"),
    "1,000,000 values": format_cell("import builder, numpy\nbuilder.table(numpy.zeros((9000, 9000)))"),
    "exceed 100 MB": format_cell("for _ in range(11):\n    print('x' * 10**7)\n    display(1)"),
}


@pytest.mark.parametrize("expected_message", PAST_THE_LIMITS)
def test_past_a_limit_comes_an_error_within_bounds(blog, expected_message):
    blog.write_post(PAST_THE_LIMITS[expected_message])
    assert expected_message in blog.build_expecting_failure(**get_rlimit_options(AS=2 * 2**30, CPU=20))


def test_memory_does_not_grow_with_the_number_of_notebooks(blog):
    blog.write_settings('notebooks = "saved"')
    for number in range(150):
        output = {"text/html": f"<script>/*{'a' * 10**6}*/</script>"}
        blog.write(f"content/{number}.ipynb", format_notebook(f"# {number}", create_code_cell("x", output)))
    blog.run("build", "--jobs", "1", **get_rlimit_options(DATA=200 * 2**20))
    assert "Built 150 pages" in blog.last_output
