"""`markers`: which features differ between the classes."""

import logging
import warnings
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda import learners
from adalda.data import Study
from adalda.data.census import Census
from adalda.learners import FactorAdaLDA, Workflow
from adalda.learners.factor import Shaped
from adalda.methods.markers import MarkerTests
from adalda.methods.ranks import midranks
from adalda.names import locate
from adalda.options import build_workflow, vetted
from adalda.storage import Matrix

if TYPE_CHECKING:
    import pandas as pd


def markers(
    study: Study, *, positive: Any = None, pool: str | bool = False, **options: Any
) -> "pd.DataFrame":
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
    import pandas as pd  # The commands do without it.

    return pd.DataFrame(ranked_markers(study, positive, pool, **options))


def ranked_markers(
    study: Study, positive: Any = None, pool: str | bool = False, **options: Any
) -> dict[str, NDArray]:
    """Return the columns of the table of `markers`."""
    if not isinstance(study, Study):
        raise TypeError("markers takes a Study. Make one with read_study or Study.from_arrays.")
    workflow = build_workflow(learners, study, **options)
    study, _ = vetted(study, workflow, pool=pool)
    fitted = Fit.of(workflow, study)
    logging.getLogger("adalda").info(f"Values: {fitted.workflow.preparer_.describe()}.")
    table = fitted.marker_table(positive, with_auc=True)
    order = np.argsort(table["p"], kind="stable")
    return {name: column[order] for name, column in table.items()}


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted workflow beside its training study, which is tested when that is first needed."""

    workflow: Any
    study: Study
    shaped: Shaped | None

    @classmethod
    def of(cls, workflow: Workflow, study: Study) -> Self:
        """Fit a copy of the workflow."""
        fitted = copy(workflow)
        return cls(fitted, study, fitted.fit_shaped(study))

    def differences(self, positive: Any = None, with_auc: bool = False) -> dict[str, NDArray]:
        """Return how each feature differs between the classes, and its test."""
        tests, values = self._tested
        classes, labels = np.unique(self.workflow.kept_samples(self.study).y, return_inverse=True)
        counts, means, _ = values.class_statistics(labels, len(classes))
        highest = np.where(counts > 0, means, -np.inf).argmax(axis=0)
        if positive is not None:
            own = np.full(len(highest), locate([positive], classes, "class")[0])
        else:
            own = highest if len(classes) > 2 else np.ones(len(highest), int)

        at = np.arange(len(own))
        others, sums = counts.sum(axis=0) - counts[own, at], counts * means
        others = np.where(others * counts[own, at] > 0, others, np.nan)
        change = means[own, at] - (sums.sum(axis=0) - sums[own, at]) / others
        table = {"higher_in": classes[highest], "log2_fold_change": change}
        table |= {"auc": _aucs(values, labels)[own, at]} if with_auc else {}
        return table | {"p": tests.p, "q": tests.q}

    def marker_table(self, positive: Any = None, with_auc: bool = False) -> dict[str, NDArray]:
        """Return the columns of the table of `markers`, in the order of the features."""
        study, at = self.study, np.arange(self.study.X.shape[1])
        table = {"feature": np.array(study.features, object), "position": at}
        table |= {"name": np.array(study.descriptions, object)} if study.descriptions else {}
        table |= {"assay": np.array(study.assays, object)} if study.assays else {}
        table |= self.differences(positive, with_auc)
        for name, share in zip(study.classes, _shares_missing(study), strict=True):
            table[f"missing_{name}"] = share
        return table | {"in_panel": np.isin(at, self.workflow.estimator_.support_)}

    @cached_property
    def _tested(self) -> tuple[MarkerTests, Matrix]:
        if self.shaped:
            return self.shaped.tests, self.shaped.measured
        given = vars(self.workflow.estimator_)
        tester = FactorAdaLDA(
            **{name: given[name] for name in given.keys() & {"missing", "compress"}}
        )
        with warnings.catch_warnings(action="ignore"):  # The fit has said it all.
            return tester.test_features(self.workflow.training_samples(self.study))


def _shares_missing(study: Study) -> list[NDArray]:
    rows = (study.with_samples(np.flatnonzero(study.y == label)) for label in study.classes)
    censuses = (Census.of(own.X) for own in rows)
    return [1 - (c.n_nonzero if study.zero_is_missing else c.n_seen) / c.n for c in censuses]


def _aucs(X: Matrix, labels: NDArray) -> NDArray:
    """Return the AUC of each class against the rest, among the values seen, of shape (K, p)."""
    members = np.eye(labels.max() + 1)[labels].T

    def of_strip(values: NDArray, seen: NDArray) -> NDArray:
        ranks, m = midranks(np.where(seen > 0, values, np.inf)) * seen, members @ seen
        pairs = m * (m.sum(axis=0) - m)
        return (members @ ranks - m * (m + 1) / 2) / np.where(pairs > 0, pairs, np.nan)

    return X.map_centered(of_strip, np.zeros(len(labels), int), np.zeros((1, X.shape[1])))
