import sys

import pytest

from tests.harness import format_cell, format_front_matter, posix_only


def test_printing_from_helpers_descriptors_and_children_keeps_its_order(site_for_each_launcher):
    site_for_each_launcher.write("content/helper.py", "print('helper')")
    code = """
        import os, subprocess, sys, helper
        print("one")
        os.write(1, b"two\\n")
        subprocess.run([sys.executable, "-c", "print('three')"])
        print("four")
    """
    assert site_for_each_launcher.build_and_get_text(format_cell(code)) == "helper one two three four"


@posix_only
def test_output_from_c(site_for_each_launcher):
    assert (
        site_for_each_launcher.build_and_get_text(
            format_cell("import ctypes\nctypes.CDLL(None).printf(b'from C\\n')\nprint('after')")
        )
        == "from C after"
    )


def test_a_cell_is_a_script(site_for_each_launcher):
    code = """
        from __future__ import annotations
        import dataclasses, inspect, os, pickle, threading
        @dataclasses.dataclass
        class Point:
            x: Unknown
        def double(n): return 2 * n
        thread = threading.Thread(target=print, args=["thread"])
        thread.start(); thread.join()
        open("unclosed.txt", "w").write("a"); kept = open("kept.txt", "w"); kept.write("b")
        print(__name__, pickle.loads(pickle.dumps(Point(1))), os.path.basename(os.getcwd()), inspect.getsource(double))
    """
    shown = site_for_each_launcher.build_and_get_text(format_cell(code), format_cell("def f(x: AlsoUnknown): pass"))
    assert shown == "thread __main__ Point(x=1) content def double(n): return 2 * n"
    assert site_for_each_launcher.read("content/kept.txt") == "b"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems can't fork")
def test_a_process_pool_maps_a_function_from_a_cell(site_for_each_launcher):
    code = (
        "import multiprocessing\ndef square(n): return n * n\n"
        "with multiprocessing.Pool(2) as pool:\n    print(pool.map(square, [1, 2, 3]))"
    )
    assert site_for_each_launcher.build_and_get_text(format_cell(code)) == "[1, 4, 9]"


def test_a_spawning_pool_says_to_move_the_function_and_then_works(site_for_each_launcher):
    use = (
        "import multiprocessing\nwith multiprocessing.get_context('spawn').Pool(1) as pool:\n"
        "    print(pool.map(square, [3]))"
    )
    site_for_each_launcher.write_post(format_cell("def square(n): return n * n"), format_cell(use))
    assert "move it to a module" in site_for_each_launcher.build_expecting_failure()
    site_for_each_launcher.write("content/maths.py", "def square(n): return n * n")
    assert site_for_each_launcher.build_and_get_text(format_cell("from maths import square"), format_cell(use)) == "[9]"


def test_progress_bars_leave_their_final_state(site_for_each_launcher):
    counting = format_cell("for n in range(300): print(f'\\rstep {n}', end='')")
    bar = format_cell("from tqdm import tqdm\nfor _ in tqdm(range(50), mininterval=0, bar_format='{n} done'): pass")
    assert site_for_each_launcher.build_and_get_text(counting, bar) == "step 299 50 done"


def test_text_survives_an_ascii_locale(site_for_each_launcher):
    site_for_each_launcher.environment |= {"LC_ALL": "C", "PYTHONIOENCODING": ""}
    assert (
        site_for_each_launcher.build_and_get_text(format_front_matter(title="Łódź"), format_cell("print('Δ')")) == "Δ"
    )
    assert "<h1>Łódź</h1>" in site_for_each_launcher.read_page()


def test_inline_expressions_see_their_place_and_the_locale(site_for_each_launcher):
    site_for_each_launcher.enable_two_languages()
    prose = "`{python} np.mean([2, 3])` $r = `{python} 3/8`$ `{python} n`\n\n"
    site_for_each_launcher.write_post(
        format_front_matter(title="'n is `{python} n`'"),
        format_cell("import numpy as np\nn = 1"),
        prose,
        format_cell("n = 2"),
    )
    site_for_each_launcher.write_post(format_cell(""), prose, format_cell(""), name="post.pt.md")
    assert site_for_each_launcher.build() == ["post.md"]
    assert site_for_each_launcher.read_text() == "2.5 r=0.375 1"
    assert "<mn>0,375</mn>" in site_for_each_launcher.read_body("pt/post")
    assert "<h1>n is 2</h1>" in site_for_each_launcher.read_page()


def test_an_undefined_name_in_an_expression(site_for_each_launcher):
    site_for_each_launcher.write_post("\n" * 10, "First line,\nthen `{python} missing + 1`.")
    assert (
        "content/post.md:12: `missing + 1` failed: NameError: name 'missing' is not defined"
        in site_for_each_launcher.build_expecting_failure()
    )


def test_randomness_and_hashing_repeat_and_posts_are_isolated(blog):
    code = (
        "import random, builtins, numpy as np\n"
        "print(random.random(), np.random.rand(), set('abcdefg'), hasattr(builtins, 'leak'))\nbuiltins.leak = 1"
    )
    blog.write_post(format_cell(code), name="other.md")
    forked = blog.build_and_get_text(format_cell(code))
    assert forked == blog.read_text("other")
    assert forked.endswith("False")
    blog.environment["BUILDER_WORKERS"] = "spawn"
    assert blog.build("--fresh") == ["other.md", "post.md"]
    assert blog.read_text() == forked


def test_the_nearest_module_wins_also_over_one_that_is_already_loaded(site_for_each_launcher):
    site_for_each_launcher.write("shared.py", "WHERE = 'root'")
    site_for_each_launcher.write("content/shared.py", "WHERE = 'content'")
    site_for_each_launcher.write("content/json.py", "WHERE = 'mine'")
    assert (
        site_for_each_launcher.build_and_get_text(format_cell("import json, shared\nprint(shared.WHERE, json.WHERE)"))
        == "content mine"
    )


def test_a_traceback_has_only_the_authors_frames_and_the_site_is_kept(site_for_each_launcher):
    site_for_each_launcher.build_and_get_text("Old text.")
    before = site_for_each_launcher.read_output()
    site_for_each_launcher.write("content/helper.py", "import json\ndef load():\n    return json.loads('{')\n")
    site_for_each_launcher.write_post(
        format_front_matter(title="T"), "\n", format_cell("import helper\nhelper.load()", echo="false")
    )
    output = site_for_each_launcher.build_expecting_failure()
    assert "content/post.md:8: json.decoder.JSONDecodeError" in output
    assert "content/helper.py:3, in load" in output
    assert "decoder.py" not in output
    assert "runner.py" not in output
    assert site_for_each_launcher.read_output() == before


def test_options(blog):
    noisy = "import warnings\nwarnings.warn('careful')\nprint('said')"
    blog.write_post(
        format_front_matter(execute="{echo: false}"),
        format_cell("1 / 0", eval="false", echo="true"),
        format_cell("x = 5\nprint('hidden')", include="false"),
        format_cell("print('silent')", output="false"),
        format_cell("print('**bold**', x)", output="asis"),
        format_cell(noisy, warning="false"),
        format_cell("warnings.warn('shown')"),
        format_cell("x;"),
        format_cell("int('a')", error="true"),
        format_cell("x", echo="true", code_fold="show", code_summary="See *this*"),
    )
    blog.build()
    assert blog.read_text() == (
        "bold 5 said UserWarning: shown Traceback (most recent call last): Cell 8, line 1 "
        "ValueError: invalid literal for int() with base 10: 'a' See this 5"
    )
    assert blog.read_body().count('<pre class="code"') == 2
    assert '<details class="fold" open><summary>See <em>this</em>' in blog.read_body()
    assert "<strong>bold" in blog.read_body()


def test_only_real_cells_run(blog):
    boom = "```{python}\n1 / 0\n```"
    blog.write_post(
        f"```python\n1 / 0\n```\n\n````markdown\n{boom}\n`{{python}} 1 / 0`\n````\n\n<!--\n{boom}\n-->\n\n",
        "`` `{python} 1 / 0` `` and `{{python}} 1 / 0` <!-- `{python} 1 / 0` -->\n\n```{{python}}\n1 / 0\n```\n",
    )
    assert blog.build() == []
    assert "<code>{python} 1 / 0</code>" in blog.read_body()


def test_one_build_reports_every_problem(blog):
    blog.write_post(format_cell("assert 1 > 2, 'no'"), "$\\farc{1}{2}$ [gone](gone.md)", name="a.md")
    blog.write_post(format_front_matter(darft="true"), name="b.md")
    blog.write_post(format_cell("x = 1\nif x"), "[b](b.md)", name="c.md")
    output = blog.build_expecting_failure()
    for expected in (
        "a.md:2: AssertionError: no",
        "a.md:5: in this formula",
        "a.md:5: the link",
        "b.md:2:",
        "c.md:3: SyntaxError",
    ):
        assert expected in output
    assert "5 errors" in output
