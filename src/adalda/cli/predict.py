"""Score new samples with a saved model."""

import argparse

import adalda
from adalda.cli import modelling, reading
from adalda.cli.arguments import InputFile, OutputFile, count, fraction, keywords
from adalda.cli.console import deliver, note
from adalda.names import counted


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
        help="'center' moves the model to these samples; or 'as-is', or a batch that is known",
    )
    modelling.add_cohort_options(parser)


def run(args: argparse.Namespace) -> None:
    from adalda.io import format_columns

    if args.data[0].endswith(".json") and not str(args.model).endswith(".json"):
        raise ValueError(
            f"{args.model} is not a model file. The model comes first: "
            f"adalda predict {args.data[0]} {args.model}"
        )
    model = adalda.load(args.model)
    result = model.assess(
        reading.read_table(args, model=model, only_expected=True),
        new_batch=args.new_batch,
        **modelling.cohort(args),
    )
    table = result.table(**keywords(args, "min_confidence", "explain", "call_outliers"))
    result.warn()
    if withheld := table["predicted"].count(""):
        advice = " --call-outliers calls those far outside." * bool(result.withheld.any())
        note(f"No call for {counted(withheld, 'sample')}: see the column 'flag'.{advice}")
    if not model.has_evidence:
        note("The model found no evidence in training, so its calls are guesses.")
    deliver(format_columns(table), args.output)
