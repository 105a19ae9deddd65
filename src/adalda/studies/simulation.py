"""Methods by models by sample sizes, scored by their exact risk."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from adalda import theory
from adalda.checks import check_count, check_seed
from adalda.estimators.workflow import last_step
from adalda.memory import require_memory
from adalda.resampling.runner import BYTES_PER_VALUE, jobs_that_fit
from adalda.studies.methods import Methods, resolve
from adalda.studies.running import Progress, Row, attempt, gather, warn_if_interrupted
from adalda.theory import Gaps, GaussianModel

SETTING = ["model", "missing", "n", "method"]
MEASURES = ["risk", "excess_risk", "disagreement", "l2_error", "panel"]
COLUMNS = [*SETTING, "replicate", "p", "s", "bayes_risk", *MEASURES, "seconds", "failure"]
MOST_VALUES = 5 * 10**8
_MOST_FITS = 10**6


@dataclass(frozen=True, eq=False)
class Simulation:
    """The outcome of `simulate`.

    Attributes
    ----------
    runs : DataFrame
        One row for each fit. `panel` counts the features used. `l2_error` is that of the method's
        `direction_`, or else of `coef_`. `failure` says why a fit has no result.
    interrupted : bool
    """

    runs: pd.DataFrame
    interrupted: bool = False

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each measure's mean and standard error, and the median time. NaN if any fit failed."""
        runs = self.runs.assign(failed=self.runs["failure"] != "")
        groups = runs.groupby(SETTING, sort=False)
        table = groups[["p", "s", "bayes_risk"]].first()
        table["replicates"], table["failed"] = groups.size(), groups["failed"].sum()
        for name in MEASURES:
            table[name] = groups[name].mean().where(table["failed"] == 0)
            table[f"{name}_se"] = groups[name].sem().where(table["failed"] == 0)
        table["seconds"] = groups["seconds"].median().where(table["failed"] == 0)
        return table.reset_index()


def simulate(
    methods: Methods,
    models: GaussianModel | Mapping[str, GaussianModel],
    sizes: Sequence[int],
    gaps: Gaps | Sequence[Gaps] | None = None,
    *,
    replicates: int = 20,
    seed: int = 0,
    n_jobs: int | None = -1,
    progress: Progress | None = None,
) -> Simulation:
    """Fit each method to draws from each model, and measure the exact risk of its rule.

    All methods see the same draws. A draw depends only on the model, the seed, n and the
    replicate's number. After Ctrl-C, the fits that finished are returned.

    Parameters
    ----------
    methods : sequence of str, or mapping of name to str or estimator
        A string is a key of `METHODS`. An estimator needs `coef_` and `intercept_`.
    models : GaussianModel, or mapping of name to GaussianModel
    sizes : sequence of int
        The numbers of training samples, in both classes together.
    gaps : Gaps or sequence of Gaps, optional
        Gaps in the training samples. Risks are those of a new sample that has none.
    replicates, seed : int
    n_jobs : int
        Processes, as in joblib. Inside `adalda.cluster.connect`, the cluster does the work.
    progress : callable, optional
        Gets the finished rows and the number in all.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> from adalda.theory import sparse_model
    >>> truth = sparse_model(p=50, s=3)
    >>> result = adalda.simulate(["adalda"], truth, [40, 80], replicates=2, n_jobs=1)
    >>> result.summary["n"].tolist()
    [40, 80]
    """
    models = models if isinstance(models, Mapping) else {"model": models}
    laws = [gaps] if isinstance(gaps, Gaps) else list(gaps or [theory.RandomGaps(0)])
    sizes = list(dict.fromkeys(np.atleast_1d(sizes).tolist()))
    check_count("replicates", replicates)
    check_seed(seed)
    if not models or not sizes:
        raise ValueError("A simulation needs at least one of models and one of sizes.")
    for model, n in product(models.values(), sizes):
        check_size(n, model.p)
    if len({law.share for law in laws}) < len(laws):
        raise ValueError("Each of gaps must have its own share missing.")

    by_law = [(law, _estimators(methods, law)) for law in laws]
    if replicates * len(models) * len(sizes) * len(laws) * len(by_law[0][1]) > _MOST_FITS:
        raise ValueError(f"That is over {_MOST_FITS:,} fits. Use fewer replicates or settings.")
    # Replicates go outermost, so that an interrupted study still covers every setting.
    tasks = []
    for k, name, (law, estimators), n in product(range(replicates), models, by_law, sizes):
        for method, estimator in estimators.items():
            setting = {"model": name, "missing": law.share, "n": n, "method": method}
            tasks.append((setting | {"replicate": k}, estimator, models[name], law, (seed, n, k)))
    largest = max(sizes) * max(model.p for model in models.values())
    rows = gather(measure, tasks, jobs_that_fit(n_jobs, largest), progress)
    interrupted = warn_if_interrupted(len(rows), len(tasks))
    return Simulation(pd.DataFrame(rows, columns=COLUMNS), interrupted)


def check_size(n: int, p: int) -> None:
    check_count("Each sample size n", n, 4)
    if n * p > MOST_VALUES:
        raise ValueError(
            f"n = {n:,} samples of p = {p:,} features take {8e-9 * n * p:,.0f} GB for each fit. "
            f"Keep n times p within {MOST_VALUES:,}."
        )
    require_memory(BYTES_PER_VALUE * n * p, f"A fit to {n:,} x {p:,} values", "Lower n or p.")


def measure(setting: Row, estimator: Any, model: GaussianModel, gaps: Gaps, seed: Any) -> Row:
    """Draw ``setting["n"]`` samples, fit, and return the setting with the rule's exact measures."""
    X, y = model.sample(setting["n"], seed, gaps if gaps.share else None)
    row = setting | {"p": model.p, "s": len(model.support), "bayes_risk": theory.bayes_risk(model)}
    with attempt(row):
        start = time.perf_counter()
        fitted = clone(estimator).fit(X, y)
        row["seconds"] = time.perf_counter() - start
        rule = _linear_rule(fitted, model)
        row |= {
            "risk": theory.risk(model, *rule),
            "excess_risk": theory.excess_risk(model, *rule),
            "disagreement": theory.disagreement(model, *rule),
            "l2_error": theory.l2_error(model, getattr(last_step(fitted), "direction_", rule[0])),
            "panel": np.count_nonzero(rule[0]),
        }
    return row


def _estimators(methods: Methods, gaps: Gaps) -> dict[str, Any]:
    has_gaps = gaps.share > 0
    return resolve(methods, has_gaps, has_gaps and isinstance(gaps, theory.CensoredGaps))


def _linear_rule(fitted: Any, model: GaussianModel) -> tuple[Any, Any]:
    """Return coef_ and intercept_, having checked on new samples that they are the rule."""
    last = last_step(fitted)
    coef, intercept = model.vector("coef_", last.coef_), last.intercept_
    X, _ = model.sample(30)
    scores = X @ coef + intercept
    if ((fitted.predict(X) == 1) != (scores > 0))[np.abs(scores) > 1e-9].any():
        raise ValueError("An exact risk needs coef_ and intercept_ to be the rule, in X's units.")
    return coef, intercept
