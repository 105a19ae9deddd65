"""Plots of held-out predictions. No sample here was seen by the fit that scored it."""

from dataclasses import astuple
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.metrics import roc_curve

from adalda.evaluation import Evaluation
from adalda.report import style
from adalda.report.labels import font, label, labels

_SCORE_TICKS = (0.01, 0.1, 0.5, 0.9, 0.99)
_SCORE_RANGE = (0.001, 0.999)
_MOST_CURVES = 16
_MOST_NUMBERED_CLASSES = 16


def plot_scores(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot each sample's held-out probability by class, with a cross if mostly misclassified."""
    ax, held_out = style.axes(ax), result.held_out
    means, two = held_out.probabilities.mean(axis=0), len(result.classes) == 2
    shown = means[np.arange(len(means)), result.positive if two else held_out.truth]
    scores = logit(np.clip(shown, *_SCORE_RANGE))
    style.strips(ax, scores, held_out.truth, result.classes, crossed=held_out.wrong > 0.5)
    if two:
        threshold = (result.operating_point and result.operating_point.threshold) or 0.5
        ax.axvline(logit(np.clip(threshold, *_SCORE_RANGE)), **style.GUIDE)
    ax.set_xticks(logit(_SCORE_TICKS), [f"{tick:.0%}" for tick in _SCORE_TICKS])
    reach = 0.5 + max(logit(_SCORE_TICKS[-1]), *np.abs(ax.dataLim.intervalx))
    ax.set_xlim(-reach, reach)
    target = label(result.classes[result.positive]) if two else "the true class"
    ax.set_xlabel(f"Held-out probability of {target}", **font())
    return ax


def plot_roc(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the ROC curve of the positive class, or of each class against the rest."""
    ax, held_out = style.axes(ax), result.held_out
    drawn = roc_curves(result)
    curves: list[Line2D] = []
    for k, (rates, dashes) in enumerate(zip(drawn.values(), cycle(style.DASHES))):
        curves += ax.plot(*rates, color=style.color(k), linestyle=dashes, linewidth=1.6)
    ax.plot([0, 1], [0, 1], **style.GUIDE)
    if point := result.operating_point:
        ax.plot(1 - point.specificity.value, point.sensitivity.value, "o", color=style.INK)
    if len(drawn) <= _MOST_CURVES:
        beside = {"loc": "center left", "bbox_to_anchor": (1.04, 0.5), "handlelength": 3.5}
        place = beside if len(drawn) > 4 else {"loc": "lower right"}
        legend = ax.legend(curves, ["-"] * len(curves), frameon=False, prop=font(), **place)
        # Set afterwards, since a legend drops a label that starts with an underscore.
        names = labels(result.classes)
        for text, k in zip(legend.get_texts(), drawn, strict=True):
            text.set_text(f"{names[k]} (AUC {held_out.class_auc(k):.2f})")
    ax.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity")
    _unit_square(ax)
    if len(drawn) > 4:
        ax.set_box_aspect(1)
    return ax


def plot_confusion(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot counts of true class by called class, shaded by their share of the true class."""
    ax, counts = style.axes(ax), result.held_out.confusion()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    style.cells(ax, shares, cmap="Blues", vmin=0, vmax=1)
    if len(counts) <= _MOST_NUMBERED_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            text = f"{count:,.{0 if count >= 100 else 1}f}".removesuffix(".0")
            if len(counts) <= 4:
                text += f"\n({shares[row, column]:.0%})"
            if count or len(counts) <= 4:
                ink = "white" if shares[row, column] > 0.6 else style.INK
                ax.text(column, row, text, ha="center", va="center", color=ink)
    style.name_rows(ax, result.classes, wrap=len(counts) <= 4)
    style.name_columns(ax, range(len(counts)), result.classes, room=44 if len(counts) <= 4 else 100)
    ax.set(xlabel="Called class", ylabel="True class")
    return ax


def plot_calibration(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot how often predictions came true against their probability, with 95% intervals."""
    ax, two = style.axes(ax), len(result.classes) == 2
    x, y, low, high = calibration_bins(result).T
    ax.plot([0, 1], [0, 1], **style.GUIDE)
    ax.vlines(x, low, high, color=style.color(0), alpha=0.35, linewidth=1.6)
    ax.plot(x, y, "o-", color=style.color(0), markersize=4.5, linewidth=1.2)
    name = label(result.classes[result.positive]) if two else "the likeliest class"
    ax.set_xlabel(f"Held-out probability of {name}", **font())
    ax.set_ylabel("Share that were of that class")
    _unit_square(ax)
    return ax


def plot_error_by_size(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the cross-validated error of the panel's first features, with 95% intervals."""
    ax = style.axes(ax)
    if not result.error_by_size:
        return style.say_empty(ax, "No smaller panel was scored")
    sizes = list(result.error_by_size)
    value, low, high = np.array([astuple(e) for e in result.error_by_size.values()]).T
    ax.fill_between(sizes, low, high, color=style.color(0), alpha=0.15, linewidth=0)
    ax.plot(sizes, value, "o-", color=style.color(0), markersize=4, linewidth=1.4)
    size = result.adequate_size or sizes[-1]
    ring = size, result.error_by_size[size].value
    ax.plot(*ring, "o", color=style.color(1), fillstyle="none", markersize=11)
    chance = 1 - max(result.setting.class_sizes.values()) / result.setting.n_samples
    ax.axhline(chance, **style.GUIDE)
    ax.set(xscale="log", xlabel="Features in the panel, at most", ylabel="Cross-validated error")
    round_sizes = (size for size in sizes if str(size).rstrip("0") in ("1", "2", "5"))
    ticks = [*(size for size in round_sizes if 1.5 * size <= sizes[-1]), sizes[-1]]
    ax.set_xticks(ticks, map(str, ticks))
    ax.minorticks_off()
    ax.set_ylim(0, 1.08 * max(chance, high.max()))
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5]))
    style.in_percent(ax.yaxis)
    return ax


def roc_curves(result: Evaluation) -> dict[int, tuple[NDArray, NDArray]]:
    """Return the false and the true positive rates of each class that gets a curve."""
    held_out = result.held_out
    drawn = [result.positive] if len(result.classes) == 2 else held_out.present.tolist()
    members = {k: np.tile(held_out.truth == k, len(held_out.calls)) for k in drawn}
    return {
        k: roc_curve(members[k], held_out.evidence(k).ravel())[:2]
        for k in drawn
        if len(held_out.present) > 1
    }


def calibration_bins(result: Evaluation) -> NDArray:
    """Return each bin's mean probability, and the share that came true with its interval."""
    held_out = result.held_out
    means = held_out.probabilities.mean(axis=0)
    two = len(result.classes) == 2
    target = np.full(len(means), result.positive) if two else means.argmax(axis=1)
    stated, happened = means[np.arange(len(means)), target], held_out.truth == target
    n_bins = int(np.clip(len(stated) // 15, 3, 10))
    edges = np.quantile(stated.round(3), np.linspace(0, 1, n_bins + 1)[1:-1])
    bins = np.searchsorted(edges, stated.round(3))
    found = [(stated[bins == b].mean(), held_out.share(happened, bins == b)) for b in set(bins)]
    return np.array(sorted((p, *astuple(e)) for p, e in found))


def _unit_square(ax: Axes) -> None:
    ticks = np.linspace(0, 1, 5)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=ticks, yticks=ticks)
    style.in_percent(ax.xaxis, ax.yaxis)
