"""Telling IDs and row counters from measurements, and choosing the column that names samples."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from adalda.data.notation import all_numbers
from adalda.data.vocabulary import COUNTERS, COUNTS_ROWS, DESIGN, IDS, SUBJECTS, SUMMARIES
from adalda.io.grid import Grid

# Whole numbers fall in rising order by chance too often in fewer rows, or among all the genes.
_FEWEST_RISING = 8
_EDGE = 3
# Columns that describe the samples stand this near to either end of a table of genes.
_MOST_DESCRIPTIVE = 500
# STAR writes its totals above the genes, and HTSeq below.
_SUMMARY_ROWS = 6


def is_counter(numbers: NDArray) -> bool:
    """Whether these are whole numbers that count up in steps of one."""
    return bool(numbers[0] == np.round(numbers[0]) and (np.diff(numbers) == 1).all())


def is_numbering(cells: NDArray, named_so: bool = False) -> bool:
    """Whether a column of text is a counter, or any numbers under a name that suggests one."""
    numbers = all_numbers(cells)
    return numbers is not None and (named_so or (len(cells) > 1 and is_counter(numbers)))


def is_bookkeeping(grid: Grid) -> NDArray:
    """Return which columns of numbers name, count or sum up the samples, and measure nothing."""
    numbers, n, p = grid.numbers, grid.n_rows, len(grid.header)
    found = np.array([not name for name in grid.header])
    for j, name in enumerate(grid.header[:_SUMMARY_ROWS]):
        found[j] |= (j < _EDGE and name in IDS) or (name.startswith("N_") and name in SUMMARIES)
    found[-_SUMMARY_ROWS:] |= np.array([name in SUMMARIES for name in grid.header[-_SUMMARY_ROWS:]])
    head = numbers[:20]
    is_whole = ((head == np.round(head)) | np.isnan(head)).all(axis=0)
    measured = np.flatnonzero(~grid.is_text)
    edges = {*measured[:_EDGE].tolist(), *measured[-1:].tolist()}
    spans_rows = (numbers[-1] == numbers[0] + n - 1) & (n >= _FEWEST_RISING)
    for j in np.flatnonzero(is_whole & ~grid.is_text).tolist():
        name = grid.header[j]
        if j in edges:
            found[j] |= _counts_samples(name, numbers[:, j], j == 0, is_whole[measured].mean())
        elif spans_rows[j]:
            found[j] |= is_counter(numbers[:, j])
        if min(j, p - j) < _MOST_DESCRIPTIVE or name[-2:].lower() == "id":
            found[j] |= name in IDS or name in DESIGN or name in COUNTERS
    return found


def id_column(columns: Mapping[str, NDArray], blank_names: set[str]) -> str | None:
    """Return the column that best names the samples, if any does."""

    def rank(position: int, name: str) -> tuple[int, bool]:
        cells = columns[name]
        filled = [cell for cell in cells if cell]
        if 2 * len(filled) <= len(cells) or name in DESIGN or name in SUMMARIES:
            return 0, False
        unique = len(set(filled)) == len(filled)
        unnamed = name in blank_names or name in COUNTERS or name in COUNTS_ROWS
        counts = is_numbering(cells, unnamed)
        named = name in IDS and not unnamed
        first = position == 0 or unnamed
        tiers = [
            unique and named and not counts and name not in SUBJECTS,
            unique and (first or named) and not counts,
            unique and named,
            named or (first and not counts and 4 * len(set(filled)) > len(filled)),
            unique and not counts,
            unique,
        ]
        tier = len(tiers) - tiers.index(True) if any(tiers) else 0
        return tier, "sample" in name.lower()

    ranks = {
        name: rank(position, name)
        for position, name in enumerate(list(columns)[:_MOST_DESCRIPTIVE])
    }
    best = max(ranks, key=ranks.__getitem__, default=None)
    return best if best is not None and ranks[best][0] else None


def _counts_samples(name: str, column: NDArray, is_first: bool, share_whole: float) -> bool:
    values = column[~np.isnan(column)]
    if not values.size or len(np.unique(values)) < len(values):
        return False
    if name in COUNTS_ROWS or (len(values) > 3 and np.ptp(values) == len(values) - 1):
        return True
    if len(values) < _FEWEST_RISING:
        return False
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all() or (is_first and share_whole < 0.5))
