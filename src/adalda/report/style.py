"""The look that the plots share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.image import AxesImage
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from adalda.report.labels import font, labels

# Okabe and Ito's colours for colour-blind readers, with grey for their pale yellow. Even so, no
# plot tells classes apart by colour alone.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999999", "#000000")
DASHES = ("solid", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (2.5, 2.5)))
LOW_TO_HIGH = ("#03456d", "#4ba3d8", "#f7f7f7", "#f0a040", "#8f3c00")
INK, MUTED, GAP = "#1d2530", "#5b6572", "#8c8c8c"
HEAT = LinearSegmentedColormap.from_list("", LOW_TO_HIGH).with_extremes(bad=GAP)
GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}
LEGEND_ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "frameon": False}

# Beyond this many points, a layer is drawn as an image, which keeps the page small.
_MOST_VECTOR_POINTS = 1500
_NAME_WIDTH = 36
_SLANTED: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}


def color(k: int) -> str:
    return COLORS[k % len(COLORS)]


def axes(ax: Axes | None) -> Axes:
    """Return the given axes, or pyplot's current ones, without their top and right edges."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def in_percent(*scales: Any) -> None:
    for scale in scales:
        scale.set_major_formatter(PercentFormatter(1, decimals=0))


def say_empty(ax: Axes, message: str) -> Axes:
    ax.text(0.5, 0.5, message, ha="center", va="center", color=MUTED, transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def cells(ax: Axes, values: Any, **look: Any) -> AxesImage:
    """Draw a matrix as coloured cells, with no frame."""
    ax.spines[:].set_visible(False)
    return ax.imshow(values, aspect="auto", interpolation="none", **look)


def name_rows(ax: Axes, names: Sequence[str], wrap: bool = False) -> None:
    """Put a name beside each of the rows 0, 1, ..., from the top down."""
    ax.set_yticks(range(len(names)), labels(names, _NAME_WIDTH, wrap), **font())
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def name_columns(ax: Axes, centers: Any, names: Sequence[str], room: int) -> None:
    """Put a name under each column, slanted if they need more than `room` characters in all."""
    texts = labels(names, _NAME_WIDTH, wrap=True)
    longest = max(len(line) for text in texts for line in text.split("\n"))
    if len(texts) * (1 + longest) <= room:
        ax.set_xticks(centers, texts, **font())
    else:
        ax.set_xticks(centers, labels(names), **_SLANTED, **font())
    ax.tick_params(axis="x", length=0)


def strips(
    ax: Axes, values: NDArray, truth: NDArray, classes: Sequence[str], crossed: Any = False
) -> None:
    """Draw each class's values as a row of dots, with a cross for the `crossed` ones."""
    points = np.array([values, truth + np.random.default_rng(0).uniform(-0.3, 0.3, len(truth))])
    crossed = np.broadcast_to(crossed, len(truth))
    look: dict[str, Any] = {
        "s": np.clip(6000 / len(truth), 3, 18),
        "alpha": 0.75,
        "rasterized": len(truth) > _MOST_VECTOR_POINTS,
    }
    ax.scatter(*points[:, ~crossed], color=color(0), linewidths=0, **look)
    ax.scatter(*points[:, crossed], color=color(1), marker="x", linewidths=1, **look)
    name_rows(ax, classes, wrap=len(classes) <= 4)
    ax.spines["left"].set_visible(False)
