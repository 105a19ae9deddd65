"""The two ways in: a table, and a study with classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from adalda.data import Study
from adalda.data.joining import join
from adalda.data.leaks import find_codes
from adalda.io.annotations import annotated_tables
from adalda.io.assays import (
    FilePath,
    Paths,
    check_options_used,
    joint_layer,
    name_files,
    read_alike,
    with_common_ids,
)
from adalda.io.files import read_data, read_names, read_sheet
from adalda.io.groups import with_groups
from adalda.io.identifiers import filled_ids
from adalda.io.labels import assign_classes
from adalda.io.layout import Layout
from adalda.io.quantities import QUANTITIES, column_names
from adalda.io.selection import check_exclusions, restricted, without_excluded
from adalda.io.sheet import Sheet
from adalda.names import REPEAT_MARK, folded, listing, locate

if TYPE_CHECKING:
    from adalda.model import Model


def read_table(
    path: Paths,
    samples: FilePath | None = None,
    *,
    model: "Model | Study | None" = None,
    annotations: FilePath | None = None,
    **layout: Any,
) -> Study:
    """Read a table of measurements in any known format.

    Parameters
    ----------
    path : path, list of paths, or mapping of assay name to path
        Several files are assays of the same samples, and are joined by sample ID.
    samples : path, optional
        A sample sheet or a CLS file.
    model : Model or Study, optional
        The model that will score the table, or its training study. Its features show how the
        table lies and which assay it is, its layer is the default, and samples that the sheet
        does not list are kept.
    annotations : path, optional
        A table of readable names for the features.
    **layout
        The fields of `Layout`.

    Returns
    -------
    Study
        With no classes.

    Examples
    --------
    >>> adalda.read_table("study.csv")
    Study(60 samples, 50 features)
    """
    files, declared = name_files(path)
    known = asked = Layout(**layout, shared=len(files) > 1)
    if model is not None:
        from adalda.io.training import Training  # It loads all that a model is made of.

        training = Training.of(model)
        known = training.guide(known)
    sheet = None if samples is None else read_sheet(samples, known).keyed_by(known.id)

    seen: list[str] = []
    if sheet is None and len(files) > 1:
        tables = read_alike(
            files, lambda file, ids: _read(file, ids, known, seen, attach=False), known
        )
    else:
        tables = {name: _read(file, sheet, known, seen) for name, file in files.items()}
    parts = list(tables.values())
    if model is None:
        check_exclusions(asked.exclude, seen)
    check_options_used(parts, asked, sheet, seen)
    if annotations is not None:
        names = read_sheet(annotations, Layout(encoding=known.encoding), pad=True)
        tables = annotated_tables(tables, names)
    if model is not None:
        tables = training.identify(tables, declared)

    if len(tables) > 1:
        table = join(with_common_ids(tables, sheet), known.label)
    else:
        [table] = tables.values()
    table = replace(
        _tidied(table),
        layer=joint_layer(parts, known) if known.shared else table.layer,
        files=tuple(str(x) for x in (*files.values(), samples, annotations) if x is not None),
    )
    return table if model is None else training.ready(table, known)


def read_study(
    path: Paths,
    label: str | None = None,
    samples: FilePath | None = None,
    *,
    classes: Sequence[str] | None = None,
    exact_labels: bool = False,
    groups: str | Literal[False] | None = None,
    group_pattern: str | None = None,
    features: Sequence[str] | FilePath | None = None,
    **options: Any,
) -> Study:
    """Read a table and its classes, and set aside the samples that have none.

    Parameters
    ----------
    path : path, list of paths, or mapping of assay name to path
        Several files are assays of the same samples, and are joined by sample ID.
    label : str, optional
        The column of classes, in the table or the sheet. A CLS file needs none.
    samples : path, optional
        A sample sheet or a CLS file.
    classes : sequence of str, optional
        The classes to compare.
    exact_labels : bool
        Whether labels that differ only in case or spacing are different classes.
    groups : str or False, optional
        The column of subjects. By default, replicates are found from the IDs, the columns and
        the values. False treats all samples as independent.
    group_pattern : str, optional
        A regular expression for the subject's part of that column, or of the sample ID.
    features : sequence of str, or path, optional
        The only features to keep, or a file that lists them.
    **options
        Further arguments of `read_table`.

    Returns
    -------
    Study

    Examples
    --------
    >>> adalda.read_study("study.csv", "status", exclude=["gene4*"])
    Study(60 samples, 39 features, 2 classes)
    """
    columns = [*options.pop("columns", ()), *([groups] if groups else [])]
    table = read_table(path, samples, label=label, columns=columns, **options)
    label = _label_column(table, label)
    n_features_read = len(table.features)
    listed = read_names(features) if isinstance(features, FilePath) else features
    if listed is not None:
        table = restricted(table, listed)
    table, y = assign_classes(table, label, classes, exact_labels)
    study = replace(table, y=y, label=label, n_features_read=n_features_read)
    study = replace(study, codes=find_codes(study, [*options.get("keep", ()), *(listed or ())]))
    return with_groups(study, groups, group_pattern)


def _read(
    path: FilePath, given: Sheet | None, layout: Layout, seen: list[str], attach: bool = True
) -> Study:
    """Read one file, and add all its names to `seen`.

    A sheet that is not to be attached only says which samples to look for.
    """
    table, sheet = read_data(path, layout, given)
    seen += [*table.features, *table.samples, *table.columns, *(sheet.columns if sheet else ())]
    if layout.exclude and table.layer in QUANTITIES:
        seen += column_names(table.samples)
    table = _named_by(table, layout.id)
    if sheet is given and not attach:
        sheet = None
    if sheet is not None and sheet.by_position:  # Positions count the excluded samples too.
        table, sheet = sheet.attach(table, drop_unlisted=False), None
    table = without_excluded(table, layout)
    if 0 in table.X.shape:
        raise ValueError(f"{table.source} has no samples or no features left to read.")
    if sheet is not None:
        table = sheet.attach(table, drop_unlisted=layout.expected is None)
    return table


def _named_by(table: Study, column: str | None) -> Study:
    """Take the IDs from this column, if the table has it. It may be the sheet's alone."""
    for name, cells in table.columns.items():
        if column and folded(name) == folded(column):
            return replace(table, samples=filled_ids(cells), has_ids=True)
    return table


def _tidied(table: Study) -> Study:
    if table.descriptions:
        pairs = zip(table.features, table.descriptions, strict=True)
        descriptions = tuple("" if text == name else text for name, text in pairs)
        table = replace(table, descriptions=descriptions if any(descriptions) else None)
    if repeated := [name[:-2] for name in table.features if name.endswith(f"{REPEAT_MARK}2")]:
        table = table.noting(f"Repeated feature names are numbered in order: {listing(repeated)}.")
    return table


def _label_column(table: Study, label: str | None) -> str:
    if label is None and table.label:
        return table.label
    if label is None:
        n = len(table.samples)
        likely = [name for name, cells in table.columns.items() if 1 < len(set(cells)) <= n / 2]
        hint = f"might be {listing(likely, 12)}" if likely else "may be in a sheet (`samples=`)"
        raise ValueError(f"Name the column of classes with `label=`. It {hint}.")
    names = list(table.columns)
    if not names:
        table.column(label)
    # A label of numbers that is misspelt has passed for a feature.
    names += table.features[:20] + table.features[20:][-20:]
    try:
        return names[locate([label], names, "column")[0]]
    except ValueError as error:
        if any(len(set(cells)) < len(cells) for cells in table.columns.values()):
            raise
        raise ValueError(f"{error} If the classes are in a sheet, give `samples=`.") from None
