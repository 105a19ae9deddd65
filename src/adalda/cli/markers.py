"""Test every feature for a difference between the classes, with a false discovery rate."""

import argparse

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
    from adalda.discovery import ranked_markers
    from adalda.io import format_columns
    from adalda.model.model import EVIDENCE_LEVEL

    with modelling.cluster(args):
        study = reading.read_study(args)
        modelling.announce_compiling()
        table = ranked_markers(study, **modelling.options(args), **keywords(args, "positive"))
    if args.output:
        deliver(format_columns(table), args.output)
    found = (table["q"] <= EVIDENCE_LEVEL).nonzero()[0]
    shown = [name for name in table if name not in ("position", "p") and "missing_" not in name]
    if len(found):
        print_table(
            shown, zip(*(table[name][found[:MOST_ROWS]].tolist() for name in shown), strict=True)
        )
    hint = "" if args.output else " Add -o CSV to write all of them."
    tested = counted(int((table["q"] >= 0).sum()), "feature")
    note(
        f"{len(found):,} of {tested} pass at a false discovery rate of {EVIDENCE_LEVEL:.0%}.{hint}"
    )
