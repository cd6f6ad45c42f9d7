"""Each way of reading, with the real library: a change is followed, and no change runs nothing."""

import http.server
import os
import py_compile
import sqlite3
import threading
from contextlib import closing

import netCDF4
import numpy as np
import pandas as pd
import pytest
import scipy.io
from PIL import Image

from tests.harness import format_cell, posix_only


def write_database(path, number):
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"create table t as select {number} as v")


def write_duck(path, number):
    import duckdb

    with duckdb.connect(path) as database:
        database.execute(f"create or replace table t as select {number} as v")


def write_hdf(path, number):
    with netCDF4.Dataset(path, "w") as file:
        file.createVariable("v", "i4")[...] = number


WRITERS = {
    "txt": lambda path, n: path.write_text(str(n)),
    "csv": lambda path, n: path.write_text(f"v\n{n}\n"),
    "bin": lambda path, n: path.write_bytes(bytes([n])),
    "npy": lambda path, n: np.save(path, [n]),
    "npz": lambda path, n: np.savez(path, v=n),
    "parquet": lambda path, n: pd.DataFrame({"v": [n]}).to_parquet(path),
    "feather": lambda path, n: pd.DataFrame({"v": [n]}).to_feather(path),
    "png": lambda path, n: Image.new("L", (n, 1)).save(path),
    "mat": lambda path, n: scipy.io.savemat(path, {"v": n}),
    "db": write_database,
    "duckdb": write_duck,
    "h5": write_hdf,
}
POOL = (
    "import multiprocessing, pathlib\n"
    "with multiprocessing.get_context('%s').Pool(1) as pool: v = pool.apply(pathlib.Path(F).read_text)"
)

TRACED_READS = [
    ("txt", "v = open(F).read()"),
    ("txt", "import os; v = os.read(os.open(F, os.O_RDONLY), 9).decode()"),
    ("txt", "from pathlib import Path; v = Path(F).read_text()"),
    ("txt", "from pathlib import Path; v = int(Path(F).resolve().read_bytes())"),
    ("txt", "from concurrent.futures import ThreadPoolExecutor as T; v = T().submit(lambda: open(F).read()).result()"),
    ("txt", "import numpy as np; v = np.loadtxt(F)"),
    ("txt", "import numpy as np; v = np.genfromtxt(F)"),
    ("npy", "import numpy as np; v = np.load(F)[0]"),
    ("npy", "import numpy as np; v = np.load(F, mmap_mode='r')[0]"),
    ("npz", "import numpy as np; v = np.load(F)['v']"),
    ("bin", "import numpy as np; v = np.fromfile(F, 'u1')[0]"),
    ("bin", "import numpy as np; v = np.memmap(F)[0]"),
    ("csv", "import pandas as pd; v = pd.read_csv(F).v[0]"),
    ("png", "from PIL import Image; v = Image.open(F).width"),
    ("png", "import matplotlib.image; v = matplotlib.image.imread(F).shape[1]"),
    ("mat", "import scipy.io; v = scipy.io.loadmat(F)['v'][0, 0]"),
]
UNTRACED_READS = [
    ("csv", "import pandas as pd; v = pd.read_csv(F, engine='pyarrow').v[0]"),
    ("feather", "import pandas as pd; v = pd.read_feather(F).v[0]"),
    ("parquet", "import pandas as pd; v = pd.read_parquet(F).v[0]"),
    ("parquet", "import pandas as pd, os; v = pd.read_parquet(os.path.dirname(F)).v[0]"),
    ("csv", "import polars as pl; v = pl.read_csv(F)['v'][0]"),
    ("csv", "import polars as pl; v = pl.scan_csv(F).collect()['v'][0]"),
    ("parquet", "import polars as pl; v = pl.read_parquet(F)['v'][0]"),
    ("parquet", "import pyarrow.parquet as pq; v = pq.read_table(F)['v'][0].as_py()"),
    ("csv", "import pyarrow.csv; v = pyarrow.csv.read_csv(F)['v'][0].as_py()"),
    ("feather", "import pyarrow.feather; v = pyarrow.feather.read_table(F)['v'][0].as_py()"),
    ("parquet", "import pyarrow.dataset as ds; v = ds.dataset(F).to_table()['v'][0].as_py()"),
    ("csv", "import duckdb; v = duckdb.sql(f\"select v from '{F}'\").fetchall()[0][0]"),
    ("parquet", "import duckdb; v = duckdb.read_parquet(F).fetchall()[0][0]"),
    ("duckdb", "import duckdb; v = duckdb.connect(F, read_only=True).sql('from t').fetchall()[0][0]"),
    ("h5", "import netCDF4; v = int(netCDF4.Dataset(F)['v'][...])"),
    ("db", "import sqlite3; v = sqlite3.connect(F).execute('select v from t').fetchone()[0]"),
    (
        "db",
        (
            "import sqlite3; c = sqlite3.connect(':memory:'); "
            "c.execute(f\"attach '{F}' as o\"); v = c.execute('select v from o.t').fetchone()[0]"
        ),
    ),
    (
        "txt",
        (
            "import subprocess, sys; "
            "v = subprocess.check_output([sys.executable, '-c', f'print(open({F!r}).read())'], text=True).strip()"
        ),
    ),
    ("txt", POOL % "spawn"),
    pytest.param("txt", "import os; os.system(f'cat {F}'); v = ''", marks=posix_only),
    pytest.param("txt", POOL % "fork", marks=posix_only),
    pytest.param("txt", POOL % "forkserver", marks=posix_only),
]


def assert_rebuilds_on_change(blog, suffix, code, directory, spelled):
    directory.mkdir(parents=True, exist_ok=True)
    WRITERS[suffix](directory / f"stock.{suffix}", 17)
    assert (
        blog.build_and_get_text(format_cell(f"F = {spelled!r} + '/stock' + '.{suffix}'\n{code}"), "`{python} v`")
        == "17"
    )
    WRITERS[suffix](directory / f"stock.{suffix}", 23)
    assert blog.build() == ["post.md"]
    assert blog.read_text() == "23"
    assert f"stock.{suffix} changed" in blog.last_output
    blog.edit("content/post.md", "`{python} v`", "Now `{python} v`")
    assert blog.build() == []


@pytest.mark.parametrize(("suffix", "code"), TRACED_READS)
def test_reads_that_python_sees(blog, suffix, code):
    assert_rebuilds_on_change(blog, suffix, code, blog.root / "content/data", "data")
    blog.write("content/data/other.csv", "for another post")
    assert blog.build() == []


@pytest.mark.parametrize(("suffix", "code"), UNTRACED_READS)
def test_reads_that_python_does_not_see(blog, suffix, code):
    assert_rebuilds_on_change(blog, suffix, code, blog.root / "content/data", "data")


@pytest.mark.parametrize(
    ("suffix", "code"), [TRACED_READS[0], UNTRACED_READS[4], UNTRACED_READS[11], UNTRACED_READS[17]]
)
def test_files_outside_the_site(blog, tmp_path, suffix, code):
    assert_rebuilds_on_change(blog, suffix, code, tmp_path / "elsewhere", "../../elsewhere")


@pytest.mark.parametrize(
    ("expression", "before", "after"),
    [
        ("os.path.exists('d/new.csv')", "False", "True"),
        ("Path('d/new.csv').is_file()", "False", "True"),
        ("os.access('d/new.csv', os.R_OK)", "False", "True"),
        ("attempt(open)", "False", "True"),
        ("attempt(os.stat)", "False", "True"),
        ("attempt(np.loadtxt)", "False", "True"),
        ("len(os.listdir('d'))", "1", "2"),
        ("len(glob.glob('d/*.csv'))", "1", "2"),
        ("len(list(Path().glob('*/new.csv')))", "0", "1"),
        ("len(list(Path().rglob('*.csv')))", "1", "2"),
        ("len(list(Path('d').iterdir()))", "1", "2"),
        ("len(next(os.walk('d'))[2])", "1", "2"),
        ("os.path.getsize('d/old.csv')", "1", "3"),
        ("min(e.stat().st_size for e in os.scandir('d') if e.name == 'old.csv')", "1", "3"),
    ],
)
def test_looking_for_files(blog, expression, before, after):
    setup = """
        import glob, os, numpy as np
        from pathlib import Path
        def attempt(function):
            try: return function('d/new.csv') is not None
            except OSError: return False
    """
    blog.write("content/d/old.csv", "1")
    assert blog.build_and_get_text(format_cell(setup), f"`{{python}} {expression}`") == before
    blog.write(*(("content/d/old.csv", "123") if "size" in expression else ("content/d/new.csv", "1")))
    assert blog.build() == ["post.md"]
    assert blog.read_text() == after
    assert blog.build() == []


def test_a_files_time_counts_only_for_code_that_asks_for_it(blog):
    data = blog.write("content/a.txt", "a")
    blog.write_post(format_cell("import os\nprint(open('a.txt').read(), os.path.getsize('a.txt'))"), name="plain.md")
    blog.build_and_get_text(format_cell("import os\nprint(os.path.getmtime('a.txt'))"))
    os.utime(data, (1000, 1000))
    assert blog.build() == ["post.md"]
    assert blog.read_text() == "1000.0"


def test_a_helper_is_followed_behind_a_pyc_that_looks_current(site_for_each_launcher):
    helper = site_for_each_launcher.write("content/helper.py", "V = 17\n")
    py_compile.compile(helper)
    assert site_for_each_launcher.build_and_get_text(format_cell("import helper\nhelper.V")) == "17"
    status = helper.stat()
    helper.write_text("V = 23\n")
    os.utime(helper, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert site_for_each_launcher.build() == ["post.md"]
    assert site_for_each_launcher.read_text() == "23"
    helper.write_bytes(b"V = 23\r\n")
    assert site_for_each_launcher.build() == []


def test_a_module_that_appears_is_noticed(blog):
    blog.write("shared.py", "V = 'far'")
    code = "import shared\ntry: from extra import W\nexcept ImportError: W = 'none'\nprint(shared.V, W)"
    assert blog.build_and_get_text(format_cell(code)) == "far none"
    blog.write("content/unrelated.py", "")
    assert blog.build() == []
    blog.write("content/shared.py", "V = 'near'")
    assert blog.build()
    assert blog.read_text() == "near none"
    assert "shared.py was added" in blog.last_output
    blog.write("content/extra.py", "W = 'some'")
    assert blog.build()
    assert blog.read_text() == "near some"


def test_an_upgraded_package_and_an_editable_one(blog, tmp_path):
    packages, project = tmp_path / "site-packages", tmp_path / "project"
    (packages / "gauge-1.0.dist-info").mkdir(parents=True)
    (packages / "gauge.py").write_text("__version__ = '1.0'")
    project.mkdir()
    (project / "mine.py").write_text("V = 1")
    blog.environment["PYTHONPATH"] = os.pathsep.join(map(str, (packages, project)))
    assert blog.build_and_get_text(format_cell("import gauge, mine\nprint(gauge.__version__, mine.V)")) == "1.0 1"
    (packages / "gauge-1.0.dist-info").rename(packages / "gauge-2.0.1.dist-info")
    (packages / "gauge.py").write_text("__version__ = '2.0.1'")
    assert blog.build()
    assert blog.read_text() == "2.0.1 1"
    assert "the package gauge changed" in blog.last_output
    (project / "mine.py").write_text("V = 2")
    assert blog.build()
    assert blog.read_text() == "2.0.1 2"


@pytest.mark.parametrize(
    "reading",
    [
        "os.environ.get('RATE', '')",
        "os.getenv('RA' + 'TE', '')",
        "''.join(v for k, v in os.environ.items() if k.startswith('RATE'))",
        pytest.param("subprocess.getoutput('echo $RATE')", marks=posix_only),
    ],
)
def test_environment_variables_are_followed_and_never_stored(blog, reading):
    assert blog.build_and_get_text(format_cell(f"import os, subprocess\nlen({reading})")) == "0"
    blog.environment["RATE"] = "a-secret-value"
    assert blog.build()
    assert blog.read_text() == "14"
    assert not any(b"a-secret-value" in path.read_bytes() for path in blog.root.rglob("*") if path.is_file())
    blog.environment["UNRELATED"] = "1"
    assert len(blog.build()) == ("items" in reading or "subprocess" in reading)


def test_a_child_inherits_variables_except_those_of_the_machine(blog):
    blog.build_and_get_text(format_cell("import subprocess, sys\nsubprocess.run([sys.executable, '-V']);"))
    blog.environment |= {"GITHUB_RUN_ID": "2", "TERM": "other"}
    assert blog.build() == []
    blog.environment["RATE"] = "1"
    assert blog.build() == ["post.md"]


def test_a_run_that_used_the_network_is_not_reused(blog):
    answers = iter([b"17", b"23"])

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + next(answers))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert (
            blog.build_and_get_text(
                format_cell(
                    f"from urllib.request import urlopen\nint(urlopen('http://127.0.0.1:{server.server_port}').read())"
                )
            )
            == "17"
        )
        assert blog.build()
        assert blog.read_text() == "23"
        assert "it uses the network" in blog.last_output
        server.shutdown()


def test_scratch_files_and_the_clock_are_no_dependency(blog):
    code = """
        import os, tempfile, time
        with tempfile.TemporaryDirectory() as directory:
            with open(os.path.join(directory, "a"), "w") as file: file.write(str(time.time()))
            print(len(open(os.path.join(directory, "a")).read()) > 0, len(os.listdir(directory)))
        with tempfile.NamedTemporaryFile() as file: file.write(b"a")
    """
    blog.write_post(format_cell(code))
    assert blog.build() == ["post.md"]
    assert blog.read_text() == "True 1"
    blog.write_post(format_cell(code), "More.")
    assert blog.build() == []


def test_a_build_with_nothing_to_do_imports_little(blog):
    blog.build_and_get_text(format_cell("import numpy"))
    blog.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    output = blog.run("build")
    assert "Nothing changed." in output
    assert "builder.pipeline.up_to_date" in output
    assert "numpy" not in output
    assert "markdown_it" not in output
