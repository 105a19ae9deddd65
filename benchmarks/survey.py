"""Time and memory of the functions and commands, for docs/benchmarks.md.

python -m benchmarks.survey [functions] [commands]
"""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import adalda
from benchmarks.inputs import autoregressive, with_gaps, write_study
from benchmarks.measure import duration, seconds
from benchmarks.pages import run_sections, write_table

STUDIES = {"40 x 500": (40, 500), "200 x 20,000": (200, 20_000)}
STUDIES |= {"20% gaps": (200, 20_000, 2, 0.2), "20 classes": (200, 20_000, 20)}
# A small parent runs the command, because a child's peak memory starts from its parent's.
LAUNCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def functions():
    rows = []
    for name, shape in STUDIES.items():
        X, y = autoregressive(*shape[:3])
        study = adalda.Study.from_arrays(with_gaps(X, sum(shape[3:])), y)
        model = adalda.fit(study)
        calls = [
            partial(f, study)
            for f in (adalda.fit, adalda.markers, model.predict_proba, model.moved)
        ]
        times = [
            seconds(call, 0.3, warm_up=False) for call in (*calls, partial(adalda.evaluate, study))
        ]
        rows.append([name, *map(duration, times)])
    header = ["", "`fit`", "`markers`", "`predict_proba`", "`moved`", "`evaluate`"]
    write_table("benchmarks.md", "functions", header, rows)


def commands():
    def run(line, **environment):
        command = [str(Path(sys.executable).with_name("adalda")), *line.split()]
        launch = [sys.executable, "-c", LAUNCHER, *command]
        said = subprocess.check_output(launch, cwd=folder, env=os.environ | environment, text=True)
        time, kilobytes = map(float, said.split())
        return f"{duration(time)}, {kilobytes / 1e3:.0f} MB"

    lines = {
        "fit": "fit x.csv --label status -o model.json",
        "predict": "predict model.json x.csv",
        "fit --report": "fit x.csv --label status -o model.json --report report.html",
    }
    with tempfile.TemporaryDirectory() as folder:
        rows = [["`demo`, first run, compiling", run("demo", NUMBA_CACHE_DIR=folder)]]
        rows += [[f"`{line}`", run(line)] for line in ("demo", "--help")]
        write_table("benchmarks.md", "start", ["`adalda`", "Time, peak memory"], rows)

        rows = [[f"`{name}`"] for name in lines]
        for shape in STUDIES.values():
            write_study(Path(folder, "x.csv"), *shape)
            for row, line in zip(rows, lines.values(), strict=True):
                row.append(run(line))
        write_table("benchmarks.md", "commands", ["`adalda`, on a CSV", *STUDIES], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sections = functions, commands
    run_sections({section.__name__: section for section in sections}, sys.argv[1:])
