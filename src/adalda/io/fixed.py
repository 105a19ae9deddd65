"""Making a table where the format says which cells are which, so that nothing is guessed."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.vocabulary import SUMMARIES, plain_name
from adalda.io.annotations import names_and_descriptions
from adalda.io.grid import Grid, refuse_losing_most, used_features
from adalda.io.layout import Layout
from adalda.io.rows import Rows
from adalda.names import distinct, listing


def features_in_rows(
    header: Sequence[str],
    body: Rows,
    layout: Layout,
    samples: Sequence[int],
    facts: Mapping[str, NDArray],
) -> Study:
    """Return the table of these columns. `facts` describe the rows, and the first names them."""
    _check_orientation(layout, "columns", body.source)
    if not len(samples) or not len(body):
        raise ValueError(f"{body.source} has no measurements under {listing(header, 4)}.")
    ids, names, notes = [header[j] for j in samples], next(iter(facts.values())), []
    if len(body) > 1 and names[-1] in SUMMARIES and names[-1] not in layout.keep:
        notes.append(f"Skipped the last row, {names[-1]!r}.")
        body, facts = body.take(range(len(body) - 1)), {k: x[:-1] for k, x in facts.items()}
    grid = Grid.parse(ids, body.select(samples), layout, has_names=False)
    features, readable = names_and_descriptions(facts, layout, guess=len(facts) == 2)
    grid.check(used_features(features, layout), ~layout.excludes(ids))
    return Study(
        X=np.ascontiguousarray(grid.numbers.T),
        samples=tuple(ids),
        feature_names=features,
        descriptions=readable,
        source=body.source,
        notes=(*grid.notes, *notes),
    )


def samples_in_rows(
    grid: Grid,
    layout: Layout,
    is_measured: NDArray,
    key: int,
    facts: Mapping[str, NDArray] | None = None,
) -> Study:
    """Return the table of these columns. `facts` describe all columns, and the first names them."""
    _check_orientation(layout, "rows", grid.source)
    # A lab may have added its own columns to the export.
    is_feature = is_measured & ~grid.is_text & [bool(name) for name in grid.header]
    is_feature[grid.find(layout.descriptive)] = False
    added = [grid.header[j] for j in np.flatnonzero(is_measured & grid.is_text) if grid.header[j]]
    notes = [f"Not features, being text: {listing(added)}."] * bool(added)
    refuse_losing_most(grid, is_feature)
    is_feature[layout.applicable(layout.keep, grid.header, "column")] = True
    if not is_feature.any() or not grid.n_rows:
        raise ValueError(f"{grid.source} has no measurements under {listing(grid.header, 4)}.")
    facts = facts or {"": np.array(grid.header, dtype=object)}
    features, readable = names_and_descriptions(
        {k: x[is_feature] for k, x in facts.items()}, layout
    )
    others = [int(j) for j in np.flatnonzero(~is_feature) if grid.header[j] or j == key]
    cells = grid.columns(others)
    ids = tuple(cells[others.index(key)])
    return Study(
        X=grid.values(is_feature, features, ids, layout),
        samples=ids,
        feature_names=features,
        columns=dict(zip(distinct(grid.header[j] for j in others), cells, strict=True)),
        descriptions=readable,
        source=grid.source,
        notes=(*grid.notes, *notes),
    )


def text_columns(header: Sequence[str], body: Rows, wanted: Sequence[str]) -> dict[str, NDArray]:
    """Return those of these columns that are there, whatever R has done to their names."""
    names = list(map(plain_name, header))
    present = [name for name in wanted if name in names]
    return dict(zip(present, body.columns(list(map(names.index, present))), strict=True))


def _check_orientation(layout: Layout, fixed: str, source: str) -> None:
    if layout.samples_in not in (None, fixed) and not layout.shared:
        raise ValueError(
            f"The format of {source} has its samples in {fixed}. Leave out `samples_in=`, or "
            "read it with `format='text'`."
        )
