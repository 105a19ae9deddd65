"""Finding samples that are exact copies of each other."""

from collections import defaultdict
from dataclasses import replace
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data.matrix import as_matrix, dense, is_lazy, is_sparse, map_parts, take
from adalda.data.study import Study

# Rows with fewer measurements than this can agree by chance.
_FEWEST_VALUES = 10
_GLIMPSE = 1000


def find_copies(*matrices: Any) -> list[list[int]]:
    """Return each set of equal rows, numbered through the matrices in turn."""
    matrices = tuple(map(as_matrix, matrices))
    if not any(map(is_lazy, matrices)):
        # Equal rows have equal sums, which seldom happens otherwise, even over a few columns.
        glimpses = (take(X, columns=slice(_GLIMPSE)) for X in matrices)
        sums = np.concatenate([part for X in glimpses for part in map_parts(_checksums, X)])
        if len(np.unique(sums)) == len(sums):
            return []
    found = defaultdict(list)
    for row, (digest, is_telling) in enumerate(_fingerprints(*matrices)):
        if is_telling:
            found[digest].append(row)
    return [rows for rows in found.values() if len(rows) > 1]


def held_together(study: Study, sets: list[list[int]]) -> Study:
    """Return the study with each set of rows, and all samples of their subjects, in one group."""
    if not sets:
        return study
    groups = np.array(lone_groups(study) if study.groups is None else study.groups, dtype=object)
    for rows in sets:
        for name in set(groups[rows[1:]]):
            groups[groups == name] = groups[rows[0]]
    return replace(study, groups=groups.astype(str))


def lone_groups(study: Study) -> list[str]:
    """Return a group for each sample, under a name that no subject in another file can share."""
    return [f"{study.source}, {row}" for row in range(len(study))]


def _checksums(part: Any) -> NDArray:
    """Sum each row's bits with a weight for each column, in whole numbers, so exactly."""
    values = np.nan_to_num(dense(part)) + 0.0  # Which turns -0.0 into 0.0.
    bits = values.view(np.uint64)
    weights = np.random.default_rng(0).integers(2**63, size=part.shape[1], dtype=np.uint64)
    return ((bits ^ (bits >> np.uint64(32))) * weights).sum(axis=1)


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
