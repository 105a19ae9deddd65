"""The look that the plots share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from adalda.report.labels import font, labels

# Okabe and Ito's colours, which stay apart under each kind of colour blindness. Even so, no plot
# tells classes apart by colour alone.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
DASHES = ("solid", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (2.5, 2.5)))
INK, MUTED, FAINT = "#1d2530", "#5b6572", "#c5cbd3"
GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}

# Beyond this many points, a layer is drawn as an image, which keeps the page small.
_MOST_VECTOR_POINTS = 600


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


def name_rows(ax: Axes, names: Sequence[str], width: int = 24) -> None:
    """Put a name beside each of the rows 0, 1, ..., from the top down."""
    ax.set_yticks(range(len(names)), labels(names, width), **font())
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def name_columns(ax: Axes, centers: Any, names: Sequence[str], room: int) -> None:
    """Put a name under each column, slanted if they need more than `room` characters in all."""
    texts = labels(names)
    crowded = len(texts) * (1 + max(map(len, texts))) > room
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(centers, texts, **font(), **(slant if crowded else {}))
    ax.tick_params(axis="x", length=0)


def strips(
    ax: Axes, values: NDArray, truth: NDArray, classes: Sequence[str], crossed: Any = False
) -> None:
    """Draw each class's values as a row of dots, with a cross for the `crossed` ones."""
    heights = truth + np.random.default_rng(0).uniform(-0.3, 0.3, len(truth))
    many = len(truth) > _MOST_VECTOR_POINTS
    size = 6 if many else 16
    for k in np.unique(truth):
        dots = (truth == k) & ~np.asarray(crossed)
        look: dict[str, Any] = {"edgecolors": INK, "linewidths": 0.2, "alpha": 0.8}
        ax.scatter(values[dots], heights[dots], size, color(k), rasterized=many, **look)
    if np.any(crossed):
        x, y = values[crossed], heights[crossed]
        ax.scatter(x, y, size, INK, marker="x", linewidths=0.9, rasterized=many)
    name_rows(ax, classes)
    ax.spines["left"].set_visible(False)
