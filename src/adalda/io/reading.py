"""The two ways in: a table, and a study with classes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from adalda.io.annotations import annotated
from adalda.io.files import read_data, read_sheet
from adalda.io.groups import find_groups
from adalda.io.labels import assign_classes
from adalda.io.layout import Layout
from adalda.io.sheet import Sheet
from adalda.io.study import Study
from adalda.io.table import Table
from adalda.names import REPEAT_MARK, counted, listing, locate, match
from adalda.rule import Model
from adalda.rule.features import Features

FilePath = str | os.PathLike


def read_table(
    path: FilePath,
    samples: FilePath | None = None,
    *,
    model: Model | None = None,
    annotations: FilePath | None = None,
    **layout: Any,
) -> Table:
    """Read a table of measurements in any known format.

    Parameters
    ----------
    path : path
    samples : path, optional
        A sample sheet or a CLS file.
    model : Model, optional
        The model that will score the table. Its features show how the table lies, its layer is
        the default, and samples that the sheet does not list are kept.
    annotations : path, optional
        A table of readable names for the features.
    **layout
        The fields of `Layout`.
    """
    known = Layout(**layout)
    if model is not None:
        known = replace(
            known,
            expected=(*model.panel.labels(), *model.reference.labels()),
            n_features=model.n_features,
            columns=(*known.columns, *model.preparation.covariates),
            layer=known.layer or model.layer,
        )
    sheet = None if samples is None else read_sheet(samples, known).keyed_by(known.id)
    table = _read(path, sheet, known, annotations)
    if layout.get("layer") and table.layer is None:
        raise ValueError(f"{table.source} holds one matrix only. Leave out --layer.")
    if model is not None and not table.has_feature_names:
        _check_width(table, model)
    return table


def read_study(
    path: FilePath,
    label: str | None = None,
    samples: FilePath | None = None,
    *,
    classes: Sequence[str] | None = None,
    exact_labels: bool = False,
    groups: str | Literal[False] | None = None,
    group_pattern: str | None = None,
    features: Sequence[str] | None = None,
    **options: Any,
) -> Study:
    """Read a table and its classes, and set aside the samples that have none.

    Parameters
    ----------
    path : path
    label : str, optional
        The column of classes, in the table or the sheet. A CLS file needs none.
    samples : path, optional
        A sample sheet or a CLS file.
    classes : sequence of str, optional
        The classes to compare.
    exact_labels : bool
        Whether labels that differ only in case or spacing are different classes.
    groups : str or False, optional
        The column of subjects. By default, one that is named so, or IDs that repeat.
    group_pattern : str, optional
        A regular expression for the subject's part of that column, or of the sample ID.
    features : sequence of str, optional
        The only features to keep.
    **options
        Further arguments of `read_table`.
    """
    columns = [*options.pop("columns", ()), *([groups] if groups else [])]
    table = read_table(path, samples, label=label, columns=columns, **options)
    label = _label_column(table, label)
    n_features_read = len(table.features)
    if features is not None:
        table = _restricted(table, features)
    table, y = assign_classes(table, label, classes, exact_labels)
    subjects, notes = find_groups(table, y, groups, group_pattern)
    return Study(table.noting(*notes), label, y, subjects, n_features_read)


def _read(path: FilePath, sheet: Sheet | None, layout: Layout, names: FilePath | None) -> Table:
    table, sheet = read_data(path, layout, sheet)
    if sheet is not None and sheet.by_position:  # Positions count the excluded samples too.
        table, sheet = sheet.attach(table, drop_unlisted=False), None
    table = _without_excluded(table, layout, [*sheet.columns] if sheet else [])
    if 0 in table.values.shape:
        raise ValueError(f"{table.source} has no samples or no features left to read.")
    if sheet is not None:
        table = sheet.attach(table, drop_unlisted=layout.expected is None)
    if names is not None:
        table = annotated(table, read_sheet(names, Layout(encoding=layout.encoding), pad=True))
    if table.descriptions:
        pairs = zip(table.features, table.descriptions, strict=True)
        descriptions = tuple("" if text == name else text for name, text in pairs)
        table = replace(table, descriptions=descriptions if any(descriptions) else None)
    if repeated := [name[:-2] for name in table.features if name.endswith(f"{REPEAT_MARK}2")]:
        table = table.noting(f"Repeated feature names are numbered in order: {listing(repeated)}.")
    return table


def _check_width(table: Table, model: Model) -> None:
    """Features that are named by position would match an array of any width."""
    by_position = model.panel.labels() == Features(model.panel.positions).labels()
    if by_position and len(table.features) != model.n_features:
        raise ValueError(
            f"{table.source} has {counted(len(table.features), 'feature')} and no names for them, "
            f"so the model needs all {model.n_features:,} of the training data. Check --samples-in."
        )


def _without_excluded(table: Table, layout: Layout, also_known: list[str]) -> Table:
    if not layout.exclude:
        return table
    bare = [name.rpartition(REPEAT_MARK)[0] or name for name in table.features]
    everything = [*table.features, *bare, *table.samples, *table.columns, *also_known]
    for pattern in layout.exclude:
        if layout.expected is None and not any(Layout(exclude=[pattern]).excludes(everything)):
            locate([pattern], list(dict.fromkeys(everything)), "feature, sample or column")
    features = np.array(layout.excludes(table.features)) | layout.excludes(bare)
    samples = np.array(layout.excludes(table.samples))
    for noun, names, out in [
        ("feature", table.features, features),
        ("sample", table.samples, samples),
    ]:
        if gone := [names[at] for at in np.flatnonzero(out)]:
            table = table.noting(f"Excluded {counted(len(gone), noun)}: {listing(gone)}.")
    return table.with_features(np.flatnonzero(~features)).with_samples(np.flatnonzero(~samples))


def _label_column(table: Table, label: str | None) -> str:
    if label is None and table.default_label:
        return table.default_label
    if label is None:
        n = len(table.samples)
        likely = [name for name, cells in table.columns.items() if 1 < len(set(cells)) <= n / 2]
        hint = (
            f"It might be {listing(likely, 12)}." if likely else "It may be in a --samples sheet."
        )
        raise ValueError(f"Name the column of classes with --label. {hint}")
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
        raise ValueError(f"{error} If the classes are in a sheet, give --samples.") from None


def _restricted(table: Table, features: Sequence[str]) -> Table:
    """Keep the features that are listed, by name or by readable name."""
    wanted = list(dict.fromkeys(features))
    found = dict(zip(wanted, match(wanted, table.features), strict=True))
    kept, lost = set(found.values()) - {-1}, {name for name, at in found.items() if at < 0}
    others = zip(table.features, table.descriptions or table.features, strict=True)
    matched = set()
    for j, (name, readable) in enumerate(others):
        if hits := lost & {readable, name.rpartition(REPEAT_MARK)[0]}:
            kept.add(j)
            matched |= hits
    if not kept:
        raise ValueError(
            f"None of the listed features, such as {listing(wanted[:3])}, is in {table.source}, "
            f"which has {listing(table.features, 3)}. Put one name on each line."
        )
    notes = [f"Kept {len(kept):,} of {counted(len(table.features), 'feature')}, as listed."]
    if absent := [name for name in wanted if name in lost and name not in matched]:
        notes.append(f"Listed, but not in the table: {listing(absent)}.")
    return table.with_features(sorted(kept)).noting(*notes)
