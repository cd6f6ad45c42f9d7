"""A site on disk, and builder run on it as an author runs it."""

import html
import io
import json
import os
import re
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest
from PIL import Image

REPOSITORY = Path(__file__).parent.parent
PLAYLIST = "playlists/machine-learning-specialization"
SAMPLE_POST = f"{PLAYLIST}/feature-engineering-pitfalls"

# A traceback through the package's own files. A cell's traceback has only the post's frames.
CRASH = re.compile(r'File "[^"]*[/\\]builder[/\\][^"]*\.py", line \d+')

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs system-call tracing or forks")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, links or shell tools")


def format_cell(code, **options):
    header = "".join(f"#| {name.replace('_', '-')}: {value}\n" for name, value in options.items())
    return f"```{{python}}\n{header}{textwrap.dedent(code).strip()}\n```\n\n"


def format_front_matter(**keys):
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in keys.items()) + "---\n"


def format_notebook(*cells, language="python"):
    """Each cell is a dict of nbformat fields, or else a string of Markdown."""
    cells = [{"cell_type": "markdown", "source": cell} if isinstance(cell, str) else cell for cell in cells]
    metadata = {"kernelspec": {"language": language}}
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}, indent=1)


def create_code_cell(source, *outputs, **metadata):
    """Each output is a MIME bundle, or else a string of printed text."""
    stored = [
        {"output_type": "stream", "name": "stdout", "text": output}
        if isinstance(output, str)
        else {"output_type": "display_data", "data": output, "metadata": {}}
        for output in outputs
    ]
    return {"cell_type": "code", "source": source, "outputs": stored, "metadata": metadata}


def create_image(size=(40, 30), image_format="png", **options):
    buffer = io.BytesIO()
    Image.new("RGB", size, "teal").save(buffer, image_format, **options)
    return buffer.getvalue()


def run_command(*command, cwd=None, **options):
    process = subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout.strip()


def commit_all(directory):
    run_command("git", "init", "-q", "-b", "main", cwd=directory)
    run_command("git", "config", "user.name", "Test", cwd=directory)
    run_command("git", "config", "user.email", "test@example.org", cwd=directory)
    run_command("git", "add", "-A", cwd=directory)
    run_command("git", "commit", "-qm", "Save", cwd=directory)


def extract_text(markup):
    markup = re.sub(r'(?s)<annotation.*?</annotation>|<pre class="code".*?</pre>', "", markup)
    markup = re.sub(r"</(t[dh]|figcaption|p|li|pre|text)>", " ", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def extract_tables(markup):
    return [
        [
            [extract_text(value) for value in re.findall(r"(?s)<t[dh][ >].*?</t[dh]>", row)]
            for row in table.split("<tr>")[1:]
        ]
        for table in re.findall(r"(?s)<table>.*?</table>", markup)
    ]


def read_tree(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


def wait_until(condition, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class SiteFixture:
    def __init__(self, root, python=sys.executable):
        self.root, self.python, self.environment, self.last_output = root, python, {}, ""
        root.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def write_settings(self, *lines):
        self.write("pyproject.toml", "\n".join(["[tool.builder]", *lines, ""]))

    def enable_two_languages(self, *lines):
        self.write_settings('languages = ["en", "pt"]', *lines)

    def write_post(self, *parts, name="post.md"):
        self.write(f"content/{name}", "".join(parts))

    def start(self, *arguments, **options):
        environment = os.environ | {"PYTHONIOENCODING": "utf-8"} | self.environment
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"} | options
        return subprocess.Popen([self.python, "-m", "builder", *arguments], cwd=self.root, env=environment, **options)

    def run(self, *arguments, status=0, **options):
        with self.start(*arguments, **options) as process:
            try:
                self.last_output = process.communicate(timeout=240)[0]
            finally:
                process.kill()
        assert process.returncode == status, self.last_output
        assert not CRASH.search(self.last_output), self.last_output
        return self.last_output

    def build(self, *arguments):
        """The sources that ran, without `content/`."""
        return sorted(re.findall(r"(?m)^Ran content/(.+) in [\d.]+ s", self.run("build", *arguments)))

    def build_expecting_failure(self, *arguments, **options):
        return self.run("build", *arguments, status=1, **options)

    def read_page(self, url="post"):
        return self.read(f"site/{url}/index.html")

    def read_body(self, url="post"):
        return re.search(r'(?s)<div class="prose">(.*)</div>\n(<nav class="neigh|</article>)', self.read_page(url))[1]

    def read_text(self, url="post"):
        return extract_text(self.read_body(url))

    def build_and_get_text(self, *parts):
        self.write_post(*parts)
        self.build()
        return self.read_text()

    def find_in_output(self, text):
        """Return the output files that contain `text`, also in compressed form."""
        files = self.read_output().items()
        return [name for name, data in files if text.encode() in data]

    def read_output(self):
        return read_tree(self.root / "site")
