"""Ways to hold samples out. Each is checked before anything is fitted."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.copies import copied_samples
from adalda.data.labels import independent_counts
from adalda.names import counted, listing
from adalda.resampling.folds import stratified_folds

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

    def splits(self, study: Study, seed: int) -> list[Split]:
        folds = self._count_folds(study)
        units = study.units if study.is_grouped else None
        splits, held_out = [], 0
        for train, test in stratified_folds(study.y, folds, units, self.repeats, seed):
            splits.append(Split(train, test, repeat=held_out // len(study)))
            held_out += len(test)
            _check_training(study, splits[-1], f"With {folds} folds")
        return splits

    def describe(self, study: Study) -> str:
        kind = "grouped" if study.is_grouped else "stratified"
        repeats = f", repeated {self.repeats} times" if self.repeats > 1 else ""
        return f"{kind} {self._count_folds(study)}-fold cross-validation{repeats}"

    def _count_folds(self, study: Study) -> int:
        classes, codes = np.unique(study.y, return_inverse=True)
        sizes = independent_counts(codes, study.units)
        fewest, needed = sizes.min(), max(_FEWEST_TO_TRAIN + 1, self.folds or 0)
        if fewest >= needed:
            return self.folds or int(min(_USUAL_FOLDS, fewest))
        unit = "group" if study.is_grouped else "sample"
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
        Makes the figures after moving the model to each batch the main ones.
    """

    batch: str
    new_batch: str | None = None

    def splits(self, study: Study, seed: int) -> list[Split]:
        batches, units = study.levels(self.batch), study.units
        if len(set(batches)) < 2:
            raise ValueError(f"{self.batch!r} holds one batch. Leaving one out takes two or more.")
        splits = []
        for name in np.unique(batches):
            test = np.flatnonzero(batches == name)
            # A subject that was also measured in another batch must not be learned from there.
            splits.append(Split(np.flatnonzero(~np.isin(units, units[test])), test))
            _check_training(study, splits[-1], f"Without {str(name)!r} of {self.batch!r}")
        return splits

    def describe(self, study: Study) -> str:
        count = counted(len(set(study.levels(self.batch))), "batch")
        return f"leave-one-batch-out cross-validation over {count} ({self.batch})"


@dataclass(frozen=True)
class SeparateTest:
    """Fit on all the samples, and score another cohort.

    Parameters
    ----------
    study : Study
        Its features are matched by name, if both studies have names.
    new_batch : str, optional
        See `Model.assess`.
    resampling : CrossValidation
        Folds of the training samples, for all that the test set must not decide: the
        threshold, the selection frequencies and the error against panel size.
    """

    study: Study
    new_batch: str | None = None
    resampling: CrossValidation = field(default_factory=CrossValidation)

    def splits(self, study: Study, seed: int) -> list[Split]:
        return self.resampling.splits(study, seed)

    def describe(self, study: Study) -> str:
        return f"a separate test set of {counted(len(self.study), 'sample')}"

    def check(self, training: Study) -> None:
        """Refuse a test set that has other classes, or is not separate."""
        test, known = self.study, np.unique(training.y).tolist()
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
        if copied := [test.samples[i] for i in copied_samples(training, test)]:
            raise ValueError(
                f"The test set repeats training samples: {listing(copied)}. "
                "Keep each sample on one side."
            )


Scheme = CrossValidation | LeaveOneBatchOut | SeparateTest


def choose_scheme(
    scheme: Scheme | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    leave_out: str | None = None,
    test: Study | None = None,
    new_batch: str | None = None,
) -> Scheme:
    """Return the scheme that these keywords ask for, and refuse any that would have no effect."""
    given = {"folds": folds, "repeats": repeats, "test": test, "leave_out": leave_out}
    used = [name for name, value in (given | {"new_batch": new_batch}).items() if value is not None]
    if scheme is not None and used:
        raise ValueError(f"`{used[0]}=` does not apply beside `scheme=`. Leave one out.")
    if leave_out is not None and used[0] != "leave_out":
        raise ValueError(f"`{used[0]}=` does not apply to `leave_out=`.")
    if leave_out is not None:
        return LeaveOneBatchOut(leave_out, new_batch)
    folded = CrossValidation(folds, CrossValidation.repeats if repeats is None else repeats)
    if test is not None:
        return SeparateTest(test, new_batch, folded)
    if new_batch is not None:
        raise ValueError("`new_batch=` needs `test=` or `leave_out=`.")
    return scheme or folded


def _group_names(study: Study) -> set[str]:
    return set() if study.groups is None else set(map(str, study.groups))


def _check_training(study: Study, split: Split, circumstance: str) -> None:
    labels = study.y[split.train]
    for label in np.unique(study.y):
        if (count := int((labels == label).sum())) < _FEWEST_TO_TRAIN:
            raise ValueError(
                f"{circumstance}, the class {str(label)!r} has {counted(count, 'sample')} left to "
                f"learn from, and needs {_FEWEST_TO_TRAIN}. Leave that class out, or split the "
                "samples in another way."
            )
