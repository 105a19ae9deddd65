"""Fitting on each split's training samples and scoring the rest, on all cores."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from adalda.evaluation.cohort import Cohort
from adalda.evaluation.fitting import Fit
from adalda.evaluation.schemes import CrossValidation, Split
from adalda.evaluation.workers import jobs_that_fit
from adalda.prepare.matrix import count_stored, is_lazy

Progress = Callable[[int, int], object]
"""Called with the number of fits that are done, and the number in all."""

_PANEL_SIZES = (
    1,
    2,
    3,
    5,
    7,
    *(step * 10**power for power in range(5) for step in (10, 20, 30, 50)),
)


@dataclass(frozen=True, eq=False)
class Task:
    """One split to run.

    Attributes
    ----------
    split : Split
    labels : ndarray of shape (n_samples,)
        The cohort's own, or a shuffle of them.
    inner : sequence of Split
        Folds of the training samples, numbered within them.
    cuts_panel : bool
        Whether to score smaller panels too, if the classifier offers them.
    """

    split: Split
    labels: NDArray
    inner: Sequence[Split] = ()
    cuts_panel: bool = False

    @property
    def n_fits(self) -> int:
        return 1 + len(self.inner)


@dataclass(frozen=True, eq=False)
class Trial:
    """What came of one split.

    Attributes
    ----------
    split : Split
    probabilities : ndarray of shape (n_test, n_classes)
    priors : ndarray of shape (n_classes,)
    support : ndarray of int, optional
    by_size : dict of int to ndarray of shape (n_test,)
        The most probable class under each smaller panel.
    prevalidated : ndarray of shape (n_repeats, n_train, n_classes), optional
        Held-out probabilities of the training samples, from fits that never saw a test sample.
        Whatever is learned on top of the classifier is learned from these.
    """

    split: Split
    probabilities: NDArray
    priors: NDArray
    support: Any = None
    by_size: dict[int, NDArray] = field(default_factory=dict)
    prevalidated: Any = None


def inner_splits(cohort: Cohort, split: Split, seed: int) -> list[Split]:
    """Fold a split's training samples again."""
    labels_only = replace(cohort, X=np.empty((len(cohort), 0)))
    try:
        return CrossValidation(repeats=1).splits(labels_only.rows(split.train), seed)
    except ValueError as error:
        raise ValueError(
            "A threshold or a clinical model is learned by cross-validation within each training "
            f"fold, and one fold is too small for that. {error}"
        ) from error


@dataclass(eq=False)
class Runner:
    """Runs tasks in parallel, and counts their fits toward a total."""

    estimator: Any
    cohort: Cohort
    total: int
    new_batch: str | None = None
    n_jobs: int | None = -1
    progress: Progress | None = None
    done: int = 0

    def run(self, tasks: Sequence[Task]) -> list[Trial]:
        job = delayed(_run_task)
        jobs = (job(self.estimator, self.cohort, task, self.new_batch) for task in tasks)
        trials = []
        self.count(0)
        # One BLAS thread for each fit is faster, and gives the same sums on any number of cores.
        with threadpool_limits(1), warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # The fit on all samples gives them once.
            results = self._parallel()(jobs)
            for trial, task in zip(results, tasks, strict=True):
                trials.append(trial)
                self.count(task.n_fits)
        return trials

    def _parallel(self) -> Parallel:
        X = self.cohort.X
        if is_lazy(X):  # Each fit is spread over the workers already.
            return Parallel(1, backend="sequential", return_as="generator")
        n_jobs = jobs_that_fit(self.n_jobs, count_stored(X))
        return Parallel(n_jobs, prefer="threads", return_as="generator")

    def count(self, n_fits: int) -> None:
        self.done += n_fits
        if self.progress:
            self.progress(self.done, self.total)


def assemble(trials: Sequence[Trial], parts: Iterable[NDArray]) -> NDArray:
    """Put each trial's rows in their place, in an array of shape (n_repeats, n_samples, ...)."""
    rows = np.concatenate([trial.split.test for trial in trials])
    repeats = np.concatenate([np.full(len(t.split.test), t.split.repeat) for t in trials])
    values = np.concatenate(list(parts))[np.lexsort((rows, repeats))]
    return values.reshape(repeats.max() + 1, -1, *values.shape[1:])


def _run_task(estimator: Any, cohort: Cohort, task: Task, new_batch: str | None) -> Trial:
    cohort = replace(cohort, y=task.labels)
    train = cohort.rows(task.split.train)
    fit = Fit.of(estimator, train)
    test = fit.prepare(cohort.rows(task.split.test), new_batch)
    offered = getattr(fit.classifier, "panel_sizes_", []) if task.cuts_panel else []
    sizes = [k for k in _PANEL_SIZES if offered and offered[0] <= k < offered[-1]]
    inner = [_run_task(estimator, train, Task(split, train.y), None) for split in task.inner]
    return Trial(
        split=task.split,
        probabilities=fit.classifier.predict_proba(test),
        priors=fit.priors,
        support=fit.support,
        by_size={k: fit.classifier.truncated(k).predict_proba(test).argmax(axis=1) for k in sizes},
        prevalidated=assemble(inner, (trial.probabilities for trial in inner)) if inner else None,
    )
