import http.server
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import require_tool

BASE = "/lab/"

expect.set_options(timeout=30_000)


class GitHubPagesHandler(http.server.SimpleHTTPRequestHandler):
    """Serves a directory under a base path, with its 404.html for what is missing."""

    def translate_path(self, path):
        return super().translate_path(path.removeprefix(BASE[:-1]) if path.startswith(BASE) else "/none")

    def send_error(self, code, message=None, explain=None):
        self.send_response(code)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(Path(self.directory, "404.html").read_bytes())

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_directory(blog):
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(GitHubPagesHandler, directory=blog.root / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{BASE}"
        server.shutdown()


@pytest.fixture(scope="session")
def site(sample):
    with serve_directory(sample) as url:
        yield url


@pytest.fixture(scope="package")
def browser():
    path = require_tool(
        next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None), "Chromium"
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path,
            args=[
                "--disable-background-networking",
                "--disable-quic",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            ],
        )


@pytest.fixture
def visit(browser):
    """Opens pages, and fails the test if one throws or asks another host for anything."""
    contexts, errors = [], []

    def open_page(url, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", errors.append)
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or errors.append(request.url))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
