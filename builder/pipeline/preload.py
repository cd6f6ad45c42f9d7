"""Starts the imports that posts will need before the rest of builder is imported, so that the two overlap."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from builder.core import limits
from builder.core.constants import CONTENT_DIRECTORY, MARKDOWN_SUFFIXES
from builder.execute.pool import WorkerPool
from builder.inputs.snapshot import InputSnapshot
lazy from builder.execute.import_scan import find_preloadable_modules

_SAMPLE_SIZE = 20
_CELL = re.compile(r"(?ms)^```\{python\}\n(.*?)^```")


def preload_likely_libraries(root: Path, pool: WorkerPool) -> None:
    """Judge by the first few pages. A wrong guess costs time and nothing else."""
    snapshot = InputSnapshot(root)
    paths = (path for path in snapshot.walk_files(CONTENT_DIRECTORY) if path.endswith(MARKDOWN_SUFFIXES))
    preloads = []
    for path in islice(paths, _SAMPLE_SIZE):
        if (root / path).is_file():
            with suppress(OSError), open(root / path, encoding="utf-8", errors="replace") as file:
                cells = _CELL.findall(file.read(limits.MAX_PAGE_BYTES))
                if any(re.search(r"(?m)^[^#\n]", cell) for cell in cells):
                    pool.start_launcher()
                    preloads.append(find_preloadable_modules(str(root), path, cells))
    if preloads:
        pool.preload_libraries(preloads)
