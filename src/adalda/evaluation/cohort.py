"""The samples of a study, with all that is known about each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from adalda.estimators.validation import encode_labels
from adalda.names import counted, distinct, listing, locate
from adalda.prepare.matrix import as_matrix, column_names, take


@dataclass(frozen=True, eq=False)
class Cohort:
    """Labelled samples. Build one with `Cohort.of`, which checks that the parts agree.

    Attributes
    ----------
    X : matrix of shape (n_samples, n_features)
    y, sample_names : ndarray of shape (n_samples,)
    units : ndarray of int, shape (n_samples,)
        A code that samples share if they are not independent. A split never divides a unit.
    groups : ndarray of shape (n_samples,), optional
        The subject of each sample.
    covariates : DataFrame of n_samples rows
    feature_names, descriptions : sequence of str, optional
    """

    X: Any
    y: NDArray
    sample_names: NDArray
    units: NDArray
    groups: NDArray | None = None
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    feature_names: Sequence[str] | None = None
    descriptions: Sequence[str] | None = None

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        covariates: Any = None,
        sample_names: Any = None,
        feature_names: Any = None,
        descriptions: Sequence[str] | None = None,
    ) -> Self:
        """Gather a study. Rows are matched by position, and names come from a frame or AnnData.

        `covariates` is a frame, or a mapping of name to column. It holds batches, clinical
        variables, and anything else that should be checked for confounding.
        """
        own_samples = X.index if hasattr(X, "iloc") else getattr(X, "obs_names", None)
        own_features, X = column_names(X), as_matrix(X)
        n, p = X.shape
        samples = own_samples if sample_names is None else sample_names
        features = own_features if feature_names is None else feature_names
        for name, given in [("feature names", features), ("descriptions", descriptions)]:
            if given is not None and len(given) != p:
                raise ValueError(f"There are {len(given):,} {name} for {counted(p, 'feature')}.")
        sheet = {} if covariates is None else covariates
        columns = {
            str(name): _column(sheet[name], n, f"The covariate {name!r}")
            for name in getattr(sheet, "columns", sheet)
        }
        classes, codes = encode_labels(y, n, "evaluate")
        names = range(n) if samples is None else samples
        groups = None if groups is None else _complete(_column(groups, n, "groups"))
        return cls(
            X=X,
            y=classes[codes],
            sample_names=_column([str(name) for name in names], n, "sample_names"),
            units=np.arange(n) if groups is None else pd.factorize(groups)[0],
            groups=groups,
            covariates=pd.DataFrame(columns, index=range(n)),
            feature_names=None if features is None else distinct(features),
            descriptions=descriptions,
        )

    def __len__(self) -> int:
        return len(self.y)

    @property
    def is_grouped(self) -> bool:
        return len(np.unique(self.units)) < len(self)

    def rows(self, rows: NDArray) -> Self:
        """Return these samples alone."""
        return replace(
            self,
            X=take(self.X, rows),
            y=self.y[rows],
            sample_names=self.sample_names[rows],
            units=self.units[rows],
            groups=None if self.groups is None else self.groups[rows],
            covariates=self.covariates.iloc[rows],
        )

    def tied(self, sets: Sequence[Sequence[int]]) -> Self:
        """Return the cohort with each set of rows, and their subjects, in one unit."""
        pairs = [(self.units[rows[0]], self.units[row]) for rows in sets for row in rows[1:]]
        if not pairs:
            return self
        links = coo_array((np.ones(len(pairs)), tuple(np.transpose(pairs))), shape=(len(self),) * 2)
        return replace(self, units=connected_components(links, directed=False)[1][self.units])

    def covariate(self, name: str) -> pd.Series:
        [position] = locate([name], list(self.covariates), "covariate")
        return self.covariates.iloc[:, position]

    def feature_name(self, position: int) -> str:
        return f"x{position}" if self.feature_names is None else self.feature_names[position]

    def with_covariates(self, names: Iterable[str]) -> Self:
        """Move the columns of a frame X that have these names from features to covariates."""
        columns, wanted = column_names(self.X) or (), set(names)
        moved = {name: np.asarray(self.X[name]) for name in columns if name in wanted}
        if not moved:
            return self
        kept = [j for j, name in enumerate(columns) if name not in moved]
        return replace(
            self,
            X=take(self.X, columns=kept),
            covariates=self.covariates.assign(**moved),
            feature_names=self.feature_names and [self.feature_names[j] for j in kept],
            descriptions=self.descriptions and [self.descriptions[j] for j in kept],
        )


def _column(values: Any, n: int, what: str) -> NDArray:
    column = np.asarray(values)
    if column.shape != (n,):
        raise ValueError(f"{what} must hold one value for each of {n:,} samples.")
    return column


def _complete(column: NDArray) -> NDArray:
    blank = [row for row, cell in enumerate(column) if pd.isna(cell) or not str(cell).strip()]
    if blank:
        raise ValueError(f"groups is empty in rows {listing(blank)}. Fill it in, or drop them.")
    return column
