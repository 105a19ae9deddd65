"""`adalda compare`: a verdict on each method."""

import argparse

from adalda.catalog import ALL_METHODS
from adalda.cli import reading, studying
from adalda.cli.arguments import keywords
from adalda.cli.console import note, print_table
from adalda.cli.options import PREPARATION
from adalda.studies.comparison import COLUMNS, Comparison, compare


def run(args: argparse.Namespace) -> None:
    study = reading.read_training(args)
    names = list(ALL_METHODS) if args.methods == ["all"] else studying.names(args.methods)
    with studying.running(args, COLUMNS) as options:
        options |= keywords(args, *PREPARATION.names, "folds", "repeats")
        result = compare(study, methods=names, **options)
    studying.conclude(args, result, _print, "plot_comparison")


def _print(result: Comparison) -> None:
    note(f"Errors are in percent, with 95% intervals, from {result.design}.")
    if result.imputed:
        note(f"Gaps were filled with training means for {', '.join(result.imputed)}.")
    rows = []
    for row in result.summary.itertuples():
        cells: list[object] = [None] * 7
        if row.verdict not in ("failed", "unfinished"):
            cells = [
                _interval(row.error, row.error_low, row.error_high, "4.1f"),
                round(100 * row.balanced_error, 1),
                round(row.auc, 3),
                round(row.log_loss, 3),
                round(row.panel) if row.panel == row.panel else None,
                round(row.seconds, 3),
                _interval(row.difference, row.difference_low, row.difference_high, "+5.1f"),
            ]
        rows.append([row.method, *cells, row.verdict])
    header = ["method", "error", "balanced", "AUC", "log loss", "panel", "seconds"]
    print_table([*header, f"less {result.reference or 'reference'}", "verdict"], rows)


def _interval(value: float, low: float, high: float, spec: str) -> str:
    shown = [format(100 * number, spec) for number in (value, low, high)]
    return "{} ({} to {})".format(*shown) if value == value else ""
