"""Removing the linear effects of batch and of covariates such as age."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.matrix import dense
from adalda.names import listing, locate
from adalda.prepare.step import Step, Transform

CENTER = "center"
_FEWEST_TO_CENTER = 5
_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Term:
    """One column of the design: a numeric covariate, or one level of a categorical one."""

    covariate: str
    level: str | None
    mean: float


@dataclass(frozen=True, eq=False)
class Adjustment(Step):
    """Subtracts a least-squares fit of each feature on the covariates.

    The class labels take no part. Otherwise the adjusted training data would carry them, and
    any cross-validation that follows would find signal in noise.

    Attributes
    ----------
    terms : tuple of Term
    effects : ndarray of shape (n_terms, n_features)
    means : ndarray of shape (n_features,)
    """

    tag = "adjustment"
    per_feature = ("effects", "means")

    terms: tuple[Term, ...]
    effects: NDArray
    means: NDArray

    @classmethod
    def learn(cls, values: NDArray, study: Study, names: Sequence[str], batch: str | None) -> Self:
        """Fit on these columns. The batch is categorical even if it is written in numbers."""
        terms = tuple(term for name in names for term in _terms(study, name, name == batch))
        if 2 * len(terms) > len(values):
            raise ValueError(
                f"Adjusting for {listing(names)} takes {len(terms)} terms, too many for "
                f"{len(values)} samples. Adjust for less, or merge small batches."
            )
        means, effects = _regress(values, _design(terms, study))
        return cls(terms, effects, means)

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(term.covariate for term in self.terms))

    @property
    def shares(self) -> dict[str, dict[str, float]]:
        """For each categorical covariate, the share of the training samples at each level."""
        found: dict[str, dict[str, float]] = {}
        for term in self.terms:
            if term.level is not None:
                found.setdefault(term.covariate, {})[term.level] = term.mean
        return found

    def bind(self, study: Study) -> Transform:
        for name, level, _ in self._new_levels(study):
            raise ValueError(
                f"Training never saw {level!r} in {name!r}, only {listing(self.shares[name])}. "
                f"With `new_batch=`, name a known one to treat it as, or {CENTER!r} to centre it "
                "on its own mean if it has the usual mix of classes."
            )
        return partial(_subtract, _design(self.terms, study), self.effects)

    def aligned(self, study: Study, new_batch: str, values: Callable[[], Any]) -> Self:
        """Return the step with a term for each new level. `values` gives the step's input."""
        step = self
        for name, level, rows in self._new_levels(study):
            if new_batch != CENTER:
                known = list(self.shares[name])
                like = known[locate([new_batch], known, f"level of {name!r} called")[0]]
                effect = self.effects[[t.covariate == name and t.level == like for t in self.terms]]
            elif rows.sum() < _FEWEST_TO_CENTER:
                raise ValueError(f"Centring a new batch takes {_FEWEST_TO_CENTER} samples or more.")
            else:
                rest = (dense(values()) - _design(step.terms, study) @ step.effects)[rows]
                seen = np.maximum((~np.isnan(rest)).sum(axis=0), 1)
                effect = np.nansum(rest, axis=0) / seen - self.means
            terms = (*step.terms, Term(name, level, 0.0))
            step = replace(step, terms=terms, effects=np.vstack([step.effects, effect]))
        return step

    def describe(self) -> str:
        return f"adjusted for {listing(self.covariates)}"

    def is_sound(self, n_columns: int) -> bool:
        shapes = self.effects.shape, self.means.shape
        is_finite = np.isfinite(self.effects).all() and np.isfinite(self.means).all()
        return bool(is_finite and shapes == ((len(self.terms), n_columns), (n_columns,)))

    def _new_levels(self, study: Study) -> list[tuple[str, str, NDArray]]:
        try:
            columns = study.covariates(self.covariates, self.shares)
        except ValueError as error:
            raise ValueError(
                f"The model adjusts for {listing(self.covariates)}, which each sample needs "
                f"beside its values. {error}"
            ) from error
        return [
            (name, level, columns[name] == level)
            for name, known in self.shares.items()
            for level in sorted(set(columns[name].tolist()) - set(known))
        ]


def _subtract(
    design: NDArray, effects: NDArray, values: NDArray, rows: Any, columns: Any
) -> NDArray:
    values -= design[rows[:, 0]] @ effects[:, columns]
    return values


def _terms(study: Study, name: str, categorical: bool) -> list[Term]:
    if not categorical and study.covariate(name).dtype.kind == "f":
        numbers = _numbers(study, name)
        return [Term(name, None, float(np.nansum(numbers) / max(1, (~np.isnan(numbers)).sum())))]
    levels, counts = np.unique(study.levels(name), return_counts=True)
    shares = (counts / counts.sum()).tolist()
    return [Term(name, str(level), share) for level, share in zip(levels, shares, strict=True)]


def _design(terms: Sequence[Term], study: Study) -> NDArray:
    """Return the centred design. An unknown number counts as the training mean."""
    categorical = {term.covariate for term in terms if term.level is not None}
    levels = {name: study.levels(name) for name in categorical}
    columns = [
        _numbers(study, term.covariate)
        if term.level is None
        else levels[term.covariate] == term.level
        for term in terms
    ]
    return np.nan_to_num(np.column_stack(columns) - np.array([term.mean for term in terms]))


def _numbers(study: Study, name: str) -> NDArray:
    numbers = study.covariate(name)
    if numbers.dtype.kind != "f" or np.isinf(numbers).any():
        raise ValueError(f"The covariate {name!r} must hold finite numbers.")
    return numbers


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
