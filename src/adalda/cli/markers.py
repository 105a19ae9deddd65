"""`adalda markers`: the features that pass, and the table of all."""

import argparse

from adalda.cli import reading
from adalda.cli.arguments import keywords
from adalda.cli.console import MOST_ROWS, deliver, note, print_table
from adalda.cli.options import OF_A_FIT
from adalda.discovery import ranked_markers
from adalda.io import format_columns
from adalda.model.model import EVIDENCE_LEVEL
from adalda.names import counted


def run(args: argparse.Namespace) -> None:
    table = ranked_markers(reading.read_training(args), **keywords(args, *OF_A_FIT, "positive"))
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
