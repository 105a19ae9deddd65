"""Learn a panel of features from labelled samples, and save the model."""

import argparse
from typing import TYPE_CHECKING

from adalda.cli import evaluating, modelling, reading
from adalda.cli.arguments import OutputFile
from adalda.cli.console import deliver, note, print_table

if TYPE_CHECKING:
    from adalda.io import Study
    from adalda.rule import Model
    from adalda.workflow import Workflow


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
    from adalda.rule.panel import panel_table

    study, model = fit_and_save(args)
    if not args.output:
        note("Add -o MODEL to save the model.")
    header, rows = panel_table(model)
    if args.panel:
        deliver(format_csv(header, rows), args.panel)
    if rows:
        if len(model.classes) == 2:
            note(f"A positive weight favours {str(model.classes[1])!r}.")
        print_table(header, rows)
    if args.report:
        evaluating.report_on_fit(args, study)


def fit_and_save(args: argparse.Namespace) -> tuple["Study", "Model"]:
    evaluating.check_options(args, evaluates=args.report is not None)
    with modelling.cluster(args):
        study = reading.read_study(args)
        workflow = modelling.build_workflow(args, study)
        covariates = modelling.covariates_of(args, study)
        modelling.announce_compiling()
        workflow.fit(study.X, study.y, covariates, study.groups)
    _describe(workflow, study)

    model = workflow.to_model(study.features, study.table.descriptions, study.table.layer)
    model = evaluating.with_threshold(model, args, study)
    if args.output:
        model.save(args.output)
        note(f"Wrote {args.output}.")
    return study, model


def _describe(workflow: "Workflow", study: "Study") -> None:
    from adalda.names import counted, listing

    estimator, preparer = workflow.estimator_, workflow.preparer_
    note(f"Values: {preparer.describe()}.")
    steps = preparer.preparation_
    if preparer.scale_.is_counts and not (steps.normalization or steps.zero_is_missing):
        note("If these are read counts, add --normalize cpm, or the panel may measure depth.")
    if ignored := [study.features[j] for j in estimator.ignored_features_]:
        features = counted(len(ignored), "feature")
        note(f"Ignored {features}, being constant, or empty in a class: {listing(ignored)}.")
    if getattr(estimator, "missing_", None) == "censored":
        note("Gaps count as values below a detection limit (--missing).")
    panel = counted(len(estimator.support_), "feature")
    note(f"{type(estimator).__name__} chose a panel of {panel}.")
