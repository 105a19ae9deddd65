"""`adalda simulate`: a table of exact risks."""

import argparse
from itertools import product

from adalda.cli import studying
from adalda.cli.arguments import keywords
from adalda.cli.console import note, print_table
from adalda.studies.simulation import COLUMNS, Simulation, check_size, simulate
from adalda.theory import MECHANISMS, GaussianModel, sparse_model

_VARIED = ("covariance", "p", "s", "delta", "correlation")


def run(args: argparse.Namespace) -> None:
    if args.gaps and not any(args.missing):
        raise ValueError("--gaps needs a share of --missing values.")
    gaps = [MECHANISMS[args.gaps or "random"](share) for share in dict.fromkeys(args.missing)]
    check_size(max(args.n), max(args.p))
    methods, models = studying.names(args.methods), _models(args)
    with studying.running(args, COLUMNS) as options:
        result = simulate(methods, models, args.n, gaps, replicates=args.replicates, **options)
    studying.conclude(args, result, _print, "plot_simulation")


def _models(args: argparse.Namespace) -> dict[str, GaussianModel]:
    """Build every combination, named by its structure and by whatever else varies."""
    args.covariance = studying.names(args.covariance)
    models, shared = {}, keywords(args, "sparse", "scale_ratio", "seed")
    for values in product(*(getattr(args, name) for name in _VARIED)):
        structure, p, s, delta, correlation = values
        varying = [
            f"{name}={value:g}"
            for name, value in zip(_VARIED[1:], values[1:], strict=True)
            if len(getattr(args, name)) > 1
        ]
        model = sparse_model(p, s, delta, structure, correlation, **shared)
        models[" ".join([structure, *varying])] = model
    return models


def _print(result: Simulation) -> None:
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
