"""Time the readers against pandas and, if Rscript has data.table, against `fread`.

python -m benchmarks.reading [wide] [long]
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import adalda
from benchmarks.measure import duration, seconds
from benchmarks.pages import run_sections, write_table

PAGE = "formats.md"
FREAD = "cat(median(replicate(3, system.time(data.table::fread(commandArgs(TRUE)))[[3]])))"


def fread(path):
    if not shutil.which("Rscript"):
        return "not installed"
    done = subprocess.run(["Rscript", "-e", FREAD, path], capture_output=True, text=True)
    return duration(float(done.stdout)) if done.returncode == 0 else "not installed"


def wide_tables(n=200, p=20_000):
    rng = np.random.default_rng(0)
    values = rng.lognormal(3, 1, (n, p))
    values[::2, :10] *= 4
    ids = pd.Index([f"S{i}" for i in range(n)], name="sample")
    frame = pd.DataFrame(values, ids, [f"gene{j}" for j in range(p)])
    labels = pd.DataFrame({"status": np.resize(["case", "control"], n)}, ids)
    yield "4 decimals", labels.join(frame.round(4))
    yield "17 digits", labels.join(frame)
    yield "4 decimals, 10% gaps", labels.join(frame.round(4).mask(rng.random((n, p)) < 0.1))
    yield "Counts, samples in columns", labels.join(frame.astype(int)).T.rename_axis("gene")


def wide_row(path):
    model = adalda.fit(adalda.read_study(path, "status"), max_features=10)
    times = [
        seconds(lambda: adalda.read_study(path, "status"), 2),
        seconds(lambda: adalda.read_table(path, model=model, only_expected=True), 2),
        seconds(lambda: pd.read_csv(path, low_memory=False), warm_up=False),
    ]
    return [f"{path.stat().st_size / 1e6:.0f} MB", *map(duration, times), fread(path)]


def wide():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in wide_tables():
            frame.to_csv(path := Path(folder, "wide.csv"))
            rows.append([name, *wide_row(path)])
    header = ["200 x 20,000", "Size", "`read_study`", "In `predict`", "`read_csv`", "`fread`"]
    write_table(PAGE, "wide", header, rows)


def long_table(n=1000, p=5000):
    """Olink's layout, with a row for each sample and protein."""
    sample, protein = np.divmod(np.arange(n * p), p)

    def named(form, codes):
        return pd.Categorical.from_codes(codes, [form.format(k) for k in range(codes.max() + 1)])

    return pd.DataFrame(
        {
            "SampleID": named("S{}", sample),
            "Assay": named("P{}", protein),
            "NPX": np.random.default_rng(0).normal(5, 1, n * p).round(5),
            "OlinkID": named("OID{:05}", protein),
            "Panel": named("Panel {}", protein // 384),
            "PlateID": named("plate{}", sample // 88),
            "status": named("class{}", sample % 2),
        }
    )


def long_row(path):
    def with_pandas():
        return pd.read_csv(path).pivot(index="SampleID", columns="Assay", values="NPX")

    ours = seconds(lambda: adalda.read_table(path), warm_up=False)
    theirs = seconds(with_pandas, warm_up=False)
    return [duration(ours), duration(theirs), f"{ours / theirs:.1f}"]


def long():
    table, rows = long_table(), []
    with tempfile.TemporaryDirectory() as folder:
        for name, frame, quoting in [
            ("3 columns", table.iloc[:, :3], 0),
            ("7 columns", table, 0),
            ("7 columns, text in quotes", table, 2),
        ]:
            frame.to_csv(path := Path(folder, "long.csv"), index=False, quoting=quoting)
            rows.append([name, *long_row(path)])
    header = ["5,000,000 rows", "`read_table`", "`read_csv` and `pivot`", "Ratio"]
    write_table(PAGE, "long", header, rows)


if __name__ == "__main__":
    run_sections({"wide": wide, "long": long}, sys.argv[1:])
