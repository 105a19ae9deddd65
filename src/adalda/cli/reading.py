"""Reading the table or the study that the options name."""

import argparse
from typing import Any

import adalda
from adalda.cli.arguments import Column, given, keywords
from adalda.cli.console import note
from adalda.cli.options import LAYOUT, STUDY
from adalda.data import Study

_OF_A_STUDY = ("label", *STUDY.names)


def read_table(args: argparse.Namespace, **overrides: Any) -> Study:
    """Read DATA without labels, and say what was read."""
    table = adalda.read_table(**_options(args) | overrides)
    note(table.summary())
    return table


def read_study(args: argparse.Namespace, **overrides: Any) -> Study:
    """Read the study, and say what was read. `overrides` are arguments of `read_study`."""
    study = adalda.read_study(**_options(args, *_OF_A_STUDY) | overrides)
    note(study.summary())
    return study


def read_training(args: argparse.Namespace) -> Study:
    """Read the study, and say if its first fit will be slow."""
    from adalda.storage import is_compiled

    study = read_study(args)
    if not is_compiled():
        note("Compiling the solver. This happens once, and takes some seconds.")
    return study


def read_any(args: argparse.Namespace) -> Study:
    """Read a study if the options or the files give its classes, and else a table. Say nothing."""
    if all(getattr(args, name) in (None, False) for name in _OF_A_STUDY if name != "annotations"):
        table = adalda.read_table(**_options(args, "annotations"))
        if table.label is None and args.groups is None:
            return table
    return adalda.read_study(**_options(args, *_OF_A_STUDY))


def _options(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    files = {"path": keywords(args, "data")["data"], "columns": list(given(args, Column))}
    return files | keywords(args, "samples", *LAYOUT.names, *names)
