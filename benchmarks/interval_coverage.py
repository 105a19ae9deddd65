"""How often the 95% intervals of `evaluate` cover the fitted model's exact error and AUC.

python -m benchmarks.interval_coverage
"""

import warnings

import numpy as np
from scipy.special import ndtr

from adalda import FactorAdaLDA, evaluate
from adalda.theory import risk, sparse_model
from benchmarks.pages import write_table

# Samples, the distance between the classes, the covariance, and the share of the second class.
CASES = [
    (40, 0.0, "autoregressive", 0.5),
    (40, 2.0, "autoregressive", 0.5),
    (40, 4.0, "blocks", 0.5),
    (100, 2.0, "factors", 0.5),
    (100, 3.0, "autoregressive", 0.2),
    (200, 3.0, "blocks", 0.5),
]
FEATURES, RUNS = 500, 40


def run(n, distance, covariance, prior, seed):
    """Return whether each interval covers, the error interval's width, and the verdict."""
    truth = sparse_model(FEATURES, 10, distance or 1e-9, covariance, prior=prior, seed=seed)
    X, y = truth.sample(n, [seed, 1])
    # The exact error is known only for a rule that is linear in the values.
    classifier = FactorAdaLDA(compress=False)
    result, weights = evaluate(classifier, X, y), classifier.fit(X, y).coef_[0]
    error = risk(truth, weights, classifier.intercept_)
    spread = np.sqrt(2 * weights @ truth.covariance.times(weights))
    auc = ndtr(weights @ truth.delta / spread) if spread else 0.5
    return (
        result.error.low <= error <= result.error.high,
        result.auc.low <= auc <= result.auc.high,
        result.error.high - result.error.low,
        error,
        result.error.value,
        result.verdict.beats_chance,
    )


def main():
    warnings.simplefilter("ignore", UserWarning)
    columns = ["n", "Δ", "Covariance", "Prior", "Error covered", "AUC covered", "Width"]
    columns += ["True error", "Estimate", "Beats chance"]
    rows = []
    for case in CASES:
        means = np.mean([run(*case, seed) for seed in range(RUNS)], axis=0)
        rows.append([*case, *(f"{mean:.0%}" for mean in means)])
    write_table("evaluation.md", "coverage", columns, rows)


if __name__ == "__main__":
    main()
