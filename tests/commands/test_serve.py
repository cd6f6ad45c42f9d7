import http.client
import re
import signal
import socket
import time
from contextlib import closing, contextmanager

import psutil

from tests.harness import format_cell, format_front_matter, is_running, posix_only, wait_until


class Client:
    def __init__(self, process):
        self.process = process
        self.url = re.search(r"http://\S+", process.stdout.readline())[0]
        self.port = int(self.url.split(":")[2].strip("/"))

    def get(self, path, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode(errors="replace")

    def wait_for_text(self, text, path="/post/"):
        return wait_until(lambda: text in self.get(path)[1], 30)


@contextmanager
def run_preview_server(blog):
    with blog.start("serve", "--port", "0") as process:
        try:
            yield Client(process)
        finally:
            process.terminate()
            blog.last_output = process.communicate(timeout=30)[0]
    assert "Traceback (most recent call last):\n  File" not in blog.last_output, blog.last_output


def test_it_follows_every_kind_of_file_and_never_writes_the_site(blog, tmp_path):
    (tmp_path / "outside.txt").write_text("out1")
    blog.write("helper.py", "V = 'help1'")
    blog.write_post(
        format_front_matter(draft="true"),
        format_cell("import helper\nprint(helper.V, open('../../outside.txt').read())"),
        "prose1",
    )
    with run_preview_server(blog) as preview:
        preview.wait_for_text("help1 out1")
        blog.edit("content/post.md", "prose1", "prose2")
        preview.wait_for_text("prose2")
        blog.write("helper.py", "V = 'help2'")
        preview.wait_for_text("help2")
        (tmp_path / "outside.txt").write_text("out2")
        preview.wait_for_text("out2")
        blog.write_settings("title = oops")
        preview.wait_for_text("pyproject.toml:2")
        blog.write_settings('title = "Renamed"')
        preview.wait_for_text("Renamed")
        blog.write("templates/header.html", "{{ nothing }}")
        preview.wait_for_text("templates/header.html:1")
        blog.write("templates/header.html", "Own header")
        preview.wait_for_text("Own header")
        blog.write_post("New page", name="new.md")
        preview.wait_for_text("New page", "/new/")
        (blog.root / "content/new.md").unlink()
        wait_until(lambda: preview.get("/new/")[0] == 404)
    assert not (blog.root / "site").exists()


def test_it_serves_only_the_preview_to_this_machine(blog):
    blog.write_post("[a](public.csv)")
    for name in ("content/public.csv", "content/private.csv", "pyproject.toml"):
        blog.write(name, "# data")
    with run_preview_server(blog) as preview:
        assert preview.get("/public.csv") == (200, "# data")
        assert preview.get("/post")[0] == 302
        for path in (
            "/private.csv",
            "/content/private.csv",
            "/../pyproject.toml",
            "/%2e%2e/pyproject.toml",
            "/post.md",
        ):
            assert preview.get(path)[0] == 404
        assert preview.get("/post/", Host="example.org")[0] == 400
        listening = [c.laddr.ip for c in psutil.Process(preview.process.pid).net_connections() if c.status == "LISTEN"]
        assert listening == ["127.0.0.1"]


def test_a_busy_port_is_explained(blog):
    blog.write_post("Text")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in blog.run("serve", "--port", str(taken.getsockname()[1]), status=1)


def test_a_cell_that_writes_a_file_runs_once_and_then_all_is_idle(blog):
    writing = "import time\nwith open('times.txt', 'a') as file: print(time.time(), file=file)\ntime.sleep(0.3)\n"
    blog.write_post(format_cell(writing + "print('fin' + 'ished')"))
    blog.write_post(format_cell(writing.replace("times", "failing") + "1 / 0"), name="failing.md")
    with run_preview_server(blog) as preview:
        preview.wait_for_text("finished")
        time.sleep(2.5)
    assert [len(blog.read(f"content/{name}.txt").split()) for name in ("times", "failing")] == [1, 1]


def test_two_writers_of_one_file_are_rejected_and_then_all_is_idle(blog):
    for name in "ab":
        writing = f"import time\nopen('both.txt', 'w').write('{name}')\ntime.sleep(0.1)\n"
        blog.write_post(format_cell(writing + "print('got', open('both.txt').read())"), name=f"{name}.md")
    with run_preview_server(blog) as preview:
        preview.wait_for_text("both write content/both.txt", "/a/")
        time.sleep(1)
        written = (blog.root / "content/both.txt").stat().st_mtime_ns
        time.sleep(2)
        assert (blog.root / "content/both.txt").stat().st_mtime_ns == written
        blog.edit("content/b.md", "both.txt", "own.txt")
        wait_until(lambda: "builder-errors" not in preview.get("/a/")[1])
        preview.wait_for_text("got a", "/a/")
        preview.wait_for_text("got b", "/b/")


def test_a_post_follows_another_posts_file_however_often_it_changes(blog):
    blog.write_post(format_cell("open('made.txt', 'w').write('iteration0')"), name="writer.md")
    blog.write_post(format_cell("print(open('made.txt').read())"))
    with run_preview_server(blog) as preview:
        for iteration in range(12):
            preview.wait_for_text(f"iteration{iteration}")
            blog.edit("content/writer.md", f"iteration{iteration}", f"iteration{iteration + 1}")


@posix_only
def test_a_save_cancels_only_an_outdated_run_and_ctrl_c_leaves_nothing(blog):
    slow = format_cell(
        "import os, time\nwith open('pids', 'a') as file: print(os.getpid(), file=file)\ntime.sleep(300)"
    )

    def pids():
        return list(map(int, blog.read("content/pids").split()))

    blog.write("content/pids", "")
    blog.write_post("first", name="other.md")
    blog.write_post("quick")
    with run_preview_server(blog) as preview:
        preview.wait_for_text("quick")
        blog.write_post(slow)
        (worker,) = wait_until(pids)
        blog.write_post("second", name="other.md")
        preview.wait_for_text("second", "/other/")
        assert pids() == [worker]
        assert is_running(worker)
        blog.write_post(format_cell("6 * 7"))
        preview.wait_for_text("<samp>42")
        wait_until(lambda: not is_running(worker))

        blog.write_post(slow)
        wait_until(lambda: len(pids()) == 2)
        children = psutil.Process(preview.process.pid).children(recursive=True)
        preview.process.send_signal(signal.SIGINT)
        assert preview.process.wait(20) == 0
        wait_until(lambda: not any(is_running(child.pid) for child in children), 10)


def test_a_build_beside_it_has_no_drafts_and_shares_its_runs(blog):
    blog.write_post(format_front_matter(draft="true"), "Secret", name="draft.md")
    blog.write_post(format_cell("6 * 7"))
    with run_preview_server(blog) as preview:
        preview.wait_for_text("<samp>42")
        assert blog.build() == []
        assert "draft/index.html" not in blog.read_output()
        preview.wait_for_text("Secret", "/draft/")
