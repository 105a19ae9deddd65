"""AdaLDA's excess risk and l2 error, against n and against s log p / n."""

import numpy as np
import pandas as pd

from adalda import AdaLDA
from adalda.theory import Autoregressive, GaussianModel, excess_risk_rate, l2_rate, sparse_model
from benchmarks.pages import verdict
from benchmarks.theory import page

MEASURES = {"excess_risk": ("Excess risk", 1), "l2_error": ("l2 error of beta", 0.5)}


def slopes():
    names = ("identity", "autoregressive", "blocks")
    models = {name: sparse_model(1000, 5, covariance=name) for name in names}
    summary = page.study("adalda", models, [400, 800, 1600, 3200, 6400], replicates=25).summary
    rows = []
    for name, own in summary.groupby("model", sort=False):
        cells = [page.slope_in_n(own, measure) for measure in MEASURES]
        bounds = [AdaLDA().fit(*models[name].sample(n)).tolerance_ for n in own["n"]]
        met = verdict(page.slope(own["n"], own["excess_risk"]) <= -0.85)
        rows.append([name, cells[0], met, cells[1], f"{page.slope(own['n'], bounds):.2f}"])
    header = ["Covariance", "Slope of excess risk (theory: -1)", "-0.85 or steeper"]
    header += ["Slope of l2 error (theory: -0.5)", "Slope of step 2's bound"]
    page.write_table("rates", header, rows)
    draw("rates", summary, "n", "Samples", sign=-1)


def collapse():
    parts = []
    for s, p in [(3, 90), (5, 3000), (10, 300), (20, 1000), (40, 200)]:
        sizes = [2 * round(s * np.log(p) / rate) for rate in (0.4, 0.2, 0.1, 0.05)]
        models = {f"s = {s}, p = {p:,}": _evenly_spaced(p, s)}
        parts.append(page.study("adalda", models, sizes, replicates=25).summary)
    summary = pd.concat(parts)
    summary["per_class"] = summary["n"] / 2
    write_collapse("collapse", summary, "per_class", "s log p / n")


def write_collapse(name, summary, count, label):
    """Show how far each model's measures are from one multiple of the rate at this count."""
    size = summary["s"], summary["p"], summary[count]
    summary = summary.assign(rate=excess_risk_rate(*size))
    ratios = summary.assign(
        excess_risk=summary["excess_risk"] / summary["rate"],
        l2_error=summary["l2_error"] / l2_rate(*size, signal=3.0),
    )
    rows = [
        [
            model,
            f"{own['n'].min():,} to {own['n'].max():,}",
            f"{own['excess_risk'].min():.3f} to {own['excess_risk'].max():.3f}",
            f"{own['l2_error'].min():.2f} to {own['l2_error'].max():.2f}",
        ]
        for model, own in ratios.groupby("model", sort=False)
    ]
    page.write_table(name, ["Setting", "Samples", "Excess risk / rate", "l2 error / rate"], rows)
    draw(name, summary, "rate", label, sign=1)


def draw(name, summary, x, label, sign):
    figure, axes = page.panels(*((label, title) for title, _ in MEASURES.values()))
    for ax, (measure, (_, power)) in zip(axes, MEASURES.items(), strict=True):
        for k, (model, own) in enumerate(summary.groupby("model", sort=False)):
            page.line(ax, k, model, own[x], own[measure], own[f"{measure}_se"])
        page.guide(ax, summary[x], summary[measure], sign * power)
    page.write_plot(name, figure)


def _evenly_spaced(p, s):
    """Keep the informative features apart, since their own correlation moves the constant."""
    sigma, beta = Autoregressive(p, 0.5), np.zeros(p)
    beta[p // s // 2 :: p // s] = 1
    delta = sigma.times(beta)
    return GaussianModel(sigma, 3 * delta / np.sqrt(beta @ delta))
