"""`markers`: which features differ between the classes."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from adalda.data import Study
from adalda.data.census import Census
from adalda.estimators import FactorAdaLDA, Workflow
from adalda.names import locate
from adalda.options import build_workflow, vetted
from adalda.storage import Matrix


def markers(
    study: Study, *, positive: Any = None, pool: str | bool = False, **options: Any
) -> pd.DataFrame:
    """Test every feature for a difference between the classes, as `adalda markers` does.

    The tests use the classifier's preparation and factors, and the study's groups and batches.

    Parameters
    ----------
    study : Study
    positive : class, optional
        The class that `log2_fold_change` and `auc` set against the others. By default the second
        of two, and among more the one in which the feature is highest.
    pool, **options
        As in `adalda.fit`.

    Returns
    -------
    DataFrame
        A row for each feature, the most significant first. docs/outputs.md lists the columns.

    Examples
    --------
    >>> table = adalda.markers(study)
    >>> sorted(table.feature[table.q < 0.01])
    ['gene0', 'gene1', 'gene2']
    """
    if not isinstance(study, Study):
        raise TypeError("markers takes a Study. Make one with read_study or Study.from_arrays.")
    workflow = build_workflow(study, **options)
    study, _ = vetted(study, workflow, pool=pool)
    table = marker_table(workflow.fit(study), study, positive, with_auc=True)
    return table.sort_values(["p", "position"], ignore_index=True)


def marker_table(
    fitted: Workflow, study: Study, positive: Any = None, with_auc: bool = False
) -> pd.DataFrame:
    """Return the table for a workflow's training study, in the order of its features."""
    prepared, classifier = fitted.training_samples(study), fitted.estimator_
    settings = {k: v for k, v in classifier.get_params().items() if k in ("missing", "compress")}
    with warnings.catch_warnings(action="ignore"):  # The fit has said it all.
        tests, values = FactorAdaLDA(**settings).test_features(prepared)
    classes, labels = np.unique(prepared.y, return_inverse=True)
    counts, means, _ = values.class_statistics(labels, len(classes))
    highest = np.where(counts > 0, means, -np.inf).argmax(axis=0)
    if positive is not None:
        own = np.full(len(highest), locate([str(positive)], list(map(str, classes)), "class")[0])
    else:
        own = highest if len(classes) > 2 else np.ones(len(highest), int)

    at = np.arange(len(own))
    others, sums = counts.sum(axis=0) - counts[own, at], counts * means
    rest = (sums.sum(axis=0) - sums[own, at]) / np.where(
        others * counts[own, at] > 0, others, np.nan
    )
    table: dict[str, Any] = {"feature": study.features, "position": at}
    table |= {"name": study.descriptions} if study.descriptions else {}
    table |= {"assay": study.assays} if study.assays else {}
    table |= {"higher_in": classes[highest], "log2_fold_change": means[own, at] - rest}
    table |= {"auc": _aucs(values, labels)[own, at]} if with_auc else {}
    table |= {"p": tests.p, "q": tests.q}
    for name, share in zip(classes, _shares_missing(study), strict=True):
        table[f"missing_{name}"] = share
    return pd.DataFrame(table | {"in_panel": np.isin(at, classifier.support_)})


def _shares_missing(study: Study) -> list[NDArray]:
    rows = (study.with_samples(np.flatnonzero(study.y == label)) for label in study.classes)
    censuses = (Census.of(own.X) for own in rows)
    return [1 - (c.n_nonzero if study.zero_is_missing else c.n_seen) / c.n for c in censuses]


def _aucs(X: Matrix, labels: NDArray) -> NDArray:
    """Return the AUC of each class against the rest, among the values seen, of shape (K, p)."""
    members = np.eye(labels.max() + 1)[labels].T

    def of_strip(values: NDArray, seen: NDArray) -> NDArray:
        ranks, m = rankdata(np.where(seen > 0, values, np.inf), axis=0) * seen, members @ seen
        pairs = m * (m.sum(axis=0) - m)
        return (members @ ranks - m * (m + 1) / 2) / np.where(pairs > 0, pairs, np.nan)

    return X.map_centered(of_strip, np.zeros(len(labels), int), np.zeros((1, X.shape[1])))
