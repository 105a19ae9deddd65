"""The other packages, each as its users would call it."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse, stats

from adalda import FactorAdaLDA, Preparer

RSCRIPT = ["Rscript", str(Path(__file__).with_suffix(".R"))]
IN_R = ["glmnet", "pamr", "ranger"]


def one_lasso_fit(X, y):
    """skglm at a fifth of the largest penalty. A sparse X is neither centred nor scaled."""
    from skglm import SparseLogisticRegression

    Z = X if sparse.issparse(X) else (X - X.mean(axis=0)) / X.std(axis=0)
    largest = np.abs(Z.T @ (y - y.mean())).max() / len(y)
    return SparseLogisticRegression(alpha=0.2 * largest).fit(Z, y)


def prepared(study, train, cohorts):
    """Give the peers all of our preparation: of each assay, of gaps, and normal scores.

    They get each cohort standardised too.
    """
    preparer = Preparer().fit(study.with_samples(train))
    values = preparer.transform(study)
    whole = FactorAdaLDA(max_features=None).fit(values.with_samples(train))
    Z = whole.preparation_.apply(values.X[:, whole.support_])
    Z = np.where(np.isnan(Z), np.nanmean(Z[train], axis=0), Z)
    for name in () if cohorts is None else np.unique(cohorts):
        Z[cohorts == name] = np.nan_to_num(
            stats.zscore(values.X[cohorts == name][:, whole.support_])
        )
    return Z


def in_r(X, y, new):
    """Return the probabilities for the new rows, and the number of features, of each R peer."""
    lines = [np.array(line.split(), float) for line in _run("fit", X, y, new).splitlines()]
    return [(line[1:].reshape(len(new), -1), line[0]) for line in lines]


def glmnet_seconds(X, y):
    """Time five-fold cv.glmnet inside R."""
    return float(_run("time", X, y, X[:0]))


def _run(task, X, y, new):
    with tempfile.TemporaryDirectory() as folder:
        numbers = np.r_[len(X), len(new), X.shape[1], y, np.r_[X, new].ravel("F")]
        numbers.tofile(path := Path(folder, "input"))
        try:
            return subprocess.run(
                [*RSCRIPT, task, path],
                check=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            ).stdout
        except (FileNotFoundError, subprocess.CalledProcessError):
            raise SystemExit(
                "The peers need Rscript, with glmnet, pamr, ranger and data.table."
            ) from None
