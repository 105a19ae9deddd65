"""Removing the linear effects of batch and of covariates such as age."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.matrix import dense
from adalda.names import folded, listing, locate
from adalda.prepare.step import Step, Transform

CENTER, AS_IS = "center", "as-is"
FEWEST_TO_MOVE = 5
_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Term:
    """One column of the design: a numeric covariate, or one level of a categorical one."""

    covariate: str
    level: str | None
    mean: float


@dataclass(frozen=True, eq=False)
class Adjustment(Step):
    """means + slope * (x - means - design @ effects), for covariates such as batch and age.

    `learn` fits the effects by least squares, without the class labels.

    Attributes
    ----------
    terms : tuple of Term
    effects : ndarray of shape (n_terms, n_features)
    means : ndarray of shape (n_features,)
    batch : str, optional
        The covariate that is the batch.
    slopes : ndarray of shape (n_batches, n_features), optional
    needs_batch : bool
        If not, a sample of an unknown batch is taken as it is, like one of an average batch.
    """

    tag = "adjustment"
    per_feature = ("effects", "means")

    terms: tuple[Term, ...]
    effects: NDArray
    means: NDArray
    batch: str | None = None
    slopes: NDArray | None = None
    needs_batch: bool = True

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
        return cls(terms, effects, means, batch)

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

    def for_columns(self, columns: NDArray) -> Self:
        slopes = None if self.slopes is None else self.slopes[:, columns]
        return replace(super().for_columns(columns), slopes=slopes)

    @property
    def is_idle(self) -> bool:
        return not self.terms

    def without_batch(self) -> Self:
        kept = ~self._terms_of(self.batch)
        terms = tuple(compress(self.terms, kept))
        return replace(self, terms=terms, effects=self.effects[kept], batch=None, slopes=None)

    def new_cohorts(self, study: Study) -> list[NDArray]:
        """Return the rows of each batch that training never saw, or else of other such levels.

        They are levels of one column, so that no row is in two cohorts.
        """
        unseen = self._known(study)._new_levels(study)
        names = [name for name, _, _ in unseen]
        column = self.batch if self.batch in names else next(iter(names), None)
        return [rows for name, _, rows in unseen if name == column]

    def batches_in(self, study: Study) -> set[str]:
        """Return the batches that the samples say they are of, if this step has any."""
        batch = self._known(study).batch
        return set(map(str, study.levels(batch))) if batch else set()

    def bind(self, study: Study) -> Transform:
        step = self if self.needs_batch else self._known(study)
        unseen, design = step._new_levels(study), _design(step.terms, study)
        for name, level, rows in unseen:
            if step.needs_batch or name != step.batch:
                raise ValueError(
                    f"Training never saw {level!r} in {name!r}, only {listing(self.shares[name])}. "
                    f"With `new_batch=`, give {CENTER!r} to move the model to it, {AS_IS!r} to "
                    "take it as an average one, or the name of a known one that it is like."
                )
            design[np.outer(rows, step._terms_of(name))] = 0
        return partial(step._remove, design, step._batch_numbers(study))

    def aligned(self, study: Study, new_batch: str, values: Callable[[], Any]) -> Self:
        """Return the step with a term for each new level. `values` gives the step's input.

        "center" moves its mean to the training mean, "as-is" gives it no effect, and the name of
        a known level treats it as that one.
        """
        step = self._known(study)
        if step is not self and new_batch == CENTER:
            raise ValueError(f"Centring needs the column {self.batch!r}, to tell the batches.")
        for name, level, rows in step._new_levels(study):
            own, like = step._terms_of(name), None
            if new_batch == CENTER:
                effect = step._shift(values, study, rows)
            elif new_batch == AS_IS:
                effect = np.array([term.mean for term in step.terms]) * own @ step.effects
            else:
                [like] = locate([new_batch], list(self.shares[name]), f"level of {name!r} called")
                effect = step.effects[own][like]
            step = step._with_level(Term(name, level, 0.0), effect, like)
        return step

    def _shift(self, values: Callable[[], Any], study: Study, rows: NDArray) -> NDArray:
        """Return how far these rows lie from the training mean, once the known effects are gone."""
        if rows.sum() < FEWEST_TO_MOVE:
            raise ValueError(f"Centring a new batch takes {FEWEST_TO_MOVE} samples or more.")
        rest = (dense(values()) - _design(self.terms, study) @ self.effects)[rows]
        return _means(rest) - self.means

    def _with_level(self, term: Term, effect: NDArray, like: int | None) -> Self:
        """Add a level. A batch gets the slopes of the one that it is `like`, or else ones."""
        slopes = self.slopes
        if slopes is not None and term.covariate == self.batch:
            slopes = np.vstack([slopes, np.ones(len(effect)) if like is None else slopes[like]])
        effects = np.vstack([self.effects, effect])
        return replace(self, terms=(*self.terms, term), effects=effects, slopes=slopes)

    def _terms_of(self, name: str | None) -> NDArray:
        return np.array([term.covariate == name for term in self.terms], dtype=bool)

    def _batch_numbers(self, study: Study) -> NDArray | None:
        """Return each sample's row of `slopes`, or -1 for an unknown batch."""
        if self.slopes is None or self.batch is None:
            return None
        places = {level: k for k, level in enumerate(self.shares[self.batch])}
        return np.array([places.get(level, -1) for level in study.levels(self.batch)])

    def _known(self, study: Study) -> Self:
        """Return the step without the batch, if the samples do not say theirs."""
        is_absent = self.batch and folded(self.batch) not in map(folded, study.columns)
        return self.without_batch() if is_absent else self

    def _remove(
        self, design: NDArray, at: Any, values: NDArray, rows: Any, columns: Any
    ) -> NDArray:
        values -= design[rows[:, 0]] @ self.effects[:, columns]
        if at is not None and self.slopes is not None:
            slopes = np.vstack([self.slopes[:, columns], np.ones(values.shape[1])])[at[rows[:, 0]]]
            values += (slopes - 1) * (values - self.means[columns])
        return values

    def describe(self) -> str:
        return f"adjusted for {listing(self.covariates)}"

    def is_sound(self, n_columns: int) -> bool:
        shapes = self.effects.shape, self.means.shape
        is_finite = np.isfinite(self.effects).all() and np.isfinite(self.means).all()
        if self.slopes is not None:
            wanted = len(self.shares.get(self.batch or "", ())), n_columns
            is_finite &= self.slopes.shape == wanted and bool((self.slopes > 0).all())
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


def _terms(study: Study, name: str, categorical: bool) -> list[Term]:
    if not categorical and study.covariate(name).dtype.kind == "f":
        return [Term(name, None, float(_means(_numbers(study, name))))]
    levels, counts = np.unique(study.levels(name), return_counts=True)
    shares = (counts / counts.sum()).tolist()
    return [Term(name, str(level), share) for level, share in zip(levels, shares, strict=True)]


def _design(terms: Sequence[Term], study: Study) -> NDArray:
    """Return the centred design. An unknown number counts as the training mean."""
    if not terms:
        return np.zeros((len(study), 0))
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


def _means(values: NDArray) -> NDArray:
    """Return the mean of what was seen in each column, or 0 if nothing was."""
    return np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)


def _regress(values: NDArray, design: NDArray) -> tuple[NDArray, NDArray]:
    """Regress each column on the design over the rows where it was seen."""
    spread = design.std(axis=0)
    spread[spread <= 1e-12 * np.abs(design).max(axis=0)] = np.inf
    terms = np.column_stack([np.ones(len(design)), design / spread])
    # Levels sum to one, and a feature may be unseen in a batch. A trace of ridge settles both.
    ridge = np.diag([1e-12] + [1e-8] * design.shape[1])
    seen, means = ~np.isnan(values), _means(values)
    products = terms.T @ np.where(seen, values - means, 0.0)

    fits = np.linalg.solve(terms.T @ terms + ridge, products)
    gappy = np.flatnonzero(~seen.all(axis=0))
    for block in np.array_split(gappy, 1 + gappy.size * terms.size // _BLOCK_CELLS):
        grams = (seen[:, block].T[:, None, :] * terms.T) @ terms + ridge
        fits[:, block] = np.linalg.solve(grams, products[:, block].T[..., None])[..., 0].T
    return means + fits[0], fits[1:] / spread[:, None]
