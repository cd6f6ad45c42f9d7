"""Features that no peer is timed on, each with a large input."""

import base64
import io
import os
import random
import shutil

from PIL import Image

from tests.benchmarks import corpus
from tests.benchmarks.timing import BUILD, BUILDER, measure_medians, time_clean_build, time_command, write_files
from tests.harness import REPOSITORY, create_code_cell, format_cell, format_notebook

LIBRARY_CELL = """
    import pandas as pd, plotly.express as px, seaborn as sns
    from sklearn.linear_model import Ridge
    frame = pd.DataFrame({'x': range(9), 'y': range(N, N + 9)})
    sns.scatterplot(frame, x='x', y='y')
    px.line(frame, x='x', y='y').show()
    Ridge().fit(frame[['x']], frame.y).coef_
"""


def create_noise_image(seed, size, image_format, scale=1):
    image = Image.frombytes("RGB", size, random.Random(seed).randbytes(3 * size[0] * size[1]))
    buffer = io.BytesIO()
    image.resize((size[0] * scale, size[1] * scale)).save(buffer, image_format)
    return buffer.getvalue()


def create_saved_notebook(number, image_count):
    images = (
        base64.b64encode(create_noise_image(f"{number} {n}", (250, 100), "png")).decode() for n in range(image_count)
    )
    cells = (create_code_cell(f"plot({n})", "printed\n" * 9, {"image/png": image}) for n, image in enumerate(images))
    return format_notebook(corpus.Post(number).create_page("en", ""), *cells)


def list_sites():
    """Yield the name, settings and files under content/ of each site whose clean build is timed."""
    yield "A post of 50,000 words", "", {"a.md": corpus.Post(0).create_page("en", "", words=50_000)}
    yield (
        "A table of 10,000 rows",
        "",
        {"a.md": format_cell("import builder\nbuilder.table([[n, n / 7] for n in range(10_000)])")},
    )
    yield "A 10 MB notebook with saved outputs", 'notebooks = "saved"', {"a.ipynb": create_saved_notebook(0, 100)}
    posts = {f"{n}.md": format_cell(LIBRARY_CELL.replace("N", str(n))) for n in range(20)}
    yield "20 posts with pandas, scikit-learn, seaborn and Plotly", "", posts
    entries = "".join(
        f"@article{{k{n}, author={{Name{n}, A.}}, title={{Title {n}}}, year=2020}}\n" for n in range(5000)
    )
    posts = {f"{n}.md": " ".join(f"[@k{n * 20 + k}]" for k in range(20)) for n in range(20)}
    yield "20 posts that cite from 5,000 entries", 'bibliography = "content/a.bib"', posts | {"a.bib": entries}
    photos = {f"{n}.jpg": create_noise_image(n, (100, 75), "jpeg", 20) for n in range(1000)}
    pages = {f"{n}.md": "".join(f"![a]({10 * n + k}.jpg)\n\n" for k in range(10)) for n in range(100)}
    yield "1,000 photos of 3 megapixels", "", photos | pages
    yield (
        "300 pages, each with a share card",
        'url = "https://example.org/"\ncover = "auto"',
        {f"{n}.md": f"# Page {n}" for n in range(300)},
    )


def time_features(work_directory):
    root = write_files(work_directory / "features", [("pyproject.toml", (REPOSITORY / "pyproject.toml").read_bytes())])
    shutil.copytree(REPOSITORY / "content", root / "content")
    yield "The sample blog", time_clean_build(BUILD, root)
    yield "`check` on the sample blog", time_command([*BUILDER, "check"], root)
    for name, settings, files in list_sites():
        write_files(
            root,
            [
                ("pyproject.toml", f"[tool.builder]\n{settings}"),
                *((f"content/{path}", data) for path, data in files.items()),
            ],
        )
        yield name, time_clean_build(BUILD, root)

    source = write_files(
        work_directory / "source", [(f"{n}/index.ipynb", create_saved_notebook(n, 5)) for n in range(100)]
    )
    shutil.rmtree(root)
    yield "`import` of 100 notebooks", time_command([*BUILDER, "import", source, root], work_directory)
    yield "The build after that import", time_command(BUILD, root)

    write_files(root, corpus.create_builder_files([corpus.Post(number) for number in range(100)]))
    untraced_seconds, traced_seconds = measure_medians(
        5,
        lambda _: time_clean_build(BUILD, root, os.environ | {"BUILDER_TRACING": "off"}),
        lambda _: time_clean_build(BUILD, root),
    )
    yield "100 posts with BUILDER_TRACING=off", untraced_seconds
    yield "100 posts with tracing", traced_seconds
    clone = shutil.copytree(
        root, work_directory / "clone", ignore=shutil.ignore_patterns("site"), copy_function=shutil.copy
    )
    yield "100 posts in a fresh clone with the cache restored", time_command(BUILD, clone)
