"""Move a saved model to a new cohort or platform, so that it scores their samples one by one."""

import argparse

import adalda
from adalda.cli import modelling, reading
from adalda.cli.arguments import Column, InputFile, OutputFile
from adalda.cli.console import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=InputFile, help="a model that 'adalda fit' saved")
    reading.add_table_options(parser)
    add("-o", "--output", metavar="MODEL", type=OutputFile, required=True, help="save it here")
    add("--label", metavar="COLUMN", type=Column, help="recalibrate on the classes known here")
    modelling.add_cohort_options(parser)


def run(args: argparse.Namespace) -> None:
    model = adalda.load(args.model)
    table = reading.read_table(args, model=model)
    labels = table.column(args.label) if args.label else None
    model.moved(table, labels, **modelling.cohort(args)).save(args.output)
    note(f"Wrote {args.output}.")
