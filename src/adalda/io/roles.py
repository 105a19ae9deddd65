"""Sorting a grid's columns into IDs, features and all else, which makes it a table."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.io.grid import Grid, used_features
from adalda.io.identifiers import id_column, is_bookkeeping
from adalda.io.layout import Layout
from adalda.io.orientation import samples_lie_in_rows, turned
from adalda.io.sheet import Sheet
from adalda.names import counted, distinct, folded, listing


def interpret(grid: Grid, layout: Layout, sheet: Sheet | None) -> Study:
    """Return the table that a grid of unknown layout holds."""
    readable = None
    if not samples_lie_in_rows(grid, layout, sheet):
        features = [name for name in layout.keep if name not in grid.header]
        grid, readable = turned(grid, layout, sheet)
        layout = replace(layout, keep=features)
    if not grid.n_rows:
        raise _no_measurements(grid)
    is_feature = _is_feature(grid, layout, sheet)
    if not is_feature.any():
        raise _no_measurements(grid)

    has_cells = grid.is_word.any(axis=0) | ~np.isnan(grid.numbers).all(axis=0)
    others = [int(j) for j in np.flatnonzero(~is_feature) if grid.header[j] or has_cells[j]]
    names = distinct(grid.header[j] or f"column {j + 1}" for j in others)
    columns = dict(zip(names, grid.columns(others), strict=True))
    unnamed = {name for name, j in zip(names, others, strict=True) if not grid.header[j]}
    if sheet is not None and sheet.id and folded(sheet.id) not in map(folded, names):
        layout = replace(layout, id=None)  # It names the sheet's column alone.
    key, samples = _sample_ids(columns, unnamed, layout, grid.n_rows)
    _refuse_long_format(grid, columns, samples, int(is_feature.sum()))

    features = [grid.header[j] for j in np.flatnonzero(is_feature)]
    checked = is_feature.copy()
    checked[is_feature] = used_features(features, layout)
    grid.check(~np.array(layout.excludes(samples)), checked)

    notes = list(grid.notes)
    if key is None:
        notes.append("No column of IDs (`id=`): the samples are numbered.")
    elif key not in unnamed and key != grid.header[0]:
        notes.append(f"Sample IDs are in {key!r} (`id=`).")
    if aside := [name for name in names if name != key and folded(name) not in layout.descriptive]:
        notes.append(f"Not features, being text, IDs or design (`keep=`): {listing(aside)}.")
    return Study(
        X=np.ascontiguousarray(grid.numbers[:, _as_slice(is_feature)]),
        samples=samples,
        feature_names=distinct(features),
        columns=columns,
        descriptions=None if readable is None else tuple(readable[is_feature]),
        has_ids=key is not None,
        source=grid.source,
        notes=tuple(notes),
    )


def features_in_rows(
    grid: Grid, layout: Layout, features: NDArray, first_sample: int, **known: object
) -> Study:
    """Return the table of a format whose layout is fixed. `known` are further fields."""
    samples = grid.header[first_sample:]
    if not samples:
        raise _no_measurements(grid)
    checked = ~np.array([True] * first_sample + layout.excludes(samples))
    grid.check(used_features(features.tolist(), layout), checked)
    values = np.ascontiguousarray(grid.numbers[:, first_sample:].T)
    table = Study(values, tuple(samples), distinct(features), source=grid.source, notes=grid.notes)
    return replace(table, **known)  # type: ignore[arg-type]


def _is_feature(grid: Grid, layout: Layout, sheet: Sheet | None) -> NDArray:
    is_feature = ~grid.is_text & ~is_bookkeeping(grid)
    if layout.expected:
        is_feature |= used_features(grid.header, layout)
    described = layout.descriptive | {folded(name) for name in (sheet.columns if sheet else ())}
    if layout.expected:
        described -= set(map(folded, layout.expected))
    if described:
        is_feature &= np.array([folded(name) not in described for name in grid.header])
    if layout.keep:
        is_feature[layout.applicable(layout.keep, grid.header, "column")] = True
    return is_feature


def _sample_ids(
    columns: dict[str, NDArray], unnamed: set[str], layout: Layout, n: int
) -> tuple[str | None, tuple[str, ...]]:
    key: str | None
    if named := layout.applicable([layout.id] if layout.id else [], list(columns), "column"):
        key = list(columns)[named[0]]
    else:
        label = folded(layout.label or "")
        key = id_column({k: v for k, v in columns.items() if folded(k) != label}, unnamed)
    if key is None:
        return None, tuple(str(i + 1) for i in range(n))
    return key, tuple(cell or f"row {i + 1}" for i, cell in enumerate(columns[key]))


def _refuse_long_format(
    grid: Grid, columns: dict[str, NDArray], samples: tuple[str, ...], n_features: int
) -> None:
    """A table with a row for each sample and feature would pass for many samples of one."""
    repeats = min(Counter(samples).values())
    if repeats < 5 or n_features > 6:
        return
    for name, cells in columns.items():
        if len(set(cells)) == repeats and len(set(zip(samples, cells, strict=True))) == len(cells):
            raise ValueError(
                f"{grid.source} has a row for each sample and each {name!r}. Pivot it, so that "
                f"each of the {counted(len(set(samples)), 'sample')} has one row."
            )


def _as_slice(mask: NDArray) -> slice | NDArray:
    """Index a run of columns by a slice, which is several times as quick."""
    chosen = np.flatnonzero(mask)
    return slice(chosen[0], chosen[-1] + 1) if np.ptp(chosen) + 1 == len(chosen) else chosen


def _no_measurements(grid: Grid) -> ValueError:
    return ValueError(
        f"{grid.source} has no measurements under the header {listing(grid.header, 4)}. "
        "Check the file, and its `separator=`, `decimal=` and `header_line=`."
    )
