"""The time from a save to the new value in the browser, for a post whose first cell is slow."""

import os

from tests.benchmarks.timing import open_preview, write_files
from tests.harness import format_cell

FIRST_CELL_SECONDS = 20
SETUPS = {
    "pandas and scikit-learn": ("import pandas, sklearn.linear_model", "fork"),
    "polars": ("import polars\npolars.LazyFrame({'a': [1]}).sum().collect()", "fork"),
    "spawned workers": ("import numpy", "spawn"),
}


def time_resumed_edits(work_directory):
    for name, (setup, workers) in SETUPS.items():
        slow_cell = format_cell(f"{setup}\nimport time\ntime.sleep({FIRST_CELL_SECONDS})")
        root = write_files(
            work_directory / "preview", [("content/post.md", slow_cell + format_cell("print('value', 0)"))]
        )
        is_forked = name.startswith("pandas")

        def save_post(number, root=root, slow_cell=slow_cell):
            (root / "content/post.md").write_text(slow_cell + format_cell(f"print('value', {number})"))

        with open_preview(root, "post/", os.environ | {"BUILDER_WORKERS": workers}) as time_edit:
            time_edit(lambda: None, "value 0")
            pause_seconds = 1 if is_forked else FIRST_CELL_SECONDS + 3  # A worker has to run ahead again.
            numbers = range(1, 6 if is_forked else 2)
            times = [time_edit(lambda n=n: save_post(n), f"value {n}", pause_seconds) for n in numbers]
        yield f"Preview of an edit after a {FIRST_CELL_SECONDS} s cell, {name}", f"{max(times):.2f} s |"
