"""Estimate the error on new samples, with all learning inside the folds."""

import argparse
import json
from typing import TYPE_CHECKING

from adalda.cli import evaluating, modelling, reading
from adalda.cli.arguments import OutputFile
from adalda.cli.console import deliver, note, print_table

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
    from adalda.io import format_csv
    from adalda.names import counted, listing

    evaluating.check_options(args, evaluates=True)
    with modelling.cluster(args):
        study = reading.read_study(args)
        modelling.announce_compiling()
        result = evaluating.evaluate(args, study)
    note(f"Values: {result.setting.preparation}.")
    if ignored := result.setting.ignored_features:
        note(f"Ignored {counted(len(ignored), 'constant or empty feature')}: {listing(ignored)}.")

    # Files come first, so that they survive `| head`. The findings survive a file that fails.
    try:
        if args.stability:
            deliver(format_csv(*_stability(result)), args.stability)
        if args.predictions:
            deliver(format_csv(*_predictions(result)), args.predictions)
        if args.report:
            evaluating.write_report(args, study, result)
    finally:
        if args.json:
            _print_json(result, study.n_features_read)
        else:
            _print(result)


def _print_json(result: "Evaluation", n_features_read: int) -> None:
    for caution in result.verdict.cautions:
        note(f"Caution: {caution}")
    findings = result.to_dict() | {"n_features": n_features_read}
    deliver(json.dumps(findings, indent=1, ensure_ascii=False) + "\n", None)


def _print(result: "Evaluation") -> None:
    from adalda.evaluation import tables

    for line in str(result.verdict).splitlines():
        print_table([line], [])
    shown = [
        *tables.measured(result),
        tables.by_size(result),
        tables.panel(result, _FEATURES_SHOWN),
    ]
    for table in shown:
        if table.rows:
            print()
            print_table([f"{table.title}:"], [])
            print_table(table.header, table.rows)


def _stability(result: "Evaluation") -> tuple[list[str], list[list[object]]]:
    """One row for each feature that a fold or the final model selected."""
    from adalda.evaluation.panel import SUBSTITUTES

    panel = {feature.name: feature for feature in result.panel.features} if result.panel else {}
    header = ["feature", "frequency", "in_panel"]
    header += [f"{word}_{k + 1}" for k in range(SUBSTITUTES) for word in ("substitute", "r")]
    rows = []
    for name in {**result.selection_frequency, **panel}:
        row = [name, result.selection_frequency.get(name, 0.0), name in panel]
        for other in panel[name].substitutes if name in panel else ():
            row += [other.name, other.correlation]
        rows.append(row + [""] * (len(header) - len(row)))
    return header, rows


def _predictions(result: "Evaluation") -> tuple[list[str], list[list[object]]]:
    held_out, classes = result.held_out, result.classes
    header = ["sample", "repeat", "label", "predicted", *(f"p_{name}" for name in classes)]
    return header, [
        [name, repeat + 1, classes[truth], classes[calls[i]], *held_out.probabilities[repeat, i]]
        for i, (name, truth) in enumerate(zip(held_out.sample_names, held_out.truth, strict=True))
        for repeat, calls in enumerate(held_out.calls)
    ]
