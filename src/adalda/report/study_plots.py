"""Plots of simulations, comparisons and plans."""

import io
from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import style as matplotlib_style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from adalda.report import style
from adalda.report.labels import label
from adalda.studies import Comparison, SampleSizePlan, Simulation

MARKERS = "osD^vP<>Xph"
_MOST_ACROSS = 3


def plot_simulation(
    simulation: Simulation, figure: Figure | None = None, measure: str = "excess_risk"
) -> Figure:
    """Draw a measure against n, give or take a standard error, for each model and share missing."""
    summary, figure = simulation.summary, figure or Figure(layout="constrained")
    panels = summary.groupby(["model", "missing"], sort=False)
    across = min(len(panels), _MOST_ACROSS)
    down = -(-len(panels) // across)
    figure.set_size_inches(1.7 + 3.3 * across, 0.3 + 3 * down)
    for number, ((model, missing), panel) in enumerate(panels, 1):
        ax = style.axes(figure.add_subplot(down, across, number))
        for k, (method, marker) in enumerate(zip(summary["method"].unique(), cycle(MARKERS))):
            own = panel[panel["method"] == method].sort_values("n")
            name = label(str(method)) + (" (failed at times)" if own["failed"].any() else "")
            look: dict[str, Any] = {"color": style.color(k), "marker": marker, "markersize": 4}
            ax.errorbar(own["n"], own[measure], own[f"{measure}_se"], label=name, **look)
        title = label(str(model), 30) + (f", {missing:.0%} missing" if missing else "")
        ylabel = measure.replace("_", " ").capitalize()
        ax.set(title=title, xlabel="Training samples", ylabel=ylabel)
        log_axis(ax, "x")
        if (panel[measure] > 0).any():
            log_axis(ax, "y")
        if number == 1:
            figure.legend(loc="outside right upper", frameon=False)
    return figure


def plot_comparison(comparison: Comparison, figure: Figure | None = None) -> Figure:
    """Draw each method's error, and its paired difference from the reference, with intervals."""
    summary, figure = comparison.summary, figure or Figure(layout="constrained")
    figure.set_size_inches(8, 1 + 0.3 * len(summary))
    left, right = map(style.axes, figure.subplots(1, 2, sharey=True))
    for ax, name in [(left, "error"), (right, "difference")]:
        rows = np.arange(len(summary))
        ax.hlines(rows, summary[f"{name}_low"], summary[f"{name}_high"], color=style.color(0))
        ax.plot(summary[name], rows, "o", color=style.color(0), markersize=4)
        ax.xaxis.set_major_formatter(FuncFormatter(_percent))
    for row in np.flatnonzero(summary["error"].isna()).tolist():
        verdict = summary["verdict"][row]
        left.text(0.02, row, verdict, va="center", transform=left.get_yaxis_transform())
    style.name_rows(left, list(map(str, summary["method"])))
    right.axvline(0, **style.GUIDE)
    left.set_xlabel("Error, with 95% interval")
    right.set_xlabel(f"Error less that of {label(str(comparison.reference))}")
    return figure


def plot_plan(plan: SampleSizePlan, figure: Figure | None = None) -> Figure:
    """Draw the expected error against n, with the wanted error and the size that reaches it."""
    curve, figure = plan.curve, figure or Figure((6, 3.6), layout="constrained")
    ax = style.axes(figure.add_subplot())
    band: dict[str, Any] = {"color": style.color(0), "alpha": 0.2, "linewidth": 0}
    ax.fill_between(curve["n"], curve["low"], curve["high"], label="8 studies in 10", **band)
    ax.plot(curve["n"], curve["error"], "o-", color=style.color(0), markersize=4, label="Expected")
    ax.axhline(plan.error, color=style.color(1), linewidth=1, label="Wanted")
    ax.axhline(plan.bayes_risk, label="Bayes risk", **style.GUIDE)
    if plan.n:
        ax.plot(plan.n, plan.error, "D", color=style.color(1), label=f"n = {plan.n:,}")
    log_axis(ax, "x")
    ax.set(xlabel="Training samples", ylabel="Error", ylim=(0, None))
    ax.yaxis.set_major_formatter(FuncFormatter(_percent))
    ax.legend(frameon=False)
    return figure


def log_axis(ax: Axes, name: str) -> None:
    """Make the x or y axis logarithmic, with plain numbers on it. Call it after drawing."""
    ax.set(**{f"{name}scale": "log"})
    axis = ax.xaxis if name == "x" else ax.yaxis
    low, high = axis.get_view_interval()
    steps = (1,) if high > 300 * low else (1, 2, 5) if high > 8 * low else (1, 1.5, 2, 3, 4, 5, 7)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_formatter(NullFormatter())


def render(plot: Callable[[Any], Figure], result: Any, kind: str) -> bytes:
    """Return the plot as the content of a file of this kind: "png", "svg" or "pdf"."""
    file = io.BytesIO()
    with matplotlib_style.context(["default", {"font.size": 9}]):
        plot(result).savefig(file, format=kind, dpi=150)
    return file.getvalue()


def _percent(value: float, _: object) -> str:
    return f"{100 * round(value, 6):g}%"
