"""`evaluate`: check the design, run the folds, and gather what they show."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.evaluation.clinical import ClinicalComparison
from adalda.evaluation.cohort import Cohort
from adalda.evaluation.confounding import find_associations
from adalda.evaluation.fitting import Fit
from adalda.evaluation.heldout import HeldOut
from adalda.evaluation.intervals import Estimate
from adalda.evaluation.panel import Panel
from adalda.evaluation.permutation import (
    PermutationTest,
    refitted_aucs,
    rescored_aucs,
    shuffled_tasks,
)
from adalda.evaluation.plan import Plan
from adalda.evaluation.portrait import Portrait, portrait_rows
from adalda.evaluation.result import Evaluation, Setting
from adalda.evaluation.schemes import Scheme, SeparateTest, Split
from adalda.evaluation.stability import error_by_size, selection_frequency
from adalda.evaluation.threshold import Goal
from adalda.evaluation.trials import Progress, Runner, Task, Trial, inner_splits
from adalda.names import listing
from adalda.prepare.matrix import is_lazy
from adalda.rule import Model


def evaluate(
    estimator: Any,
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    scheme: Scheme | None = None,
    positive: Any = None,
    specificity: float | None = None,
    prevalence: float | None = None,
    clinical: Sequence[str] = (),
    permutations: int = 0,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: Progress | None = None,
) -> Evaluation:
    """Estimate how a classifier will do on new samples, and fit it on all of these.

    Parameters
    ----------
    estimator : classifier, Workflow or Pipeline
        Cloned and fitted afresh in each fold. It needs `predict_proba`.
    X : Cohort, or matrix, frame or AnnData of shape (n_samples, n_features)
        A `Cohort` brings its own labels and groups, and can carry covariates and names.
    y : array of shape (n_samples,)
    groups : array of shape (n_samples,), optional
        The subject of each sample. A subject is never on both sides of a split.
    scheme : CrossValidation, LeaveOneBatchOut or SeparateTest
        By default, 5 folds and 3 repeats.
    positive : class, optional
        The class for sensitivity, specificity and predictive values.
    specificity : float, optional
        Learn a threshold for this specificity. The errors and the model then use it.
    prevalence : float, optional
        The share of positives for the predictive values. By default, as in the samples.
    clinical : sequence of str
        Covariates, or columns of a frame X, to compare alone and with the panel.
    permutations : int
        The number of label shuffles to test against. Each costs one repeat.
    seed : int
        Fixes the folds and the shuffles. The result does not depend on `n_jobs`.
    n_jobs : int
        As in joblib. By default all cores, or fewer if the folds' copies of X would pass 8 GB.
    progress : callable, optional
        Called with the number of fits that are done, and the number in all.

    Returns
    -------
    Evaluation
    """
    clinical = [clinical] if isinstance(clinical, str) else list(clinical)
    plan = Plan.of(estimator, _as_cohort(X, y, groups), scheme, clinical, seed)
    cohort, test = plan.cohort, plan.test
    wishes = (positive, specificity, prevalence)
    goal = None if wishes == (None, None, None) else Goal.of(cohort, *wishes)
    nested = not test and (specificity is not None or bool(clinical))
    tasks = [
        Task(split, cohort.y, inner_splits(cohort, split, seed) if nested else (), cuts_panel=True)
        for split in plan.splits
    ]
    shuffles = shuffled_tasks(plan, permutations)
    total = 1 + sum(task.n_fits for task in tasks) + sum(map(len, shuffles))
    runner = Runner(plan.estimator, cohort, total, plan.new_batch, n_jobs, progress)

    # Fit on all samples, and then in each fold.
    final = Fit.of(plan.estimator, cohort)
    model = final.model(cohort)
    on_test, far_outside = (
        _score(test, final, model, cohort.feature_names) if test else (np.empty(0), ())
    )
    runner.count(1)
    folds = runner.run(tasks)
    resampled = HeldOut.of(folds, cohort)

    # Measure: on the test set if there is one, and otherwise on the folds.
    trials, scored = folds, cohort
    if test:
        scored, split = test.cohort, Split(np.arange(len(cohort)), np.arange(len(test.cohort)))
        trials = [Trial(split, on_test, final.priors, prevalidated=resampled.probabilities)]
    held_out, threshold, permutation = HeldOut.of(trials, scored, cohort), None, None
    if goal and goal.specificity:
        threshold = goal.threshold(resampled.probabilities, cohort)
        held_out = replace(held_out, calls=goal.calls(trials, cohort))
        model = model and model.with_threshold(plan.classes[goal.positive], threshold)
    if permutations and test:
        permutation = PermutationTest.of(held_out, rescored_aucs(held_out, permutations, seed))
    elif permutations:
        permutation = PermutationTest.of(held_out, refitted_aucs(plan, shuffles, runner))

    # Describe the data and the panel.
    rows = portrait_rows(cohort.y, cohort.X.shape[1], seed)
    shown = cohort if len(rows) == len(cohort) else cohort.rows(rows)
    prepared = final.prepare(shown)
    prepared = prepared.compute() if is_lazy(prepared) else prepared
    portrait = Portrait.of(prepared, resampled.truth[rows])
    frequency, panel = np.empty(0), None
    if model:
        frequency = selection_frequency(folds, model.n_features)
        panel = Panel.of(model, prepared, portrait.truth, cohort, frequency)

    return Evaluation(
        **vars(held_out.performance()),
        setting=Setting.of(plan, final),
        held_out=held_out,
        model=model,
        panel=panel,
        selection_frequency={
            cohort.feature_name(j): float(frequency[j])
            for j in np.argsort(-frequency, kind="stable")[: np.count_nonzero(frequency)]
        },
        error_by_size=error_by_size(folds, resampled),
        error_by_batch=_error_by_batch(held_out, plan.batches),
        operating_point=goal.measure(held_out, threshold) if goal else None,
        clinical=ClinicalComparison.of(clinical, trials, scored, cohort) if clinical else None,
        permutation=permutation,
        associations=find_associations(portrait, shown, final.preparation),
        copies=tuple(tuple(cohort.sample_names[copy].tolist()) for copy in plan.copies),
        far_outside=far_outside,
        portrait=portrait,
    )


def learn_threshold(
    estimator: Any,
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    positive: Any,
    specificity: float,
    scheme: Scheme | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: Progress | None = None,
) -> float:
    """Return the threshold that `evaluate` would learn, for `Model.with_threshold`.

    This takes about a sixth of the time, since it does not measure how the threshold does.
    """
    plan = Plan.of(estimator, _as_cohort(X, y, groups), scheme, [], seed)
    cohort = plan.cohort
    goal = Goal.of(cohort, positive, specificity, None)
    runner = Runner(plan.estimator, cohort, len(plan.splits), plan.new_batch, n_jobs, progress)
    folds = runner.run([Task(split, cohort.y) for split in plan.splits])
    return goal.threshold(HeldOut.of(folds, cohort).probabilities, cohort)


def _as_cohort(X: Any, y: Any, groups: Any) -> Cohort:
    if not isinstance(X, Cohort):
        return Cohort.of(X, y, groups)
    if y is not None or groups is not None:
        raise ValueError("A Cohort holds its own labels and groups. Leave out y and groups.")
    return X


def _score(
    test: SeparateTest, final: Fit, model: Model | None, names: Sequence[str] | None
) -> tuple[NDArray, tuple[str, ...]]:
    """Return a test set's probabilities, and its samples that are on another scale."""
    cohort = test.cohort
    if model is None:
        if cohort.feature_names not in (None, names or cohort.feature_names):
            raise ValueError("This classifier needs the training features, in the same order.")
        return final.classifier.predict_proba(final.prepare(cohort, test.new_batch)), ()
    result = model.assess(
        cohort.X,
        feature_names=cohort.feature_names,
        covariates=cohort.covariates,
        new_batch=test.new_batch,
    )
    if result.unobserved.any():
        blank = listing(cohort.sample_names[result.unobserved])
        warnings.warn(f"Test samples with nothing observed get the priors: {blank}.", stacklevel=3)
    return result.probabilities, tuple(cohort.sample_names[result.far_outside].tolist())


def _error_by_batch(held_out: HeldOut, batches: NDArray | None) -> dict[str, Estimate]:
    one_fit = replace(held_out, inflation=1.0)
    names = () if batches is None else np.unique(batches)
    return {str(name): one_fit.share(held_out.wrong, batches == name) for name in names}
