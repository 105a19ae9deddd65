"""Finding samples that are exact copies of each other."""

from collections import defaultdict
from hashlib import blake2b
from typing import Any

import numpy as np

from adalda.prepare.matrix import as_matrix, dense, is_lazy, is_sparse, map_parts, take

# Rows with fewer measurements than this can agree by chance.
_FEWEST_VALUES = 10
_GLIMPSE_COLUMNS = 1000


def find_copies(*matrices: Any) -> list[list[int]]:
    """Return each set of equal rows, numbered through the matrices in turn."""
    matrices = tuple(map(as_matrix, matrices))
    n, p = sum(X.shape[0] for X in matrices), matrices[0].shape[1]
    if p > 2 * _GLIMPSE_COLUMNS and not any(map(is_lazy, matrices)):
        # A few columns usually show that all rows differ.
        glimpses = (take(X, columns=slice(_GLIMPSE_COLUMNS)) for X in matrices)
        if len({digest for digest, _ in _fingerprints(*glimpses)}) == n:
            return []
    found = defaultdict(list)
    for row, (digest, is_telling) in enumerate(_fingerprints(*matrices)):
        if is_telling:
            found[digest].append(row)
    return [rows for rows in found.values() if len(rows) > 1]


def _fingerprints(*matrices: Any) -> list[tuple[bytes, bool]]:
    return [mark for X in matrices for marks in map_parts(_of_rows, X) for mark in marks]


def _of_rows(part: Any) -> list[tuple[bytes, bool]]:
    """Digest each row's entries that are neither zero nor a gap, however they are stored."""
    if is_sparse(part):
        part = part.sorted_indices()
        ends = part.indptr[1:-1]
        rows = list(zip(np.split(part.indices, ends), np.split(part.data, ends), strict=True))
    else:
        columns = np.arange(part.shape[1])
        rows = [(columns, row) for row in dense(part)]
    marks = []
    for columns, values in rows:
        kept = (values != 0) & (values == values)
        entries = np.stack([columns[kept], values[kept]], dtype=float)
        is_telling = entries.shape[1] >= _FEWEST_VALUES and np.ptp(entries[1]) > 0
        marks.append((blake2b(entries.tobytes(), digest_size=16).digest(), bool(is_telling)))
    return marks
