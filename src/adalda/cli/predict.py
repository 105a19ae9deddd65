"""Score new samples with a saved model."""

import argparse
from typing import TYPE_CHECKING

from adalda.cli import reading
from adalda.cli.arguments import InputFile, OutputFile, count, fraction
from adalda.cli.console import deliver, note, warn

if TYPE_CHECKING:
    from adalda.io import Table
    from adalda.rule import Assessment, Model

_UNOBSERVED = "nothing observed"
_FAR_OUTSIDE = "far outside the training data"
_UNSURE = "low confidence"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=InputFile, help="a model that 'adalda fit' saved")
    reading.add_table_options(parser)
    add("-o", "--output", metavar="CSV", type=OutputFile, help="write here, not to the screen")
    add("--min-confidence", metavar="P", type=fraction, help="make no call below this probability")
    add(
        "--explain",
        metavar="N",
        type=count,
        nargs="?",
        const=3,
        help="name the N features that drove each call (3 if no N is given)",
    )
    add("--call-outliers", action="store_true", help="call samples far outside the training data")
    add(
        "--new-batch",
        metavar="BATCH",
        help="treat a batch that training never saw as this known one, or 'center' it",
    )


def run(args: argparse.Namespace) -> None:
    from adalda.io import format_csv
    from adalda.rule import load

    if str(args.data).endswith(".json") and not str(args.model).endswith(".json"):
        raise ValueError(
            f"{args.model} is not a model file. The model comes first: "
            f"adalda predict {args.data} {args.model}"
        )
    model = load(args.model)
    table = reading.read_table(args, model=model)
    result = model.assess(
        table.values,
        feature_names=table.features,
        covariates=_covariates(model, table),
        new_batch=args.new_batch,
    )
    flags = _flags(model, result, args.min_confidence or 0)
    tolerated = ("", _FAR_OUTSIDE) if args.call_outliers else ("",)
    calls = zip(result.predicted, flags, strict=True)
    columns = {
        "sample": table.samples,
        "predicted": [str(call) if flag in tolerated else "" for call, flag in calls],
        **{f"p_{name}": result.probabilities[:, k] for k, name in enumerate(model.classes)},
    }
    if any(flags) or args.min_confidence is not None:
        columns["flag"] = flags
    if args.explain:
        columns["drivers"] = _drivers(model, result, args.explain)
    _report(table, result, flags)
    deliver(format_csv(list(columns), zip(*columns.values(), strict=True)), args.output)


def _covariates(model: "Model", table: "Table") -> dict:
    from adalda.names import listing

    terms = model.preparation.adjustment.terms if model.preparation.adjustment else ()
    categorical = {term.covariate for term in terms if term.level is not None}
    try:
        return table.covariates(model.preparation.covariates, categorical)
    except ValueError as error:
        raise ValueError(
            f"The model adjusts for {listing(model.preparation.covariates)}, which each sample "
            f"needs in the table or in a --samples sheet. {error}"
        ) from error


def _flags(model: "Model", result: "Assessment", min_confidence: float) -> list[str]:
    import numpy as np

    confidence = result.probabilities[result.predicted[:, None] == model.classes_]
    unsure = confidence < min_confidence
    reasons = [result.unobserved, result.far_outside & ~unsure, unsure]
    return np.select(reasons, [_UNOBSERVED, _FAR_OUTSIDE, _UNSURE], "").tolist()


def _drivers(model: "Model", result: "Assessment", most: int) -> list[str]:
    """For each sample, the features that add most to the log-odds of its call."""
    names = model.panel.labels()
    if model.descriptions:
        pairs = zip(names, model.descriptions, strict=True)
        names = tuple(f"{name} [{text}]" if text else name for name, text in pairs)
    return [
        "; ".join(f"{names[j]} ({row[j]:+.2f})" for j in (-row).argsort()[:most] if row[j] > 0)
        for row in result.contributions
    ]


def _report(table: "Table", result: "Assessment", flags: list[str]) -> None:
    from adalda.names import counted, listing

    for rows, problem in [
        (result.unobserved, "with nothing observed, which get the priors and no call"),
        (
            result.far_outside,
            "far outside the training data. Check that units, logarithm and normalisation are "
            "those of the training file. They get no call without --call-outliers",
        ),
    ]:
        if names := [table.samples[i] for i in rows.nonzero()[0]]:
            warn(f"{counted(len(names), 'sample')} {problem}: {listing(names)}.")
    if unsure := flags.count(_UNSURE):
        note(f"No call for {counted(unsure, 'sample')} below --min-confidence.")
