"""The options that say how to read a table or a study, and the calls that they lead to."""

import argparse
from typing import TYPE_CHECKING, Any

import adalda
from adalda.cli.arguments import Column, DataFile, InputFile, count, given, keywords
from adalda.cli.console import note

if TYPE_CHECKING:
    from adalda.data import Study

_LAYOUT = (
    *("format", "samples_in", "id", "header_line", "separator", "decimal", "encoding"),
    *("gaps", "worksheet", "layer", "feature_column", "keep", "exclude"),
)
_OF_CLASSES = ("label", "classes", "exact_labels", "groups", "group_pattern", "features")
_STUDY = (*_OF_CLASSES, "annotations")
MANY: dict[str, Any] = {"nargs": "+", "action": "extend"}
"""The settings of an option that takes several values, at once or by being repeated."""


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add DATA, --samples, and a flag for each guess about a file's layout."""
    parser.add_argument(
        "data",
        metavar="DATA",
        type=DataFile,
        nargs="+",
        help="the table of measurements, or one for each assay: FILE or NAME=FILE",
    )
    parser.add_argument(
        "--samples", metavar="SHEET", type=InputFile, help="a sample sheet, or a CLS file"
    )
    add = parser.add_argument_group(
        "layout of DATA (found from the file unless given)"
    ).add_argument
    add("--format", metavar="NAME", help="such as text, gct or maxquant")
    add("--samples-in", choices=("rows", "columns"), help="which way the table lies")
    add("--id", metavar="COLUMN", help="the column of sample IDs")
    add("--header-line", metavar="N", type=count, help="the line that holds the column names")
    add("--separator", metavar="CHAR", help="one character, 'tab' or 'space'")
    add("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ','")
    add("--encoding", metavar="NAME", help="such as cp1250 or shift_jis")
    add("--gaps", metavar="WORD", **MANY, help="further cells that mean 'no value', such as -999")
    add("--worksheet", metavar="NAME", help="the worksheet of an Excel file")
    add("--layer", metavar="NAME", help="an AnnData layer, a quantity, or a long table's values")
    add("--feature-column", metavar="COLUMN", help="the column that names the features")
    add("--keep", metavar="NAME", **MANY, help="columns that were wrongly set aside")
    add("--exclude", metavar="NAME", **MANY, help="columns or rows to leave out; * is a wildcard")


def add_study_options(parser: argparse.ArgumentParser) -> None:
    """Add the table's options, and those that choose labels, groups and features."""
    add_table_options(parser)
    parser.add_argument("--label", metavar="COLUMN", help="the column that holds the classes")
    add = parser.add_argument_group("study").add_argument
    add("--classes", metavar="CLASS", **MANY, help="compare only these classes")
    add("--exact-labels", action="store_true", help="keep labels apart that differ only in case")
    add("--groups", metavar="COLUMN", help="the subject of each sample, where subjects repeat")
    add(
        "--no-groups",
        dest="groups",
        action="store_const",
        const=False,
        help="treat all samples as independent",
    )
    add(
        "--group-pattern",
        metavar="REGEX",
        help="the part of --groups, or of the sample ID, that names the subject: '^[^_]+'",
    )
    add("--features", metavar="FILE", type=InputFile, help="use only the features in this list")
    add("--annotations", metavar="FILE", type=InputFile, help="a table of readable feature names")


def read_table(args: argparse.Namespace, **overrides: Any) -> "Study":
    """Read DATA without labels, and say what was read."""
    return _read(adalda.read_table, args, _LAYOUT, overrides)


def read_study(args: argparse.Namespace, **overrides: Any) -> "Study":
    """Read the study, and say what was read. `overrides` are arguments of `read_study`."""
    return _read(adalda.read_study, args, (*_LAYOUT, *_STUDY), overrides)


def read_any(args: argparse.Namespace) -> "Study":
    """Read a study if the options or the files give its classes, and else a table. Say nothing."""
    if not any(getattr(args, name) not in (None, False) for name in _OF_CLASSES):
        table = adalda.read_table(**_options(args, (*_LAYOUT, "annotations")))
        if table.label is None and args.groups is None:
            return table
    return adalda.read_study(**_options(args, (*_LAYOUT, *_STUDY)))


def _read(reader: Any, args: argparse.Namespace, names: tuple[str, ...], overrides: Any) -> "Study":
    study = reader(**_options(args, names) | overrides)
    note(study.summary())
    return study


def _options(args: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    files = {"path": keywords(args, "data")["data"], "columns": list(given(args, Column))}
    return files | keywords(args, "samples", *names)
