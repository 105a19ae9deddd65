"""How many samples get no call: ordinary ones, shifted ones, and those of an unseen class.

python -m benchmarks.flags
"""

import os
from itertools import combinations
from pathlib import Path

import numpy as np

import adalda
from adalda.resampling.folds import stratified_folds
from benchmarks.inputs import public, public_paths
from benchmarks.measure import in_parallel
from benchmarks.pages import write_table

LOGGED = ["aml_resistance", "covid_olink", "cptac_msi", "breast_multiomics", "prostate_cohorts"]
LOGGED += ["khan", "sorlie", "gravier", "dlbcl_missing"]
CELL_TYPES = ["CD14+ Monocyte", "CD19+ B", "CD4+/CD25 T Reg", "CD56+ NK"]


def fits(study, repeats=1):
    """Yield a model and the samples that were held out from it."""
    for seed in range(repeats):
        for train, test in stratified_folds(study.y, 5, study.groups, seed=seed):
            yield adalda.fit(study.with_samples(train)), study.with_samples(test)


def ordinary(name):
    return np.hstack([model.assess(new.X).withheld for model, new in fits(public(name), 3)]).mean()


def shifted(name):
    """Return the shares flagged, wrong and unflagged, and so only since the shift."""
    outcomes = []
    for model, new in fits(public(name)):
        plain, after = model.assess(new.X), model.assess(new.X + 1)
        is_missed = (after.predicted != new.y) & ~after.withheld
        outcomes.append([after.withheld, is_missed, is_missed & (plain.predicted == new.y)])
    return np.hstack(outcomes).mean(axis=1)


def unseen(study, known, others):
    """Return the shares flagged of the other classes, and of the known ones."""
    trained = study.with_samples(np.flatnonzero(np.isin(study.y, known)))
    shares = [
        [np.mean([model.assess(study.X[study.y == k]).withheld.mean() for k in others]), own]
        for model, new in fits(trained)
        for own in [model.assess(new.X).withheld.mean()]
    ]
    return np.mean(shares, axis=0)


def main():
    names = [name for name in public_paths() if name != "arrhythmia"]  # It has a class of two.
    usual = in_parallel(ordinary, [(name,) for name in names])
    moved = in_parallel(shifted, [(name,) for name in LOGGED]).mean(axis=0)
    path = Path(os.environ["ADALDA_DATA"]) / "files" / "10x_pbmc68k_reduced.h5ad"
    cells = adalda.read_study(path, "bulk_labels")
    choices = [known for size in (2, 3) for known in combinations(CELL_TYPES, size)]
    tasks = [(cells, known, np.setdiff1d(CELL_TYPES, known)) for known in choices]
    other_cells, own_cells = in_parallel(unseen, tasks).mean(axis=0)
    rows = [
        [f"Ordinary samples, the mean of {len(names)} sets", usual.mean()],
        [f"The most in any set ({(usual > 0.01).sum()} are above 1%)", usual.max()],
        [f"Samples with 1 added to their log values, the mean of {len(LOGGED)} sets", moved[0]],
        ["Of all those, wrong and not flagged", moved[1]],
        ["Of all those, wrong and not flagged, but right without the shift", moved[2]],
        ["Blood cells of the two or three types that were learned", own_cells],
        ["Blood cells of another type", other_cells],
    ]
    for name in "khan", "stemcells", "sorlie", "breast_multiomics":
        study = public(name)
        tasks = [(study, np.setdiff1d(study.y, [k]), [k]) for k in np.unique(study.y)]
        rows.append([f"A class left out of `{name}`", in_parallel(unseen, tasks)[:, 0].mean()])
    write_table(
        "cohorts.md", "flags", ["Samples flagged", "Share"], [[a, f"{b:.1%}"] for a, b in rows]
    )


if __name__ == "__main__":
    main()
