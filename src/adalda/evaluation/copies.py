"""Exact copies of a sample, which must never stand on both sides of a split."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from adalda.evaluation.cohort import Cohort
from adalda.prepare.matrix import is_sparse, row_blocks

# Rows with fewer measurements than this can agree by chance.
_FEWEST_VALUES = 10


def find_copies(*matrices: Any) -> list[list[int]]:
    """Return each set of identical rows, numbered through the matrices in turn."""
    found: dict[bytes, list[int]] = {}
    rows = (row for X in matrices for row in _entries(X))
    for number, (columns, values) in enumerate(rows):
        if len(values) >= _FEWEST_VALUES and values.min() < values.max():
            digest = blake2b(columns.tobytes() + values.tobytes()).digest()
            found.setdefault(digest, []).append(number)
    return [numbers for numbers in found.values() if len(numbers) > 1]


def tie_copies(cohort: Cohort, copies: list[list[int]]) -> Cohort:
    """Return the cohort with each set of copies, and their subjects, in one unit."""
    if not copies:
        return cohort
    units = cohort.units
    pairs = np.array([(units[rows[0]], units[row]) for rows in copies for row in rows[1:]])
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(cohort), len(cohort)))
    return replace(cohort, units=connected_components(links, directed=False)[1][units])


def _entries(X: Any) -> Iterator[tuple[NDArray, NDArray]]:
    """Yield the columns and values of each row that are neither zero nor a gap."""
    for columns, values in _stored(X):
        kept = (values != 0) & ~np.isnan(values)
        yield columns[kept].astype(np.int32), values[kept].astype(float)


def _stored(X: Any) -> Iterator[tuple[NDArray, NDArray]]:
    if is_sparse(X):
        for start, stop in zip(X.indptr, X.indptr[1:], strict=False):
            order = start + np.argsort(X.indices[start:stop])
            yield X.indices[order], X.data[order]
    else:
        columns = np.arange(X.shape[1])
        yield from ((columns, row) for block in row_blocks(X) for row in block)
