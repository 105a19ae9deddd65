"""Telling IDs and row counters from measurements, and choosing the column that names samples."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from adalda.data.notation import all_numbers
from adalda.data.vocabulary import (
    COUNTERS,
    COUNTS_ROWS,
    DESIGN,
    IDS,
    NUMBERINGS,
    PARTNERS,
    SAMPLE_IDS,
    SUBJECTS,
    SUMMARIES,
)
from adalda.io.grid import Grid

# Whole numbers fall in rising order by chance too often in fewer rows, or among all the genes.
_FEWEST_RISING = 8
# A run of whole numbers with none left out, in any order, is chance too in fewer rows than this.
_FEWEST_CONSECUTIVE = 4
# IDs and counters stand among this many columns, before the measurements start.
_EDGE = 3
# Measurements that are not counts show a fraction within this many rows.
_ROWS_FOR_A_FRACTION = 20
# A first column with more samples than this for each entry holds groups, and not repeated IDs.
_MOST_REPEATS = 4
# Columns that describe the samples stand this near to either end of a table of genes.
MOST_DESCRIPTIVE = 500
# STAR writes its totals above the genes, and HTSeq below.
_SUMMARY_ROWS = 6
# The rank of a column that is called what sample IDs are. See `id_rank`.
BEST_ID_RANK = 3
# IDS, CAGE, NO, X1 and ID_7 may be genes or metabolites.
_SYMBOL = re.compile(r"(?!(?i:id)$)[A-Za-z]{1,3}|[A-Z]{4}|[A-Za-z]+[ ._-]?\d+")
_BOOKKEEPING = IDS | DESIGN | COUNTERS


def filled_ids(cells: NDArray) -> tuple[str, ...]:
    """Return a column of IDs, with the row's number for any that is blank."""
    return tuple(cell or f"row {i + 1}" for i, cell in enumerate(cells))


def is_counter(numbers: NDArray) -> bool:
    """Whether these are whole numbers that count up in steps of one."""
    return bool(numbers[0] == np.round(numbers[0]) and (np.diff(numbers) == 1).all())


def is_numbering(cells: NDArray, named_so: bool = False) -> bool:
    """Whether a column of text is a counter, or any numbers under a name that suggests one."""
    numbers = all_numbers(cells)
    return numbers is not None and (named_so or (len(cells) > 1 and is_counter(numbers)))


def is_permutation(cells: NDArray) -> bool:
    """Whether a column of text is a counter in any order."""
    numbers = all_numbers(cells)
    return numbers is not None and len(cells) > 1 and is_counter(np.sort(numbers))


def is_bookkeeping(grid: Grid) -> NDArray:
    """Return which columns of numbers name, count or sum up the samples, and measure nothing."""
    numbers, n, p = grid.numbers, grid.n_rows, len(grid.header)
    found = np.array([not name for name in grid.header])
    for j, name in enumerate(grid.header[:_SUMMARY_ROWS]):
        is_id = j < _EDGE and name in IDS and not _SYMBOL.fullmatch(name)
        found[j] |= is_id or (name.startswith("N_") and name in SUMMARIES)
    found[-_SUMMARY_ROWS:] |= [name in SUMMARIES for name in grid.header[-_SUMMARY_ROWS:]]
    head = numbers[:_ROWS_FOR_A_FRACTION]
    is_whole = ((head == np.round(head)) | np.isnan(head)).all(axis=0) & ~grid.is_text
    measured = np.flatnonzero(~grid.is_text)
    among_counts = 2 * is_whole.sum() >= len(measured)
    place = np.cumsum(~grid.is_text) - 1
    n_found = 0  # The edge is where the measurements start, after all that is found.
    spans_rows = (numbers[-1] == numbers[0] + n - 1) & (n >= _FEWEST_RISING)
    for j in np.flatnonzero(is_whole).tolist():
        name = grid.header[j]
        if place[j] - n_found < _EDGE or j == measured[-1]:
            found[j] |= _counts_samples(name, numbers[:, j], j == 0, among_counts)
        elif spans_rows[j]:
            found[j] |= is_counter(numbers[:, j])
        if min(j, p - j) < MOST_DESCRIPTIVE or name[-2:].lower() == "id":
            found[j] |= name in _BOOKKEEPING and (
                not _SYMBOL.fullmatch(name) or _is_code(numbers[:, j], among_counts)
            )
        n_found += found[j]
    return found


def id_rank(name: str, cells: NDArray) -> int:
    """Say how well a column's name settles that it holds the samples' own IDs, from 0 to 3."""
    is_numeric = all_numbers(cells) is not None
    if name in PARTNERS or (is_numeric and name in NUMBERINGS):
        return 0
    if name in SAMPLE_IDS or not name:
        return BEST_ID_RANK
    return 1 if is_numeric and name not in IDS else 2


def settled_id_column(
    columns: Mapping[str, NDArray], blank_names: set[str], source: str
) -> str | None:
    """Return `id_column`, unless another holds the same IDs in other rows and is named as well."""
    if (best := id_column(columns, blank_names)) is None:
        return None
    ids = set(columns[best]) - {""}
    ranks = {
        name: id_rank("" if name in blank_names else name, cells)
        for name, cells in columns.items()
        if name == best
        or (2 * len(ids & set(cells)) > len(cells) and (cells != columns[best]).any())
    }
    first, *others = (name for name, rank in ranks.items() if rank == max(ranks.values()))
    if others and ranks[first] > 0:
        raise ValueError(
            f"In {source}, both {first!r} and {others[0]!r} may hold the sample IDs: the first "
            f"sample is {columns[first][0]!r} or {columns[others[0]][0]!r}. Name one with `id=`."
        )
    return best if others else first


def id_column(columns: Mapping[str, NDArray], blank_names: set[str]) -> str | None:
    """Return the column that best names the samples, if any does."""

    def rank(position: int, name: str) -> tuple[int, bool]:
        cells = columns[name]
        filled = [cell for cell in cells if cell]
        if 2 * len(filled) <= len(cells) or name in DESIGN or name in SUMMARIES:
            return 0, False
        unique = len(set(filled)) == len(filled)
        unnamed = name in blank_names or name in COUNTERS or name in COUNTS_ROWS
        counts = is_numbering(cells, unnamed) or is_permutation(cells)
        named = name in IDS and not unnamed
        first = position == 0 or unnamed
        tiers = [
            unique and named and not counts and name not in SUBJECTS,
            unique and (first or named) and not counts,
            unique and named,
            named or (first and not counts and _MOST_REPEATS * len(set(filled)) > len(filled)),
            unique and not counts,
            unique and not unnamed and name not in PARTNERS and is_permutation(cells),
            unique,
        ]
        tier = len(tiers) - tiers.index(True) if any(tiers) else 0
        return tier, "sample" in name.lower()

    ranks = {name: rank(j, name) for j, name in enumerate(list(columns)[:MOST_DESCRIPTIVE])}
    best = max(ranks, key=ranks.__getitem__, default=None)
    return best if best is not None and ranks[best][0] else None


def _counts_samples(name: str, column: NDArray, is_first: bool, among_counts: bool) -> bool:
    values = column[np.isfinite(column)]
    if not values.size or len(np.unique(values)) < len(values):
        return False
    if is_first and name in IDS and name.upper() != "IDS":  # Which is a gene.
        return True
    steps, is_named = np.diff(values), name in COUNTS_ROWS
    if np.ptp(values) == len(values) - 1:
        return is_named or len(values) >= _FEWEST_CONSECUTIVE
    if (steps > 0).all() or (steps < 0).all():
        return is_named or len(values) >= _FEWEST_RISING
    is_odd = not among_counts and (is_named or len(values) >= _FEWEST_RISING)
    return (is_first and is_odd) or (is_named and not _SYMBOL.fullmatch(name))


def _is_code(column: NDArray, among_counts: bool) -> bool:
    """Whether whole numbers are unlike the measurements, or too regular to be counts."""
    levels, sizes = np.unique(column[np.isfinite(column)], return_counts=True)
    if len(levels) < 2:
        return False
    is_dense = np.ptp(levels) == len(levels) - 1 and sizes.max() == 1
    return bool(not among_counts or is_dense or (sizes.min() > 1 and levels[0] > 0))
