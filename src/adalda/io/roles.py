"""Sorting a grid's columns into IDs, features and all else, which makes it a table."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.notation import as_numbers
from adalda.data.vocabulary import FEATURE_IDS, IDS
from adalda.io.annotations import readable_column
from adalda.io.grid import Grid, refuse_losing_most, used_features
from adalda.io.identifiers import filled_ids, is_bookkeeping, settled_id_column
from adalda.io.layout import Layout
from adalda.io.margins import find_margins, without_margins
from adalda.io.orientation import samples_lie_in_rows, turned
from adalda.io.rows import spread
from adalda.io.sheet import Sheet
from adalda.names import distinct, folded, listing


def interpret(grid: Grid, layout: Layout, sheet: Sheet | None) -> Study:
    """Return the table that a grid of unknown layout holds."""
    _refuse_lack_of_header(grid, layout, sheet)
    whole, asked = grid, layout
    if in_rows := samples_lie_in_rows(grid, layout, sheet):
        if layout.feature_column and not layout.shared:
            raise ValueError(
                f"{grid.source} has its features in columns. Leave out `feature_column=`."
            )
        grid, margins = without_margins(grid, find_margins(grid, layout))
        readable, layer = readable_column(margins), None
    else:
        features = [name for name in layout.keep if name not in grid.header]
        grid, readable, layer = turned(grid, layout, sheet)
        layout = replace(layout, keep=features)
    if not grid.n_rows or not (is_feature := _is_feature(grid, layout, sheet)).any():
        raise ValueError(
            f"{grid.source} has no measurements under the header {listing(grid.header, 4)}. "
            "Check the file, and its `separator=`, `decimal=` and `header_line=`."
        )
    refuse_losing_most(grid, is_feature)

    def has_cells(j: np.intp) -> bool:
        return bool(grid.is_word[:, j].any()) or not np.isnan(grid.numbers[:, j]).all()

    others = [int(j) for j in np.flatnonzero(~is_feature) if grid.header[j] or has_cells(j)]
    names = distinct(grid.header[j] or f"column {j + 1}" for j in others)
    columns = dict(zip(names, grid.columns(others), strict=True))
    unnamed = {name for name, j in zip(names, others, strict=True) if not grid.header[j]}
    if sheet is not None and sheet.id and folded(sheet.id) not in map(folded, names):
        layout = replace(layout, id=None)  # It names the sheet's column alone.
    key = _id_column(columns, unnamed, layout, grid.source)
    if in_rows and key is not None and "" in columns[key]:
        is_empty = whole.empty_rows(others[names.index(key)])
        if is_empty.any() and not is_empty.all():
            # Such a row may have hidden a counter, or the rows of limits under it.
            return interpret(whole.take(np.flatnonzero(~is_empty)), asked, sheet)

    numbered = tuple(str(i + 1) for i in range(grid.n_rows))
    samples = numbered if key is None else filled_ids(columns[key])
    features = [grid.header[j] for j in np.flatnonzero(is_feature)]
    notes = list(grid.notes)
    if key is None:
        notes.append("No column of IDs (`id=`): the samples are numbered.")
    elif key not in unnamed and key != grid.header[0]:
        notes.append(f"Sample IDs are in {key!r} (`id=`).")
    if aside := [name for name in names if name != key and folded(name) not in layout.descriptive]:
        notes.append(f"Not features, being text, IDs or design (`keep=`): {listing(aside)}.")
    return Study(
        X=grid.values(is_feature, features, samples, layout),
        samples=samples,
        feature_names=distinct(features),
        columns=columns,
        descriptions=None if readable is None else tuple(readable[is_feature]),
        layer=layer,
        has_ids=key is not None,
        source=grid.source,
        notes=tuple(notes),
    )


def _is_feature(grid: Grid, layout: Layout, sheet: Sheet | None) -> NDArray:
    is_feature = ~grid.is_text & ~is_bookkeeping(grid)
    described = layout.descriptive | {folded(name) for name in (sheet.columns if sheet else ())}
    if layout.expected:
        is_feature |= used_features(grid.header, layout)
        described -= set(map(folded, layout.expected))
    is_feature[grid.find(described)] = False
    if layout.keep:
        is_feature[layout.applicable(layout.keep, grid.header, "column")] = True
    return is_feature


def _id_column(
    columns: dict[str, NDArray], unnamed: set[str], layout: Layout, source: str
) -> str | None:
    if named := layout.applicable([layout.id], list(columns), "column"):
        return list(columns)[named[0]]
    label = folded(layout.label or "")
    others = {name: cells for name, cells in columns.items() if folded(name) != label}
    return settled_id_column(others, unnamed, source)


def _refuse_lack_of_header(grid: Grid, layout: Layout, sheet: Sheet | None) -> None:
    """Numbers can name features, as masses do, but are then unlike the values under them."""
    columns = list(spread(np.flatnonzero(~grid.is_text).tolist(), 50))
    names = as_numbers(grid.header[j] for j in columns)[0]
    if layout.header_line or grid.n_rows < 3 or len(columns) < 2 or np.isnan(names).any():
        return
    corner, values = grid.header[0], grid.numbers[:, columns]
    is_inside = (np.fmin.reduce(values) <= names) & (names <= np.fmax.reduce(values))
    is_sorted = len(names) > 3 and len(set(np.sign(np.diff(names)))) == 1
    is_title = (
        not corner or corner in IDS or corner in FEATURE_IDS or folded(corner) in layout.descriptive
    )
    is_listed = sheet is not None and sheet.lists(grid.header[1:]).mean() > 0.5
    if is_inside.mean() > 0.5 and not (is_sorted or is_title or is_listed):
        raise ValueError(
            f"{grid.source} seems to have no header: it starts with {listing(grid.header, 4)}. "
            "Add a line of names, or give `header_line=` if these are the names."
        )
