import os
import re
import subprocess
import sys

from tests.harness import format_cell

# It prints a hash of the pixels of each figure, before and after a change to single ticks.
GALLERY = """
import hashlib, inspect
import matplotlib, matplotlib.pyplot as plt, numpy as np
matplotlib.rcdefaults()
x = np.linspace(1, 50, 20)

def print_hash(figure):
    figure.canvas.draw()
    print(hashlib.sha256(figure.canvas.buffer_rgba()).hexdigest())

def check(axes):
    print_hash(axes.figure)
    tick = axes.xaxis.get_major_ticks()[3]
    tick.label1.set(color="red", fontsize=20, fontweight="bold")
    tick.tick1line.set(marker="o", markersize=12)
    tick.gridline.set(visible=True, linestyle=":")
    axes.set_xlim(0.5, 3)
    print_hash(axes.figure)
    plt.close("all")

axes = plt.subplots(2, 2, sharex=True, layout="constrained")[1][1, 0]
axes.loglog(x, x**2)
axes.grid(which="both")
check(axes)
axes = plt.subplots()[1]
axes.bar(list("abcdef"), range(6))
plt.xticks(rotation=45, ha="right")
axes.tick_params(top=True, labeltop=True, direction="inout", length=9, colors="green")
axes.twinx().plot(x)
plt.tight_layout()
check(axes)
axes = plt.subplots()[1]
plt.colorbar(axes.imshow(np.eye(9), aspect="auto"))
axes.minorticks_on()
axes.spines.left.set_position("center")
axes.twiny().set_xlim(5, -5)
check(axes)
for projection in ("polar", "3d"):
    axes = plt.figure().add_subplot(projection=projection)
    axes.plot(x, x)
    check(axes)
print(*inspect.signature(plt.Axes.set).parameters, "linewidth" in plt.Line2D.set.__doc__, plt.Text.set.__name__)
"""


def test_a_post_draws_and_documents_what_plain_matplotlib_does(blog):
    environment = os.environ | {"MPLBACKEND": "agg"}
    expected = subprocess.check_output([sys.executable, "-c", GALLERY], env=environment, text=True).split()
    assert len(set(expected)) > 10
    blog.build_and_get_text(format_cell(GALLERY, echo="false"))
    assert re.findall(r"\w+", blog.read_text()) == expected
