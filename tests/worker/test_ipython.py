import re

from tests.harness import extract_tables, format_cell, format_front_matter, posix_only


@posix_only
def test_magics_shell_commands_and_await(site_for_each_launcher):
    blog = site_for_each_launcher
    blog.write("content/n.txt", "17")
    text = blog.build_and_get_text(
        format_cell("%matplotlib inline\n%pip install nothing\nlines = !cat n.txt\nprint(lines)\n!echo shell"),
        format_cell("%%capture out\nprint('captured')"),
        format_cell("import asyncio\nawait asyncio.sleep(0, out.stdout.strip())"),
    )
    assert text == "['17'] shell 'captured'"
    assert "post.md:3: warning: a build installs nothing" in blog.last_output
    blog.write("content/n.txt", "23")
    blog.build()
    assert blog.read_text().startswith("['23']")


def test_time_passes_check_and_errors_keep_their_line(blog):
    blog.write_post(format_cell("%time x = sum(range(10**5))"), format_cell("%%time\ny = 1"))
    assert "repeat" in blog.run("check")
    blog.write_post(format_cell("%%time\ny = 1\n1 / 0"))
    assert "post.md:4: ZeroDivisionError" in blog.build_expecting_failure()


def test_a_plain_post_does_not_import_ipython(blog):
    assert blog.build_and_get_text(format_cell("import sys\ndisplay('IPython' in sys.modules)")) == "False"


def test_cleared_updated_and_logged_output(blog):
    text = blog.build_and_get_text(
        format_cell(
            "from IPython.display import clear_output, display\n"
            "for n in range(3):\n    clear_output(wait=True)\n    print(n)"
        ),
        format_cell("handle = display('old', display_id=True)"),
        format_cell("import logging\nhandle.update('new')\nlogging.warning('four')\nprint('five')"),
        format_cell("import warnings\nwarnings.simplefilter('always')\nfor _ in range(3): warnings.warn('again')"),
    )
    assert text == "2 'new' WARNING:root:four five UserWarning: again (×3)"


def test_an_animation_is_a_player_with_no_other_host(blog):
    code = """
        import matplotlib.pyplot as plt
        from matplotlib.animation import FuncAnimation
        plt.rcParams["animation.html"] = "jshtml"
        fig, ax = plt.subplots(figsize=(2, 2))
        FuncAnimation(fig, lambda n: ax.set_title(str(n)), frames=2)
    """
    blog.build_and_get_text(format_cell(code, echo="false"))
    assert "anim-slider" in blog.read_body()
    assert '<svg class="plot' not in blog.read_body()
    assert not re.search(r'(href|src)="https?:', blog.read_body())


def test_an_iframes_own_files_are_published(blog):
    blog.write("content/map.html", '<img src="pin.svg"><p style="background:url(e.png)">')
    blog.write("content/pin.svg", "<svg/>")
    blog.write("content/e.png", "")
    blog.build_and_get_text(format_cell("from IPython.display import IFrame\nIFrame('map.html', 300, 200)"))
    assert {"map.html", "pin.svg", "e.png"} <= blog.read_output().keys()


def test_figure_size_options_and_missing_glyphs(blog):
    code = "import matplotlib.pyplot as plt\nplt.title('気温')\nprint(plt.gcf().get_size_inches())"
    text = blog.build_and_get_text(format_cell(code, fig_width=3, fig_height=2))
    assert text.startswith("[3. 2.]")
    assert "Warning" not in text


def test_styler_and_great_tables_follow_the_translation(blog):
    blog.enable_two_languages()
    setup = "import pandas as pd\nfrom great_tables import GT\nframe = pd.DataFrame({'Mean': [1234.5]})"
    blog.write_post(
        format_cell(setup), format_cell("frame.style.format('{:,.1f}')"), format_cell("GT(frame).fmt_number('Mean')")
    )
    blog.write_post(format_front_matter(labels="{Mean: Média}"), format_cell("") * 3, name="post.pt.md")
    blog.build()
    assert re.findall(r">\s*(Média|1\.234,50?)\s*<", blog.read_body("pt/post")) == [
        "Média",
        "1.234,5",
        "Média",
        "1.234,50",
    ]
    first = blog.read_output()
    blog.build("--fresh")
    assert blog.read_output() == first


def test_a_statsmodels_summary_passes_check(blog):
    blog.write_post(
        format_cell("import time, statsmodels.api as sm\ntime.sleep(1)\nsm.OLS([1, 2, 4], [1, 2, 3]).fit().summary()")
    )
    assert "repeat" in blog.run("check")


def test_an_explorers_frames_have_their_links_resolved(blog):
    blog.write_post("Text", name="other.md")
    code = "from builder import explore, markdown\nexplore(lambda n: markdown(f'[a](other.md) @tbl-a {n}'), n=[1, 2])"
    blog.build_and_get_text(format_cell(code), "| a |\n|---|\n| 1 |\n: Cap {#tbl-a}")
    (frames,) = (data.decode() for name, data in blog.read_output().items() if name.startswith("assets/cells/"))
    assert "../other/" in frames
    assert "Table\u00a01" in frames
    assert extract_tables(blog.read_body()) == [[["a"], ["1"]]]
