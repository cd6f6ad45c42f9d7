import json
import re
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from builder.blog.frames import pack_frames
from tests.harness import extract_text, format_cell, format_front_matter, linux_only

PYPLOT = format_cell("import matplotlib.pyplot as plt, numpy as np")


def find_plots(html):
    return re.findall(r'(?s)<svg class="plot.*?</svg>', html)


def test_each_way_of_plotting_shows_one_figure_and_no_repr(site_for_each_launcher):
    ways = [
        "fig, ax = plt.subplots()\nax.plot([1, 2])\nfig",
        "plt.plot([1, 2])",
        "plt.plot([1, 2])\nplt.show()",
        "fig, ax = plt.subplots()\nplt.show()\nfig",
        "plt.hist([1, 2, 2])",
        "plt.plot([1, 2])\nplt.xlim(0, 3)",
        "fig, axes = plt.subplots(2, 2)\naxes[0, 0].set_ylim(0, 2)",
        "from matplotlib.figure import Figure\nfig = Figure()\nfig.subplots().bar(['a'], [1])\nfig",
        "import pandas as pd\npd.DataFrame({'a': [1, 2], 'b': [2, 1]}).plot(subplots=True)",
        "import seaborn as sns\nsns.relplot(x=[1, 2], y=[1, 2])",
    ]
    site_for_each_launcher.build_and_get_text(PYPLOT, *map(format_cell, ways))
    body = site_for_each_launcher.read_body()
    assert [part.count("<svg") for part in body.split('<div class="cell"')[2:]] == [1] * len(ways)
    assert '<pre class="output' not in body
    ids = re.findall(r' id="([^"]+)"', body)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:url\(|href=")#([^)"]+)', body)) <= set(ids)
    for svg in find_plots(body):
        assert ElementTree.fromstring(svg).find(".//text") is not None
        assert "<style" not in svg


def test_the_bytes_repeat_however_a_worker_starts(blog):
    blog.write_post(PYPLOT, format_cell("plt.plot([0, 1])"), name="a.md")
    blog.write_post(PYPLOT, format_cell("plt.plot([0, 2])"), name="b.md")
    blog.build_and_get_text(
        PYPLOT, format_cell("plt.scatter(*np.random.rand(2, 20))\nplt.imshow(np.eye(3))\nplt.colorbar()")
    )
    forked = blog.read_output()
    blog.environment["BUILDER_WORKERS"] = "spawn"
    blog.build("--fresh", "--jobs", "1")
    assert blog.read_output() == forked


def test_a_dense_plot_is_rasterised_and_keeps_its_text(blog):
    blog.build_and_get_text(PYPLOT, format_cell("plt.scatter(*np.random.randn(2, 200_000))\nplt.xlabel('Width')"))
    assert len(blog.read_page()) < 1_000_000
    assert "<image" in blog.read_body()
    assert ">Width</text>" in blog.read_body()


def test_labels_and_decimal_marks_in_one_run(blog):
    blog.enable_two_languages()
    plot = "plt.bar(['Cats', '3.11'], [0.5, 1.5], label='Mean')\nplt.legend()\nplt.title('<b>')"
    blog.write_post(PYPLOT, format_cell(plot, label="fig-a", fig_cap="Bars", fig_alt="Two bars"))
    blog.write_post(
        format_front_matter(labels="{Cats: Gatos, Mean: Média}"),
        format_cell(""),
        format_cell("", fig_cap="Barras"),
        name="post.pt.md",
    )
    assert blog.build() == ["post.md"]
    assert {"Cats", "Mean", "0.2", "3.11", "<b>"} <= set(blog.read_text().split())
    assert {"Gatos", "Média", "0,2", "3.11", "Barras"} <= set(blog.read_text("pt/post").split())
    assert 'aria-label="Two bars"' in blog.read_body("pt/post")
    blog.edit("content/post.pt.md", "Mean: Média", "Mean: Média, Unused: Nada")
    assert blog.build() == []
    blog.edit("content/post.pt.md", "Gatos", "Felinos")
    assert blog.build() == ["post.md"]
    assert "Felinos" in blog.read_text("pt/post")


def test_a_swapped_axis_label_gives_what_a_new_drawing_would(blog):
    blog.enable_two_languages()
    plot = "plt.plot([1, 2])\nplt.ylabel(%r);"
    blog.write_post(PYPLOT, format_cell(plot % "Height"), format_cell(plot % "Hög & <b>"))
    blog.write_post(format_front_matter(labels="{Height: Hög & <b>}"), format_cell("") * 3, name="post.pt.md")
    blog.build()
    swapped, drawn = (re.sub(r"o\d+-", "", svg) for svg in find_plots(blog.read_body("pt/post")))
    assert swapped == drawn


def test_a_figure_follows_the_page_unless_it_has_its_own_colours(blog):
    blog.build_and_get_text(
        PYPLOT,
        format_cell("plt.plot([1])"),
        format_cell("plt.plot([1, 2], 'k')"),
        format_cell("plt.style.use('ggplot')\nplt.plot([1])"),
    )
    assert ["own-colors" in svg for svg in find_plots(blog.read_body())] == [False, True, True]
    assert "currentColor" in find_plots(blog.read_body())[0]
    assert "#e24a33" in find_plots(blog.read_body())[2]


def unpack_frames(data):
    pieces = data["pieces"]
    return [
        "".join(p for a, n in zip(runs[::2], runs[1::2], strict=True) for p in pieces[a : a + n])
        for runs in data["frames"]
    ]


def test_an_explorer_has_a_control_of_each_kind_and_every_frame(blog):
    code = """
        from builder import explore, markdown
        def show(n=0.31, word="<i>", loud=True):
            print(word)
            return markdown(f"n={n} {loud}")
        explore(show, n=[0.1, 0.3], word=["a", "<i>"], loud=[False, True])
    """
    blog.build_and_get_text(format_cell(code))
    body = blog.read_body()
    assert 'max="1" value="1"' in body
    assert "<option selected>&lt;i&gt;" in body
    assert 'value="1" checked' in body
    assert extract_text(body.partition('"stage">')[2]) == "<i> n=0.3 True"
    data = json.loads(blog.read("site/" + re.search(r"assets/cells/\w+\.json", body)[0]))
    expected = [f"{word} n={n} {loud}" for n in (0.1, 0.3) for word in ("a", "<i>") for loud in (False, True)]
    assert list(map(extract_text, unpack_frames(data))) == expected


def test_an_explorer_may_redraw_one_figure_and_leaves_others_alone(blog):
    code = """
        from builder import explore
        plt.figure().suptitle("Apart")
        fig, ax = plt.subplots()
        explore(lambda n: ax.set_title(f"Frame {n}"), n=range(3))
    """
    blog.build_and_get_text(PYPLOT, format_cell(code))
    assert [re.search("Apart|Frame .", svg)[0] for svg in find_plots(blog.read_body())] == ["Frame 0", "Apart"]


def test_too_many_combinations_are_rejected_before_any_is_computed(blog):
    blog.write_post(
        format_cell("from builder import explore\nexplore(lambda a, b: 1 / 0, a=range(40), b=range(10**12))")
    )
    assert "post.md:3: ValueError: these values have more than 1,000 combinations" in blog.build_expecting_failure()


@given(
    st.lists(
        st.lists(st.sampled_from(["<g>", "</g>", '<path d="M 1 2" style="a"/>', "x", "<p>long enough text"])).map(
            "".join
        )
    )
)
def test_packing_frames_loses_nothing(frames):
    assert unpack_frames(pack_frames(frames)) == frames


@linux_only
def test_frames_that_forks_export_equal_those_of_the_worker(blog):
    code = """
        import os
        from builder import explore
        def plot(count):
            plt.scatter(*np.random.rand(2, 500), label=f"Frame {count}")
            plt.legend()
        forks = []
        os.register_at_fork(before=lambda: forks.append(1))
        display(explore(plot, count=range(6)))
        open("../fork-count", "w").write(str(len(forks)));
    """
    blog.write_post(PYPLOT, format_cell(code))
    results = {}
    for core_count in ("1", "2"):
        blog.environment["PYTHON_CPU_COUNT"] = core_count
        blog.build("--fresh")
        results[blog.read("fork-count")] = blog.read_output()
    assert results.keys() == {"0", "4"}
    assert results["0"] == results["4"]
