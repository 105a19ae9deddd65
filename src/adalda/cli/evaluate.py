"""Estimate the error on new samples, with all learning inside the folds."""

import argparse
import json
from typing import TYPE_CHECKING

from adalda.cli import evaluating, modelling, reading
from adalda.cli.arguments import OutputFile
from adalda.cli.console import deliver, note, print_line, print_table, with_flags

if TYPE_CHECKING:
    from adalda.evaluation import Evaluation

_FEATURES_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_study_options(parser)
    add = parser.add_argument
    add("--json", action="store_true", help="print all findings as one JSON object")
    add("--stability", metavar="CSV", type=OutputFile, help="write selection frequencies here")
    add("--predictions", metavar="CSV", type=OutputFile, help="write held-out predictions here")
    evaluating.add_options(parser)
    modelling.add_preparation_options(parser)
    modelling.add_classifier_options(parser)
    modelling.add_cluster_option(parser)


def run(args: argparse.Namespace) -> None:
    from adalda.io import format_columns
    from adalda.names import counted, listing

    with modelling.cluster(args):
        study = reading.read_study(args)
        modelling.announce_compiling()
        result = evaluating.evaluate(args, study)
    note(f"Values: {result.setting.values}.")
    if ignored := result.setting.ignored_features:
        note(f"Ignored {counted(len(ignored), 'constant or empty feature')}: {listing(ignored)}.")

    # Files come first, so that they survive `| head`. The findings survive a file that fails.
    try:
        if args.stability:
            deliver(format_columns(result.stability_table()), args.stability)
        if args.predictions:
            deliver(format_columns(result.predictions_table()), args.predictions)
        evaluating.write_outputs(args, result)
    finally:
        if args.json:
            _print_json(result)
        else:
            _print(result)


def _print_json(result: "Evaluation") -> None:
    for caution in result.verdict.cautions:
        note(f"Caution: {caution}")
    deliver(json.dumps(result.to_dict(), indent=1, ensure_ascii=False) + "\n", None)


def _print(result: "Evaluation") -> None:
    from adalda.evaluation import tables

    shown = [
        *tables.measured(result),
        tables.by_size(result),
        tables.panel(result, _FEATURES_SHOWN),
    ]
    for table in shown:
        if table.rows:
            print_line(f"{table.title}:")
            print_table(table.header, table.rows)
            print()
    for line in with_flags(str(result.verdict)).splitlines():
        print_line(line)
