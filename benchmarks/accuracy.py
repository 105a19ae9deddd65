"""Errors beside the peers, which are run here on the same draws and folds, for docs/accuracy.md.

python -m benchmarks.accuracy [simulated] [real] [gaps] [censored] [noise]
"""

import sys
import warnings
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import KNNImputer
from sklearn.model_selection import RepeatedStratifiedKFold

from adalda import ADAM, AdaLDA, FactorAdaLDA, theory
from adalda.model.linear import compress
from benchmarks import peers
from benchmarks.inputs import public, with_gaps
from benchmarks.pages import run_sections, write_table

REAL = ["leukemia", "lung", "colon", "prostate", "gravier", "shipp", "pomeroy", "arcene"]
REAL += ["khan", "sorlie", "tox171"]
OURS = {
    "FactorAdaLDA": FactorAdaLDA,
    "no cap": partial(FactorAdaLDA, max_features=None),
    "ADAM": ADAM,
}
TRANSFORMED_TOO = ["elastic net", "shrinkage LDA"]


def in_parallel(function, tasks):
    def quietly(task):
        with warnings.catch_warnings(action="ignore"):
            return function(*task)

    return np.array(Parallel(n_jobs=-1)(delayed(quietly)(task) for task in tasks))


def losses(model, X, y):
    proba = model.predict_proba(X)
    log_loss = -np.log(np.maximum(proba[np.arange(len(y)), y], 1e-15)).mean()
    return 100 * np.mean(proba.argmax(axis=1) != y), log_loss


def on_one_fold(X, y, train, test):
    models = [make().fit(X[train], y[train]) for make in OURS.values()]
    models += [peers.prepared(name).fit(X[train], y[train]) for name in peers.CLASSIFIERS]
    rows = [losses(model, X[test], y[test]) for model in models]
    Z = compress(X, models[0].origin_, models[0].knee_)
    for name in TRANSFORMED_TOO:
        rows.append(losses(peers.prepared(name).fit(Z[train], y[train]), Z[test], y[test]))
    return rows


def cross_validated(section, sets):
    splitter, results = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=1), {}
    for name, (X, y) in sets.items():
        folds = [(X, y, *fold) for fold in splitter.split(X, y)]
        results[name] = in_parallel(on_one_fold, folds).mean(axis=0)
    error, log_loss = np.mean(list(results.values()), axis=0).T
    rows = [[name, *(f"{e:.1f}" for e in own[:, 0])] for name, own in results.items()]
    rows += [["**Mean**", *(f"{e:.2f}" for e in error)]]
    rows += [["**Mean log loss**", *(f"{e:.3f}" for e in log_loss)]]
    names = [*OURS, *peers.CLASSIFIERS, *(f"{name}, asinh" for name in TRANSFORMED_TOO)]
    write_table("accuracy.md", section, ["Error, %", *names], rows)


def real():
    cross_validated("real", {name: public(name) for name in REAL})


def gaps():
    sets = {name: public(name) for name in ("alzheimer_csf", "gastric_nmr")}
    sets = {name: (np.log2(X), y) for name, (X, y) in sets.items()}
    sets["dlbcl_missing"] = public("dlbcl_missing")
    for name in "colon", "leukemia", "prostate", "khan":
        X, y = public(name)
        sets[f"{name}, 30% removed"] = with_gaps(X, 0.3), y
    cross_validated("gaps", sets)


def on_one_model(structure, seed):
    """Draw a model from a wide range, and return each method's exact excess risk in points."""
    rng = np.random.default_rng([seed, len(structure)])
    n, p, s = rng.choice([50, 100, 200, 400]), rng.choice([500, 2000]), rng.choice([3, 10, 30, 100])
    strongest = 0.45 if structure == "sparse-precision" else 0.85
    truth = theory.sparse_model(
        *(int(p), int(s), rng.uniform(2, 4) + (s > 20), structure, rng.uniform(0.2, strongest)),
        sparse=rng.choice(["beta", "delta"]),
        prior=rng.choice([0.5, 0.3, 0.15]),
        seed=rng,
    )
    X, y = truth.sample(int(n), rng)
    rules = [(m.coef_, m.intercept_) for m in (make().fit(X, y) for make in OURS.values())]
    for name in "lasso", "elastic net", "shrinkage LDA":
        _, scaler, model = peers.prepared(name).fit(X, y)
        coef = model.coef_ / scaler.scale_
        rules.append((coef, model.intercept_ - coef @ scaler.mean_))
    return [100 * theory.excess_risk(truth, *rule) for rule in rules]


def simulated():
    results = {
        structure: in_parallel(on_one_model, [(structure, seed) for seed in range(25)])
        for structure in theory.STRUCTURES
    }
    results["**All**"] = np.concatenate(list(results.values()))
    rows = [
        [name, *(f"{e:.1f}" for e in own.mean(axis=0)), f"{(own[:, 0] - own[:, 3]).max():+.1f}"]
        for name, own in results.items()
    ]
    names = [*OURS, "lasso", "elastic net", "shrinkage LDA", "Worst draw against the lasso"]
    write_table("accuracy.md", "simulated", ["Excess risk, points", *names], rows)


class LowValues(TransformerMixin, BaseEstimator):
    """Fill logged data with half the minimum, or as Perseus does, with a down-shifted normal."""

    def __init__(self, shifted):
        self.shifted = shifted

    def fit(self, X, y=None):
        sd = np.nanstd(X, axis=0)
        self.level_ = np.nanmean(X, axis=0) - 1.8 * sd if self.shifted else np.nanmin(X, axis=0) - 1
        self.width_ = 0.3 * sd * self.shifted
        return self

    def transform(self, X):
        noise = np.random.default_rng(len(X)).standard_normal(X.shape)
        return np.where(np.isnan(X), self.level_ + self.width_ * noise, X)


def on_one_censored_study(structure, share, shared_limit, seed):
    truth = theory.sparse_model(1000, 10, 3.5, structure, 0.5, sparse="delta", seed=seed)
    X, y = truth.sample(1120, seed)
    X += 20 + np.random.default_rng(seed).standard_normal(1000)
    X[np.quantile(X, share, axis=None if shared_limit else 0) > X] = np.nan
    X = X[:, np.isfinite(X[:120]).sum(axis=0) > 2]
    models = [FactorAdaLDA(), FactorAdaLDA(missing="random"), ADAM(missing="censored")]
    imputers = [LowValues(shifted=False), LowValues(shifted=True), KNNImputer()]
    models += [peers.prepared("elastic net", imputer) for imputer in imputers]
    return [losses(model.fit(X[:120], y[:120]), X[120:], y[120:])[0] for model in models]


def censored():
    rows = []
    for shared in False, True:
        for share in 0.2, 0.4:
            tasks = [
                (s, share, shared, k) for s in ("identity", "blocks", "factors") for k in range(4)
            ]
            errors = in_parallel(on_one_censored_study, tasks).mean(axis=0)
            limit = "one for all features" if shared else "each feature's own"
            rows.append([limit, f"{share:.0%}", *(f"{e:.1f}" for e in errors)])
    ours = ["FactorAdaLDA", 'with `missing="random"`', 'ADAM, `"censored"`']
    header = ["Limit", "Gaps", *ours, "half minimum", "shifted normal", "neighbours"]
    write_table("accuracy.md", "censored", header, rows)


def on_noise(n, p, seed):
    X, new = np.random.default_rng(seed).standard_normal((2, n, p))
    models = [make().fit(X, np.arange(n) % 2) for make in (FactorAdaLDA, AdaLDA)]
    return [*(m.predict_proba(new).max(axis=1).mean() for m in models), not models[0].coef_.any()]


def noise():
    rows = []
    for n, p in (30, 5000), (40, 300), (60, 20_000), (120, 2000):
        *top, empty = in_parallel(on_noise, [(n, p, seed) for seed in range(40)]).mean(axis=0)
        rows.append([f"{n} x {p:,}", *(f"{value:.2f}" for value in top), f"{empty:.0%}"])
    header = ["Noise", "FactorAdaLDA", "AdaLDA", "FactorAdaLDA says there is no signal"]
    write_table("accuracy.md", "noise", header, rows)


if __name__ == "__main__":
    sections = simulated, real, gaps, censored, noise
    run_sections({section.__name__: section for section in sections}, sys.argv[1:])
