"""Plots of single features: the evidence for each, and their values by class."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from adalda.evaluation import Evaluation
from adalda.model.model import EVIDENCE_LEVEL
from adalda.report import style
from adalda.report.labels import font, label

LEADING = 8
_NAMED = 5
_MOST_RINGS = 500
_MOST_CLASSES_SHOWN = 4
_MOST_DOTS = 150
_DOTS: dict[str, Any] = {"markersize": 3, "alpha": 0.7, "rasterized": True}
_BESIDE: dict[str, Any] = {"textcoords": "offset points", "fontsize": "small"}


def plot_volcano(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot each feature's p-value against its fold change, and ring those of the panel."""
    ax = style.axes(ax)
    if result.markers is None or not len(table := result.markers.dropna(subset="p")):
        return style.say_empty(ax, "No feature could be tested")
    points = np.array([table["log2_fold_change"], -np.log10(table["p"].clip(lower=1e-300))])
    passes = (table["q"] <= EVIDENCE_LEVEL).to_numpy()
    in_panel = table["in_panel"].to_numpy() & result.has_markers
    faint: dict[str, Any] = {"markersize": 4, "markeredgewidth": 0, "alpha": 0.6}
    for own, color in (~passes, style.GAP), (passes, style.color(0)):
        ax.plot(*points[:, own], ".", color=color, rasterized=True, **faint)
    ringed = points[:, in_panel][:, :_MOST_RINGS]
    ax.plot(*ringed, "o", color=style.color(1), fillstyle="none", markersize=5)
    if passes.any():
        ax.axhline(points[1, passes].min(), **style.GUIDE)

    names = table.get("name", table["feature"])
    names = names.where(names != "", table["feature"])
    extent, placed = np.nanmax(np.abs(points), axis=1) + 1e-9, np.empty((0, 2))
    for at in np.flatnonzero(in_panel)[np.argsort(-points[1, in_panel])][: 4 * _NAMED]:
        place = np.nan_to_num(points[:, at]) / extent
        if len(placed) < _NAMED and not (np.abs(placed - place) < (0.6, 0.06)).all(axis=1).any():
            placed = np.r_[placed, [place]]
            side = -1 if place[0] > 0.5 or -0.5 < place[0] < 0 else 1
            name, point = label(names.iloc[at], 26), tuple(place * extent)
            align = "left" if side > 0 else "right"
            ax.annotate(name, point, (5 * side, 2), ha=align, **_BESIDE, **font())
    own_class = result.positive if len(result.classes) == 2 or result.operating_point else None
    subject = "the highest class" if own_class is None else label(result.classes[own_class])
    others = [name for k, name in enumerate(result.classes) if k != own_class]
    baseline = label(others[0]) if len(others) == 1 else "the rest"
    ax.set_xlabel(f"Difference as prepared: {subject} less {baseline}", **font())
    ax.set_ylabel("\N{MINUS SIGN}log10 p")
    return ax


def plot_features(result: Evaluation, ax: Axes | None = None, most: int = LEADING) -> Axes:
    """Plot the leading features' values in each class, with a bar at the median.

    With many classes, each feature's favoured class is set against the rest.
    """
    ax, panel = style.axes(ax), result.panel
    if not panel or not result.has_markers:
        return style.say_empty(ax, "No feature is a marker")
    features, truth, random = panel.features[:most], result.overview.truth, np.random.default_rng(0)
    is_many = len(result.classes) > _MOST_CLASSES_SHOWN
    names = ["The rest", "The favoured class"] if is_many else result.classes
    values = panel.prepared[:, : len(features)]
    spread = np.nanstd(values, axis=0)
    scores = (values - np.nanmean(values, axis=0)) / np.where(spread > 0, spread, 1)
    # A feature may be a marker by its gaps alone, so they get a row below the values.
    gap_row, width = np.nanmin(scores) - 1, 0.84 / len(names)
    for k, name in enumerate(names):
        dots, bars = [], []
        for j, feature in enumerate(features):
            group = truth == result.classes.index(feature.favours) if is_many else truth
            z, center = scores[group == k, j], j - 0.42 + (k + 0.5) * width
            if not np.isnan(z).all():
                bars.append((np.nanmedian(z), center - 0.45 * width, center + 0.45 * width))
            z = random.permutation(z)[:_MOST_DOTS]
            dots.append([center + random.uniform(-0.3, 0.3, len(z)) * width, z])
        (x, z), color = np.hstack(dots), style.color(k)
        ax.plot(x, z, "os^D"[k], color=color, label=f" {label(name)}", markeredgewidth=0, **_DOTS)
        ax.plot(gaps := x[np.isnan(z)], np.full(len(gaps), gap_row), "x", color=color, **_DOTS)
        ax.hlines(*np.reshape(bars, (-1, 3)).T, color=style.INK, linewidth=1.2)
    style.name_columns(ax, range(len(features)), [f.description or f.name for f in features], 100)
    ax.legend(ncols=4, prop=font(), markerscale=2, **style.LEGEND_ABOVE)
    ax.set_ylabel("z-score, as prepared")
    return ax
