"""Ways to hold samples out. Each is checked before anything is fitted."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from adalda.evaluation.cohort import Cohort
from adalda.folds import stratified_folds
from adalda.names import counted, listing
from adalda.prepare.copies import find_copies
from adalda.prepare.matrix import take

_USUAL_FOLDS = 5
_FEWEST_TO_TRAIN = 2


class Split(NamedTuple):
    """Row numbers. Within one repeat, each sample is in exactly one `test`."""

    train: NDArray
    test: NDArray
    repeat: int = 0


@dataclass(frozen=True)
class CrossValidation:
    """Repeated stratified folds, which keep each group whole.

    Parameters
    ----------
    folds : int, optional
        By default 5, or as many as the smallest class has samples or groups.
    repeats : int
    """

    folds: int | None = None
    repeats: int = 3

    def __post_init__(self) -> None:
        if self.repeats < 1 or (self.folds is not None and self.folds < 2):
            raise ValueError("Cross-validation needs at least 2 folds and 1 repeat.")

    def splits(self, cohort: Cohort, seed: int) -> list[Split]:
        folds = self._count_folds(cohort)
        units = cohort.units if cohort.is_grouped else None
        splits, held_out = [], 0
        for train, test in stratified_folds(cohort.y, folds, units, self.repeats, seed):
            splits.append(Split(train, test, repeat=held_out // len(cohort)))
            held_out += len(test)
            _check_training(cohort, splits[-1], f"With {folds} folds")
        return splits

    def describe(self, cohort: Cohort) -> str:
        kind = "grouped" if cohort.is_grouped else "stratified"
        repeats = f", repeated {self.repeats} times" if self.repeats > 1 else ""
        return f"{kind} {self._count_folds(cohort)}-fold cross-validation{repeats}"

    def _count_folds(self, cohort: Cohort) -> int:
        classes, codes = np.unique(cohort.y, return_inverse=True)
        sizes = np.bincount(np.unique([codes, cohort.units], axis=1)[0])
        fewest, needed = sizes.min(), max(_FEWEST_TO_TRAIN + 1, self.folds or 0)
        if fewest >= needed:
            return self.folds or int(min(_USUAL_FOLDS, fewest))
        unit = "group" if cohort.is_grouped else "sample"
        small = [f"{str(c)!r} has {n}" for c, n in zip(classes, sizes, strict=True) if n < needed]
        fix = (
            f"Use {fewest} folds."
            if fewest > _FEWEST_TO_TRAIN
            else "Leave such a class out, or merge it with another."
        )
        raise ValueError(
            f"This cross-validation needs {counted(needed, unit)} in each class, but "
            f"{', '.join(small[:12])}. {fix}"
        )


@dataclass(frozen=True)
class LeaveOneBatchOut:
    """Hold out each batch, site or study in turn.

    Parameters
    ----------
    batch : str
        The covariate that names each sample's batch.
    new_batch : "center", optional
        Needed if the preparation adjusts for that batch. See `Preparation.apply`.
    """

    batch: str
    new_batch: str | None = None

    def batches(self, cohort: Cohort) -> NDArray:
        column = cohort.covariate(self.batch)
        if (blank := column.isna() | (column == "")).any():
            samples = listing(cohort.sample_names[blank])
            raise ValueError(f"{self.batch!r} is empty for {samples}. Fill it in.")
        return np.array([str(cell).removesuffix(".0") for cell in column])

    def splits(self, cohort: Cohort, seed: int) -> list[Split]:
        batches, units = self.batches(cohort), cohort.units
        if len(set(batches)) < 2:
            raise ValueError(f"{self.batch!r} holds one batch. Leaving one out takes two or more.")
        splits = []
        for name in np.unique(batches):
            test = np.flatnonzero(batches == name)
            # A subject that was also measured in another batch must not be learned from there.
            splits.append(Split(np.flatnonzero(~np.isin(units, units[test])), test))
            _check_training(cohort, splits[-1], f"Without {str(name)!r} of {self.batch!r}")
        return splits

    def describe(self, cohort: Cohort) -> str:
        count = counted(len(set(self.batches(cohort))), "batch")
        return f"leave-one-batch-out cross-validation over {count} ({self.batch})"


@dataclass(frozen=True)
class SeparateTest:
    """Fit on all the samples, and score another cohort.

    Parameters
    ----------
    cohort : Cohort
        Its features are matched by name, if both cohorts have names.
    new_batch : str, optional
        See `Preparation.apply`.
    resampling : CrossValidation
        Folds of the training samples, for all that the test set must not decide: the
        threshold, the selection frequencies and the error against panel size.
    """

    cohort: Cohort
    new_batch: str | None = None
    resampling: CrossValidation = field(default_factory=CrossValidation)

    def splits(self, cohort: Cohort, seed: int) -> list[Split]:
        return self.resampling.splits(cohort, seed)

    def describe(self, cohort: Cohort) -> str:
        return f"a separate test set of {counted(len(self.cohort), 'sample')}"

    def with_covariates(self, names: list[str]) -> Self:
        return replace(self, cohort=self.cohort.with_covariates(names))

    def check(self, training: Cohort) -> None:
        """Refuse a test set that has other classes, or is not separate."""
        test, known = self.cohort, np.unique(training.y).tolist()
        if unknown := [label for label in np.unique(test.y).tolist() if label not in known]:
            raise ValueError(
                f"The test set has the class {listing(unknown)}, and the training samples have "
                f"only {listing(known)}. Use the same labels in both."
            )
        if shared := _group_names(training) & _group_names(test):
            raise ValueError(
                f"The test set and the training samples share {listing(sorted(shared))}. "
                "Keep each group on one side."
            )
        if copied := self._copied_from(training):
            raise ValueError(
                f"The test set repeats training samples: {listing(test.sample_names[copied])}. "
                "Keep each sample on one side."
            )

    def _copied_from(self, training: Cohort) -> list[int]:
        ours, theirs = training.X, self.cohort.X
        names, test_names = training.feature_names, self.cohort.feature_names
        if names and test_names and names != test_names:
            _, here, there = np.intersect1d(names, test_names, return_indices=True)
            ours, theirs = take(ours, columns=here), take(theirs, columns=there)
        n = len(training)
        sets = [rows for rows in find_copies(ours, theirs) if rows[0] < n]
        return sorted(row - n for rows in sets for row in rows if row >= n)


Scheme = CrossValidation | LeaveOneBatchOut | SeparateTest


def _group_names(cohort: Cohort) -> set[str]:
    return set() if cohort.groups is None else set(map(str, cohort.groups))


def _check_training(cohort: Cohort, split: Split, circumstance: str) -> None:
    labels = cohort.y[split.train]
    for label in np.unique(cohort.y):
        if (count := int((labels == label).sum())) < _FEWEST_TO_TRAIN:
            raise ValueError(
                f"{circumstance}, the class {str(label)!r} has {counted(count, 'sample')} left to "
                f"learn from, and needs {_FEWEST_TO_TRAIN}. Leave that class out, or split the "
                "samples in another way."
            )
