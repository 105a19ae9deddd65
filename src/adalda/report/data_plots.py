"""Plots of the panel and of the prepared values."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgb
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from numpy.typing import NDArray

from adalda.evaluation import Evaluation
from adalda.report import style
from adalda.report.labels import font, label

HEAT_MAP_ROWS = 30
_NO_PANEL = "No feature was selected"
_NO_GAPS = "No value is missing"
_MOST_DOTS = 5000


def plot_panel(result: Evaluation, ax: Axes | None = None, most: int = 20) -> Axes:
    """Plot the largest effects, each with the class that it favours and its stability."""
    ax = style.axes(ax)
    features = result.panel.features[:most] if result.panel else ()
    if not features:
        return style.say_empty(ax, _NO_PANEL)
    colors = [style.color(result.classes.index(feature.favours)) for feature in features]
    bars = ax.barh(range(len(features)), [feature.effect for feature in features], color=colors)
    notes = [f"{label(f.favours)}, {f.frequency:.0%} of folds" for f in features]
    ax.bar_label(bars, notes, padding=4, color=style.MUTED, **font())
    style.name_rows(ax, [feature.full_name for feature in features])
    ax.set_xlabel("Effect (log-odds per standard deviation)")
    ax.margins(x=0.45)
    return ax


def plot_heat_map(result: Evaluation, ax: Axes | None = None, most: int = HEAT_MAP_ROWS) -> Axes:
    """Plot the standardised values of the panel's strongest features. Gaps are grey."""
    ax, panel = style.axes(ax), result.panel
    if not panel or not panel.features:
        return style.say_empty(ax, _NO_PANEL)
    features = panel.features[:most]
    order = np.argsort([result.classes.index(f.higher_in) for f in features], kind="stable")
    values, features = panel.values[:, order], tuple(features[j] for j in order)
    image = _by_class(ax, result, values, panel.batches, cmap=style.HEAT, vmin=-3, vmax=3)
    style.name_rows(ax, [feature.full_name for feature in features])
    batches = () if panel.batches is None else np.unique(panel.batches)
    keys = {str(name): k for k, name in enumerate(batches)}
    if keys:
        ax.set_ylim(top=-1.7)
    if assays := sorted({f.assay for f in features if f.assay}):
        keys |= {name: k for k, name in enumerate(assays, len(keys))}
        shades = [style.color(keys[feature.assay or ""]) for feature in features]
        ax.barh(range(len(features)), 0.012, 1, left=-0.008, color=shades)
        ax.set_xlim(left=-0.008)
    if 0 < len(keys) <= len(style.COLORS):
        patches = [
            Patch(color=style.color(k), label=f" {label(name, 18)}") for name, k in keys.items()
        ]
        ax.legend(handles=patches, ncols=3, prop=font(), **style.LEGEND_ABOVE)
    key = ax.inset_axes((1.02, 0, 0.02, 1))
    bar = ax.figure.colorbar(image, cax=key, ticks=[-3, 0, 3], label="z-score")
    bar.ax.spines[:].set_visible(False)
    return ax


def plot_gaps(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot where values are missing, by sample and feature."""
    ax, overview = style.axes(ax), result.overview
    if not overview.feature_gaps.any():
        return style.say_empty(ax, _NO_GAPS)
    colors = ListedColormap(["#eef1f4", style.INK])
    _by_class(ax, result, overview.gap_map[:, ::-1], room=44, cmap=colors, vmin=0, vmax=1)
    ax.set(yticks=[], ylabel="Features, by share missing")
    return ax


def plot_gaps_by_level(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot each feature's share of gaps against its mean, which shows a detection limit."""
    ax, overview = style.axes(ax), result.overview
    seen = np.flatnonzero(overview.feature_gaps < 1)
    if not overview.feature_gaps[seen].any():
        return style.say_empty(ax, _NO_GAPS)
    order = seen[np.argsort(overview.feature_means[seen])]
    means, gaps = overview.feature_means[order], overview.feature_gaps[order]
    thin = slice(None, None, 1 + len(order) // _MOST_DOTS)
    size = np.clip(3000 / len(order), 4, 18)
    ax.scatter(
        means[thin], gaps[thin], size, style.color(0), alpha=0.4, linewidths=0, rasterized=True
    )
    bins = np.array_split(np.arange(len(order)), min(len(order), np.clip(len(order) // 15, 2, 15)))
    ax.plot([np.median(means[b]) for b in bins], [gaps[b].mean() for b in bins], color=style.INK)
    ax.set(xlabel="Mean of the feature, as prepared", ylabel="Share missing", ylim=(-0.02, 1.02))
    style.in_percent(ax.yaxis)
    return ax


def plot_total_signal(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot each sample's mean over all features by class, which shows dilution or loading."""
    ax, overview = style.axes(ax), result.overview
    style.strips(ax, overview.level, overview.truth, result.classes)
    ax.axvline(0, **style.GUIDE)
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel("Total signal, relative to the average sample")
    return ax


def _by_class(
    ax: Axes,
    result: Evaluation,
    values: NDArray,
    batches: NDArray | None = None,
    room: int = 90,
    **colors: Any,
) -> AxesImage:
    """Draw a block of columns for each class. A small class is widened, to fit its name."""
    truth, n_classes = result.overview.truth, len(result.classes)
    widths = np.maximum(np.bincount(truth) / len(truth), 0.6 / n_classes)
    lefts = np.cumsum(widths + 0.012) - widths
    for k, (left, width) in enumerate(zip(lefts, widths, strict=True)):
        extent = (left, left + width, values.shape[1] - 0.5, -0.5)
        rows = np.flatnonzero(truth == k)
        if batches is not None:  # A track above the block, by which its samples are sorted.
            rows = rows[np.argsort(batches[rows], kind="stable")]
            numbers = np.searchsorted(np.unique(batches), batches[rows])
            shades = [to_rgb(style.color(number)) for number in numbers]
            style.cells(ax, [shades], extent=(*extent[:2], -0.8, -1.7))
        image = style.cells(ax, values[rows].T, extent=extent, **colors)
    ax.set_xlim(lefts[0], lefts[-1] + widths[-1])
    style.name_columns(ax, lefts + widths / 2, result.classes, room)
    return image
