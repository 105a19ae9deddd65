"""The false share and power of `markers` on real values with shuffled labels, for docs/markers.md.

python -m benchmarks.markers [power] [designs]
"""

import sys
from functools import cache

import numpy as np
from scipy import optimize, special, stats

import adalda
from benchmarks.inputs import public, public_paths, with_gaps
from benchmarks.measure import in_parallel
from benchmarks.pages import run_sections, write_table

# The share of the features that are shifted, their directions, and the spread within a class of
# the factor that moves them together.
SIGNALS = {
    "None": (0, [1], 0),
    "3%": (0.03, [-1, 1], 0),
    "A third": (1 / 3, [-1, 1], 0),
    "A third, all up": (1 / 3, [1], 0),
    "A factor": (0.3, [-1, 1], 0.7),
}
# For each number of samples, the shift in standard deviations.
SHIFTS = {12: 3.0, 24: 1.5, 60: 1.0, 120: 0.7, 200: 0.5}
RUNS, NULL_RUNS, MOST_FEATURES = 200, 500, 3000


def two_classes(X, rng):
    return X, np.arange(len(X)) % 2, {}


def unequal(X, rng):
    return X, (np.arange(len(X)) % 4 == 0).astype(int), {}


def three_classes(X, rng):
    return X, np.arange(len(X)) % 3, {}


def replicates(X, rng):
    """Each sample becomes a subject, with two replicates that add half of another sample."""
    groups = np.arange(2 * len(X)) // 2
    return X[groups] + X[rng.permutation(groups)] / 2, groups % 2, {"groups": groups}


def pairs(X, rng):
    """Each two samples share a subject, whose effect on each feature is as large as the noise."""
    groups = np.arange(len(X)) // 2
    effects = rng.normal(size=X.shape)[groups] * np.nanstd(X, axis=0)
    return X + effects, np.arange(len(X)) % 2, {"groups": groups}


def batches(X, rng):
    """Two batches, each with two thirds of one class."""
    y = np.arange(len(X)) % 2
    batch = np.where(np.arange(len(X)) % 3 == 0, 1 - y, y)
    return X + np.outer(batch, rng.normal(0, np.nanstd(X, axis=0))), y, {"batches": batch}


def gaps(X, rng):
    return two_classes(with_gaps(X, 0.2, rng), rng)


DESIGNS = {
    "One sample in four is a case": unequal,
    "Three classes": three_classes,
    "Two replicates of each sample": replicates,
    "Pairs": pairs,
    "Two confounded batches": batches,
    "A fifth of the values missing": gaps,
}


@cache
def prepared_sets():
    """Return the prepared values of every public set, without the features that are mostly gaps."""
    sets = (adalda.Preparer().fit_transform(public(name)).X for name in public_paths())
    usable = (X[:, (np.isnan(X).mean(axis=0) < 0.5) & (X[0] != X).any(axis=0)] for X in sets)
    return [X[:, :: 1 + X.shape[1] // MOST_FEATURES].copy() for X in usable]


def t_tests(X, y):
    """Return the p-values of Student's test, and of limma's moderated one (Smyth, 2004)."""
    classes = [np.ma.masked_invalid(X[y == label]) for label in (0, 1)]
    counts = np.array([own.count(axis=0) for own in classes]).clip(1)
    dof = (counts.sum(axis=0) - 2).clip(1)
    variances = sum((own.anom(axis=0) ** 2).sum(axis=0).filled(0) for own in classes) / dof
    variances = variances.clip(1e-5 * np.median(variances))
    logs = np.log(variances) - special.digamma(dof / 2) + np.log(dof / 2)
    excess = max(logs.var() - special.polygamma(1, dof / 2).mean(), 1e-3)
    half = optimize.brentq(lambda x: special.polygamma(1, x) - excess, 1e-6, 1e4)
    prior = np.exp(logs.mean() + special.digamma(half) - np.log(half))
    moderated = (dof * variances + 2 * half * prior) / (dof + 2 * half)
    difference = (classes[1].mean(axis=0) - classes[0].mean(axis=0)).filled(0)
    return [
        2 * stats.t.sf(np.abs(difference) / np.sqrt(v * (1 / counts).sum(axis=0)), df)
        for v, df in [(variances, dof), (moderated, dof + 2 * half)]
    ]


def run(values, n, signal, design, seed):
    """Return the false share and power of `markers` and, in the plain design, of the t-tests."""
    rng, (share, signs, spread) = np.random.default_rng(seed), SIGNALS[signal]
    X = values[rng.choice(len(values), n, replace=False)]
    sd = np.nanstd(X, axis=0)
    X, sd = X[:, sd > 1e-9], sd[sd > 1e-9]
    X, y, structure = design(X, rng)
    is_true = rng.permutation(len(sd)) < round(share * len(sd))
    effects = SHIFTS[n] * sd * is_true * rng.choice(signs, len(sd))
    X = X + np.outer((y == 1) + rng.normal(0, spread, len(y)), effects)
    table = adalda.markers(adalda.Study.from_arrays(X, y, **structure)).sort_values("position")
    peers = map(stats.false_discovery_control, t_tests(X, y)) if design is two_classes else []
    found = np.array([table.q, *peers]) <= 0.05
    false, true = found[:, ~is_true].sum(axis=1), found[:, is_true].sum(axis=1)
    return false / (false + true).clip(1), true / max(is_true.sum(), 1)


def measured(n, signal, design=two_classes):
    """Return the mean of what `run` returns, over the sets that are large enough, in turn."""
    sets = [X for X in prepared_sets() if len(X) >= n]
    seeds = range(NULL_RUNS if signal == "None" else RUNS)
    tasks = [(sets[seed % len(sets)], n, signal, design, [n, seed]) for seed in seeds]
    return in_parallel(run, tasks).mean(axis=0)


def power():
    rows = []
    for signal in SIGNALS:
        for n, shift in SHIFTS.items():
            false, found = measured(n, signal)
            cells = ["" if signal == "None" else f"{x:.0%}" for x in found]
            shown = "" if signal == "None" else shift
            rows.append([signal, n, shown, f"{false[0]:.1%}", f"{false[2]:.1%}", *cells])
    header = ["Shifted", "Samples", "Shift", "False share", "False share, moderated t"]
    header += ["Power", "Power, t-test", "Power, moderated t"]
    write_table("markers.md", "power", header, rows)


def designs():
    rows = []
    for name, design in DESIGNS.items():
        for n in (12, 24, 60):
            [any_found], _ = measured(n, "None", design)
            [false], [found] = measured(n, "3%", design)
            rows.append([name, n, f"{any_found:.1%}", f"{false:.1%}", f"{found:.0%}"])
    header = ["Design", "Samples", "Null runs that find any", "False share", "Power"]
    write_table("markers.md", "designs", header, rows)


if __name__ == "__main__":
    run_sections({"power": power, "designs": designs}, sys.argv[1:])
