"""Removing the linear effects of batch and of covariates such as age."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.names import listing, locate

Covariates = Mapping[str, Any]
"""A column of values, one for each sample, under each name. A frame serves too."""

CENTER = "center"
# The share of a class that a covariate explains when it splits two classes 75:25 and 25:75.
CONFOUNDED = 0.25
_FEWEST_TO_CENTER = 5
_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Term:
    """One column of the design: a numeric covariate, or one level of a categorical one."""

    covariate: str
    level: str | None
    mean: float


@dataclass(frozen=True, eq=False)
class Adjustment:
    """A least-squares fit of each feature on the covariates.

    The class labels take no part. Otherwise the adjusted training data would carry them, and
    any cross-validation that follows would find signal in noise.

    Attributes
    ----------
    terms : tuple of Term
    effects : ndarray of shape (n_terms, n_features)
    means : ndarray of shape (n_features,)
    """

    terms: tuple[Term, ...]
    effects: NDArray
    means: NDArray

    @classmethod
    def learn(cls, values: NDArray, covariates: Covariates, batch: str | None) -> Self:
        """Fit on every covariate. The batch is categorical even if it is written in numbers."""
        terms = tuple(
            term for name in covariates for term in _terms(name, covariates[name], name == batch)
        )
        if 2 * len(terms) > len(values):
            raise ValueError(
                f"Adjusting for {listing(covariates)} takes {len(terms)} terms, too many for "
                f"{len(values)} samples. Adjust for less, or merge small batches."
            )
        means, effects = _regress(values, _design(terms, covariates))
        return cls(terms, effects, means)

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(term.covariate for term in self.terms))

    def for_columns(self, columns: NDArray) -> Self:
        return replace(self, effects=self.effects[:, columns], means=self.means[columns])

    def apply(self, values: NDArray, covariates: Covariates, new_batch: str | None) -> NDArray:
        """Subtract the effects. See `Preparation.apply` for `new_batch`."""
        columns = {name: np.asarray(covariates[name]) for name in self.covariates}
        to_center = []
        for name, column in columns.items():
            if len(column) != len(values):
                raise ValueError(f"{name!r} has {len(column)} values for {len(values)} samples.")
            known = [t.level for t in self.terms if t.covariate == name and t.level is not None]
            if not known:
                continue
            levels = _levels(name, column)
            new = sorted(set(levels) - set(known))
            if new and new_batch is None:
                raise ValueError(
                    f"Training never saw {listing(new)} in {name!r}, only {listing(known)}. With "
                    f"new_batch (--new-batch), name a known one to treat it as, or {CENTER!r} to "
                    "centre it on its own mean if it has the usual mix of classes."
                )
            if new_batch == CENTER:
                to_center += [levels == level for level in new]
            elif new and new_batch is not None:
                stand_in = known[locate([new_batch], known, f"level of {name!r} called")[0]]
                columns[name] = np.where(np.isin(levels, new), stand_in, levels)

        adjusted = values - _design(self.terms, columns) @ self.effects
        for rows in to_center:
            if rows.sum() < _FEWEST_TO_CENTER:
                raise ValueError(f"Centring a new batch takes {_FEWEST_TO_CENTER} samples or more.")
            seen = np.maximum((~np.isnan(adjusted[rows])).sum(axis=0), 1)
            adjusted[rows] += self.means - np.nansum(adjusted[rows], axis=0) / seen
        return adjusted


def confounding(name: str, column: Any, y: Any, categorical: bool) -> float:
    """Return the largest share of a class's variance that a covariate explains, beyond chance."""
    members = (np.asarray(y)[:, None] == np.unique(y)).astype(float)
    members -= members.mean(axis=0)
    terms = _terms(name, column, categorical)
    spare = len(members) - max(2, len(terms))
    if spare < len(terms):
        return 0.0
    design = _design(terms, {name: column})
    left = (members - design @ _regress(members, design)[1]).var(axis=0)
    shares = left / np.maximum(members.var(axis=0), 1e-12) * (len(members) - 1) / spare
    return float(1 - shares.min()) if members.any() else 0.0


def _terms(name: str, column: Any, categorical: bool) -> list[Term]:
    if not categorical and np.asarray(column).dtype.kind in "biuf":
        numbers = _numbers(name, column)
        return [Term(name, None, float(np.nansum(numbers) / max(1, (~np.isnan(numbers)).sum())))]
    levels, counts = np.unique(_levels(name, column), return_counts=True)
    shares = (counts / counts.sum()).tolist()
    return [Term(name, str(level), share) for level, share in zip(levels, shares, strict=True)]


def _design(terms: Sequence[Term], covariates: Covariates) -> NDArray:
    """Return the centred design. An unknown number counts as the training mean."""
    categorical = {term.covariate for term in terms if term.level is not None}
    levels = {name: _levels(name, covariates[name]) for name in categorical}
    columns = [
        _numbers(term.covariate, covariates[term.covariate])
        if term.level is None
        else levels[term.covariate] == term.level
        for term in terms
    ]
    return np.nan_to_num(np.column_stack(columns) - np.array([term.mean for term in terms]))


def _numbers(name: str, column: Any) -> NDArray:
    numbers = np.asarray(column)
    if numbers.dtype.kind not in "biuf" or np.isinf(numbers).any():
        raise ValueError(f"The covariate {name!r} must hold finite numbers.")
    return numbers.astype(float)


def _levels(name: str, column: Any) -> NDArray:
    # 1, 1.0 and "1" are one batch, whichever way a file or a frame holds it.
    levels = np.array([str(cell).removesuffix(".0") for cell in np.asarray(column).tolist()])
    blank = np.flatnonzero(np.isin(levels, ["", "nan", "<NA>"]))
    if blank.size:
        raise ValueError(f"{name!r} is empty in rows {listing(blank + 1)}. Fill it in.")
    return levels


def _regress(values: NDArray, design: NDArray) -> tuple[NDArray, NDArray]:
    """Regress each column on the design over the rows where it was seen."""
    spread = design.std(axis=0)
    spread[spread <= 1e-12 * np.abs(design).max(axis=0)] = np.inf
    terms = np.column_stack([np.ones(len(design)), design / spread])
    # Levels sum to one, and a feature may be unseen in a batch. A trace of ridge settles both.
    ridge = np.diag([1e-12] + [1e-8] * design.shape[1])
    seen = ~np.isnan(values)
    means = np.nansum(values, axis=0) / np.maximum(seen.sum(axis=0), 1)
    products = terms.T @ np.where(seen, values - means, 0.0)

    fits = np.linalg.solve(terms.T @ terms + ridge, products)
    gappy = np.flatnonzero(~seen.all(axis=0))
    for block in np.array_split(gappy, 1 + gappy.size * terms.size // _BLOCK_CELLS):
        grams = (seen[:, block].T[:, None, :] * terms.T) @ terms + ridge
        fits[:, block] = np.linalg.solve(grams, products[:, block].T[..., None])[..., 0].T
    return means + fits[0], fits[1:] / spread[:, None]
