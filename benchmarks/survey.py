"""Time and memory of every estimator, function and command, for docs/benchmarks.md.

python -m benchmarks.survey [estimators] [functions] [commands]
"""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import adalda
from adalda import baselines, theory
from benchmarks.inputs import autoregressive, with_gaps
from benchmarks.measure import duration, peak_bytes, seconds
from benchmarks.pages import run_sections, write_table

SIZES = {"40 x 500": (40, 500), "200 x 20,000": (200, 20_000), "200 x 200,000": (200, 200_000)}
ESTIMATORS = [adalda.AdaLDA, adalda.ADAM, adalda.LPD, adalda.LPDCV, adalda.FactorAdaLDA]
ESTIMATORS += [baselines.RegularizedLDA, baselines.IndependenceRule]
ESTIMATORS += [baselines.ThresholdedLDA, baselines.CovarianceRegularizedLDA]
SLOW = [adalda.LPDCV, baselines.ThresholdedLDA, baselines.CovarianceRegularizedLDA]
# A small parent runs the command, because a child's peak memory starts from its parent's.
LAUNCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def warm(function):
    memory = peak_bytes(function)
    return f"{duration(seconds(function, 0.3, warm_up=False))}, {memory / 1e6:.0f} MB"


def estimators():
    inputs = {name: autoregressive(*shape) for name, shape in SIZES.items()}
    X, y = inputs["200 x 20,000"]
    inputs |= {"20% gaps": (with_gaps(X, 0.2), y), "20 classes": autoregressive(200, 20_000, 20)}
    rows = []
    for estimator in ESTIMATORS:
        model = estimator().fit(*inputs["40 x 500"])
        takes_gaps = model.__sklearn_tags__().input_tags.allow_nan
        skipped = [] if takes_gaps else ["20% gaps"]
        skipped += ["200 x 200,000", "20 classes"] * (estimator in SLOW)
        cells = [
            "" if name in skipped else warm(partial(model.fit, *data))
            for name, data in inputs.items()
        ]
        one_row = seconds(partial(model.fit(X, y).predict_proba, X[:1]), 0.1)
        rows.append([estimator.__name__, *cells, duration(one_row)])
    write_table("benchmarks.md", "estimators", ["`fit`", *inputs, "Predict one row"], rows)


def write_study(path, n, p, classes=2, gaps=0.0):
    X, y = autoregressive(n, p, classes)
    frame = pd.DataFrame(with_gaps(X, gaps).round(4), [f"s{i}" for i in range(n)]).add_prefix("g")
    frame.insert(0, "status", [f"c{k}" for k in y])
    frame.to_csv(path, index_label="sample")


def functions():
    cells = {}
    with tempfile.TemporaryDirectory() as folder:
        data, saved, page = (Path(folder, name) for name in ("x.csv", "model.json", "report.html"))
        for n, p in SIZES.values():
            write_study(data, n, p)
            (X, y), truth = autoregressive(n, p), theory.sparse_model(p)
            model, result = adalda.FactorAdaLDA().fit(X, y), adalda.evaluate(adalda.AdaLDA(), X, y)
            for name, call in {
                "`read_study`, CSV": partial(adalda.read_study, data, "status"),
                "`Preparer`, log and median": partial(
                    adalda.Preparer(normalize="median").fit_transform, np.exp2(2 * X + 10)
                ),
                "`save`": partial(model.save, saved),
                "`load`": partial(adalda.load, saved),
                "`predict_proba`, all rows": partial(model.predict_proba, X),
                "`evaluate`, AdaLDA": partial(adalda.evaluate, adalda.AdaLDA(), X, y),
                "`write_report`": partial(adalda.write_report, result, page),
                "`GaussianModel.sample`": partial(truth.sample, n),
                "`excess_risk`": partial(theory.excess_risk, truth, model.coef_, model.intercept_),
            }.items():
                cells.setdefault(name, []).append(warm(call))
    rows = [[name, *own] for name, own in cells.items()]
    write_table("benchmarks.md", "functions", ["Function", *SIZES], rows)


def commands():
    def run(line, **environment):
        command = [str(Path(sys.executable).with_name("adalda")), *line.split()]
        launch = [sys.executable, "-c", LAUNCHER, *command]
        said = subprocess.check_output(launch, cwd=folder, env=os.environ | environment, text=True)
        time, kilobytes = map(float, said.split())
        return f"{duration(time)}, {kilobytes / 1e3:.0f} MB"

    studies = SIZES | {"20% gaps": (200, 20_000, 2, 0.2), "20 classes": (200, 20_000, 20)}
    lines = {
        "fit": "fit x.csv --label status -o model.json",
        "predict": "predict model.json x.csv",
        "fit --report": "fit x.csv --label status -o model.json --report report.html",
        "evaluate": "evaluate x.csv --label status",
        "compare": "compare x.csv --label status",
    }
    with tempfile.TemporaryDirectory() as folder:
        rows = [["`demo`, first run, compiling", run("demo", NUMBA_CACHE_DIR=folder)]]
        rows += [[f"`{line}`", run(line)] for line in ("demo", "--help", "plan", "simulate")]
        write_table("benchmarks.md", "start", ["`adalda`", "Time, peak memory"], rows)

        rows = [[f"`{name}`"] for name in lines]
        for study, shape in studies.items():
            write_study(Path(folder, "x.csv"), *shape)
            run(lines["fit"])
            for row, (name, line) in zip(rows, lines.items(), strict=True):
                usual = study in list(SIZES)[:2]
                row.append(run(line) if usual or name != "compare" else "")
        write_table("benchmarks.md", "commands", ["`adalda`, on a CSV", *studies], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sections = estimators, functions, commands
    run_sections({section.__name__: section for section in sections}, sys.argv[1:])
