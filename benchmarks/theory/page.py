"""Putting measurements into docs/theory.md, between its markers."""

import io
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from adalda import simulate
from adalda.report import style
from adalda.report.study_plots import MARKERS, log_axis
from benchmarks import pages


def study(*arguments, **options):
    """Simulate on one core. The page has no place for a failed or missing fit."""
    result = simulate(*arguments, n_jobs=1, **options)
    if result.interrupted:
        raise KeyboardInterrupt
    if failures := set(result.runs["failure"]) - {""}:
        raise RuntimeError(failures)
    return result


def slope(x, y):
    return np.polyfit(np.log(x), np.log(y), 1)[0]


def slope_in_n(summary, measure):
    """Return the log-log slope of a measure's mean, with its standard error."""
    x = np.log(summary["n"]) - np.log(summary["n"]).mean()
    se = np.linalg.norm(x * summary[f"{measure}_se"] / summary[measure]) / (x @ x)
    return f"{slope(summary['n'], summary[measure]):.2f} ± {se:.2f}"


write_table = partial(pages.write_table, "theory.md")


def panels(*labels):
    """Return a figure, and a row of axes with these (x, y) labels."""
    figure = Figure((1.6 + 3.1 * len(labels), 3.2), layout="constrained")
    axes = [style.axes(ax) for ax in figure.subplots(1, len(labels), squeeze=False)[0]]
    for ax, (x, y) in zip(axes, labels, strict=True):
        ax.set(xlabel=x, ylabel=y)
    return figure, axes


def line(ax, k, name, x, y, error=None, **look):
    look |= {"color": style.color(k), "marker": MARKERS[k], "markersize": 4, "linewidth": 1}
    look.setdefault("linestyle", style.DASHES[k // len(style.COLORS)])
    ax.errorbar(x, y, error, label=name, **look)


def guide(ax, x, y, power):
    """Draw a dashed line of this log-log slope through the middle of the points."""
    ends = np.array([min(x), max(x)], dtype=float)
    level = np.exp(np.mean(np.log(y) - power * np.log(x)))
    ax.plot(ends, level * ends**power, label="theory's slope", **style.GUIDE)


def write_plot(name, figure):
    """Make the axes logarithmic, and save the figure in few colours, which keeps it small."""
    for ax in figure.axes:
        log_axis(ax, "x")
        log_axis(ax, "y")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right", frameon=False)
    full = io.BytesIO()
    figure.savefig(full, format="png", dpi=100)
    small = Image.open(full).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    small.save(pages.DOCS / "theory" / f"{name}.png", optimize=True)
