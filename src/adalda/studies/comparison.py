"""Several methods on the same folds of one data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from adalda.evaluation import Cohort, CrossValidation, LeaveOneBatchOut, intervals
from adalda.evaluation.fitting import Fit
from adalda.evaluation.heldout import HeldOut
from adalda.evaluation.plan import Plan
from adalda.evaluation.schemes import Split
from adalda.evaluation.trials import Trial
from adalda.evaluation.workers import jobs_that_fit
from adalda.prepare import Preparer
from adalda.prepare.matrix import count_gaps, count_stored, is_lazy
from adalda.studies.catalog import METHODS, Methods, resolve
from adalda.studies.peers import MeanImputed
from adalda.studies.running import Progress, Row, attempt, gather, timed, warn_if_interrupted
from adalda.workflow import Workflow

COLUMNS = ["method", "repeat", "fold", "n_test", "error", "panel", "seconds", "failure"]
_SUMMARY = [
    *("method", "error", "error_low", "error_high", "balanced_error", "log_loss", "panel"),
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
    methods: Methods = tuple(METHODS),
    preparer: Preparer | None = None,
    scheme: CrossValidation | LeaveOneBatchOut | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: Progress | None = None,
) -> Comparison:
    """Cross-validate each method on the same folds, with all learning and tuning inside them.

    After Ctrl-C, the fits that finished are returned.

    Parameters
    ----------
    X, y, groups
        As in `adalda.evaluate`. X may be a `Cohort`.
    methods : sequence of str, or mapping of name to str or estimator
        A string is a key of `METHODS`. The first is the reference for the paired differences.
    preparer : Preparer, optional
        Learned in each fold, ahead of every method.
    scheme : CrossValidation or LeaveOneBatchOut, default=CrossValidation()
    seed : int
    n_jobs, progress
        As in `simulate`.
    """
    if not isinstance(scheme, CrossValidation | LeaveOneBatchOut | None):
        raise ValueError("scheme must be CrossValidation or LeaveOneBatchOut.")
    cohort = X if isinstance(X, Cohort) else Cohort.of(X, y, groups)
    first = next(iter(resolve(methods, has_gaps=False).values()))
    plan = Plan.of(Workflow(preparer, first) if preparer else first, cohort, scheme, [], seed)
    cohort, censored = plan.cohort, bool(preparer and preparer.zero_is_missing)
    estimators = resolve(methods, bool(count_gaps(cohort.X, censored)), censored)

    tasks = [
        (name, Workflow(preparer, each) if preparer else each, cohort, k, split, plan.new_batch)
        for name, each in estimators.items()
        for k, split in enumerate(plan.splits)
    ]
    # Each fit on a Dask array is spread over the workers already.
    n_jobs = 1 if is_lazy(cohort.X) else jobs_that_fit(n_jobs, count_stored(cohort.X))
    rows = gather(_run_fold, tasks, n_jobs, progress)
    summary = _summarize(rows, list(estimators), plan)
    return Comparison(
        summary=summary,
        runs=pd.DataFrame(rows, columns=COLUMNS),
        reference=next(iter(summary["method"][summary["verdict"] == "reference"]), None),
        design=plan.scheme.describe(cohort),
        imputed=tuple(name for name, each in estimators.items() if isinstance(each, MeanImputed)),
        interrupted=warn_if_interrupted(len(rows), len(tasks)),
    )


def _run_fold(
    name: str, estimator: Any, cohort: Cohort, fold: int, split: Split, new_batch: str | None
) -> Row:
    row: Row = {"method": name, "repeat": split.repeat, "fold": fold, "n_test": len(split.test)}
    train, test = cohort.rows(split.train), cohort.rows(split.test)
    with attempt(row):
        with timed(row):
            fit = Fit.of(estimator, train)
        probabilities = fit.classifier.predict_proba(fit.prepare(test, new_batch))
        if not np.isfinite(probabilities).all():
            raise ValueError("Its probabilities are not finite.")
        row["trial"] = Trial(split, probabilities, fit.priors)
        row["error"] = np.mean(np.unique(train.y)[probabilities.argmax(axis=1)] != test.y)
        coef = getattr(fit.classifier, "coef_", None)
        row["panel"] = np.nan if coef is None else np.count_nonzero(np.any(coef, axis=0))
    return row


def _summarize(rows: Sequence[Row], methods: Sequence[str], plan: Plan) -> pd.DataFrame:
    lines, reference = [], None
    for name in methods:
        own = [row for row in rows if row["method"] == name]
        failed = any(row["failure"] for row in own)
        if failed or len(own) < len(plan.splits):
            lines.append({"method": name, "verdict": "failed" if failed else "unfinished"})
            continue
        held_out = HeldOut.of([row["trial"] for row in own], plan.cohort)
        performance = held_out.performance()
        line = {
            "method": name,
            **_spelled_out("error", performance.error),
            "balanced_error": performance.balanced_error.value,
            "log_loss": performance.log_loss.value,
            "panel": np.mean([row["panel"] for row in own]),
            "seconds": np.median([row["seconds"] for row in own]),
        }
        lines.append(
            line | (_against(reference, held_out) if reference else {"verdict": "reference"})
        )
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
