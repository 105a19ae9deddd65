"""Measure the exact risk of methods on Gaussian models, at several sample sizes."""

import argparse
from itertools import product
from typing import TYPE_CHECKING

from adalda.cli import modelling, studying
from adalda.cli.arguments import count
from adalda.cli.console import note, print_table

if TYPE_CHECKING:
    from adalda.studies import Simulation
    from adalda.theory import GaussianModel

_METHODS = ["adam", "lpd", "thresholded", "independence"]
_SIZES = [100, 200, 400]
_VARIED = ("covariance", "p", "s", "delta", "correlation")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--methods",
        metavar="NAME",
        nargs="+",
        default=_METHODS,
        help=f"any of {studying.METHODS} (default: {' '.join(_METHODS)})",
    )
    add(
        *("-n", "--n", "--sizes"),
        metavar="N",
        type=int,
        nargs="+",
        default=_SIZES,
        help=f"training samples, in both classes together (default: {' '.join(map(str, _SIZES))})",
    )
    add("--replicates", metavar="R", type=count, default=10, help="draws of each (default: 10)")
    studying.add_run_options(parser, "the means and standard errors")
    add = studying.add_model_options(parser, several=True).add_argument
    add(
        "--gaps",
        choices=("random", "blocks", "censored"),
        help="how the values go missing (default: random)",
    )
    add(
        "--scale-ratio",
        metavar="X",
        type=float,
        default=1.0,
        help="the largest feature's standard deviation over the smallest's (default: 1)",
    )


def run(args: argparse.Namespace) -> None:
    from adalda.studies import simulation
    from adalda.theory import MECHANISMS

    if args.gaps and not any(args.missing):
        raise ValueError("--gaps needs a share of --missing values.")
    gaps = [MECHANISMS[args.gaps or "random"](share) for share in dict.fromkeys(args.missing)]
    simulation.check_size(max(args.n), max(args.p))
    models = _models(args)
    with modelling.cluster(args), studying.running(args, simulation.COLUMNS) as options:
        result = simulation.simulate(
            studying.names(args.methods),
            models,
            args.n,
            gaps,
            replicates=args.replicates,
            **options,
        )
    studying.conclude(args, result, _print, "plot_simulation")


def _models(args: argparse.Namespace) -> dict[str, "GaussianModel"]:
    """Build every combination, named by its structure and by whatever else varies."""
    from adalda.theory import sparse_model

    args.covariance = studying.names(args.covariance)
    models = {}
    for values in product(*(getattr(args, name) for name in _VARIED)):
        structure, p, s, delta, correlation = values
        varying = [
            f"{name}={value:g}"
            for name, value in zip(_VARIED[1:], values[1:], strict=True)
            if len(getattr(args, name)) > 1
        ]
        models[" ".join([structure, *varying])] = sparse_model(
            *(p, s, delta, structure, correlation),
            sparse=args.sparse,
            scale_ratio=args.scale_ratio,
            seed=args.seed,
        )
    return models


def _print(result: "Simulation") -> None:
    note("Risks are exact, in percent, with standard errors over the draws in brackets.")
    header = ["model", "missing", "n", "method", "draws", "risk", "excess", "l2 error"]
    rows = []
    for row in result.summary.itertuples():
        measures: list[object] = [f"failed in {row.failed}", None, None, None, None]
        if not row.failed:
            measures = [
                _with_se(100 * row.risk, 100 * row.risk_se),
                _with_se(100 * row.excess_risk, 100 * row.excess_risk_se),
                _with_se(row.l2_error, row.l2_error_se),
                round(row.panel),
                round(row.seconds, 3),
            ]
        rows.append([row.model, row.missing, row.n, row.method, row.replicates, *measures])
    print_table([*header, "panel", "seconds"], rows)


def _with_se(value: float, se: float) -> str:
    return f"{value:5.2f} ({se:.2f})" if se == se else f"{value:5.2f}"
