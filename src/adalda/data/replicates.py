"""Finding samples that are not independent, from the structure of their IDs, columns and values."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from adalda.data.copies import held_together, or_alone
from adalda.data.labels import independent_counts
from adalda.data.likeness import (
    NEARLY_IDENTICAL,
    Nearness,
    close_pairs,
    excess_correlation,
    profiles,
    sum_rows,
    unit_rows,
)
from adalda.data.notation import all_numbers
from adalda.data.study import Study
from adalda.data.vocabulary import NO_SUBJECTS
from adalda.names import counted

# With fewer groups in a class, grouped folds are the user's choice to make.
FEWEST_GROUPS = 3
# Some twenty partitions are tried, and the test's tail is heavier than the normal's.
_LEAST_Z = 4.0
# In a large study even people of one age are measurably alike, though by far less than this.
_LEAST_EXCESS = 0.1
# Larger sets are subtypes, unless they are many or their members are this much alike.
_SMALL_SET, _MUCH_ALIKE = 6, 0.6
# A lone pair must be nearly identical. Where most samples have a partner, that is the design.
_NEARNESS = (Nearness(0.7, 0.7, share=0.7), Nearness(0.3, 0.3, share=0.1), NEARLY_IDENTICAL)
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_MOST_TOKENS, _MOST_SAMPLES_FOR_STEMS = 8, 20_000


def with_inferred_groups(study: Study, copies: list[list[int]]) -> Study:
    """Return the study with copies in one group and, unless groups were declared, replicates too.

    Members must be more alike than other samples of their classes, and each class must keep
    `FEWEST_GROUPS`. The groups that the study has are only ever merged.
    """
    from adalda.threads import one_blas_thread  # It loads SciPy, which scoring does without.

    study = replace(held_together(study, copies), groups_sought=True)
    if study.groups_declared or len(study) < 2 * FEWEST_GROUPS:
        return study
    with one_blas_thread():
        return _with_replicates(study)


def _with_replicates(study: Study) -> Study:
    vectors, labels = profiles(study.X), np.unique(study.y, return_inverse=True)[1]
    candidates = dict(_partitions(study))
    while origin := _most_alike(candidates, study, vectors, labels):
        study = _merged(study, candidates.pop(origin))
        study = study.noting(group_note(study, f"{origin}, whose members are alike"))

    for nearness in _NEARNESS:
        merged = held_together(study, close_pairs(vectors, nearness).T.tolist())
        if merged.units.max() < study.units.max() and keeps_enough(merged.units, labels):
            return merged.noting(group_note(merged, "their values, which are nearly the same"))
    return study


def keeps_enough(units: NDArray, labels: NDArray) -> bool:
    return bool(independent_counts(labels, units).min() >= FEWEST_GROUPS)


def group_note(study: Study, origin: str) -> str:
    count = counted(study.units.max() + 1, "group")
    return f"{count} stay whole in all folds (`groups=`), by {origin}."


def _merged(study: Study, names: NDArray) -> Study:
    """Return the study with these groups, joined wherever they would part one that it has."""
    first = np.unique(study.units, return_index=True)[1][study.units]
    parted = np.flatnonzero(names != names[first])
    return held_together(replace(study, groups=names), np.c_[first[parted], parted].tolist())


def _partitions(study: Study) -> Iterator[tuple[str, NDArray]]:
    """Yield each different way in which a column, or a part of an ID, puts samples together."""
    n, seen = len(study), set()
    for origin, cells in _columns_and_stems(study):
        first: dict[str, int] = {}
        pattern = tuple(first.setdefault(cell, i) if cell else i for i, cell in enumerate(cells))
        if len(first) >= FEWEST_GROUPS and len(set(pattern)) < n and pattern not in seen:
            seen.add(pattern)
            yield origin, or_alone(cells, study)


def _columns_and_stems(study: Study) -> Iterator[tuple[str, list[str]]]:
    ids = {"the IDs": list(study.samples)} if study.has_ids else {}
    for name, column in study.columns.items():
        if name in (study.label, study.batch) or name in NO_SUBJECTS:
            continue
        cells = [str(cell) for cell in column.tolist()]
        yield repr(name), cells
        is_unique = len(set(cells)) == len(cells)
        if is_unique and cells not in ids.values() and all_numbers(cells) is None:
            ids[repr(name)] = cells
    for origin, cells in ids.items() if len(study) <= _MOST_SAMPLES_FOR_STEMS else ():
        yield origin, cells
        for stems in _stems(cells):
            i = stems.index(Counter(stems).most_common(1)[0][0])
            yield f"a part of {origin}, such as {stems[i]!r} in {cells[i]!r}", stems


def _stems(ids: list[str]) -> Iterator[list[str]]:
    """Yield the IDs cut after a word or number, counted from either end, and then before one."""
    spans = [[token.span() for token in _TOKEN.finditer(name)] or [(0, 0)] for name in ids]
    pairs = list(zip(ids, spans, strict=True))
    for k in range(1, min(max(map(len, spans)), _MOST_TOKENS)):
        yield [name[: own[max(0, len(own) - 1 - k)][1]] for name, own in pairs]
        yield [name[: own[min(k, len(own)) - 1][1]] for name, own in pairs]
        yield [f"...{name[own[min(k, len(own) - 1)][0] :]}" for name, own in pairs]


def _most_alike(
    candidates: dict[str, NDArray], study: Study, vectors: NDArray, labels: NDArray
) -> str | None:
    """Return the partition with the most evidence, given the groups that are known already."""
    if not candidates:
        return None
    # Known repeats count once, or they would vouch for any partition that keeps them together.
    pairs = study.units * (labels.max() + 1) + labels
    _, first, place = np.unique(pairs, return_index=True, return_inverse=True)
    means = unit_rows(sum_rows(vectors, place))
    evidence = {}
    for origin, names in candidates.items():
        units = _merged(study, names).units
        sizes = np.bincount(units[first])
        if units.max() >= study.units.max() or not keeps_enough(units, labels):
            continue
        excess, z = excess_correlation(means, units[first], labels[first])
        size = np.median(sizes[units[first]])
        is_small = size <= _SMALL_SET or 2 * len(sizes) >= 3 * size or excess >= _MUCH_ALIKE
        if is_small and z >= _LEAST_Z and excess >= _LEAST_EXCESS:
            evidence[origin] = z
    return max(evidence, key=evidence.__getitem__, default=None)
