"""A small study as a lab would hold it, a model made by hand, and a way to run the commands."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import numpy as np
import pandas as pd

from adalda.cli import main
from adalda.model import LinearRule

MARKERS = ["TP53", "1,6-glucose", "Créatine"]


def make_study(n=40, p=12, seed=0):
    """Raw intensities, sorted by class, in which the markers are higher in tumours."""
    rng = np.random.default_rng(seed)
    is_tumor = np.arange(n) >= n // 2
    logs = rng.normal(8, 1, (n, p)) + np.linspace(-2, 2, p)
    logs[:, :3] += 1.8 * is_tumor[:, None]
    frame = pd.DataFrame(
        np.exp2(logs).round(2),
        index=pd.Index([f"S{i:02}" for i in range(n)], name="Sample ID"),
        columns=[*MARKERS, *(f"m{j}" for j in range(3, p))],
    )
    frame.insert(0, "Class", np.where(is_tumor, "tumor", "normal"))
    return frame


def measurements(frame):
    return frame.drop(columns="Class")


def make_rule(weights, intercepts):
    """A rule on independent features."""
    weights = np.array(weights, dtype=float)
    n_classes, k = weights.shape
    return LinearRule(
        weights=weights,
        intercepts=np.array(intercepts, dtype=float),
        priors=np.full(n_classes, 1 / n_classes),
        center=np.zeros(k),
        noise=np.ones(k),
        loadings=np.zeros((k, 0)),
    )


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def table(self):
        """Standard output as CSV, with every name verbatim."""
        assert self.status == 0, self.err
        text = {"sample": str, "predicted": str}
        return pd.read_csv(io.StringIO(self.out), dtype=text, keep_default_na=False)

    @property
    def probabilities(self):
        return self.table.filter(regex="^p_").to_numpy()

    @property
    def error(self):
        """The message of a run that failed cleanly."""
        assert self.status == 1, self.err
        assert not self.out
        assert "fault in adalda" not in self.err
        return self.err.rpartition("Error: ")[2]


def run_cli(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())
