"""Learn a panel of features from labelled samples, and save the model."""

import argparse
from typing import TYPE_CHECKING

import adalda
from adalda.cli import evaluating, modelling, reading
from adalda.cli.arguments import OutputFile, keywords
from adalda.cli.console import deliver, note, print_table

if TYPE_CHECKING:
    from adalda.data import Study
    from adalda.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_study_options(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="MODEL", type=OutputFile, help="save the model here, as JSON")
    add("--panel", metavar="CSV", type=OutputFile, help="write the panel here too")
    evaluating.add_options(parser)
    modelling.add_preparation_options(parser)
    modelling.add_classifier_options(parser)
    modelling.add_cluster_option(parser)


def run(args: argparse.Namespace) -> None:
    from adalda.io import format_csv
    from adalda.model.panel import as_table, panel_rows, with_references

    study, model = fit_and_save(args)
    if not args.output:
        note("Add -o MODEL to save the model.")
    header, rows = as_table(with_references(panel_rows(model) if model.has_evidence else [], model))
    if args.panel:
        deliver(format_csv(header, rows), args.panel)
    if rows:
        if len(model.classes) == 2:
            note(f"A positive weight favours {str(model.classes[1])!r}.")
        print_table(header, rows)
    if args.report:
        evaluating.report_on_fit(args, study)


def fit_and_save(args: argparse.Namespace) -> tuple["Study", "Model"]:
    if not args.report and (idle := keywords(args, *evaluating.ONLY_IN_A_REPORT)):
        raise ValueError(f"`{next(iter(idle))}=` needs --report.")
    if (
        not args.report
        and args.specificity is None
        and (idle := keywords(args, *evaluating.OF_THE_FOLDS))
    ):
        raise ValueError(f"`{next(iter(idle))}=` needs --report or --specificity.")
    # A report has its own use for the folds. The model needs them only for a threshold.
    folding = {} if args.report and args.specificity is None else evaluating.folding(args)
    if args.test:
        folding.pop("new_batch", None)
    with modelling.cluster(args):
        study = reading.read_study(args)
        modelling.announce_compiling()
        model = adalda.fit(study, **modelling.options(args), **folding)
    if args.output:
        model.save(args.output)
        note(f"Wrote {args.output}.")
    return study, model
