"""`adalda inspect`: how a file is read and prepared."""

import argparse

from adalda.cli import reading
from adalda.cli.console import print_line, print_table, with_flags
from adalda.data import Study
from adalda.data.leaks import warn_of_leaks, without_proxies
from adalda.learners import Preparer
from adalda.names import counted, listing

_SHOWN = 4


def run(args: argparse.Namespace) -> None:
    study = reading.read_any(args)
    if study.y is not None:
        study = without_proxies(study)
        warn_of_leaks(study, ())
    lines = [
        *study.summary().splitlines(),
        f"Samples: {listing(study.samples, _SHOWN)}.",
        f"Features: {listing(study.features, _SHOWN)}.",
        f"Values: {Preparer().fit(study).describe()}.",
    ]
    if study.y is not None and not study.is_grouped:
        lines.append("All samples count as independent (`groups=`).")
    for line in lines:
        print_line(with_flags(line))
    if study.columns:
        print()
        print_table(["column", "entries", "such as"], _columns(study))


def _columns(study: Study) -> list[list[str]]:
    """Describe what else is known of the samples, to choose a label, a batch or groups from."""
    entries = {name: dict.fromkeys(map(str, cells)) for name, cells in study.columns.items()}
    return [
        [name, counted(len(own), "value"), listing(list(own)[:_SHOWN])]
        for name, own in entries.items()
    ]
