"""The style of a figure that its author has not styled."""

from typing import Any

import matplotlib
from cycler import cycler

FOREGROUND_COLOR = "#1f2328"
"""Stands for the page's text colour. The SVG has `currentColor` instead."""

# Each has a contrast of at least 3:1 with the theme's light and dark backgrounds. The first is the theme's accent.
PALETTE = ("#2b7fd0", "#d9622b", "#26966b", "#b85fb5", "#b0841a", "#d6506c", "#7f77dd", "#7d8590")

_FOREGROUND_PARAMETERS = (
    "text.color axes.labelcolor axes.edgecolor xtick.color ytick.color grid.color patch.edgecolor "
    "boxplot.boxprops.color boxplot.whiskerprops.color boxplot.capprops.color "
    "boxplot.flierprops.color boxplot.flierprops.markeredgecolor"
)

STYLE: dict[Any, Any] = dict.fromkeys(_FOREGROUND_PARAMETERS.split(), FOREGROUND_COLOR) | {
    # Small, so that its text is still legible when a phone shrinks it.
    "figure.figsize": (5.6, 3.4),
    "figure.subplot.left": 0.14,
    "figure.subplot.right": 0.97,
    "figure.subplot.bottom": 0.16,
    "figure.subplot.top": 0.91,
    "figure.facecolor": "none",
    "figure.edgecolor": "none",
    "figure.max_open_warning": 0,
    "font.size": 11,
    "axes.facecolor": "none",
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.titlesize": "medium",
    "axes.axisbelow": True,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "grid.alpha": 0.15,
    "lines.linewidth": 2,
    "lines.markersize": 5,
    "legend.frameon": False,
}


def apply_style() -> None:
    """Apply the style over matplotlib's defaults. The user's settings file is ignored, as it differs by machine."""
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(STYLE | {"backend": "agg"})
