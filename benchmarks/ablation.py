"""What each stage of FactorAdaLDA earns, for docs/method.md.

python -m benchmarks.ablation
"""

from contextlib import nullcontext
from unittest.mock import patch

import numpy as np

from adalda import FactorAdaLDA, Preparer, theory
from adalda.methods.factor import candidates, constants, stack
from adalda.resampling.folds import stratified_folds
from benchmarks.inputs import ASSAYS, public
from benchmarks.measure import in_parallel, losses
from benchmarks.pages import write_table


def without(prefix):
    kept = {
        name: rule for name, rule in candidates.CANDIDATES.items() if not name.startswith(prefix)
    }
    return patch.dict(candidates.CANDIDATES, kept, clear=True)


def equal_weights(scores, *_):
    return np.full(len(scores), 1 / len(scores))


CHANGES = {
    "Nothing": (nullcontext, {}),
    "No normal scores": (nullcontext, {"compress": False}),
    "No factors": (nullcontext, {"n_factors": 0}),
    "No ridge": (lambda: without("ridge"), {}),
    "No empirical Bayes": (lambda: without("empirical"), {}),
    "No linear program": (lambda: without("linear"), {}),
    "No neighbourhoods": (lambda: without("neighbour"), {}),
    "Equal weights in the stack": (
        lambda: patch.object(stack, "stacking_weights", equal_weights),
        {},
    ),
    "Forward selection of the panel": (lambda: patch.object(constants, "GREED", 1.0), {}),
    "No panel: the whole rule": (nullcontext, {"max_features": None}),
}


def each_variant(*data):
    for change, parameters in CHANGES.values():
        with change():
            model = FactorAdaLDA(**parameters).fit(*data)
        yield model


def on_real_set(name):
    study, rows = public(name), []
    for train, test in stratified_folds(study.y, 5, study.groups, seed=1):
        known, new = study.with_samples(train), study.with_samples(test)
        preparer = Preparer().fit(known)
        known, new = preparer.transform(known), preparer.transform(new)
        rows.append(
            [[*losses(new.y, m.predict_proba(new)), len(m.support_)] for m in each_variant(known)]
        )
    whole, everyone = Preparer().fit_transform(study), np.arange(len(study))
    first, second = (
        each_variant(whole.with_samples(rows)) for rows in (everyone[1:], everyone[:-1])
    )
    pairs = [(set(a.support_), set(b.support_)) for a, b in zip(first, second, strict=True)]
    return np.c_[np.mean(rows, axis=0), [len(a & b) / len(a | b) for a, b in pairs]]


def on_model(structure, seed):
    correlation = 0.4 if structure == "sparse-precision" else (0.5, 0.9)[seed // 2 % 2]
    kind = ("beta", "delta")[seed % 2]
    truth = theory.sparse_model(
        1000, (3, 20)[seed // 4], 3.0, structure, correlation, sparse=kind, seed=seed
    )
    models = each_variant(*truth.sample(150, seed))
    return [100 * theory.excess_risk(truth, model.coef_, model.intercept_) for model in models]


def main():
    real = in_parallel(on_real_set, [(name,) for name in ASSAYS]).mean(axis=0)
    risks = in_parallel(on_model, [(s, seed) for s in theory.STRUCTURES for seed in range(8)]).mean(
        axis=0
    )
    specs = ".1f", ".1f", ".3f", ",.0f", ".2f", ".1f"
    rows = [
        [name, *map(format, own, specs)]
        for name, own in zip(CHANGES, np.c_[real, risks], strict=True)
    ]
    header = ["Change", "Error, %", "1 - AUC, %", "Log loss", "Features", "Overlap", "Excess risk"]
    write_table("method.md", "ablation", header, rows)


if __name__ == "__main__":
    main()
