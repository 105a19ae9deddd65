"""Fitting times beside the peers, for docs/benchmarks.md.

python -m benchmarks.speed [fits] [highs]
"""

import sys
import warnings
from functools import partial

import numpy as np

from adalda import ADAM, AdaLDA, FactorAdaLDA
from benchmarks import peers
from benchmarks.inputs import autoregressive, public, with_gaps
from benchmarks.measure import duration, geometric_mean, one_pass, seconds
from benchmarks.pages import run_sections, verdict, write_table
from tests.oracle import published_adalda

SHAPES = [(200, 800), (200, 20_000), (1000, 20_000), (200, 200_000), (30, 5000), (5000, 500)]
CASES = {f"{n:,} x {p:,}": partial(autoregressive, n, p) for n, p in SHAPES}
CASES |= {name: partial(public, name) for name in ("leukemia", "prostate", "lung")}


def fits():
    rows, ratios = [], []
    for name, load in CASES.items():
        values, y = load()
        tuning = seconds(partial(peers.lasso_cross_validation, values, y), warm_up=False)
        for order in "CF":
            X = np.asarray(values, order=order)
            gappy = np.asarray(with_gaps(X, 0.2), order=order)
            ours = seconds(partial(AdaLDA().fit, X, y))
            skglm = seconds(partial(peers.one_lasso_fit, X, y))
            plain = seconds(partial(peers.one_lasso_fit, X, y, peers.plainly_standardized))
            adam = seconds(partial(ADAM().fit, gappy, y))
            factor = seconds(partial(FactorAdaLDA().fit, X, y))
            ratios.append([plain / ours, skglm / ours, tuning / ours, adam / ours, tuning / factor])
            times = map(duration, (plain, skglm, tuning, adam, factor))
            rows.append([name, order, duration(ours), f"{ours / one_pass(X):.1f}", *times])
    header = [
        "Case",
        "Order",
        "AdaLDA",
        "in passes",
        "skglm, plain",
        "skglm, tuned",
        "adelie, 5-fold",
    ]
    write_table("benchmarks.md", "fits", [*header, "ADAM, 20% gaps", "FactorAdaLDA"], rows)

    plain, skglm, tuning, adam, factor = map(geometric_mean, np.transpose(ratios))
    worst_plain, worst = np.min(ratios, axis=0)[:2]
    summary = [
        ("AdaLDA is faster than one plain skglm fit by", plain, "at least 2", plain >= 2),
        ("The same, in the worst case", worst_plain, "at least 1", worst_plain >= 1),
        ("AdaLDA is faster than one tuned skglm fit by", skglm, "at least 2", skglm >= 2),
        ("The same, in the worst case", worst, "at least 1", worst >= 1),
        ("AdaLDA is faster than adelie's cross-validation by", tuning, "at least 50", tuning >= 50),
        ("ADAM with gaps is slower than AdaLDA by", adam, "at most 3", adam <= 3),
        ("FactorAdaLDA is faster than adelie's by", factor, "at least 10", factor >= 10),
    ]
    rows = [(what, f"{ratio:.1f}x", goal, verdict(met)) for what, ratio, goal, met in summary]
    write_table("benchmarks.md", "ratios", ["Geometric mean", "Measured", "Goal", "Met"], rows)


def highs():
    X, y = autoregressive(200, 800)
    general = seconds(partial(published_adalda, X, y), warm_up=False)
    rows = []
    for name, model in [
        ("The same two programs", AdaLDA(shrinkage=0, standardize=False)),
        ("Default", AdaLDA()),
    ]:
        ours = seconds(partial(model.fit, X, y))
        rows.append([name, duration(ours), duration(general), f"{general / ours:,.0f}x"])
    write_table("benchmarks.md", "highs", ["AdaLDA", "Whole fit", "HiGHS", "Ratio"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_sections({"fits": fits, "highs": highs}, sys.argv[1:])
