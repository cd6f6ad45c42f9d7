"""Reads through native code, child processes and links, and the clock."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing

import pandas as pd
import pytest

from tests.execute.test_freshness import CHILD
from tests.harness import SiteFixture, commit_all, format_cell, format_front_matter, linux_only, run_command, wait_until

pytestmark = linux_only
READ_WITH_POLARS = "import polars as pl\npl.read_csv({!r})['v'][0]"


@pytest.fixture(params=["on", "off"])
def site_for_each_tracer(request, blog):
    blog.environment["BUILDER_TRACING"] = request.param
    return blog


def test_kmeans_on_parquet_builds_and_is_cached(blog):
    code = (
        "import pandas as pd\nfrom sklearn.cluster import KMeans\nKMeans(2).fit(pd.read_parquet('d.parquet')).inertia_"
    )
    blog.write_post(format_cell(code))
    pd.DataFrame({"v": [1.0, 2.0, 9.0]}).to_parquet(blog.root / "content/d.parquet")
    assert blog.build() == ["post.md"]
    assert blog.read_text() == "0.5"
    blog.write("content/new.png", "")
    assert blog.build() == []


def test_only_the_post_whose_file_changed_runs(blog):
    for name in "ab":
        blog.write(f"content/{name}.csv", "v\n1\n")
        blog.write_post(format_cell(f"f = 'y ~ x'\n{READ_WITH_POLARS.format(f'{name}.csv')}"), name=f"{name}.md")
    blog.write_post(format_cell("import PIL.ImageFont"))
    blog.build()
    blog.write("content/new.png", "")
    assert blog.build() == []
    blog.write("content/b.csv", "v\n2\n")
    assert blog.build() == ["b.md"]
    assert "file: content/b.csv" in blog.run("build", "--verbose")
    assert os.path.expanduser("~/") not in blog.last_output.replace(sys.base_prefix, "").replace(sys.prefix, "")


@pytest.mark.parametrize(
    "expression",
    [
        "Path('latest/n.txt').resolve().read_text()",
        "open('latest/sub/../n.txt').read()",
        "os.read(os.open('n.txt', os.O_RDONLY, dir_fd=os.open('latest', os.O_RDONLY)), 9).decode()",
    ],
)
def test_retargeting_a_symbolic_link(site_for_each_tracer, expression):
    blog = site_for_each_tracer
    for name in ("17", "23"):
        blog.write(f"content/{name}/n.txt", name)
        blog.write(f"content/{name}/sub/empty", "")
    link = blog.root / "content/latest"
    link.symlink_to("17")
    assert blog.build_and_get_text(format_cell(f"import os\nfrom pathlib import Path\nprint({expression})")) == "17"
    assert blog.build() == []
    link.unlink()
    link.symlink_to("23")
    assert blog.build() == ["post.md"]
    assert blog.read_text() == "23"


def test_a_read_through_ctypes(site_for_each_tracer):
    blog = site_for_each_tracer
    blog.write("content/n.txt", "17")
    code = "import ctypes\nc = ctypes.CDLL(None)\nb = ctypes.create_string_buffer(9)\n"
    code += "c.read(c.open(b'n.txt', 0), b, 9)\nint(b.value)"
    assert blog.build_and_get_text(format_cell(code)) == "17"
    blog.write("content/n.txt", "23")
    blog.build()
    assert blog.read_text() == "23"


def test_a_child_that_reads_git_history(blog):
    code = "import subprocess\nint(subprocess.check_output('git rev-list --count HEAD'.split()))"
    blog.write_post(format_cell(code))
    commit_all(blog.root)
    blog.build()
    assert blog.build() == []
    run_command("git", "commit", "--allow-empty", "-m", "More", cwd=blog.root)
    assert blog.build() == ["post.md"]
    assert blog.read_text() == "2"


def test_inputs_add_to_what_is_traced(blog):
    for name in ("listed", "unlisted"):
        blog.write(f"content/{name}.csv", "v\n17\n")
    blog.build_and_get_text(
        format_front_matter(inputs="[listed.csv]"), format_cell(READ_WITH_POLARS.format("unlisted.csv"))
    )
    for name in ("listed", "unlisted"):
        blog.write(f"content/{name}.csv", "v\n23\n")
        assert blog.build() == ["post.md"]
    assert blog.read_text() == "23"


def test_without_tracing_a_native_reader_runs_until_it_lists_its_inputs(blog):
    blog.environment["BUILDER_TRACING"] = "off"
    blog.write("content/mine.csv", "v\n1\n")
    blog.write_post(
        format_cell("import pandas, scipy.stats, sklearn.linear_model\npandas.read_csv('mine.csv')"), name="plain.md"
    )
    code = format_cell(READ_WITH_POLARS.format("mine.csv"))
    blog.build_and_get_text(code)
    assert blog.build() == ["post.md"]
    assert "until they list their inputs: content/post.md." in blog.last_output
    blog.build_and_get_text(format_front_matter(inputs="['mi*.csv']"), code)
    blog.write("content/other.csv", "2")
    assert blog.build() == []
    blog.write("content/mine.csv", "v\n2\n")
    assert blog.build() == ["plain.md", "post.md"]
    blog.write_post(format_front_matter(inputs="[mien.csv]"), code)
    assert "post.md:2: no file matches the input 'mien.csv'" in blog.build_expecting_failure()


def test_a_redirected_build_log_costs_no_run(site_for_each_tracer):
    blog = site_for_each_tracer
    blog.write("content/a.csv", "v\n1\n")
    blog.write_post(format_cell(READ_WITH_POLARS.format("a.csv")))
    with open(blog.root / "build.log", "w") as log, blog.start("build", stdout=log) as build:
        assert build.wait() == 0
    assert blog.read("build.log").count("Ran ") == 1


def test_two_posts_each_with_a_duckdb_file(blog):
    for name in "ab":
        code = (
            f"import duckdb\nc = duckdb.connect('{name}.duckdb')\nc.execute('create or replace table t as select 17')"
        )
        blog.write_post(format_cell(f"{code}\nc.sql('from t').fetchall()[0][0]"), name=f"{name}.md")
    assert blog.build() == ["a.md", "b.md"]
    assert blog.read_text("b") == "17"
    assert blog.build() == []


@pytest.mark.parametrize(
    "statement", ["open('out.txt', 'w').write(str(time.time()))", "tempfile.mkstemp('.log', dir='.')"]
)
def test_a_file_that_a_child_writes_costs_no_run(blog, statement):
    blog.write_post(format_cell(CHILD.format(f"import tempfile, time; {statement}; print(time.time())")))
    assert blog.build() == ["post.md"]
    assert blog.build() == []


def test_the_last_of_several_saves_during_runs_is_published(blog):
    blog.write("content/a.txt", "1")
    child = "import time; n = open('a.txt').read(); print(n); open('read' + n, 'w'); time.sleep(1.5 * (n != '4'))"
    blog.write_post(format_cell(CHILD.format(child)))
    with blog.start("build") as build:
        for number in (1, 2, 3):
            wait_until((blog.root / f"content/read{number}").exists)
            blog.write("content/a.txt", str(number + 1))
        build.communicate()
    assert blog.read_text() == "4"
    assert blog.build() == []


@pytest.mark.parametrize(
    ("code", "reads_clock"),
    [
        ("from datetime import date\n(date.today() - date(2020, 1, 1)).days", True),
        ("import pandas as pd\npd.Timestamp('now').day", True),
        ("import numpy as np\nnp.datetime64('today')", True),
        ("import duckdb\nduckdb.sql('select current_date').fetchall()", True),
        ("import logging, time\nlogging.warning('a')\ntime.perf_counter() > 0", False),
        ("import datetime\ngetattr(datetime.date, ''.join(['to', 'day']))()", True),
        ("import time\ngetattr(time, 'gm' + 'time')().tm_year", True),
        ("import pandas as pd\npd.to_datetime(pd.read_csv('dates.csv')['end'], format='mixed')[1].day", True),
        ("import pandas as pd\npd.Timestamp('10:30').day", True),
        ("exec(open('script.py').read())", True),
        ("import numpy as np\nnp.loadtxt('dates.csv', 'datetime64[D]', delimiter=',', skiprows=1)", True),
        ("import duckdb, json\nduckdb.sql(json.load(open('queries.json'))[0]).fetchall()", True),
        ("import sqlite3\nsqlite3.connect('views.db').execute('select * from recent').fetchall()", True),
        ("import pandas as pd\npd.Series([1, 2], pd.to_datetime(['1 May 2020', '9 May 2020'])).plot();", False),
        ("import pandas as pd\nlen(pd.read_csv('dates.csv', parse_dates=['start']))", False),
        ("import pickle, time\nclock = getattr(time, 'gm' + 'time')\npickle.loads(pickle.dumps(clock))(0)[0]", False),
    ],
)
def test_a_result_that_reads_the_clock_expires_with_the_date(blog, tmp_path, code, reads_clock):
    """Two time zones 26 hours apart never share a date. The zone's file changes, and no variable does."""
    blog.write("content/dates.csv", "start,end\n2020-01-01,2020-02-01\n2020-02-01,today\n")
    blog.write("content/script.py", "import datetime\nprint(datetime.date.today())\n")
    blog.write("content/queries.json", '["select current_date"]')
    with closing(sqlite3.connect(blog.root / "content/views.db")) as database:
        database.execute("create view recent as select date('now', '-7 days')")
    zone = tmp_path / "zone"
    blog.environment["TZ"] = f":{zone}"
    for name, offset_hours in (("first", -12), ("second", 14)):
        header = b"TZif" + bytes(32) + (1).to_bytes(4) + (4).to_bytes(4)
        zone.write_bytes(header + (offset_hours * 3600).to_bytes(4, signed=True) + b"\0\0ZZZ\0")
        if name == "first":
            blog.build_and_get_text(format_cell(code))
            assert blog.build() == []
    blog.build()
    assert ("it reads the clock, and the date changed" in blog.last_output) == reads_clock


def test_another_posts_imports_are_invisible(blog):
    for name in "ab":
        blog.write_post(format_cell("import seaborn, PIL.Image, sklearn"), name=f"{name}.md")
    blog.write_post(format_cell("import matplotlib.pyplot as plt\nplt.get_cmap('rocket')"), name="colors.md")
    blog.write_post(format_cell("import PIL\nPIL.Image"), name="image.md")
    output = blog.build_expecting_failure()
    assert "colors.md:3: ValueError" in output
    assert "image.md:3: AttributeError" in output


def test_a_variable_set_before_an_import_applies(blog):
    blog.write_post(format_cell("import sklearn"), name="other.md")
    code = (
        "import os\nos.environ['SKLEARN_WORKING_MEMORY'] = '7'\nimport sklearn\nsklearn.get_config()['working_memory']"
    )
    assert blog.build_and_get_text(format_cell(code)) == "7"


def test_an_unrelated_package_causes_no_run(blog, tmp_path):
    (tmp_path / "site-packages").mkdir()
    blog.environment["PYTHONPATH"] = os.pathsep.join(
        [str(tmp_path / "site-packages"), os.environ.get("PYTHONPATH", "")]
    ).strip(":")
    blog.build_and_get_text(format_cell("import numpy\ntry: import gauge\nexcept ImportError: print('none')"))
    for name, expected in (("linter", []), ("gauge", ["post.md"])):
        (tmp_path / f"site-packages/{name}-1.0.dist-info").mkdir()
        (tmp_path / f"site-packages/{name}.py").touch()
        assert blog.build() == expected


def test_a_deleted_working_directory(site_for_each_tracer):
    code = "import os, tempfile\npath = tempfile.mkdtemp()\nos.chdir(path)\nos.rmdir(path)\nos.path.exists('x')"
    assert site_for_each_tracer.build_and_get_text(format_cell(code)) == "False"


def test_the_timeout_covers_imports(blog):
    blog.write("content/slow.py", "import time\ntime.sleep(300)")
    blog.write_post(format_front_matter(timeout=1), format_cell("import slow"))
    assert "still running after 1 s" in blog.build_expecting_failure()


def test_a_file_beside_the_site_is_followed_in_another_checkout(blog, tmp_path):
    code = (
        "from pathlib import Path\nimport polars as pl\npl.read_csv(Path.cwd().parents[1] / 'data' / 'a.csv')['v'][0]"
    )
    blog.write(tmp_path / "data/a.csv", "v\n17\n")
    blog.build_and_get_text(format_cell(code))
    shutil.copytree(blog.root, tmp_path / "other/blog")
    blog.write(tmp_path / "other/data/a.csv", "v\n23\n")
    clone = SiteFixture(tmp_path / "other/blog")
    clone.build()
    assert clone.read_text() == "23"
