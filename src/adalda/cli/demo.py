"""Simulate a study with gaps, fit it, and compare the result with the truth."""

import argparse
from typing import TYPE_CHECKING

from adalda.cli import fit
from adalda.cli.arguments import OutputFile
from adalda.cli.console import note, print_table

if TYPE_CHECKING:
    from pathlib import Path

    from adalda.model import Model
    from adalda.theory import GaussianModel

_SAMPLES, _FEATURES, _SIGNALS, _DISTANCE, _GAPS = 200, 2000, 8, 3.5, 0.1
_CLASSES = ("control", "disease")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", metavar="N", type=int, default=0, help="draw another study (default: 0)")
    add("--data", metavar="CSV", type=OutputFile, help="keep the simulated study here")
    add("-o", "--output", metavar="MODEL", type=OutputFile, help="keep the model here")
    add("--report", metavar="HTML", type=OutputFile, help="cross-validate, and write a report")


def run(args: argparse.Namespace) -> None:
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from adalda.cli.evaluating import report_on_fit
    from adalda.theory import sparse_model

    if args.seed < 0:
        raise ValueError("--seed must be 0 or more.")
    note(
        f"Simulating {_SAMPLES} samples of {_FEATURES:,} correlated genes. The best rule uses "
        f"{_SIGNALS} of them, and {_GAPS:.0%} of the values are missing."
    )
    truth = sparse_model(_FEATURES, _SIGNALS, _DISTANCE, "autoregressive", 0.5, seed=args.seed)
    with TemporaryDirectory() as folder:
        data = Path(args.data or Path(folder, "demo.csv"))
        _write_study(truth, args.seed, data)
        parser = argparse.ArgumentParser()
        fit.add_arguments(parser)
        # The exact error is known only for a rule that is linear in the values.
        options = parser.parse_args(["--label", "status", "--no-compress", "--", str(data)])
        options.output, options.report = args.output, args.report
        study, model, fitted = fit.fit_and_save(options)
    _compare(model, truth)
    if args.report:
        report_on_fit(options, study, fitted)


def _write_study(truth: "GaussianModel", seed: int, path: "Path") -> None:
    from adalda.atomic import write_atomically
    from adalda.io import format_csv
    from adalda.theory import RandomGaps

    X, y = truth.sample(_SAMPLES, [seed, 1], RandomGaps(_GAPS))
    rows = (
        [f"sample{i + 1:03}", _CLASSES[y[i]], *(x if x == x else None for x in values)]
        for i, values in enumerate(X.round(3).tolist())
    )
    write_atomically(path, format_csv(["sample", "status", *map(_gene, range(_FEATURES))], rows))


def _compare(model: "Model", truth: "GaussianModel") -> None:
    import numpy as np

    from adalda.names import counted
    from adalda.theory import bayes_risk, risk

    weights = np.zeros(_FEATURES)
    weights[list(model.panel.positions)] = model.rule.weights[1] - model.rule.weights[0]
    true, found = np.isin(range(_FEATURES), truth.support), weights != 0
    extra = np.flatnonzero(found & ~true)
    shown = [*np.flatnonzero(true), *extra[np.argsort(-np.abs(weights[extra]))][:5]]
    print_table(
        ["feature", "true weight", "fitted weight"],
        (
            [_gene(j), round(truth.beta[j], 2) if true[j] else 0, round(weights[j], 2)]
            for j in shown
        ),
    )
    error = risk(truth, weights, model.rule.intercepts[1] - model.rule.intercepts[0])
    others = counted(len(extra), "other")
    print(f"\nFound {(found & true).sum()} of the {true.sum()} true features, and {others}.")
    print(f"Error on new complete samples: {error:.1%}")
    print(f"Bayes error, the least possible: {bayes_risk(truth):.1%}")


def _gene(position: int) -> str:
    return f"gene{position + 1:04}"
