"""How often the 95% intervals of `evaluate` cover the fitted model's exact error and AUC.

python -m benchmarks.interval_coverage
"""

import numpy as np
from scipy.special import ndtr

from adalda import FactorAdaLDA, evaluate
from benchmarks.measure import in_parallel
from benchmarks.pages import write_table

# Subjects, samples of each, whether those hold both classes, and the subject's share of variance.
DESIGNS = {
    "60 independent": (60, 1, False, 0.0),
    "30 pairs": (30, 2, True, 0.5),
    "30 subjects, 3 replicates": (30, 3, False, 0.7),
}
DISTANCES = (0.0, 2.0, 3.5)
WIDTHS, SIGNALS, RUNS = (100, 500), 8, 200


def run(subjects, size, is_paired, shared, distance, seed):
    """Return whether each interval covers, the error interval's width, and the verdict."""
    rng, groups = np.random.default_rng(seed), np.arange(subjects).repeat(size)
    p = WIDTHS[seed % 2]
    y = (np.arange(len(groups)) if is_paired else groups) % 2
    delta = distance / SIGNALS**0.5 * (np.arange(p) < SIGNALS)
    X = shared**0.5 * rng.normal(size=(subjects, p))[groups] + np.outer(y, delta)
    X += (1 - shared) ** 0.5 * rng.normal(size=X.shape)
    # The exact error is known only for a rule that is linear in the values.
    classifier = FactorAdaLDA(compress=False)
    result = evaluate(classifier, X, y, groups, n_jobs=1)
    [weights], [intercept] = classifier.fit(X, y, groups).coef_, classifier.intercept_
    gap, offset = np.array([weights @ delta, intercept]) / np.linalg.norm(weights)
    error, auc = (ndtr(offset) + ndtr(-gap - offset)) / 2, ndtr(gap / 2**0.5)
    return (
        result.error.low <= error <= result.error.high,
        result.auc.low <= auc <= result.auc.high,
        result.error.high - result.error.low,
        error,
        result.error.value,
        result.verdict.beats_chance,
    )


def main():
    columns = ["Design", "Δ", "Error covered", "AUC covered", "Width", "True error", "Estimate"]
    rows = []
    for name, design in DESIGNS.items():
        for distance in DISTANCES:
            means = in_parallel(run, [(*design, distance, seed) for seed in range(RUNS)]).mean(
                axis=0
            )
            rows.append([name, distance, *(f"{mean:.0%}" for mean in means)])
    write_table("evaluation.md", "coverage", [*columns, "Beats chance"], rows)


if __name__ == "__main__":
    main()
