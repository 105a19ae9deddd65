"""Large data, for docs/scale.md.

python -m benchmarks.scale [wide] [tall] [growth] [cluster]
"""

import sys
import tempfile
import time
import warnings
from functools import partial

import dask.array as da
import numpy as np
import zarr
from distributed import Client, LocalCluster

from adalda import AdaLDA, FactorAdaLDA
from benchmarks import peers
from benchmarks.inputs import autoregressive, sparse_counts
from benchmarks.measure import duration, one_pass, peak_bytes, seconds
from benchmarks.pages import run_sections, write_table

ESTIMATORS = AdaLDA, FactorAdaLDA


def cost(estimator, X, y):
    """Return the fitted model, its time, and its memory beyond X."""
    model = estimator()
    model.fit(X[:100, :1000], y[:100])
    start = time.perf_counter()
    memory = peak_bytes(partial(model.fit, X, y))
    return model, time.perf_counter() - start, memory


def wide():
    X, y = autoregressive(300, 1_000_000, dtype=np.float32)
    limit, rows = one_pass(X), []
    for estimator in ESTIMATORS:
        model, taken, memory = cost(estimator, X, y)
        figures = f"{taken / limit:.1f}", f"{memory / X.nbytes:.2f}"
        rows.append([estimator.__name__, duration(taken), model.n_passes_, *figures])
    header = ["", "Time", "Readings of X", f"In column sums ({duration(limit)})"]
    header += ["Extra memory / X"]
    write_table("scale.md", "wide", header, rows)


def tall():
    X, y = sparse_counts(100_000, 20_000, 0.05)
    peers.one_lasso_fit(X[:1000], y[:1000])
    skglm, rows = seconds(partial(peers.one_lasso_fit, X, y), warm_up=False), []
    for estimator in ESTIMATORS:
        _, taken, memory = cost(estimator, X, y)
        size = X.data.nbytes + X.indices.nbytes
        rows.append(
            [estimator.__name__, duration(taken), f"{skglm / taken:.1f}x", f"{memory / size:.2f}"]
        )
    header = ["", "Time", f"Speed against one skglm fit ({duration(skglm)})", "Extra memory / X"]
    write_table("scale.md", "tall", header, rows)


def growth():
    costs = []
    for n, p in (2000, 10_000), (20_000, 10_000), (2000, 100_000):
        X, y = autoregressive(n, p, dtype=np.float32)
        costs.append([cost(estimator, X, y)[1:] for estimator in ESTIMATORS])
        del X
    rows = [
        [estimator.__name__, f"{duration(base[0])}, {base[1] / 1e6:.0f} MB"]
        + [f"{taken:.1f}x, {memory:.1f}x" for taken, memory in np.divide(larger, base)]
        for estimator, base, *larger in zip(ESTIMATORS, *costs, strict=True)
    ]
    header = ["Time, extra memory", "2,000 x 10,000", "10x the samples", "10x the features"]
    write_table("scale.md", "growth", header, rows)


def cluster():
    X, y = autoregressive(500, 1_000_000)
    options = {"threads_per_worker": 1, "memory_limit": "1GB", "dashboard_address": None}
    with tempfile.TemporaryDirectory() as folder:
        store = zarr.create_array(folder, data=X, chunks=(500, 10_000), compressors=None)
        expected = [estimator().fit(X, y).predict_proba(X[:100]) for estimator in ESTIMATORS]
        rows = []
        with LocalCluster(n_workers=2, host="127.0.0.1", **options) as workers, Client(workers):
            for estimator, in_memory in zip(ESTIMATORS, expected, strict=True):
                model = estimator().fit(da.from_zarr(store), y)
                difference = np.abs(model.predict_proba(X[:100]) - in_memory).max()
                rows.append([estimator.__name__, model.n_passes_, f"{difference:.0e}"])
    header = ["", "Readings of X", "Largest difference from the in-memory probabilities"]
    write_table("scale.md", "cluster", header, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sections = wide, tall, growth, cluster
    run_sections({section.__name__: section for section in sections}, sys.argv[1:])
