"""How many samples a wanted error needs, by simulation, since the rates' constants are unknown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.special import ndtri, stdtrit
from sklearn.base import clone

from adalda import theory
from adalda.checks import check_between, check_count, check_seed
from adalda.resampling.runner import jobs_that_fit
from adalda.studies.methods import resolve
from adalda.studies.running import Progress, Row, attempt, gather, warn_if_interrupted
from adalda.studies.simulation import check_size, measure
from adalda.theory import GaussianModel, RandomGaps

_Draw = Callable[..., GaussianModel]

_DEFAULT_MARGIN = 0.05
_SMALLEST_N, _LARGEST_N, _USUAL_VALUES = 20, 20_000, 5 * 10**7
_FIRST_REPLICATES = 4  # At each size, to find where the error crosses the wanted one.
_QUANTILES = 0.1, 0.9  # Of the studies' errors, behind n_low and n_high.
_GAPPY_STUDIES, _GAPPY_SAMPLES = 8, 400


@dataclass(frozen=True, eq=False)
class SampleSizePlan:
    """The outcome of `plan`. Sizes count both classes, and are None if the curve ends too soon.

    Attributes
    ----------
    error, bayes_risk : float
        The wanted error, and the least possible.
    n : int or None
        The size at which the expected error is at most `error`, with 95% confidence.
    n_low, n_high : int or None
        The sizes at which one study in ten, and nine in ten, reach `error`.
    n_extrapolated : int or None
        Where `n` is None, a rough size from the rate 1 / n.
    error_with_gaps : float or None
        The expected error at `n` if new samples have as many gaps as the training samples.
    curve : DataFrame
        For each n, the mean `error` of `replicates` studies, its standard error `se`, and the
        errors `low` and `high` between which eight studies in ten fall.
    interrupted : bool
    """

    error: float
    bayes_risk: float
    n: int | None
    n_low: int | None
    n_high: int | None
    n_extrapolated: int | None
    error_with_gaps: float | None
    curve: pd.DataFrame
    interrupted: bool


def plan(
    error: float | None = None,
    p: int = 1000,
    s: int = 10,
    distance: float = 3.0,
    correlation: float = 0.5,
    missing: float = 0.0,
    *,
    covariance: Any = "autoregressive",
    sparse: str = "beta",
    method: Any = "adam",
    replicates: int = 24,
    max_n: int | None = None,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: Progress | None = None,
) -> SampleSizePlan:
    """Find the number of samples, in two equal classes, that a wanted error needs.

    Each simulated study draws its own informative features and its own samples. A few studies at
    each size find where the error crosses the wanted one, and the rest are spent there.

    Parameters
    ----------
    error : float, optional
        The wanted error on a new sample with no gaps. By default, the Bayes risk plus 0.05.
    p, s, distance, correlation, covariance, sparse
        As in `adalda.theory.sparse_model`. `distance` is Delta.
    missing : float
        The share of training values that are missing at random.
    method : str or estimator
        A key of `METHODS`, or a linear classifier.
    replicates : int
        The number of studies at each size that decides the answer.
    max_n : int, optional
        The largest size to simulate. By default 20,000, or fewer where p is large.
    seed, n_jobs, progress
        As in `simulate`.

    Returns
    -------
    SampleSizePlan

    Raises
    ------
    ValueError
        If the wanted error is not above the Bayes risk.

    Examples
    --------
    >>> answer = adalda.plan(error=0.15, p=50, s=3)
    >>> answer.n_low <= answer.n <= answer.n_high
    True
    """
    check_count("p", p)
    max_n = int(np.clip(_USUAL_VALUES // p, 40, _LARGEST_N)) if max_n is None else max_n
    check_count("max_n", max_n, 2 * _SMALLEST_N)
    check_size(max_n, p)
    draw = partial(theory.sparse_model, p, s, distance, covariance, correlation, sparse=sparse)
    bayes_risk, gaps = theory.bayes_risk(draw()), RandomGaps(missing)
    error = _checked_error(error, bayes_risk, distance)
    check_count("replicates", replicates, 10)
    check_seed(seed)
    [estimator] = resolve({"": method}, missing > 0).values()

    # Drawing the samples takes most of the time, and threads can share that with no start-up.
    run = partial(gather, n_jobs=jobs_that_fit(n_jobs, max_n * p), prefer="threads")
    ladder, rows, interrupted = _ladder(max_n), list[Row](), False
    while not interrupted and (due := _due(rows, ladder, error, replicates)):
        tasks = [(estimator, draw, gaps, n, (seed, n, k)) for n, k in due]
        more = run(_study, tasks, progress=progress, earlier=rows)
        interrupted = warn_if_interrupted(len(rows) + len(more), len(rows) + len(tasks))
        rows += _succeeded(more)

    curve = _curve(rows)
    n_low, n, n_high = (
        None if interrupted else _crossing(curve["n"].to_numpy(), errors, error, bayes_risk)
        for errors in _deciding(curve)
    )
    last, with_gaps = curve.iloc[-1], None
    rough = last["n"] * max((last["error"] - bayes_risk) / (error - bayes_risk), 1)
    if n and missing:
        tasks = [(estimator, draw, gaps, n, (seed, 0, k)) for k in range(_GAPPY_STUDIES)]
        with_gaps = float(np.mean([row["risk"] for row in _succeeded(run(_on_gaps, tasks))]))
    return SampleSizePlan(
        error=error,
        bayes_risk=bayes_risk,
        n=n,
        n_low=min(n_low, n) if n and n_low else n_low,
        n_high=max(n_high, n) if n and n_high else None,
        n_extrapolated=None if n or interrupted else int(float(f"{rough:.2g}")),
        error_with_gaps=with_gaps,
        curve=curve,
        interrupted=interrupted,
    )


def _checked_error(error: float | None, bayes_risk: float, distance: float) -> float:
    if error is None:
        return min(bayes_risk + _DEFAULT_MARGIN, (bayes_risk + 0.5) / 2)
    check_between("The wanted error", error, 0, 0.5)
    if error <= bayes_risk:
        raise ValueError(
            f"The wanted error, {100 * error:.3g}%, is not above the Bayes risk, which is "
            f"{100 * bayes_risk:.3g}% at Delta = {distance:g}. No number of samples reaches it. "
            f"That error needs a Delta above {-2 * ndtri(error):.3g}."
        )
    return error


def _ladder(max_n: int) -> list[int]:
    """Return even sizes up to max_n, each about sqrt(2) times the last."""
    steps = np.arange(0, np.log2(max_n / _SMALLEST_N) - 0.25, 0.5)
    return [2 * round(_SMALLEST_N / 2 * 2**step) for step in steps] + [max_n - max_n % 2]


def _due(rows: Sequence[Row], ladder: list[int], error: float, replicates: int) -> list[tuple]:
    """Return the sizes and replicate numbers to run next, or none if the answer is settled."""
    if not rows:
        return [(ladder[0], k) for k in range(_FIRST_REPLICATES)]
    curve = _curve(rows)
    counts, steps = curve["replicates"].to_numpy(), set()
    for errors in _deciding(curve):
        reached = np.flatnonzero(_falling(errors) <= error)
        first = reached[0] if len(reached) else len(curve)
        # The curve goes one size past each crossing, to show what more samples would bring.
        if len(curve) < min(first + 2, len(ladder)):
            return [(ladder[len(curve)], k) for k in range(_FIRST_REPLICATES)]
        if len(reached):
            steps |= {max(first - 1, 0), first}
    # The smaller sizes are cheaper, and may show that the larger ones are not needed.
    step = min((step for step in steps if counts[step] < replicates), default=None)
    return [] if step is None else [(ladder[step], k) for k in range(counts[step], replicates)]


def _curve(rows: Sequence[Row]) -> pd.DataFrame:
    risks = pd.DataFrame(rows).groupby("n")["risk"]
    # The k-th of m sorted values has the expected share k / (m + 1) below it.
    low, high = (risks.agg(np.quantile, q, method="weibull") for q in _QUANTILES)
    columns = {"error": risks.mean(), "se": risks.sem(), "low": low, "high": high}
    return pd.DataFrame(columns | {"replicates": risks.size()}).reset_index()


def _deciding(curve: pd.DataFrame) -> list[NDArray]:
    """Return the errors behind n_low, n and n_high."""
    upper = curve["error"] + stdtrit(curve["replicates"] - 1, 0.95) * curve["se"]
    return [errors.to_numpy() for errors in (curve["low"], upper, curve["high"])]


def _falling(errors: NDArray) -> NDArray:
    return isotonic_regression(errors, increasing=False).x


def _crossing(sizes: NDArray, errors: NDArray, error: float, bayes_risk: float) -> int | None:
    """Return the even n at which the errors come down to `error`. Excess risk is a power of n."""
    excess = np.maximum(_falling(errors) - bayes_risk, 1e-300)
    if excess[-1] > error - bayes_risk:
        return None
    log_n = np.interp(-np.log(error - bayes_risk), -np.log(excess), np.log(sizes))
    return 2 * int(np.ceil(np.exp(log_n) / 2 - 1e-9))


def _study(estimator: Any, draw: _Draw, gaps: RandomGaps, n: int, seed: tuple) -> Row:
    rng = np.random.default_rng(seed)
    return measure({"n": n}, estimator, draw(seed=rng), gaps, rng)


def _on_gaps(estimator: Any, draw: _Draw, gaps: RandomGaps, n: int, seed: tuple) -> Row:
    """Count errors on new samples with gaps, on which the rule is no longer one linear score."""
    rng, row = np.random.default_rng(seed), dict[str, Any](n=n)
    model = draw(seed=rng)
    with attempt(row):
        fitted = clone(estimator).fit(*model.sample(n, rng, gaps))
        row["risk"] = 1 - fitted.score(*model.sample(_GAPPY_SAMPLES, rng, gaps))
    return row


def _succeeded(rows: list[Row]) -> list[Row]:
    if failed := [row for row in rows if row["failure"]]:
        raise ValueError(f"The method failed at n = {failed[0]['n']}: {failed[0]['failure']}")
    return rows
