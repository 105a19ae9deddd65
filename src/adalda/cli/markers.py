"""Test every feature for a difference between the classes, with a false discovery rate."""

import argparse

import adalda
from adalda.cli import modelling, reading
from adalda.cli.arguments import OutputFile, keywords
from adalda.cli.console import MOST_ROWS, deliver, note, print_table
from adalda.names import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_study_options(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="CSV", type=OutputFile, help="write all features here")
    add("--positive", metavar="CLASS", help="set this class against the others")
    modelling.add_preparation_options(parser)
    modelling.add_classifier_options(parser)
    modelling.add_cluster_option(parser)


def run(args: argparse.Namespace) -> None:
    from adalda.io import format_frame
    from adalda.model.model import EVIDENCE_LEVEL

    with modelling.cluster(args):
        study = reading.read_study(args)
        modelling.announce_compiling()
        table = adalda.markers(study, **modelling.options(args), **keywords(args, "positive"))
    if args.output:
        deliver(format_frame(table), args.output)
    found = table[table.q <= EVIDENCE_LEVEL]
    shown = [name for name in table if name not in ("position", "p") and "missing_" not in name]
    if len(found):
        print_table(shown, found[shown].head(MOST_ROWS).astype(object).to_numpy().tolist())
    hint = "" if args.output else " Add -o CSV to write all of them."
    tested = counted(int(table.q.notna().sum()), "feature")
    note(
        f"{len(found):,} of {tested} pass at a false discovery rate of {EVIDENCE_LEVEL:.0%}.{hint}"
    )
