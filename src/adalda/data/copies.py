"""Finding samples that are copies of each other."""

from collections import defaultdict
from dataclasses import replace
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data.likeness import NEARLY_IDENTICAL, close_pairs, profiles
from adalda.data.matrix import as_matrix, dense, is_sparse, map_parts, take
from adalda.data.study import Study

# Rows with fewer measurements than this can agree by chance.
_FEWEST_VALUES = 10
# Samples with the same ID are copies if they correlate this much, over this many features.
_ALIKE_WITH_AN_ID = 0.9
_FEWEST_WITH_AN_ID = 5
# How many of the first columns go into a row's checksum.
_SPARSE_GLIMPSE = 1000
_DENSE_GLIMPSE = 200


def find_copies(*matrices: Any) -> list[list[int]]:
    """Return each set of equal rows, numbered through the matrices in turn."""
    matrices = tuple(map(as_matrix, matrices))
    # Equal rows have equal sums, which seldom happens otherwise, even over a few columns.
    glimpses = (
        take(X, columns=slice(_SPARSE_GLIMPSE if is_sparse(X) else _DENSE_GLIMPSE))
        for X in matrices
    )
    sums = np.concatenate([part for X in glimpses for part in map_parts(_checksums, X)])
    if len(np.unique(sums)) == len(sums):
        return []
    found = defaultdict(list)
    marks = (mark for X in matrices for part in map_parts(_fingerprints, X) for mark in part)
    for row, (digest, is_telling) in enumerate(marks):
        if is_telling:
            found[digest].append(row)
    return [rows for rows in found.values() if len(rows) > 1]


def copied_samples(training: Study, test: Study) -> list[int]:
    """Return the test samples that repeat a training sample, exactly or up to rounding."""
    ours, theirs = as_matrix(training.X), as_matrix(test.X)
    names, test_names = training.feature_names, test.feature_names
    if names and test_names and names != test_names:
        _, here, there = np.intersect1d(names, test_names, return_indices=True)
        ours, theirs = take(ours, columns=here), take(theirs, columns=there)
    if ours.shape[1] != theirs.shape[1] or not ours.shape[1]:
        return []
    n, vectors = len(training), profiles(ours, theirs)
    sets = [*find_copies(ours, theirs), *np.sort(close_pairs(vectors, NEARLY_IDENTICAL).T).tolist()]
    # Two studies may both have an S1. With the same values too, however few, it is one sample.
    row_of = {name: i for i, name in enumerate(training.samples)}
    is_named = training.has_ids and test.has_ids and vectors.shape[1] >= _FEWEST_WITH_AN_ID
    twins = [[row_of[x], n + i] for i, x in enumerate(test.samples) if is_named and x in row_of]
    alike = [rows for rows in twins if vectors[rows[0]] @ vectors[rows[1]] > _ALIKE_WITH_AN_ID]
    sets += alike if 2 * len(alike) > len(twins) else []
    return sorted({row - n for rows in sets if rows[0] < n for row in rows if row >= n})


def held_together(study: Study, sets: list[list[int]]) -> Study:
    """Return the study with each set of rows, and all samples of their subjects, in one group."""
    if not sets:
        return study
    groups = _lone_groups(study) if study.groups is None else list(map(str, study.groups))
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while name in leaders:
            name = leaders[name]
        return name

    for first, *others in sets:
        kept = leader(groups[first])
        leaders |= {name: kept for row in others if (name := leader(groups[row])) != kept}
    return replace(study, groups=np.array([leader(name) for name in groups]))


def or_alone(subjects: Any, study: Study) -> NDArray:
    """Return the subjects as groups, with one of its own for each sample whose subject is blank."""
    names = np.array(subjects, dtype=str)
    return np.where(names == "", _lone_groups(study), names) if (names == "").any() else names


def _lone_groups(study: Study) -> list[str]:
    """Return a group for each sample, under a name that no subject in another file can share."""
    return [f"{study.source}, {row}" for row in range(len(study))]


def _checksums(part: Any) -> NDArray:
    """Sum each row's bits with a weight for each column, in whole numbers, so exactly."""
    values = np.nan_to_num(dense(part)) + 0.0  # Which turns -0.0 into 0.0.
    bits = values.view(np.uint64)
    weights = np.random.default_rng(0).integers(2**63, size=part.shape[1], dtype=np.uint64)
    return ((bits ^ (bits >> np.uint64(32))) * weights).sum(axis=1)


def _fingerprints(part: Any) -> list[tuple[bytes, bool]]:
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
