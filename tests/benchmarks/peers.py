"""builder beside Zensical and Quarto, on one blog."""

import os
import shutil
import subprocess
import sys

from tests.benchmarks import corpus
from tests.benchmarks.timing import (
    BUILD,
    measure_medians,
    open_preview,
    record_peak_memory,
    time_clean_build,
    time_command,
    write_files,
)

PEER_PACKAGES = ["zensical", "markdown-exec", "numpy", "matplotlib", "ipykernel", "nbclient", "pyyaml"]

_CLEAN_BUILD_COUNTS = {1: 11, 10: 11, 100: 7}


def install_peers(directory):
    if not directory.exists():
        subprocess.run([sys.executable, "-m", "venv", directory], check=True)
        subprocess.run([directory / "bin/python", "-m", "pip", "install", "-q", *PEER_PACKAGES], check=True)
    return directory / "bin"


def verify_numbers(root, posts):
    for post in posts:
        for directory in ("posts", "pt/posts"):
            page = (root / "site" / directory / post.name / "index.html").read_text(encoding="utf-8")
            if f"Best {post.compute_best_error()}." not in page.replace(",", "."):
                raise SystemExit(f"{root.name} has the wrong number in {directory}/{post.name}")


def append_text(path, text):
    with open(path, "a", encoding="utf-8") as file:
        file.write(f"\n{text}\n")


def format_ratio(seconds, peer_seconds, peer="Zensical"):
    return f"{seconds:.2f} s | {peer}, {peer_seconds:.2f} s: {peer_seconds / seconds:.1f}x"


def compare_with_peers(size, work_directory, tools):
    """Yield a case and its result, for a blog of `size` posts."""
    posts = [corpus.Post(number) for number in range(size)]
    root = write_files(work_directory / "builder", corpus.create_builder_files(posts))
    peer_root = write_files(work_directory / "zensical", corpus.create_zensical_files(posts))
    peer_build = [tools / "zensical", "build"]
    times = measure_medians(
        _CLEAN_BUILD_COUNTS.get(size, 1),
        lambda _: time_clean_build(BUILD, root),
        lambda _: time_clean_build(peer_build, peer_root),
    )
    verify_numbers(root, posts)
    verify_numbers(peer_root, posts)
    yield f"Clean build, {size:,} post{'s' * (size > 1)}", format_ratio(*times)
    if size == 10 and shutil.which("quarto"):
        quarto_root = write_files(work_directory / "quarto", corpus.create_quarto_files(posts))
        quarto_seconds = time_clean_build(
            ["quarto", "render"], quarto_root, os.environ | {"QUARTO_PYTHON": str(tools / "python")}
        )
        verify_numbers(quarto_root, posts)
        yield "Clean build, 10 posts", format_ratio(times[0], quarto_seconds, "Quarto")
    if size < 100:
        return

    peaks = {}
    for command, directory in ((BUILD, root), (peer_build, peer_root)):
        with record_peak_memory(peaks, directory):  # Not in a timed build, because sampling takes CPU time.
            time_clean_build(command, directory)
    yield f"Peak memory, {size:,} posts", f"{peaks[root]:.0f} MB | Zensical, {peaks[peer_root]:.0f} MB"
    name = posts[size // 2].name
    source = root / f"content/posts/{name}/index.en.md"
    if size == 100:
        times = measure_medians(9, lambda _: time_command(BUILD, root), lambda _: time_command(peer_build, peer_root))
        yield "Nothing changed, 100 posts", format_ratio(*times)
        times = measure_medians(
            9,
            lambda n: append_text(source, f"Edit {n}.") or time_command(BUILD, root),
            lambda n: (
                append_text(peer_root / f"docs/posts/{name}/index.md", f"Edit {n}.")
                or time_command(peer_build, peer_root)
            ),
        )
        yield "One prose edit, 100 posts", format_ratio(*times)
    with open_preview(root, f"posts/{name}/") as time_edit:
        (seconds,) = measure_medians(5, lambda n: time_edit(lambda: append_text(source, f"Save {n}."), f"Save {n}."))
    yield f"Preview of a prose edit, {size:,} posts", f"{seconds:.2f} s |"
