"""The rows round a table's header and under its end: groups, units, other IDs and limits."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from adalda.data.gaps import CENSORED, Gap, has_reason, limits
from adalda.data.vocabulary import FEATURE_ROWS, SUMMARIES
from adalda.io.grid import Grid
from adalda.io.header import evened
from adalda.io.layout import Layout
from adalda.io.rows import Rows
from adalda.names import counted, folded, listing

_LIMIT = re.compile(r"uloq|loq|lod", re.IGNORECASE)
MOST_MARGIN_ROWS = 40


def with_upper_rows(
    header: list[str], body: Rows, above: Rows, line: int | None
) -> tuple[list[str], Rows, int]:
    """Move the upper rows of a header of several to the top of the body, and count them.

    `above` ends with the header. A name that it leaves blank may stand in the row over it.
    """
    own = len(above) - 1
    while own > 0 and [name for name in above.cells(own) if name] != [x for x in header if x]:
        own -= 1
    top = own
    while top and _heads_columns(above.cells(top - 1), len(header)):
        top -= 1
    if top == own or line:
        return header, body, 0
    upper = evened(above.take(range(top, own)), len(header), pad=True)
    over = upper.cells(len(upper) - 1)
    if not header[0] and not header[1]:
        header = [name or other for name, other in zip(header, over, strict=True)]
    rows = replace(body, joined=upper.joined + body.joined, lines=upper.lines + body.lines)
    return header, rows, len(upper)


def find_margins(grid: Grid, layout: Layout) -> NDArray:
    """Return which rows, in a table with a row for each sample, are no samples."""
    is_margin = np.zeros(grid.n_rows, dtype=bool)
    rows, is_text = range(grid.n_rows), grid.is_text_row
    for i in rows[:-1][:MOST_MARGIN_ROWS]:
        if not (is_text[i] or _title(grid, i) in FEATURE_ROWS) or _has_a_class(grid, i, layout):
            break
        is_margin[i] = True
    for i in rows[:0:-1][:MOST_MARGIN_ROWS]:
        title = _title(grid, i)
        if not (title in FEATURE_ROWS or title in SUMMARIES) or title in layout.keep:
            break
        is_margin[i] = True
    return is_margin


def without_margins(
    grid: Grid, is_margin: NDArray, title_column: int | None = None
) -> tuple[Grid, dict[str, NDArray]]:
    """Return the samples' rows, and each other row under its title.

    A cell such as ``<LOD`` gets its limit from the row of that name.
    """
    if not is_margin.any():
        return grid, {}
    rows = np.flatnonzero(is_margin).tolist()
    cells = grid.text(rows, range(len(grid.header)))
    own = (_title(grid, i) for i in rows) if title_column is None else cells[:, title_column]
    titles = dict(zip(rows, own, strict=True))
    stated: dict[str, NDArray] = {}
    for i, title in titles.items():
        if kind := _LIMIT.search(title):  # Each plate may have its own, of which the highest holds.
            stated[kind[0].lower()] = np.fmax(stated.get(kind[0].lower(), np.nan), grid.numbers[i])
    named = f": {listing(filter(None, titles.values()), 4)}" if any(titles.values()) else ""
    note = f"Skipped {counted(len(rows), 'row')} about the features{named}."
    samples = grid.take(np.flatnonzero(~is_margin))
    if stated and samples.n_rows:
        _fill_in_limits(samples, stated)
    margins = dict(zip(titles.values(), cells, strict=True))
    return replace(samples, notes=(*grid.notes, note)), margins


def _heads_columns(cells: list[str], width: int) -> bool:
    """A row of the header reaches across the table. A remark fills only its first few cells."""
    filled = [j for j, cell in enumerate(cells) if cell]
    if len(cells) < width or len(filled) < 3 or filled[-1] >= width or cells[0].startswith("#"):
        return False
    return 2 * len(filled) > width or filled[-1] >= len(filled)


def _title(grid: Grid, row: int) -> str:
    """A row's title is its first cell before the measurements."""
    sides = range(max(1, int((~grid.is_text).argmax())))
    return next(filter(None, grid.text([row], sides)[0]), "")


def _has_a_class(grid: Grid, row: int, layout: Layout) -> bool:
    """A row whose label is also that of a row of numbers is a sample, whatever its values."""
    columns = grid.columns(grid.find([folded(layout.label)] if layout.label else []))
    others = ~grid.is_text_row & (np.arange(grid.n_rows) > row)
    return any(cells[row] and cells[row] in cells[others] for cells in columns)


def _fill_in_limits(grid: Grid, stated: Mapping[str, NDArray]) -> None:
    numbers = grid.numbers
    lowest, highest = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    is_open = has_reason(numbers, *CENSORED)
    is_open[is_open] = np.isnan(limits(numbers[is_open]))
    for i in np.flatnonzero(is_open.any(axis=1)):
        columns = np.flatnonzero(is_open[i]).tolist()
        for j, cell in zip(columns, grid.text([i], columns)[0], strict=True):
            if not (kind := _LIMIT.search(cell)) or kind[0].lower() not in stated:
                continue
            limit, is_upper = stated[kind[0].lower()][j], kind[0].lower() == "uloq"
            # A limit that measured values pass is in another unit, or another plate's.
            if np.isfinite(limit) and not (highest[j] > limit if is_upper else lowest[j] < limit):
                numbers[i, j] = (Gap.ABOVE_LIMIT if is_upper else Gap.BELOW_LIMIT).cell(limit)
