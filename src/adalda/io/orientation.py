"""Which way a table lies, and turning it so that each row is a sample."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data.vocabulary import COUNTERS, FEATURE_FACTS, FEATURE_IDS, IDS, SUMMARIES
from adalda.io.annotations import readable_column
from adalda.io.grid import Grid
from adalda.io.identifiers import is_counter, is_numbering
from adalda.io.layout import Layout
from adalda.io.sheet import Sheet
from adalda.names import counted, distinct, folded, listing, match

_MOST_SIDE_COLUMNS = 30


def samples_lie_in_rows(grid: Grid, layout: Layout, sheet: Sheet | None) -> bool:
    """Look for the model's features, the label and the sheet's IDs; failing all, guess."""
    if layout.samples_in:
        return layout.samples_in == "rows"
    header = grid.header
    sides = [cells.tolist() for cells in grid.columns(_side_columns(grid))]
    if layout.expected:
        across, *down = (_found(layout.expected, names) for names in [header, *sides])
        if across or max(down):
            return across >= max(down)

    in_header = [j for j, name in enumerate(header) if folded(name) in layout.descriptive]
    if in_header and not (in_header == [0] and 2 * len(set(header[1:])) <= len(header)):
        return True
    if sheet is not None:
        in_columns, in_rows = sheet.agreement(_sample_names(grid)), max(map(sheet.agreement, sides))
        if in_rows != in_columns:
            return in_rows > in_columns
    if in_header or any(folded(name) in layout.descriptive for names in sides for name in names):
        return False
    if layout.label and sheet is None:  # It is misspelt: show the side that it was meant for.
        worded = [names[i] for names in sides for i in np.flatnonzero(_is_text_row(grid))]
        near = get_close_matches(folded(layout.label), map(folded, header + worded), 1)
        if near or worded:
            return bool(near) and near[0] in map(folded, header)

    corner = next((name for name in header if name not in COUNTERS), "")
    if corner in FEATURE_IDS or (corner in IDS and folded(corner) not in ("id", "name")):
        return corner not in FEATURE_IDS and not _is_text_row(grid).any()
    if layout.n_features:
        return abs((~grid.is_text).sum() - layout.n_features) <= abs(
            grid.n_rows - layout.n_features
        )
    return grid.n_rows <= len(header)


def turned(grid: Grid, layout: Layout, sheet: Sheet | None) -> tuple[Grid, NDArray | None]:
    """Return the transposed grid, whose first column is the old header, and readable names."""
    positions = _side_columns(grid)
    sides = dict(zip(positions, grid.columns(positions), strict=True))
    listed = {*layout.keep, *(sheet.ids if sheet else ())}
    key = _name_column(grid, sides, layout, listed)
    if key is not None and grid.header[key] in (layout.expected or ()):
        raise ValueError(
            f"{grid.source} has no header: it starts with the feature {grid.header[key]!r}. "
            "Add a first line that names the samples."
        )
    names = np.array([f"x{i}" for i in range(grid.n_rows)], object) if key is None else sides[key]
    facts = _describes_features(grid, key, listed)
    for j in positions:  # The name of a row of labels may stand in another column.
        if facts[j] and j != key:
            names = np.where((names == "") & _is_text_row(grid), sides[j], names)
    samples = np.flatnonzero(~facts)
    ids = np.array(grid.header, dtype=object)[samples]

    def text(rows: Any, columns: Any) -> NDArray:
        rows, wanted = list(rows), np.asarray(columns, dtype=int)
        cells = grid.text(np.maximum(wanted - 1, 0), samples[rows].tolist()).T
        cells[:, wanted == 0] = ids[rows, None]
        return cells

    def place(i: int, j: int) -> str:
        return grid.place(j - 1, samples[i]) if j else f"{grid.source}, header"

    numbers = np.empty((len(samples), 1 + grid.n_rows), dtype=grid.numbers.dtype)
    is_word = np.ones(numbers.shape, dtype=bool)
    numbers[:, 0] = np.nan
    numbers[:, 1:], is_word[:, 1:] = grid.numbers[:, samples].T, grid.is_word[:, samples].T

    notes = [*grid.notes, "Samples are in columns (`samples_in=`)."]
    if others := [grid.header[j] for j in np.flatnonzero(facts) if j != key and grid.header[j]]:
        notes.append(f"Not samples: {counted(len(others), 'column')}, {listing(others)}.")
    readable = readable_column(
        {grid.header[j]: sides[j] for j in positions if grid.is_text[j] and j != key}
    )
    header = ["" if key is None else grid.header[key], *names]
    result = Grid(header, numbers, is_word, text, place, grid.source, tuple(notes))
    return result, None if readable is None else np.concatenate([[""], readable])


def _side_columns(grid: Grid) -> list[int]:
    """The columns that may name the rows: the first two, and those of text."""
    is_side = grid.is_text | (np.arange(len(grid.header)) < 2)
    is_side[:10] |= np.array([name in IDS or name in FEATURE_IDS for name in grid.header[:10]])
    return np.flatnonzero(is_side)[:_MOST_SIDE_COLUMNS].tolist()


def _sample_names(grid: Grid) -> list[str]:
    return [name for j, name in enumerate(grid.header) if j and name and not grid.is_text[j]]


def _is_text_row(grid: Grid) -> NDArray:
    return 2 * grid.is_word[:, ~grid.is_text].sum(axis=1) > max(1, (~grid.is_text).sum())


def _found(expected: Sequence[str], names: Sequence[str]) -> int:
    return sum(at >= 0 for at in match(expected[:300], distinct(names)))


def _name_column(
    grid: Grid, sides: dict[int, NDArray], layout: Layout, samples: set[str]
) -> int | None:
    """Choose the column that names the features, if any does."""
    if layout.expected:
        found = {j: _found(layout.expected, cells.tolist()) for j, cells in sides.items()}
        if any(found.values()):
            return max(found, key=found.__getitem__)
    varied = [j for j, cells in sides.items() if 2 * len(set(cells)) > len(cells)]
    for j in varied:
        name = grid.header[j]
        may_name = grid.is_text[j] or not name or name in FEATURE_IDS or name in IDS
        if may_name and name not in samples and not is_numbering(sides[j]):
            return j
    if not grid.header[0] and 1 in varied and grid.header[1] in FEATURE_FACTS:
        return 1  # A mass names a feature better than a row counter does.
    others = [j for j in [*varied, *sides] if grid.is_text[j] or (j == 0 and any(sides[j]))]
    return next((j for j in others if grid.is_text[j] or grid.header[j] not in samples), None)


def _describes_features(grid: Grid, key: int | None, samples: set[str]) -> NDArray:
    """Return which columns are not samples."""
    is_empty = np.isnan(grid.numbers).all(axis=0)
    facts = grid.is_text.copy()
    for j, name in enumerate(grid.header):
        if not name:
            facts[j] |= is_empty[j] or j < 2
        elif name in samples:
            facts[j] = False
        elif any(name in kind for kind in (FEATURE_FACTS, SUMMARIES, COUNTERS)):
            facts[j] = True
        elif j == 0:
            measured = grid.numbers[~np.isnan(grid.numbers[:, 0]), 0]
            facts[j] |= len(measured) > 2 and is_counter(measured)
    if key is not None:
        facts[key] = True
    return facts
