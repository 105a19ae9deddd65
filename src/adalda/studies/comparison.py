"""Several methods on the same folds of one data set."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import adalda.estimators
from adalda.catalog import COMPARED
from adalda.data import Study
from adalda.data.matrix import count_gaps
from adalda.estimators import Preparer, Workflow
from adalda.estimators.workflow import last_step
from adalda.evaluation import intervals
from adalda.evaluation.design import Design
from adalda.evaluation.heldout import HeldOut
from adalda.evaluation.trials import Task, run_task
from adalda.options import build_preparer
from adalda.resampling.runner import jobs_for
from adalda.resampling.schemes import CrossValidation, LeaveOneBatchOut, Split, choose_scheme
from adalda.studies.methods import Methods, is_imputed, resolve
from adalda.studies.running import Progress, Row, attempt, gather, warn_if_interrupted

COLUMNS = ["method", "repeat", "fold", "n_test", "error", "panel", "seconds", "failure"]
_SUMMARY = [
    *("method", "error", "error_low", "error_high", "balanced_error", "auc", "log_loss", "panel"),
    *("seconds", "difference", "difference_low", "difference_high", "verdict"),
]


@dataclass(frozen=True, eq=False)
class Comparison:
    """The outcome of `compare`.

    Attributes
    ----------
    summary : DataFrame
        One row for each method. `difference` is its error less the reference's, paired by sample.
        Intervals are at 95%. `panel` is the mean number of features, and `seconds` the median time
        of one fit with its tuning. `verdict` is "reference", "better", "worse" or "within the
        noise". It is "failed" or "unfinished", with no figures, unless every fold has a result.
    runs : DataFrame
        One row for each method and fold. `failure` says why a fit has no result.
    reference : str or None
        The first method that has figures.
    design : str
    imputed : tuple of str
        The methods that had gaps filled with training means.
    interrupted : bool
    """

    summary: pd.DataFrame
    runs: pd.DataFrame
    reference: str | None
    design: str
    imputed: tuple[str, ...]
    interrupted: bool


def compare(
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    methods: Methods = COMPARED,
    preparer: Preparer | None = None,
    scheme: CrossValidation | LeaveOneBatchOut | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    pool: str | bool = False,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: Progress | None = None,
    **preparation: Any,
) -> Comparison:
    """Cross-validate each method on the same folds, with all learning and tuning inside them.

    After Ctrl-C, the fits that finished are returned.

    Parameters
    ----------
    X, y, groups
        As in `adalda.evaluate`. X may be a `Study`.
    methods : sequence of str, or mapping of name to str or estimator
        A string is a name in docs/studies.md. One that cannot apply at this size is left out.
        The first is the reference for the paired differences.
    preparer : Preparer, optional
        Learned in each fold, ahead of every method. A study gets that of `adalda.fit` by default.
    scheme : CrossValidation or LeaveOneBatchOut, optional
    folds, repeats : int, default=5, 1
    pool : str or bool
        As in `adalda.fit`.
    seed : int
    n_jobs, progress
        As in `simulate`.
    **preparation
        Those options of `adalda.fit`, in place of a `preparer`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> adalda.compare(study, methods=["adalda", "independence"], n_jobs=1).reference
    'adalda'
    """
    if not isinstance(scheme, CrossValidation | LeaveOneBatchOut | None):
        raise ValueError("scheme must be CrossValidation or LeaveOneBatchOut.")
    if preparer and preparation:
        raise ValueError("Give the preparation as a `preparer` or as keywords, and not as both.")
    if preparer is None and (preparation or isinstance(X, Study)):
        preparer = build_preparer(adalda.estimators, **preparation)
    repeats = 1 if scheme is None and repeats is None else repeats
    first = Workflow(preparer, next(iter(resolve(methods, has_gaps=False).values())))
    design = Design.of(
        first, Study.of(X, y, groups), choose_scheme(scheme, folds, repeats), seed, pool=pool
    )
    study = design.study
    censored = bool(preparer and preparer.reads_zeros_as_gaps(study))
    estimators = resolve(methods, bool(count_gaps(study.X, censored)), censored)
    shape = min(len(split.train) for split in design.splits), study.X.shape[1], len(study.classes)
    for name, each in list(estimators.items()):
        out_of_reach = getattr(last_step(each), "out_of_reach", None)
        if len(estimators) > 1 and out_of_reach and (reason := out_of_reach(*shape)):
            warnings.warn(f"Left out {name}: {reason}", stacklevel=2)
            del estimators[name]

    tasks = [
        (name, Workflow(preparer, each) if preparer else Workflow.of(each), design, k, split)
        for name, each in estimators.items()
        for k, split in enumerate(design.splits)
    ]
    rows = gather(_run_fold, tasks, jobs_for(study.X, n_jobs), progress)
    summary = _summarize(rows, list(estimators), design)
    return Comparison(
        summary=summary,
        runs=pd.DataFrame(rows, columns=COLUMNS),
        reference=next(iter(summary["method"][summary["verdict"] == "reference"]), None),
        design=design.scheme.describe(study),
        imputed=tuple(name for name, each in estimators.items() if is_imputed(each)),
        interrupted=warn_if_interrupted(len(rows), len(tasks)),
    )


def _run_fold(name: str, workflow: Workflow, design: Design, fold: int, split: Split) -> Row:
    row: Row = {"method": name, "repeat": split.repeat, "fold": fold, "n_test": len(split.test)}
    with attempt(row):
        y = design.study.y
        trial = run_task(workflow, design.study, Task(split, y), design.new_batch)
        if not np.isfinite(trial.probabilities).all():
            raise ValueError("Its probabilities are not finite.")
        row["error"] = np.mean(np.unique(y)[trial.probabilities.argmax(axis=1)] != y[split.test])
        row["panel"] = np.nan if trial.support is None else len(trial.support)
        row |= {"trial": trial, "seconds": trial.seconds}
    return row


def _summarize(rows: Sequence[Row], methods: Sequence[str], design: Design) -> pd.DataFrame:
    lines, reference = [], None
    for name in methods:
        own = [row for row in rows if row["method"] == name]
        failed = any(row["failure"] for row in own)
        if failed or len(own) < len(design.splits):
            lines.append({"method": name, "verdict": "failed" if failed else "unfinished"})
            continue
        held_out = HeldOut.of([row["trial"] for row in own], design.study)
        performance = held_out.performance()
        line = {
            "method": name,
            **_spelled_out("error", performance.error),
            "balanced_error": performance.balanced_error.value,
            "auc": performance.auc.value,
            "log_loss": performance.log_loss.value,
            "panel": np.mean([row["panel"] for row in own]),
            "seconds": np.median([row["seconds"] for row in own]),
        }
        line |= _against(reference, held_out) if reference else {"verdict": "reference"}
        lines.append(line)
        reference = reference or held_out
    return pd.DataFrame(lines, columns=_SUMMARY)


def _against(reference: HeldOut, other: HeldOut) -> Row:
    """Pair by sample, and not by fold: folds overlap, and repeats bring no new samples."""
    paired = intervals.mean(other.wrong - reference.wrong, other.units, other.inflation)
    # One imagined disagreement, after Agresti and Min, keeps the interval open if there is none.
    least = 1.96 * np.sqrt(other.inflation) / intervals.effective_size(other.units)
    half = float(np.hypot(paired.high - paired.value, least))
    gap = intervals.Estimate(paired.value, paired.value - half, paired.value + half)
    verdict = "worse" if gap.low > 0 else "better" if gap.high < 0 else "within the noise"
    return _spelled_out("difference", gap) | {"verdict": verdict}


def _spelled_out(name: str, estimate: intervals.Estimate) -> Row:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
