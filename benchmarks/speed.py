"""Fitting times beside the peers, for docs/benchmarks.md.

python -m benchmarks.speed [fits] [process] [highs]
"""

import compileall
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import adalda
from adalda import AdaLDA, FactorAdaLDA
from benchmarks import peers
from benchmarks.inputs import autoregressive, public, write_study
from benchmarks.measure import duration, geometric_mean, seconds
from benchmarks.pages import run_sections, write_table
from tests.oracle import published_adalda

SHAPES = [(60, 1500), (200, 800), (200, 20_000), (1000, 20_000), (100, 200_000), (5000, 500)]
PUBLIC = ["prostate", "aml_resistance", "ibd_multiomics", "khan", "sorlie"]


def cases():
    for n, p in SHAPES:
        yield f"{n:,} x {p:,}", *autoregressive(n, p)
    for study, name in zip(map(public, PUBLIC), PUBLIC, strict=True):
        yield f"{name}, {len(study.classes)} classes", study.X, study.y


def fits():
    rows, gains, plain_gains = [], [], []
    for name, X, y in cases():
        factor, glmnet = seconds(partial(FactorAdaLDA().fit, X, y)), peers.glmnet_seconds(X, y)
        gains.append(glmnet / factor)
        rows.append([name, duration(factor), duration(glmnet), f"{gains[-1]:.1f}x", "", "", ""])
        if y.max() == 1:
            ours, skglm = (
                seconds(partial(fit, X, y)) for fit in (AdaLDA().fit, peers.one_lasso_fit)
            )
            plain_gains.append(skglm / ours)
            rows[-1][4:] = duration(ours), duration(skglm), f"{plain_gains[-1]:.1f}x"
    for title, summary in ("**Geometric mean**", geometric_mean), ("**Worst**", min):
        rows.append(
            [title, "", "", f"{summary(gains):.1f}x", "", "", f"{summary(plain_gains):.1f}x"]
        )
    header = ["Case", "FactorAdaLDA", "`cv.glmnet`", "Faster by", "AdaLDA", "skglm", "Faster by"]
    write_table("benchmarks.md", "fits", header, rows)


def process():
    # As pip does on installing. A checkout may be unable to keep its bytecode.
    compileall.compile_dir(Path(adalda.__file__).parent, quiet=1)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        data, saved = Path(folder, "study.csv"), Path(folder, "model")
        command = Path(sys.executable).with_name("adalda")
        lines = (
            [command, "fit", data, "--label", "status", "-o", saved],
            [*peers.RSCRIPT, "csv", data, saved],
        )
        for n, p in (60, 1500), (200, 20_000), (1000, 20_000):
            write_study(data, n, p)
            runs = (
                partial(subprocess.run, line, check=True, capture_output=True) for line in lines
            )
            ours, theirs = (seconds(run, 5, warm_up=False) for run in runs)
            rows.append(
                [f"{n:,} x {p:,}", duration(ours), duration(theirs), f"{theirs / ours:.1f}x"]
            )
    write_table("benchmarks.md", "process", ["CSV", "`adalda fit`", "`Rscript`", "Faster by"], rows)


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
    run_sections({"fits": fits, "process": process, "highs": highs}, sys.argv[1:])
