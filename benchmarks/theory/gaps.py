"""ADAM against n*_min, and against mean imputation."""

import numpy as np
import pandas as pd

from adalda import ADAM
from adalda.theory import BlockGaps, RandomGaps, min_pair_count, sparse_model
from benchmarks.theory import page, rates

SHARES = (0.1, 0.3, 0.5)


def min_pair():
    model, replicates, parts = sparse_model(300, 5), 20, []
    paper = {"paper": ADAM(shrinkage=0, standardize=False, sample_size="min_pair")}
    laws = {f"{share:.0%} at random": RandomGaps(share) for share in (0, *SHARES)}
    for name, gaps in (laws | {"30% in blocks": BlockGaps(0.3)}).items():
        sizes = [800, 1600, 3200, 6400]
        summary = page.study(paper, {name: model}, sizes, gaps, replicates=replicates).summary
        counts = [np.mean([_min_pair(model, n, gaps, k) for k in range(3)]) for n in sizes]
        parts.append(summary.assign(min_pair=counts))
    rates.write_collapse("min-pair", pd.concat(parts), "min_pair", "s log p / n*_min")


def imputation():
    models = {
        "identity": sparse_model(covariance="identity"),
        "autoregressive": sparse_model(),
        "blocks": sparse_model(covariance="blocks"),
        "factors": sparse_model(s=20, covariance="factors", correlation=0.4, sparse="delta"),
    }
    gaps = [RandomGaps(share) for share in SHARES]
    runs = page.study(["adam", "adalda"], models, [200, 800], gaps, replicates=20).runs
    index = ["model", "n", "missing", "replicate"]
    pairs = 100 * runs.pivot(index=index, columns="method", values="excess_risk")
    rows = [
        [name, n, *(_beside(pairs.loc[name, n, share]) for share in SHARES)]
        for name in models
        for n in (200, 800)
    ]
    means = pairs.groupby(["missing", "replicate"]).mean()
    rows.append(["mean", "", *(_beside(means.loc[share]) for share in SHARES)])
    header = ["Covariance", "Samples", *(f"{share:.0%} missing" for share in SHARES)]
    page.write_table("imputation", header, rows)


def _min_pair(model, n, gaps, seed):
    X, y = model.sample(n, seed, gaps)
    return min_pair_count(~np.isnan(X), y)


def _beside(pairs):
    gap = pairs["adam"] - pairs["adalda"]
    mark = "" if abs(gap.mean()) <= 2 * gap.sem() else " **worse**" if gap.mean() > 0 else " better"
    return f"{pairs['adam'].mean():.2f} / {pairs['adalda'].mean():.2f}{mark}"
