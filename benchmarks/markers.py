"""The false share and power of `markers` on real values with shuffled labels, for docs/markers.md.

python -m benchmarks.markers
"""

import numpy as np
from scipy import optimize, special, stats

from adalda import FactorAdaLDA, Preparer
from benchmarks.inputs import public
from benchmarks.measure import in_parallel
from benchmarks.pages import write_table

SETS = ["aml_resistance", "covid_olink", "platelets", "cirrhosis", "alzheimer_mirna", "gravier"]
SETS += ["chemo_timepoint", "leukemia", "tox171", "colon"]
# The share of the features that are shifted, and whether they move together as a factor.
SIGNALS = {
    "None": (0, False),
    "3%": (0.03, False),
    "A third": (1 / 3, False),
    "A factor": (0.3, True),
}
# Samples, and the shift in standard deviations.
SIZES = [(12, 3.0), (24, 1.5), (60, 1.0), (200, 0.5)]
RUNS, NULL_RUNS, MOST_FEATURES = 5, 30, 3000


def t_tests(X, y):
    """Return the p-values of Student's test, and of limma's moderated one (Smyth, 2004)."""
    dof, (first, second) = len(y) - 2, (X[y == 0], X[y == 1])
    variances = (first.var(axis=0, ddof=1) + second.var(axis=0, ddof=1)) / 2 + 1e-12
    logs = np.log(variances) - special.digamma(dof / 2) + np.log(dof / 2)
    excess = max(logs.var() - special.polygamma(1, dof / 2), 1e-3)
    half = optimize.brentq(lambda x: special.polygamma(1, x) - excess, 1e-6, 1e4)
    prior = np.exp(logs.mean() + special.digamma(half) - np.log(half))
    moderated = (dof * variances + 2 * half * prior) / (dof + 2 * half)
    gaps = np.abs(second.mean(axis=0) - first.mean(axis=0)) * np.sqrt(len(y) / 4)
    return [
        2 * stats.t.sf(gaps / np.sqrt(v), df)
        for v, df in [(variances, dof), (moderated, dof + 2 * half)]
    ]


def run(values, n, shift, share, as_factor, seed):
    rng, y = np.random.default_rng([seed, n]), np.arange(n) % 2
    X = values[rng.choice(len(values), n, replace=False)]
    X = X[:, X.std(axis=0) > 0]
    is_true = rng.random(X.shape[1]) < share
    effects = shift * is_true * rng.choice([-1, 1], len(is_true)) * X.std(axis=0)
    X += np.outer(y + as_factor * rng.normal(0, 0.7, n), effects)
    q_values = [
        FactorAdaLDA().test_features(X, y)[0].q,
        *map(stats.false_discovery_control, t_tests(X, y)),
    ]
    found = np.array(q_values) <= 0.05
    return np.c_[
        (found & ~is_true).sum(1) / found.sum(1).clip(1),
        found[:, is_true].sum(1) / max(is_true.sum(), 1),
    ]


def main():
    sets, rows = [Preparer().fit_transform(public(name).X)[:, :MOST_FEATURES] for name in SETS], []
    for name, signal in SIGNALS.items():
        for n, shift in SIZES:
            seeds = range(RUNS if signal[0] else NULL_RUNS)
            tasks = [(X, n, shift, *signal, seed) for X in sets if len(X) >= n for seed in seeds]
            false, power = in_parallel(run, tasks).mean(axis=0).T
            powers = [f"{x:.0%}" if signal[0] else "" for x in power]
            rows.append([name, n, shift if signal[0] else "", f"{false[0]:.1%}", *powers])
    header = ["Shifted", "Samples", "Shift", "False share", "Power", "t-test", "Moderated t-test"]
    write_table("markers.md", "power", header, rows)


if __name__ == "__main__":
    main()
