"""Fresh studies at the sizes that `plan` gives."""

import time
import warnings

import numpy as np

from adalda import ADAM, plan
from adalda.theory import RandomGaps, risk, sparse_model
from benchmarks.pages import verdict
from benchmarks.theory import page

STUDIES = 150
CASES = [
    ("defaults", None, 0.0, {}),
    ("30% missing", 0.10, 0.3, {}),
    ("p = 5,000, Delta = 4", 0.05, 0.0, {"p": 5000, "distance": 4.0}),
    ("s = 30, Delta = 2, blocks", 0.22, 0.0, {"s": 30, "distance": 2.0, "covariance": "blocks"}),
]


def run():
    rows = []
    for name, error, missing, assumed in CASES:
        start = time.process_time()
        answer = plan(error, missing=missing, n_jobs=1, **assumed)
        seconds = time.process_time() - start
        low, at, high = (
            _risks(n, missing, assumed) for n in (answer.n_low, answer.n, answer.n_high)
        )
        rows.append(
            [
                name,
                f"{answer.error:.1%}",
                f"{answer.n} ({answer.n_low} to {answer.n_high})",
                f"{at.mean():.1%} ± {at.std() / STUDIES**0.5:.1%}",
                verdict(at.mean() <= answer.error),
                f"{np.mean(low <= answer.error):.0%}, {np.mean(high <= answer.error):.0%}",
                f"{seconds:.1f}",
            ]
        )
    header = ["Assumed", "Wanted", "n (range)", "Fresh error at n", "Reached"]
    page.write_table("planning", [*header, "Studies that reach it at the ends", "Time, s"], rows)


def _risks(n, missing, assumed):
    rng, risks = np.random.default_rng([1, n]), []
    for _ in range(STUDIES):
        model = sparse_model(**assumed, seed=rng)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Empty rules
            fitted = ADAM().fit(*model.sample(n, rng, RandomGaps(missing)))
        risks.append(risk(model, fitted.coef_, fitted.intercept_))
    return np.array(risks)
