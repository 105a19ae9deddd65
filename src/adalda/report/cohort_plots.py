"""Plots of each cohort by itself."""

from dataclasses import astuple
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from adalda.evaluation import Evaluation
from adalda.report import style

FEATURES_BY_COHORT = 20
_NO_COHORTS = "The study has no batches"


def plot_cohorts(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the AUC and the share of right calls in each cohort and in all, with 95% intervals."""
    ax = style.axes(ax)
    if not result.cohorts:
        return style.say_empty(ax, _NO_COHORTS)
    parts: list[Any] = [*result.cohorts.values(), result]
    aucs = np.array([astuple(own.auc) for own in parts])
    right = 1 - np.array([astuple(own.error) for own in parts])
    for k, (name, (value, low, high)) in enumerate([("AUC", aucs.T), ("Called rightly", right.T)]):
        rows = np.arange(len(parts)) + 0.3 * k - 0.15
        ax.hlines(rows, low, high, color=style.color(k), linewidth=1.2)
        ax.plot(value, rows, "os"[k], color=style.color(k), markersize=4, label=name)
    names = [f"{name} ({own.n_samples:,})" for name, own in result.cohorts.items()]
    style.name_rows(ax, [*names, "All"])
    ax.axvline(0.5, **style.GUIDE)
    ax.set_xlim(right=1.02)
    ax.legend(ncols=2, **style.LEGEND_ABOVE)
    return ax


def plot_cohort_effects(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Plot how far each panel feature is raised in the class that it favours, in each cohort."""
    ax = style.axes(ax)
    features = result.panel.features[:FEATURES_BY_COHORT] if result.panel else ()
    if not features or not features[0].by_cohort:
        return style.say_empty(ax, _NO_COHORTS)
    effects = np.array([list(feature.by_cohort.values()) for feature in features])
    style.cells(ax, effects, cmap=style.HEAT, vmin=-2.5, vmax=2.5)
    for (row, column), effect in np.ndenumerate(effects if effects.shape[1] <= 12 else []):
        if not np.isnan(effect):
            ink = "white" if abs(effect) > 1.7 else style.INK
            ax.text(column, row, f"{effect:+.1f}", ha="center", va="center", color=ink)
    style.name_rows(ax, [feature.full_name for feature in features])
    style.name_columns(ax, range(effects.shape[1]), list(features[0].by_cohort), 90)
    return ax
