"""Random edits to files that posts read in many ways: the incremental site equals a clean one."""

import os
import random
import shutil

import pytest

from tests.execute.test_tracking import WRITERS
from tests.harness import SiteFixture, format_cell, linux_only

# Each reader, with the suffix of its file F. The file is in a directory of its own.
READERS = {
    "open": ("txt", "v = open(F).read()"),
    "descriptor": ("txt", "import os\nv = os.read(os.open('n.txt', 0, dir_fd=os.open(os.path.dirname(F), 0)), 9)"),
    "glob": ("txt", "import glob\nv = [open(name).read() for name in sorted(glob.glob(F[:-5] + '*'))]"),
    "resolve": ("txt", "import pathlib\nv = pathlib.Path(F).resolve().read_text()"),
    "thread": (
        "txt",
        "from concurrent.futures import ThreadPoolExecutor as T\nv = T().submit(lambda: open(F).read()).result()",
    ),
    "numpy": ("npy", "import numpy\nv = numpy.load(F, mmap_mode='r')[0]"),
    "pandas": ("csv", "import pandas\nv = pandas.read_csv(F).v[0]"),
    "polars": ("csv", "import polars\nv = polars.scan_csv(F).collect()['v'][0]"),
    "duckdb": ("parquet", "import duckdb\nv = duckdb.sql(f\"from '{F}'\").fetchall()[0][0]"),
    "sqlite": ("db", "import sqlite3\nv = sqlite3.connect(F).execute('select v from t').fetchone()[0]"),
    "shell": ("txt", "import subprocess\nv = subprocess.getoutput(f'cat {F}')"),
    "ctypes": (
        "bin",
        "import ctypes as t\nc = t.CDLL(None)\nb = t.create_string_buffer(2)\n"
        "c.read(c.open(F.encode(), 0), b, 1)\nv = b.value",
    ),
}


@linux_only
@pytest.mark.parametrize("tracing", ["on", "off"])
@pytest.mark.parametrize("seed", range(10 if "FUZZ" in os.environ else 1))
def test_incremental_build_equals_clean_build_and_runs_only_affected_posts(blog, tmp_path, tracing, seed):
    rng = random.Random(seed)
    blog.environment["BUILDER_TRACING"] = tracing
    directories = {name: rng.choice([blog.root / "content", blog.root / ".data", tmp_path]) / name for name in READERS}
    values = iter(range(1, 100))

    def write_data(name):
        directories[name].mkdir(parents=True, exist_ok=True)
        WRITERS[READERS[name][0]](directories[name] / f"n.{READERS[name][0]}", next(values))

    for name, (suffix, code) in READERS.items():
        write_data(name)
        directory = os.path.relpath(directories[name], blog.root / "content")
        blog.write_post(
            format_cell(f"F = '/'.join([{directory!r}, 'n.{suffix}'])\n{code}"), "`{python} v`", name=f"{name}.md"
        )
    blog.build()

    for step in range(4):
        edited_names = rng.sample(sorted(READERS), 3)
        for name in edited_names:
            write_data(name)
        blog.write(f"content/image{step}.png", "")
        blog.edit(f"content/{rng.choice(sorted(READERS))}.md", "`{python} v`", "More `{python} v`")
        os.utime(next(directories[rng.choice(sorted(READERS))].iterdir()))
        ran = blog.build()
        if tracing == "on":
            assert ran == sorted(f"{name}.md" for name in edited_names)

        shutil.copytree(blog.root, tmp_path / f"clean{step}", ignore=shutil.ignore_patterns("site", ".builder-cache"))
        clean = SiteFixture(tmp_path / f"clean{step}")
        clean.build()
        assert blog.read_output() == clean.read_output(), f"after step {step}"
