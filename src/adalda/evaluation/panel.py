"""The features of the final model: what each does, how stable it is, and what could replace it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from adalda.data import Study
from adalda.data.matrix import dense, take
from adalda.evaluation.overview import column_blocks, column_means
from adalda.model import Model
from adalda.model.panel import panel_rows, with_roles
from adalda.prepare import TrainingRange

SUBSTITUTES = 3
# Among thousands of sparse features, some would match a handful of samples by chance.
_FEWEST_PAIRS, _LEAST_OVERLAP = 5, 0.7
# A substitute shares at least half of a feature's variance, and adds little to the error.
_LEAST_CORRELATION, _MOST_COST = 0.7, 0.03
_MOST_SUBSTITUTED = 200

Neighbours = Mapping[int, list[tuple[int, float]]]
"""For a place in the panel, the positions and correlations of the features nearest to it."""


@dataclass(frozen=True)
class Substitute:
    """A feature that could take the place of one in the panel, and the error that it would add."""

    name: str
    description: str | None
    correlation: float
    frequency: float
    cost: float


@dataclass(frozen=True)
class PanelFeature:
    """One feature of the panel.

    Attributes
    ----------
    name : str
    description : str, optional
    effect : float
        The weight on a common scale, as in `adalda.model.panel.panel_rows`.
    favours : str
        The class toward which a higher value moves the score.
    higher_in : str
        The class with the highest mean. It differs from `favours` in a feature that serves to
        cancel the noise of others.
    frequency : float
        The share of training folds that selected the feature.
    missing : float
        The share of samples that lack it.
    substitutes : tuple of Substitute
    role, q : str, float
        See `adalda.model.panel.with_roles`.
    assay : str, optional
    by_cohort : mapping of batch to float
        The mean in the favoured class less that in the others, in standard deviations.
    """

    name: str
    description: str | None
    effect: float
    favours: str
    higher_in: str
    frequency: float
    missing: float
    substitutes: tuple[Substitute, ...]
    role: str
    q: float
    assay: str | None
    by_cohort: Mapping[str, float]

    @property
    def full_name(self) -> str:
        return f"{self.description} ({self.name})" if self.description else self.name


@dataclass(frozen=True, eq=False)
class Panel:
    """The features by falling effect, and the overview's samples.

    Attributes
    ----------
    features : tuple of PanelFeature
    values, prepared : ndarray of shape (n, k)
        Standardised as the rule reads them, and as the preparation left them.
    batches : ndarray of shape (n,), optional
    """

    features: tuple[PanelFeature, ...]
    values: NDArray
    prepared: NDArray
    batches: NDArray | None

    @classmethod
    def of(
        cls,
        model: Model,
        study: Study,
        markers: dict[str, NDArray],
        neighbours: Neighbours,
        frequency: NDArray,
        error: float,
    ) -> Self:
        """Describe the model's panel by a study whose values are prepared."""
        positions, batches = list(model.panel.positions), study.batches
        if not positions:
            return cls((), np.empty((len(study), 0)), np.empty((len(study), 0)), batches)
        values = dense(take(study.X, columns=positions))
        truth = np.unique(study.y, return_inverse=True)[1]
        scored = model.preparation.split_at(TrainingRange)[1].apply(values)
        scored = scored - column_means(scored)
        spread = np.nan_to_num(np.sqrt(column_means(scored**2)))
        z = scored / np.where(spread > 0, spread, 1)

        def names(position: int) -> tuple[str, str | None]:
            name = study.features[position]
            description = study.descriptions[position] if study.descriptions else None
            return name, description if description and description != name else None

        rows = with_roles(panel_rows(model), model, markers)
        places = {name: j for j, name in enumerate(model.panel.names)}
        order = [places[row["feature"]] for row in rows]
        swaps = _Swaps(np.nan_to_num(scored), model.rule.weights, truth, error)

        def substitutes(j: int) -> Iterator[Substitute]:
            for at, r in neighbours.get(j, ()):
                if abs(r) >= _LEAST_CORRELATION:
                    cost = swaps.cost(j, dense(take(study.X, columns=[at]))[:, 0])
                    if cost <= _MOST_COST:
                        yield Substitute(*names(at), r, float(frequency[at]), cost)

        effects = _effects_by_cohort(z, truth, model.rule.weights.argmax(axis=0), batches)
        features = tuple(
            PanelFeature(
                *names(positions[j]),
                effect=row["effect"],
                favours=row["favours"],
                higher_in=str(markers["higher_in"][positions[j]]),
                frequency=float(frequency[positions[j]]),
                missing=float(np.isnan(values[:, j]).mean()),
                substitutes=tuple(substitutes(j)),
                role=row["role"],
                q=row["q"],
                assay=row.get("assay"),
                by_cohort={name: float(own[j]) for name, own in effects.items()},
            )
            for j, row in zip(order, rows, strict=True)
        )
        z[np.isnan(values)] = np.nan
        return cls(features, z[:, order], values[:, order], batches)


class _Swaps:
    """The error that a swap adds, if it shrinks the separation of new samples as that of these."""

    def __init__(self, values: NDArray, weights: NDArray, truth: NDArray, error: float) -> None:
        self.values, self.weights = values, weights - weights.mean(axis=0)
        self.error = np.clip(error, 0.01, 0.49)  # At 0 or at chance, no swap would cost anything.
        self.scores, self.members = values @ self.weights.T, np.eye(truth.max() + 1)[truth]

    def cost(self, j: int, other: NDArray) -> float:
        other = np.nan_to_num(other - np.nanmean(other))
        change = other * (other @ self.values[:, j]) / (other @ other) - self.values[:, j]
        swapped = self.scores + np.outer(change, self.weights[:, j])
        kept = self._separation(swapped) / self._separation(self.scores)
        return float(max(ndtr(ndtri(self.error) * kept) - self.error, 0))

    def _separation(self, scores: NDArray) -> float:
        between = ((self.members.T @ scores) ** 2).sum(axis=1) @ (1 / self.members.sum(axis=0))
        return float(np.sqrt((between + 1e-100) / max((scores**2).sum() - between, 1e-100)))


def _effects_by_cohort(
    z: NDArray, truth: NDArray, favoured: NDArray, batches: NDArray | None
) -> dict[str, NDArray]:
    is_favoured = truth[:, None] == favoured
    sides = np.where(is_favoured, z, np.nan), np.where(is_favoured, np.nan, z)
    names = () if batches is None else np.unique(batches)
    return {
        str(n): np.subtract(*(column_means(side[batches == n]) for side in sides)) for n in names
    }


def closest_to_panel(model: Model, prepared: Any) -> Neighbours:
    """Return the neighbours of the features with the largest effects."""
    places = {name: j for j, name in enumerate(model.panel.names)}
    if not (leading := [places[row["feature"]] for row in panel_rows(model)[:_MOST_SUBSTITUTED]]):
        return {}
    values = dense(take(prepared, columns=[model.panel.positions[j] for j in leading]))
    closest = closest_features(values, prepared, model.panel.positions)
    return dict(zip(leading, closest, strict=True))


def closest_features(
    values: NDArray, prepared: Any, excluded: Sequence[int]
) -> list[list[tuple[int, float]]]:
    """For each column of `values`, return the positions and correlations of its nearest."""
    positions, correlations, start = [], [], 0
    for block in column_blocks(prepared):
        r = _correlations(values, block)
        r[:, np.isin(start + np.arange(block.shape[1]), excluded)] = 0
        best = _strongest(r)
        positions.append(start + best)
        correlations.append(np.take_along_axis(r, best, axis=1))
        start += block.shape[1]
    candidates, r = np.hstack(positions), np.hstack(correlations)
    return [
        [(int(candidates[j, at]), float(r[j, at])) for at in best if r[j, at] != 0]
        for j, best in enumerate(_strongest(r))
    ]


def _strongest(r: NDArray) -> NDArray:
    """Return the columns of each row's few largest magnitudes, in falling order."""
    sizes, rows, best = np.abs(r), np.arange(len(r)), []
    for _ in range(min(SUBSTITUTES, r.shape[1])):
        best.append(sizes.argmax(axis=1))
        sizes[rows, best[-1]] = -1
    return np.column_stack(best)


def _correlations(left: NDArray, right: NDArray) -> NDArray:
    """Pearson's r over the samples that have both features, or 0 where too few do."""
    (a, in_a), (b, in_b) = _standardized(left), _standardized(right)
    if in_a.all() and in_b.all():
        return np.clip(a.T @ b / len(a), -1, 1)
    in_a, in_b = in_a.astype(float), in_b.astype(float)
    pairs = np.maximum(in_a.T @ in_b, 1)
    sum_a, sum_b = a.T @ in_b, in_a.T @ b
    squares = ((a**2).T @ in_b - sum_a**2 / pairs) * (in_a.T @ b**2 - sum_b**2 / pairs)
    enough = pairs >= np.maximum(_FEWEST_PAIRS, _LEAST_OVERLAP * in_a.sum(axis=0))[:, None]
    scale = np.sqrt(np.where(enough & (squares > 1e-8), squares, np.inf))
    return np.clip((a.T @ b - sum_a * sum_b / pairs) / scale, -1, 1)


def _standardized(values: NDArray) -> tuple[NDArray, NDArray]:
    """Return the columns with mean 0 and variance 1, and 0 at the gaps; and where they are seen."""
    is_seen, means = ~np.isnan(values), column_means(values)
    scaled = values - means
    scaled[~is_seen] = 0
    spread = np.sqrt(np.einsum("ij,ij->j", scaled, scaled) / np.maximum(is_seen.sum(axis=0), 1))
    scaled /= np.where(spread > 1e-12 * np.abs(means), spread, np.inf)
    return scaled, is_seen
