"""Cross-validate our method and the usual alternatives on the same folds."""

import argparse
from typing import TYPE_CHECKING

from adalda.catalog import ALL_METHODS, COMPARED
from adalda.cli import modelling, reading, studying
from adalda.cli.arguments import count, keywords
from adalda.cli.console import note, print_table

if TYPE_CHECKING:
    from adalda.studies import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_study_options(parser)
    add = parser.add_argument
    add(
        "--methods",
        metavar="NAME",
        nargs="+",
        default=list(COMPARED),
        help=f"the first is the reference (default: {' '.join(COMPARED)}; or all)",
    )
    add("--folds", metavar="K", type=count, help="folds (default: 5, or fewer for a small class)")
    add("--repeats", metavar="R", type=count, help="repeats of the folds (default: 1)")
    studying.add_run_options(parser, "the table")
    modelling.add_preparation_options(parser)


def run(args: argparse.Namespace) -> None:
    from adalda.studies import comparison

    with modelling.cluster(args):
        study = reading.read_study(args)
        modelling.announce_compiling()
        with studying.running(args, comparison.COLUMNS) as options:
            options |= modelling.preparation(args) | keywords(args, "folds", "repeats")
            names = list(ALL_METHODS) if args.methods == ["all"] else studying.names(args.methods)
            result = comparison.compare(study, methods=names, **options)
    studying.conclude(args, result, _print, "plot_comparison")


def _print(result: "Comparison") -> None:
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
