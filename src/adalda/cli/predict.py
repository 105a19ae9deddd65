"""`adalda predict`: a call for each new sample."""

import argparse

import adalda
from adalda.cli import reading
from adalda.cli.arguments import keywords
from adalda.cli.console import deliver, note
from adalda.io import format_columns
from adalda.names import counted


def run(args: argparse.Namespace) -> None:
    if args.data[0].endswith(".json") and not str(args.model).endswith(".json"):
        raise ValueError(
            f"{args.model} is not a model file. The model comes first: "
            f"adalda predict {args.data[0]} {args.model}"
        )
    model = adalda.load(args.model)
    samples = reading.read_table(args, model=model, only_expected=True)
    result = model.assess(samples, **keywords(args, "new_batch", "expected_shares", "pool"))
    table = result.table(**keywords(args, "min_confidence", "explain", "call_outliers"))
    result.warn()
    if withheld := table["predicted"].count(""):
        advice = " --call-outliers calls those far outside." * bool(result.withheld.any())
        note(f"No call for {counted(withheld, 'sample')}: see the column 'flag'.{advice}")
    if not model.has_evidence:
        note("The model found no evidence in training, so its calls are guesses.")
    deliver(format_columns(table), args.output)
