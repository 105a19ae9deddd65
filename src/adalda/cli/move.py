"""`adalda move`: a saved model, for a new cohort or platform."""

import argparse

import adalda
from adalda.cli import reading
from adalda.cli.arguments import keywords
from adalda.cli.console import note


def run(args: argparse.Namespace) -> None:
    model = adalda.load(args.model)
    table = reading.read_table(args, model=model)
    labels = table.column(args.label) if args.label else None
    model.moved(table, labels, **keywords(args, "expected_shares", "pool")).save(args.output)
    note(f"Wrote {args.output}.")
