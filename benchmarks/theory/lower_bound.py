"""Every method on problems whose weak features stay at the edge of detection as n grows."""

import numpy as np
import pandas as pd

from adalda.studies import METHODS
from adalda.theory import GaussianModel, Identity, RandomGaps, excess_risk_rate
from benchmarks.theory import page

P, S, DISTANCE = 120, 8, 3.0
SIZES, SHARES = (300, 900, 2700), (0.0, 0.3)


def hard_model(seen):
    """One strong feature, and S - 1 whose z-scores are sqrt(log p) with `seen` values a class."""
    delta = np.zeros(P)
    delta[1:S] = np.sqrt(2 * np.log(P) / seen)
    delta[0] = np.sqrt(DISTANCE**2 - delta @ delta)
    return GaussianModel(Identity(P), delta)


def run():
    results = [
        page.study(list(METHODS), hard_model(n / 2 * (1 - q)), [n], RandomGaps(q), replicates=6)
        for q in SHARES
        for n in SIZES
    ]
    summary = pd.concat(result.summary for result in results)
    runs = pd.concat(result.runs for result in results)
    # n0 is the expected number of samples of a class in which two features are seen together.
    summary["n0"] = summary["n"] / 2 * (1 - summary["missing"]) ** 2
    summary["ratio"] = summary["excess_risk"] / excess_risk_rate(S, P, summary["n0"])

    labels = [(f"Samples, {q:.0%} missing", "Excess risk") for q in SHARES]
    figure, axes = page.panels(*labels, ("Disagreement with Fisher's rule", "Excess risk"))
    rows = []
    for k, name in enumerate(METHODS):
        row, fits = [name], runs[runs["method"] == name]
        for ax, q in zip(axes, SHARES, strict=False):
            own = summary[(summary["method"] == name) & (summary["missing"] == q)]
            page.line(ax, k, name, own["n"], own["excess_risk"], own["excess_risk_se"])
            row += [page.slope_in_n(own, "excess_risk"), f"{own['ratio'].min():.3f}"]
        page.line(axes[-1], k, name, fits["disagreement"], fits["excess_risk"], linestyle="none")
        rows.append([*row, f"{page.slope(fits['disagreement'], fits['excess_risk']):.2f}"])
    for ax, q in zip(axes, SHARES, strict=False):
        best = summary[summary["missing"] == q].groupby("n")["excess_risk"].min()
        page.guide(ax, best.index, best, -1)
    page.guide(axes[-1], runs["disagreement"], runs["excess_risk"], 2)

    header = ["Slope in n", "Least excess / rate", "Slope, with gaps", "Least ratio, with gaps"]
    page.write_table("lower-bound", ["Method", *header, "Slope in disagreement"], rows)
    page.write_plot("lower-bound", figure)
