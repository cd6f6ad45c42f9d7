"""Whole processes, timed from outside."""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress

import psutil
from playwright.sync_api import sync_playwright

BUILDER = [sys.executable, "-m", "builder"]
BUILD = [*BUILDER, "build"]
_WAIT_FOR_TEXT = """text => new Promise((resolve) => {
    const check = () => document.querySelector("main")?.textContent.includes(text)
        && !document.querySelector(".outdated") && resolve();
    new MutationObserver(check).observe(document, { childList: true, subtree: true });
    check();
})"""


def write_files(root, files):
    shutil.rmtree(root, ignore_errors=True)
    for name, content in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def time_command(command, root, environment=None):
    start_time = time.perf_counter()
    process = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    if process.returncode:
        raise SystemExit(f"{command} failed in {root}:\n{process.stdout[-2000:]}{process.stderr[-2000:]}")
    return time.perf_counter() - start_time


def time_clean_build(command, root, environment=None):
    for name in ("site", ".builder-cache", ".cache", "_freeze", ".quarto"):
        shutil.rmtree(root / name, ignore_errors=True)
    with tempfile.TemporaryDirectory() as directory:  # Compiled templates are kept in the temporary directory.
        return time_command(command, root, (environment or os.environ) | {"TMPDIR": directory})


def measure_medians(repeat_count, *measures):
    """Call each of `measures` with each iteration's index, interleaved, and return the median of each."""
    rounds = [[measure(iteration) for measure in measures] for iteration in range(repeat_count)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


@contextmanager
def record_peak_memory(peaks, name):
    """Store in `peaks[name]` the highest PSS of all child processes together, in MB."""
    stop_event = threading.Event()

    def sample_memory():
        while not stop_event.wait(0.2):
            total = 0
            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    total += getattr(child.memory_full_info(), "pss", 0)
            peaks[name] = max(peaks.get(name, 0), total / 1e6)

    sampler = threading.Thread(target=sample_memory)
    sampler.start()
    try:
        yield
    finally:
        stop_event.set()
        sampler.join()


@contextmanager
def open_preview(root, path, environment=None):
    """Yield a function that makes an edit, and returns the time until the page at `path` shows some text in
    Chromium.
    """
    command = [*BUILDER, "serve", "--port", "0"]
    with (
        subprocess.Popen(command, cwd=root, env=environment, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        url = re.search(r"http://\S+", server.stdout.readline())[0]
        next(line for line in server.stdout if line.startswith("Ready"))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url + path)

        def time_edit(edit, text, pause_seconds=2):
            time.sleep(pause_seconds)
            start_time = time.perf_counter()
            edit()
            page.evaluate(_WAIT_FOR_TEXT, text)
            return time.perf_counter() - start_time

        try:
            yield time_edit
        finally:
            server.terminate()
            server.communicate()
