"""`adalda evaluate`: the findings as text or JSON, and their files."""

import argparse
import json

from adalda.cli import evaluating, reading
from adalda.cli.console import deliver, note, print_line, print_table, with_flags
from adalda.evaluation import Evaluation, tables
from adalda.io import format_columns
from adalda.names import counted, listing

_FEATURES_SHOWN = 10


def run(args: argparse.Namespace) -> None:
    result = evaluating.evaluate(args, reading.read_training(args))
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


def _print_json(result: Evaluation) -> None:
    for caution in result.verdict.cautions:
        note(f"Caution: {caution}")
    deliver(json.dumps(result.to_dict(), indent=1, ensure_ascii=False) + "\n", None)


def _print(result: Evaluation) -> None:
    of_the_panel = tables.by_size(result), tables.panel(result, _FEATURES_SHOWN)
    for table in (*tables.measured(result), *of_the_panel):
        if table.rows:
            print_line(f"{table.title}:")
            print_table(table.header, table.rows)
            print()
    for line in with_flags(str(result.verdict)).splitlines():
        print_line(line)
