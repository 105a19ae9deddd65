"""Errors beside the peers, which are run here on the same draws and folds, for docs/accuracy.md.

python -m benchmarks.accuracy [assays] [microarrays] [cohorts] [simulated] [censored] [noise]
"""

import sys
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import KNNImputer
from sklearn.pipeline import make_pipeline

import adalda
from adalda import ADAM, AdaLDA, FactorAdaLDA, theory
from adalda.baselines import RegularizedLDA
from adalda.baselines.logistic import lasso
from adalda.baselines.popular import ElasticNet
from adalda.resampling.folds import stratified_folds
from benchmarks import peers
from benchmarks.inputs import ASSAYS, public
from benchmarks.measure import in_parallel, losses
from benchmarks.pages import run_sections, write_table

MICROARRAYS = ["leukemia", "colon", "prostate", "gravier", "shipp", "khan", "sorlie"]
COHORTS = ["crc_cohorts", "prostate_cohorts", "stemcells"]
CAPS = {"adalda": "auto", "at most 10": 10, "no cap": None}
OURS = {
    "FactorAdaLDA": FactorAdaLDA,
    "no cap": partial(FactorAdaLDA, max_features=None),
    "ADAM": ADAM,
}


def on_one_split(study, train, test, by_cohort):
    """Return the three losses and the number of features, for our models and then the peers'."""
    known, new, rows = study.with_samples(train), study.with_samples(test), []
    for cap in CAPS.values():
        model = adalda.fit(known.in_batches("cohort" if by_cohort else None), max_features=cap)
        probabilities = model.assess(new.X, new_batch="center" if by_cohort else None).probabilities
        rows.append([*losses(new.y, probabilities), len(model.panel)])
    Z = peers.prepared(study, train, study.levels("cohort") if by_cohort else None)
    for probabilities, size in peers.in_r(Z[train], known.y, Z[test]):
        rows.append([*losses(new.y, probabilities), size])
    return rows


def compared(section, names, by_cohort=False):
    results = {}
    for name in names:
        study = public(name)
        if by_cohort:
            sides = study.levels("cohort") == np.unique(study.levels("cohort"))[:, None]
            splits = [(np.flatnonzero(~side), np.flatnonzero(side)) for side in sides]
        else:
            splits = stratified_folds(study.y, 5, study.groups, seed=1)
        results[name] = in_parallel(
            on_one_split, [(study, *split, by_cohort) for split in splits]
        ).mean(axis=0)
    rows = [[name, *(f"{e:.1f}" for e in own[:, 0])] for name, own in results.items()]
    summaries = {"Mean": ".1f", "1 - AUC, %": ".1f", "Log loss": ".3f", "Features": ",.0f"}
    for (title, spec), means in zip(
        summaries.items(), np.mean(list(results.values()), axis=0).T, strict=True
    ):
        rows.append([f"**{title}**", *(format(mean, spec) for mean in means)])
    write_table("accuracy.md", section, ["Error, %", *CAPS, *peers.IN_R], rows)


def assays():
    compared("assays", ASSAYS)


def microarrays():
    compared("microarrays", MICROARRAYS)


def cohorts():
    compared("cohorts", COHORTS, by_cohort=True)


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
    models = [make().fit(X, y) for make in (*OURS.values(), lasso, RegularizedLDA)]
    return [100 * theory.excess_risk(truth, model.coef_, model.intercept_) for model in models]


def simulated():
    results = {
        structure: in_parallel(on_one_model, [(structure, seed) for seed in range(10)])
        for structure in theory.STRUCTURES
    }
    results["**All**"] = np.concatenate(list(results.values()))
    rows = [
        [name, *(f"{e:.1f}" for e in own.mean(axis=0)), f"{(own[:, 0] - own[:, 3]).max():+.1f}"]
        for name, own in results.items()
    ]
    names = [*OURS, "lasso", "shrinkage LDA", "Worst draw against the lasso"]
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
    models += [make_pipeline(imputer, ElasticNet()) for imputer in imputers]
    return [100 * (1 - model.fit(X[:120], y[:120]).score(X[120:], y[120:])) for model in models]


def censored():
    rows = []
    for shared in False, True:
        for share in 0.2, 0.4:
            tasks = [
                (s, share, shared, k) for s in ("identity", "blocks", "factors") for k in range(2)
            ]
            errors = in_parallel(on_one_censored_study, tasks).mean(axis=0)
            limit = "one for all features" if shared else "each feature's own"
            rows.append([limit, f"{share:.0%}", *(f"{e:.1f}" for e in errors)])
    ours = ["FactorAdaLDA", 'with `missing="random"`', 'ADAM, `"censored"`']
    header = ["Limit", "Gaps", *ours, "half minimum", "shifted normal", "neighbours"]
    write_table("accuracy.md", "censored", header, rows)


def on_noise(n, p, seed):
    rng = np.random.default_rng([seed, n])
    X, new = rng.standard_normal((n, p)), rng.standard_normal((100, p))
    models = [make().fit(X, np.arange(n) % 2) for make in (FactorAdaLDA, AdaLDA)]
    sure = [np.mean(model.predict_proba(new).max(axis=1) > 0.9) >= 0.25 for model in models]
    return [models[0].p_value_ <= 0.05, sure[0], models[1].p_value_ <= 0.05, sure[1]]


def noise():
    rows = []
    for n in 6, 12, 30, 120:
        shares = in_parallel(on_noise, [(n, 1000, seed) for seed in range(400)]).mean(axis=0)
        rows.append([n, *(f"{share:.1%}" for share in shares)])
    header = ["Samples", "FactorAdaLDA: evidence", "confident", "AdaLDA: evidence", "confident"]
    write_table("accuracy.md", "noise", header, rows)


if __name__ == "__main__":
    sections = assays, microarrays, cohorts, simulated, censored, noise
    run_sections({section.__name__: section for section in sections}, sys.argv[1:])
