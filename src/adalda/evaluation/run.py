"""`evaluate`: check the design, run the folds, and gather what they show."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adalda import estimators
from adalda.data import Study
from adalda.discovery import Fit
from adalda.estimators import Workflow
from adalda.evaluation.assays import assay_gains, assay_names
from adalda.evaluation.clinical import ClinicalComparison, clinical_variables
from adalda.evaluation.cohorts import Transfer, by_cohort
from adalda.evaluation.description import Description
from adalda.evaluation.design import Design
from adalda.evaluation.findings import Setting
from adalda.evaluation.heldout import HeldOut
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
from adalda.evaluation.trials import Progress, Tally, Task, Trial, assemble, inner_splits, score
from adalda.model import Model
from adalda.names import listing
from adalda.options import build_workflow
from adalda.prepare import Adjustment
from adalda.prepare.adjustment import AS_IS, CENTER
from adalda.resampling.runner import jobs_for, meanwhile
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
    each_assay: bool = False,
    pool: str | bool = False,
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
        The model is scored both as it is and moved to the new cohort. "center" makes the second
        the main result. See `Model.assess`.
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
    each_assay : bool
        Repeat the folds without each assay, to say what it adds.
    pool : str or bool
        As in `adalda.fit`.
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
    # A command that saved a model hands over its fit to all samples.
    fitted = None
    if isinstance(estimator, Fit):
        fitted, estimator = estimator, estimator.workflow
    if isinstance(estimator, Study):
        study = Study.of(estimator, X, groups if y is None else y)
        estimator = build_workflow(estimators, study, **options)
    elif options:
        raise TypeError(f"{listing(options)} cannot be set beside an estimator. Set it there.")
    else:
        study = Study.of(X, y, groups)
    clinical = [clinical] if isinstance(clinical, str) else list(clinical)
    scheme = choose_scheme(scheme, folds, repeats, leave_out, test, new_batch)
    design = Design.of(estimator, study, scheme, seed, clinical, pool)
    wishes = (positive, specificity, prevalence)
    goal = None if wishes == (None, None, None) else Goal.of(design.study, *wishes)
    tally = Tally(design, 0, n_jobs, progress)
    return _evaluate(design, goal, clinical, permutations, each_assay, tally, fitted)


def _evaluate(
    design: Design,
    goal: Goal | None,
    clinical: list[str],
    permutations: int,
    each_assay: bool,
    tally: Tally,
    fitted: Fit | None,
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
    tally.total += len(assay_names(design)) * len(tasks) if each_assay else 0

    # Fit on all samples, and then in each fold.
    if not fitted or fitted.study.features != study.features:  # Some may be clinical variables.
        fitted = Fit.of(design.workflow, study)
    final, positive = fitted.workflow, goal and study.classes[goal.positive]
    model = final.to_model() if final.is_linear_ else None
    on_test = _score(test, final, study) if test else None
    tally.count(1)
    describe = partial(Description.of, fitted, model, positive, seed)
    with meanwhile(describe, jobs_for(study.X, tally.n_jobs)) as described:
        folds = tally.run(tasks)
    resampled, description = HeldOut.of(folds, study), described()

    # Measure: on the test set if there is one, and otherwise on the folds.
    trials, scored = folds, study
    if test and on_test:
        scored, trials = test.study, [replace(on_test, prevalidated=resampled.probabilities)]
    held_out, threshold, permutation = HeldOut.of(trials, scored, study), None, None
    if goal and goal.specificity:
        threshold = goal.threshold(resampled.probabilities, study)
        held_out = replace(held_out, calls=goal.calls(trials, study))
        model = model and model.with_threshold(positive, threshold)
    if permutations and test:
        permutation = PermutationTest.of(held_out, rescored_aucs(held_out, permutations, seed))
    elif permutations:
        permutation = PermutationTest.of(held_out, refitted_aucs(design, shuffles, tally))

    return Evaluation(
        **vars(held_out.performance()),
        **_of_the_panel(study, model, description, folds, resampled),
        **_of_the_cohorts(design, final, trials, held_out, scored),
        setting=Setting.of(design, final),
        held_out=held_out,
        model=model,
        assays=assay_gains(design, resampled, tally) if each_assay else {},
        operating_point=goal.measure(held_out, threshold) if goal else None,
        clinical=ClinicalComparison.of(clinical, trials, scored, study) if clinical else None,
        permutation=permutation,
        associations=description.associations,
        copies=tuple(tuple(study.samples[i] for i in copy) for copy in design.copies),
        overview=description.overview,
    )


def _of_the_panel(
    study: Study, model: Model | None, about: Description, folds: list[Trial], resampled: HeldOut
) -> dict[str, Any]:
    frequency, panel = np.empty(0), None
    if model and about.markers:
        frequency = selection_frequency(folds, model.n_features)
        error = float(resampled.wrong.mean())
        panel = Panel.of(model, about.shown, about.markers, about.neighbours, frequency, error)
    selected = np.argsort(-frequency, kind="stable")[: np.count_nonzero(frequency)]
    return {
        "panel": panel,
        "selection_frequency": {study.features[j]: float(frequency[j]) for j in selected},
        "error_by_size": error_by_size(folds, resampled),
        "markers": None if about.markers is None else pd.DataFrame(about.markers),
    }


def _of_the_cohorts(
    design: Design, final: Workflow, trials: list[Trial], held_out: HeldOut, scored: Study
) -> dict[str, Any]:
    test, is_left_out = design.test, design.batches is not None
    not_called, transfer = (), None
    if trials[0].withheld is not None:
        withheld = assemble(trials, (trial.withheld for trial in trials)).mean(axis=0)
        not_called = tuple(np.array(scored.samples)[withheld > 0.5].tolist())
    if trials[0].otherwise is not None:
        is_moved = (test.new_batch if test else design.new_batch) == CENTER
        transfer = Transfer.of(held_out, assemble(trials, (t.otherwise for t in trials)), is_moved)
    batches = design.batches if is_left_out else None if test else _batches(final, scored)
    cohorts = by_cohort(held_out, batches, is_left_out)
    return {
        "cohorts": cohorts,
        "error_by_batch": {name: own.error for name, own in cohorts.items() if is_left_out},
        "transfer": transfer,
        "not_called": not_called,
        "far_outside": not_called if test else (),
    }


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


def _score(test: SeparateTest, final: Workflow, training: Study) -> Trial:
    study = test.study
    names, expected = study.feature_names, training.feature_names
    if not final.has_model_ and names and expected and names != expected:
        raise ValueError("This classifier needs the training features, in the same order.")
    split = Split(np.arange(len(training)), np.arange(len(study)))
    return score(final, study, split, test.new_batch or AS_IS, in_full=True)


def _batches(final: Workflow, study: Study) -> NDArray | None:
    name = next((step.batch for step in final.preparation_.of_kind(Adjustment)), None)
    return study.levels(name) if name else study.batches
