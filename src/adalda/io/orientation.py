"""Which way a table lies, and turning it so that each row is a sample."""

from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data.vocabulary import (
    COUNTERS,
    FEATURE_FACTS,
    FEATURE_IDS,
    FEATURE_ROWS,
    IDS,
    SUMMARIES,
)
from adalda.io.annotations import count_found, naming_column, readable_column
from adalda.io.grid import Grid
from adalda.io.identifiers import is_counter, is_numbering
from adalda.io.layout import Layout
from adalda.io.margins import MOST_MARGIN_ROWS
from adalda.io.quantities import choose_quantity, find_quantities
from adalda.io.sheet import Sheet
from adalda.names import counted, folded, listing

_NO_SAMPLES = FEATURE_FACTS | SUMMARIES | COUNTERS
_MOST_SIDE_COLUMNS = 40
_MOST_QUANTITY_COLUMNS = 10_000
_NEARLY_AS_MUCH = 0.75
# Chance alone seldom makes one side's levels three times as varied, in ten rows and ten columns.
_CLEARLY_MORE, _FEWEST_COMPARED, _MOST_COMPARED = 3, 10, 100


def samples_lie_in_rows(grid: Grid, layout: Layout, sheet: Sheet | None) -> bool:
    """Look for the model's features, the sheet's IDs and the label; failing all, guess."""
    if layout.samples_in:
        return layout.samples_in == "rows"
    header = grid.header
    is_empty = grid.empty_rows(int(grid.is_text.argmax()))
    if is_empty.any() and not is_empty.all():  # They are neither samples nor features.
        grid = grid.take(np.flatnonzero(~is_empty))
    if layout.feature_column and grid.find([folded(layout.feature_column)]):
        return False
    sides = [cells.tolist() for cells in grid.columns(_side_columns(grid))]
    if layout.expected:
        across, *down = count_found(layout.expected, [header, *sides])
        if across or max(down):
            return _weigh(grid, across, max(down), "The model's features")

    named = grid.find(layout.descriptive)
    in_header = bool(named) and not (named == [0] and 2 * len(set(header[1:])) <= len(header))
    if sheet is not None and not (sheet.by_position and in_header):
        in_columns = sheet.agreement(_sample_names(grid, layout))
        in_rows = max(map(sheet.agreement, sides))
        if max(in_rows, in_columns) > (len(sheet) / 4 if in_header else 0):
            return _weigh(grid, in_rows, in_columns, f"The samples of {sheet.source}")
    if in_header:
        # A table of lipids has a column "Class", and may have a row of that name too.
        label, rows = folded(layout.label or "?"), np.flatnonzero(grid.is_text_row)
        in_side = any(folded(sides[0][i]) == label for i in rows)
        return _weigh(grid, 1, in_side, f"The values of {layout.label!r}")
    if named or any(folded(name) in layout.descriptive for names in sides for name in names):
        return False
    if layout.label and sheet is None:  # It is misspelt: show the side that it was meant for.
        worded = [names[i] for names in sides for i in np.flatnonzero(grid.is_text_row)]
        near = get_close_matches(folded(layout.label), map(folded, header + worded), 1)
        if near or worded:
            return bool(near) and near[0] in map(folded, header)

    if (by_corner := _corner_names_samples(grid)) is not None:
        return by_corner
    if layout.n_features:
        width = (~grid.is_text).sum()
        return abs(width - layout.n_features) <= abs(grid.n_rows - layout.n_features)
    # Features outnumber the samples, and differ more in their levels than samples do.
    is_wide = grid.n_rows <= len(header)
    of_rows, of_columns = _spread_of_levels(grid)
    of_features, of_samples = (of_columns, of_rows) if is_wide else (of_rows, of_columns)
    if of_samples <= _CLEARLY_MORE * of_features:
        return is_wide
    # A sheet that matches neither side is the real fault, which joining it will show.
    if sheet is None and not (is_wide and _has_row_of_labels(grid)):
        raise _doubt(grid, "Its shape and its values point different ways")
    return not is_wide


def _weigh(grid: Grid, for_rows: float, for_columns: float, sought: str) -> bool:
    """Where both sides have about as much evidence, only the table's corner can settle it."""
    if min(for_rows, for_columns) < _NEARLY_AS_MUCH * max(for_rows, for_columns):
        return for_rows > for_columns
    if (by_corner := _corner_names_samples(grid)) is None:
        raise _doubt(grid, f"{sought} fit both of its sides")
    return by_corner


def _corner_names_samples(grid: Grid) -> bool | None:
    corner = next((name for name in grid.header if name not in COUNTERS), "")
    if corner in FEATURE_IDS or (corner in IDS and folded(corner) not in ("id", "name")):
        return corner not in FEATURE_IDS and not _has_row_of_labels(grid)
    return None


def _has_row_of_labels(grid: Grid) -> bool:
    titles = grid.text(np.flatnonzero(grid.is_text_row).tolist(), [0])[:, 0]
    return any(title and title not in FEATURE_ROWS for title in titles)


def _spread_of_levels(grid: Grid) -> tuple[float, float]:
    """Return how much the rows, and the columns, differ in the mean rank of their values."""
    rows, columns = (np.flatnonzero(~is_text) for is_text in (grid.is_text_row, grid.is_text))
    if (side := min(len(rows), len(columns), _MOST_COMPARED)) < _FEWEST_COMPARED:
        return 0.0, 0.0
    rows, columns = (x[np.linspace(0, len(x) - 1, side).astype(int)] for x in (rows, columns))
    values = np.nan_to_num(grid.numbers[np.ix_(rows, columns)])
    ranks = np.searchsorted(np.sort(values, axis=None), values)
    return ranks.mean(axis=1).std(), ranks.mean(axis=0).std()


def _doubt(grid: Grid, reason: str) -> ValueError:
    down, across = listing(grid.columns([0])[0], 3), listing(_sample_names(grid, Layout()), 3)
    return ValueError(
        f"{grid.source} may lie either way. {reason}. The samples are {down} with "
        f"`samples_in='rows'`, or {across} with `samples_in='columns'`."
    )


def turned(
    grid: Grid, layout: Layout, sheet: Sheet | None
) -> tuple[Grid, NDArray | None, str | None]:
    """Return the transposed grid, whose first column is the old header.

    Readable names follow, and the quantity that was chosen if each sample has several.
    """
    asked = layout.applicable([layout.feature_column], grid.header, "column")
    positions = sorted({*_side_columns(grid), *asked})
    sides = dict(zip(positions, grid.columns(positions), strict=True))
    listed = {*layout.keep, *(sheet.ids if sheet else ())}
    key = asked[0] if asked else _name_column(grid, sides, layout, listed)
    if key is not None and grid.header[key] in (layout.expected or ()):
        raise ValueError(
            f"{grid.source} has no header: it starts with the feature {grid.header[key]!r}. "
            "Add a first line that names the samples."
        )
    names = np.array([f"x{i}" for i in range(grid.n_rows)], object) if key is None else sides[key]
    facts = _describes_features(grid, key, listed)
    # A gene may have an ID but no symbol, and a row of labels may have its name in another column.
    for j in positions:
        if facts[j] and j != key:
            holds_ids = grid.header[j] in FEATURE_IDS or "entrez" in grid.header[j].lower()
            names = np.where((names == "") & (grid.is_text_row | holds_ids), sides[j], names)
    # pandas gives the title of the names a row of its own, under a header of several.
    for i in range(min(grid.n_rows, MOST_MARGIN_ROWS)):
        if names[i] in FEATURE_IDS and not any(grid.text([i], np.flatnonzero(~facts).tolist())[0]):
            names[i] = ""
    notes, layer = [*grid.notes, "Samples are in columns (`samples_in=`)."], None
    if others := [grid.header[j] for j in np.flatnonzero(facts) if j != key and grid.header[j]]:
        notes.append(f"Not samples: {counted(len(others), 'column')}, {listing(others)}.")
    if quantities := _quantities(grid.header, facts, layout):
        layer, note = choose_quantity(list(quantities), layout)
        notes.append(note)
        facts = ~np.isin(np.arange(len(facts)), list(quantities[layer].values()))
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

    readable = readable_column(
        {grid.header[j]: sides[j] for j in positions if grid.is_text[j] and j != key}
    )
    header = ["" if key is None else grid.header[key], *names]
    result = Grid(header, numbers, is_word, text, place, grid.source, tuple(notes))
    return result, None if readable is None else np.concatenate([[""], readable]), layer


def _side_columns(grid: Grid) -> list[int]:
    """The columns that may name the rows: the first two, and those of text."""
    is_side = grid.is_text | (np.arange(len(grid.header)) < 2)
    is_side[:10] |= np.array([name in IDS or name in FEATURE_IDS for name in grid.header[:10]])
    return np.flatnonzero(is_side)[:_MOST_SIDE_COLUMNS].tolist()


def _sample_names(grid: Grid, layout: Layout) -> list[str]:
    header = grid.header
    is_narrow = len(header) <= _MOST_QUANTITY_COLUMNS
    if is_narrow and (found := _quantities(header, grid.is_text, layout)):
        return list(next(iter(found.values())))
    return [name for j, name in enumerate(header) if j and name and not grid.is_text[j]]


def _quantities(header: list[str], is_fact: NDArray, layout: Layout) -> dict[str, dict[str, int]]:
    """Return the columns of each quantity, if the samples have more than one."""
    names = np.where(is_fact, "", np.array(header, dtype=object)).tolist()
    found = find_quantities(names, Layout())
    is_several = len(found) > 1 and set.intersection(*map(set, found.values()))
    return find_quantities(names, layout) if is_several else {}


def _name_column(
    grid: Grid, sides: dict[int, NDArray], layout: Layout, samples: set[str]
) -> int | None:
    """Choose the column that names the features, if any does."""
    if (expected := naming_column(sides, layout.expected)) is not None:
        return expected
    varied = [j for j, cells in sides.items() if 2 * len(set(cells)) > len(cells)]
    for j in varied:
        name = grid.header[j]
        may_name = grid.is_text[j] or not name or name in FEATURE_IDS or name in IDS
        if may_name and name not in samples and not is_numbering(sides[j][~grid.is_text_row]):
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
        elif name in _NO_SAMPLES:
            facts[j] = True
        elif j == 0:
            measured = grid.numbers[~np.isnan(grid.numbers[:, 0]), 0]
            facts[j] |= len(measured) > 2 and is_counter(measured)
    if key is not None:
        facts[key] = True
    return facts
