"""`adalda demo`: a fit to a simulated study, beside the truth."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from adalda.atomic import write_atomically
from adalda.cli.console import note, print_table
from adalda.cli.evaluating import report_on_fit
from adalda.cli.fit import fit_and_save
from adalda.cli.options import COMMANDS
from adalda.io import format_csv
from adalda.model import Model
from adalda.names import counted
from adalda.theory import GaussianModel, RandomGaps, bayes_risk, risk, sparse_model

_SAMPLES, _FEATURES, _SIGNALS, _DISTANCE, _GAPS = 200, 2000, 8, 3.5, 0.1
_CLASSES = ("control", "disease")


def run(args: argparse.Namespace) -> None:
    note(
        f"Simulating {_SAMPLES} samples of {_FEATURES:,} correlated genes. The best rule uses "
        f"{_SIGNALS} of them, and {_GAPS:.0%} of the values are missing."
    )
    truth = sparse_model(_FEATURES, _SIGNALS, _DISTANCE, "autoregressive", 0.5, seed=args.seed)
    with TemporaryDirectory() as folder:
        data = Path(args.data or Path(folder, "demo.csv"))
        _write_study(truth, args.seed, data)
        parser = argparse.ArgumentParser()
        COMMANDS["fit"].add_to(parser)
        # The exact error is known only for a rule that is linear in the values.
        options = parser.parse_args(["--label", "status", "--no-compress", "--", str(data)])
        options.output, options.report = args.output, args.report
        study, model, fitted = fit_and_save(options)
    _compare(model, truth)
    if args.report:
        report_on_fit(options, study, fitted)


def _write_study(truth: GaussianModel, seed: int, path: Path) -> None:
    X, y = truth.sample(_SAMPLES, [seed, 1], RandomGaps(_GAPS))
    rows = (
        [f"sample{i + 1:03}", _CLASSES[y[i]], *(x if x == x else None for x in values)]
        for i, values in enumerate(X.round(3).tolist())
    )
    write_atomically(path, format_csv(["sample", "status", *map(_gene, range(_FEATURES))], rows))


def _compare(model: Model, truth: GaussianModel) -> None:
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
