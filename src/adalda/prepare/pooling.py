"""One row for each subject, from its replicates or cells."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.catalog import Kind
from adalda.data import Study
from adalda.data.matrix import dense, is_sparse, sum_parts, take
from adalda.names import folded
from adalda.prepare.kinds import recognise
from adalda.prepare.survey import Survey


def assays_of_counts(study: Study) -> set[str | None]:
    """Name the assays that hold read counts. A single assay has the name None."""
    assays = np.array(study.assays or [None] * study.X.shape[1])
    names = set(assays.tolist())
    parts = {name: study.with_features(np.flatnonzero(assays == name)).X for name in names}
    found = {name for name, X in parts.items() if recognise(Survey(X)) == Kind.COUNTS}
    return {None} if found and len(names) == 1 else found


def pooled(
    study: Study, column: str | bool, summed: Collection[str | None], needed: Collection[str] = ()
) -> Study:
    """Pool each subject's samples of one class: by the sum in these assays, and else the mean.

    The subject is in this column or, given True, in the study's groups. A column that differs
    within a subject is dropped, or is an error if it is `needed`.
    """
    if column is True and study.groups is None:
        raise ValueError("`pool=` needs the subject of each sample. Name its column.")
    subjects = study.levels(column) if isinstance(column, str) else np.asarray(study.groups, str)
    classes = np.full(len(study), "") if study.y is None else study.y.astype(str)
    _, first, unit = np.unique(np.c_[subjects, classes].astype(str), True, True, axis=0)
    first, unit = np.sort(first), np.argsort(np.argsort(first))[unit.ravel()]

    is_summed = np.array([None in summed or assay in summed for assay in study.assays or [""]])
    X = np.array(
        [_pool(take(study.X, np.flatnonzero(unit == u)), is_summed) for u in range(len(first))]
    )
    is_paired = len(set(subjects)) < len(first)
    names = [
        f"{s} {k}" if is_paired else str(s)
        for s, k in zip(subjects[first], classes[first], strict=True)
    ]
    texts = {name: cells.astype(str) for name, cells in study.columns.items()}
    columns = {n: study.columns[n][first] for n, t in texts.items() if (t == t[first][unit]).all()}
    for name, cells in texts.items():
        if name not in columns and folded(name) in map(folded, needed):
            subject = str(subjects[(cells != cells[first][unit]).argmax()])
            raise ValueError(
                f"{name!r} differs among the samples of {subject!r}, so it cannot be adjusted for "
                "after `pool=`. Give each subject one value."
            )
    return replace(
        study,
        X=X,
        samples=tuple(names),
        has_ids=True,
        columns=columns,
        y=None if study.y is None else study.y[first],
        groups=subjects[first],
        groups_declared=True,
        groups_sought=True,
        batch=study.batch if study.batch in columns else None,
    ).noting(f"Pooled {len(study):,} samples into {len(first):,}, by subject.")


def _pool(rows: Any, is_summed: NDArray) -> NDArray:
    total, seen = sum_parts(_totals, rows)
    pooled = total * np.where(is_summed, rows.shape[0], 1) / np.maximum(seen, 1)
    # A feature that was never seen keeps the reason of its first gap.
    return np.where(seen > 0, pooled, dense(take(rows, slice(1)))[0])


def _totals(part: Any) -> NDArray:
    if is_sparse(part) and not np.isnan(part.data).any():
        return np.array([np.ones(part.shape[0]) @ part, np.full(part.shape[1], part.shape[0])])
    return np.array([np.nansum(values := dense(part), axis=0), (~np.isnan(values)).sum(axis=0)])
