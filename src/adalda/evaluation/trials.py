"""Fitting on each split's training samples and scoring the rest, on all cores."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from adalda.data import Study
from adalda.estimators import Workflow
from adalda.evaluation.design import Design
from adalda.prepare import Adjustment
from adalda.prepare.adjustment import AS_IS, CENTER, FEWEST_TO_MOVE
from adalda.resampling.runner import jobs_for, run_fits
from adalda.resampling.schemes import CrossValidation, Split

Progress = Callable[[int, int], object]
"""Called with the number of fits that are done, and the number in all."""


@dataclass(frozen=True, eq=False)
class Task:
    """One split to run.

    Attributes
    ----------
    split : Split
    labels : ndarray of shape (n_samples,)
        The study's own, or a shuffle of them.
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
        The features with a weight, if the classifier is linear.
    by_size : dict of int to ndarray of shape (n_test,)
        The most probable class under each smaller panel.
    prevalidated : ndarray of shape (n_repeats, n_train, n_classes), optional
        Held-out probabilities of the training samples, from fits that never saw a test sample.
        Whatever is learned on top of the classifier is learned from these.
    seconds : float
        The time of the fit.
    withheld : ndarray of bool, shape (n_test,), optional
        The samples that the model would not call.
    otherwise : ndarray of shape (n_test, n_classes), optional
        For a new cohort: the probabilities after moving the model or, if it was moved, before.
    """

    split: Split
    probabilities: NDArray
    priors: NDArray
    support: Any = None
    by_size: dict[int, NDArray] = field(default_factory=dict)
    prevalidated: Any = None
    seconds: float = 0.0
    withheld: Any = None
    otherwise: Any = None


def inner_splits(study: Study, split: Split, seed: int) -> list[Split]:
    """Fold a split's training samples again."""
    labels_only = replace(study, X=np.empty((len(study), 0)))
    try:
        return CrossValidation(repeats=1).splits(labels_only.with_samples(split.train), seed)
    except ValueError as error:
        raise ValueError(
            "A threshold or a clinical model is learned by cross-validation within each training "
            f"fold, and one fold is too small for that. {error}"
        ) from error


@dataclass(eq=False)
class Tally:
    """Runs a design's tasks, and counts their fits toward a total."""

    design: Design
    total: int
    n_jobs: int | None = -1
    progress: Progress | None = None
    done: int = 0

    def run(self, tasks: Sequence[Task], design: Design | None = None) -> list[Trial]:
        design = design or self.design
        # Copies, since another thread may fill the originals' caches while a backend pickles them.
        workflow, study = clone(design.workflow), copy(design.study)
        arguments = [(workflow, study, task, design.new_batch) for task in tasks]
        self.count(0)
        n_jobs = jobs_for(design.study.X, self.n_jobs)
        return run_fits(run_task, arguments, n_jobs, lambda k, _: self.count(tasks[k].n_fits))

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


def run_task(workflow: Workflow, study: Study, task: Task, new_batch: str | None) -> Trial:
    """Fit on a split's training samples, and score the others."""
    study = replace(study, y=task.labels)
    train, test = study.with_samples(task.split.train), study.with_samples(task.split.test)
    start = time.perf_counter()
    fitted = clone(workflow).fit(train)
    seconds = time.perf_counter() - start
    test = test if new_batch else _with_known_levels(test, fitted)

    inner = [run_task(workflow, train, Task(split, train.y), None) for split in task.inner]
    return replace(
        score(fitted, test, task.split, new_batch, task.cuts_panel),
        prevalidated=assemble(inner, (trial.probabilities for trial in inner)) if inner else None,
        seconds=seconds,
    )


def score(
    fitted: Workflow, test: Study, split: Split, new_batch: str | None, in_full: bool
) -> Trial:
    """Score these samples. `in_full` adds the shorter panels, and both ways with a new cohort."""
    classifier = fitted.classifier_
    coef, support = getattr(classifier, "coef_", None), getattr(classifier, "support_", None)
    support = support if coef is None else np.flatnonzero(np.any(coef, axis=0))
    if not fitted.has_model_:
        return Trial(
            split, fitted.predict_proba(test, new_batch=new_batch), fitted.priors_, support
        )

    model, otherwise = fitted.to_model(), None
    result = model.assess(test, new_batch=new_batch)
    if in_full and new_batch:
        other_way = AS_IS if new_batch == CENTER or len(test) < FEWEST_TO_MOVE else CENTER
        otherwise = model.assess(test, new_batch=other_way).probabilities
    by_size = {}
    if in_full and (sizes := getattr(classifier, "panel_sizes_", [])[:-1]):
        by_size = dict(zip(sizes, _shorter_calls(fitted, result.values, sizes), strict=True))
    trial = Trial(split, result.probabilities, fitted.priors_, support, by_size)
    return replace(trial, withheld=result.withheld, otherwise=otherwise)


def _shorter_calls(fitted: Workflow, values: NDArray, sizes: list[int]) -> Iterator[NDArray]:
    for size in sizes:
        shorter = fitted.estimator_.truncated(size)
        own = values[:, np.searchsorted(fitted.estimator_.support_, shorter.support_)]
        yield shorter.rule_.scores(own).argmax(axis=1)


def _with_known_levels(test: Study, fitted: Workflow) -> Study:
    """Let a level that is too rare to be among the training samples count as the commonest."""
    columns = dict(test.columns)
    for step in fitted.preparation_.of_kind(Adjustment):
        for name, shares in step.shares.items():
            levels, commonest = test.levels(name), max(shares, key=shares.__getitem__)
            columns[name] = np.where(np.isin(levels, list(shares)), levels, commonest)
    return replace(test, columns=columns)
