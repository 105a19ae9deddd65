"""`evaluate`: check the design, run the folds, and gather what they show."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from adalda.data import Study
from adalda.data.matrix import is_lazy
from adalda.estimators import Workflow
from adalda.evaluation.clinical import ClinicalComparison, clinical_variables
from adalda.evaluation.confounding import find_associations
from adalda.evaluation.design import Design
from adalda.evaluation.findings import Setting
from adalda.evaluation.heldout import HeldOut
from adalda.evaluation.intervals import Estimate
from adalda.evaluation.overview import Overview, overview_rows
from adalda.evaluation.panel import Panel
from adalda.evaluation.permutation import (
    PermutationTest,
    refitted_aucs,
    rescored_aucs,
    shuffled_tasks,
)
from adalda.evaluation.result import Evaluation
from adalda.evaluation.stability import error_by_size, selection_frequency
from adalda.evaluation.threshold import Goal
from adalda.evaluation.trials import Progress, Tally, Task, Trial, inner_splits
from adalda.model import Model
from adalda.names import listing
from adalda.options import build_workflow
from adalda.resampling.schemes import Scheme, SeparateTest, Split, choose_scheme


def evaluate(
    estimator: Any,
    X: Any = None,
    y: Any = None,
    groups: Any = None,
    *,
    folds: int | None = None,
    repeats: int | None = None,
    leave_out: str | None = None,
    test: Study | None = None,
    new_batch: str | None = None,
    scheme: Scheme | None = None,
    positive: Any = None,
    specificity: float | None = None,
    prevalence: float | None = None,
    clinical: Sequence[str] = (),
    permutations: int = 0,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: Progress | None = None,
    **options: Any,
) -> Evaluation:
    """Estimate how a classifier will do on new samples, and fit it on all of these.

    ``evaluate(study)`` is exactly the command `adalda evaluate`, whose flags are the keywords.
    ``evaluate(estimator, study)`` and ``evaluate(estimator, X, y)`` do the same for your own.

    Parameters
    ----------
    estimator : Study, or classifier, Workflow or Pipeline
        A classifier is cloned and fitted afresh in each fold. It needs `predict_proba`.
    X : Study, or matrix, frame or AnnData of shape (n_samples, n_features)
    y, groups : array of shape (n_samples,)
        The classes, and each sample's subject. A subject is never on both sides of a split.
    folds, repeats : int, default=5, 3
    leave_out : str, optional
        Hold out each batch of this column in turn.
    test : Study, optional
        Score this separate test set.
    new_batch : str, optional
        How to align a held-out batch. See `Model.assess`.
    scheme : CrossValidation, LeaveOneBatchOut or SeparateTest, optional
        The five keywords above, as one object.
    positive : class, optional
        The class for sensitivity, specificity and predictive values.
    specificity : float, optional
        Learn a threshold for this specificity. The errors and the model then use it.
    prevalence : float, optional
        The share of positives for the predictive values. By default, as in the samples.
    clinical : sequence of str
        Columns to compare alone and with the panel.
    permutations : int
        The number of label shuffles to test against. Each costs one repeat.
    seed : int
        Fixes the folds and the shuffles. The result does not depend on `n_jobs`.
    n_jobs : int
        As in joblib. By default all cores, or fewer if the folds' copies of X would pass 8 GB.
    progress : callable, optional
        Called with the number of fits that are done, and the number in all.
    **options
        With a study alone: the options of `adalda.fit`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> result = adalda.evaluate(study, repeats=1)
    >>> result.verdict.beats_chance, result.error.low < result.error.high
    (True, True)
    """
    if isinstance(estimator, Study):
        study = Study.of(estimator, X, groups if y is None else y)
        estimator = build_workflow(study, **options)
    elif options:
        raise TypeError(f"{listing(options)} cannot be set beside an estimator. Set it there.")
    else:
        study = Study.of(X, y, groups)
    clinical = [clinical] if isinstance(clinical, str) else list(clinical)
    scheme = choose_scheme(scheme, folds, repeats, leave_out, test, new_batch)
    design = Design.of(estimator, study, scheme, seed, clinical)
    wishes = (positive, specificity, prevalence)
    goal = None if wishes == (None, None, None) else Goal.of(design.study, *wishes)
    return _evaluate(design, goal, clinical, permutations, Tally(design, 0, n_jobs, progress))


def _evaluate(
    design: Design, goal: Goal | None, clinical: list[str], permutations: int, tally: Tally
) -> Evaluation:
    study, test, seed = design.study, design.test, design.seed
    for each in [study, *([test.study] if test else [])]:
        clinical_variables(each, clinical)
    nested = not test and bool(clinical or (goal and goal.specificity))
    tasks = [
        Task(split, study.y, inner_splits(study, split, seed) if nested else (), cuts_panel=True)
        for split in design.splits
    ]
    shuffles = shuffled_tasks(design, permutations)
    tally.total = 1 + sum(task.n_fits for task in tasks) + sum(map(len, shuffles))

    # Fit on all samples, and then in each fold.
    final = clone(design.workflow).fit(study)
    model = final.to_model() if final.is_linear_ else None
    on_test, far_outside = _score(test, final, model, study) if test else (np.empty(0), ())
    tally.count(1)
    folds = tally.run(tasks)
    resampled = HeldOut.of(folds, study)

    # Measure: on the test set if there is one, and otherwise on the folds.
    trials, scored = folds, study
    if test:
        scored, split = test.study, Split(np.arange(len(study)), np.arange(len(test.study)))
        trials = [Trial(split, on_test, final.priors_, prevalidated=resampled.probabilities)]
    held_out, threshold, permutation = HeldOut.of(trials, scored, study), None, None
    if goal and goal.specificity:
        threshold = goal.threshold(resampled.probabilities, study)
        held_out = replace(held_out, calls=goal.calls(trials, study))
        model = model and model.with_threshold(study.classes[goal.positive], threshold)
    if permutations and test:
        permutation = PermutationTest.of(held_out, rescored_aucs(held_out, permutations, seed))
    elif permutations:
        permutation = PermutationTest.of(held_out, refitted_aucs(design, shuffles, tally))

    # Describe the data and the panel.
    rows = overview_rows(study.y, study.X.shape[1], seed)
    shown = study.with_samples(rows)
    prepared = final.prepare(shown).X
    prepared = prepared.compute() if is_lazy(prepared) else prepared
    overview = Overview.of(prepared, resampled.truth[rows])
    frequency, panel = np.empty(0), None
    if model:
        frequency = selection_frequency(folds, model.n_features)
        panel = Panel.of(model, prepared, overview.truth, study, frequency)

    return Evaluation(
        **vars(held_out.performance()),
        setting=Setting.of(design, final),
        held_out=held_out,
        model=model,
        panel=panel,
        selection_frequency={
            study.features[j]: float(frequency[j])
            for j in np.argsort(-frequency, kind="stable")[: np.count_nonzero(frequency)]
        },
        error_by_size=error_by_size(folds, resampled),
        error_by_batch=_error_by_batch(held_out, design.batches),
        operating_point=goal.measure(held_out, threshold) if goal else None,
        clinical=ClinicalComparison.of(clinical, trials, scored, study) if clinical else None,
        permutation=permutation,
        associations=find_associations(overview, shown, final.preparation_),
        copies=tuple(tuple(study.samples[i] for i in copy) for copy in design.copies),
        far_outside=far_outside,
        overview=overview,
    )


def learn_threshold(
    estimator: Any,
    study: Study,
    *,
    specificity: float,
    positive: Any = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: Progress | None = None,
    **scheme: Any,
) -> float:
    """Return the threshold that `evaluate` would learn with these keywords.

    This takes about a sixth of the time, since it does not measure how the threshold does.
    """
    design = Design.of(estimator, study, choose_scheme(**scheme), seed)
    study, goal = design.study, Goal.of(design.study, positive, specificity, None)
    tasks = [Task(split, study.y) for split in design.splits]
    folds = Tally(design, len(tasks), n_jobs, progress).run(tasks)
    return goal.threshold(HeldOut.of(folds, study).probabilities, study)


def _score(
    test: SeparateTest, final: Workflow, model: Model | None, training: Study
) -> tuple[NDArray, tuple[str, ...]]:
    """Return a test set's probabilities, and its samples that are on another scale."""
    study, samples = test.study, np.array(test.study.samples)
    if model is None:
        if study.feature_names not in (None, training.feature_names or study.feature_names):
            raise ValueError("This classifier needs the training features, in the same order.")
        return final.predict_proba(study, new_batch=test.new_batch), ()
    result = model.assess(study, new_batch=test.new_batch)
    if result.unobserved.any():
        blank = listing(samples[result.unobserved])
        warnings.warn(f"Test samples with nothing observed get the priors: {blank}.", stacklevel=4)
    return result.probabilities, tuple(samples[result.far_outside].tolist())


def _error_by_batch(held_out: HeldOut, batches: NDArray | None) -> dict[str, Estimate]:
    one_fit = replace(held_out, inflation=1.0)
    names = () if batches is None else np.unique(batches)
    return {str(name): one_fit.share(held_out.wrong, batches == name) for name in names}
