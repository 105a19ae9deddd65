"""The features of the final model: what each does, how stable it is, and what could replace it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.matrix import dense, take
from adalda.evaluation.overview import column_blocks, column_means
from adalda.model import Model
from adalda.model.panel import panel_rows
from adalda.prepare import TrainingRange

SUBSTITUTES = 3
_FEWEST_PAIRS = 5


@dataclass(frozen=True)
class Substitute:
    """A feature outside the panel, and its correlation with one inside."""

    name: str
    description: str | None
    correlation: float
    frequency: float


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
    """

    name: str
    description: str | None
    effect: float
    favours: str
    higher_in: str
    frequency: float
    missing: float
    substitutes: tuple[Substitute, ...]

    @property
    def full_name(self) -> str:
        return f"{self.description} ({self.name})" if self.description else self.name


@dataclass(frozen=True, eq=False)
class Panel:
    """The features by falling effect, and their standardised values in the overview's samples."""

    features: tuple[PanelFeature, ...]
    values: NDArray

    @classmethod
    def of(
        cls, model: Model, prepared: Any, truth: NDArray, study: Study, frequency: NDArray
    ) -> Self:
        positions = list(model.panel.positions)
        if not positions:
            return cls((), np.empty((len(truth), 0)))
        values = dense(take(prepared, columns=positions))
        scored = model.preparation.split_at(TrainingRange)[1].apply(values)
        scored = scored - column_means(scored)
        spread = np.nan_to_num(np.sqrt(column_means(scored**2)))
        means = np.array([column_means(scored[truth == k]) for k in range(len(model.classes))])
        higher_in = np.nan_to_num(means, nan=-np.inf).argmax(axis=0)

        def names(position: int) -> tuple[str, str | None]:
            name = study.features[position]
            description = study.descriptions[position] if study.descriptions else None
            return name, description if description and description != name else None

        nearest = closest_features(values, prepared, positions)
        rows = panel_rows(model)
        places = {name: j for j, name in enumerate(model.panel.names)}
        order = [places[str(row["feature"])] for row in rows]
        features = tuple(
            PanelFeature(
                *names(positions[j]),
                effect=row["effect"],
                favours=str(row["favours"]),
                higher_in=str(model.classes[higher_in[j]]),
                frequency=float(frequency[positions[j]]),
                missing=float(np.isnan(values[:, j]).mean()),
                substitutes=tuple(
                    Substitute(*names(at), r, float(frequency[at])) for at, r in nearest[j]
                ),
            )
            for j, row in zip(order, rows, strict=True)
        )
        standardized = np.where(np.isnan(values), np.nan, scored / np.where(spread > 0, spread, 1))
        return cls(features, standardized[:, order])


def closest_features(
    values: NDArray, prepared: Any, excluded: Sequence[int]
) -> list[list[tuple[int, float]]]:
    """For each column of `values`, return the positions and correlations of its nearest."""
    positions, correlations = [], []
    start = 0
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
    pairs = np.maximum(in_a.T @ in_b, 1)
    sum_a, sum_b = a.T @ in_b, in_a.T @ b
    squares = ((a**2).T @ in_b - sum_a**2 / pairs) * (in_a.T @ b**2 - sum_b**2 / pairs)
    # Among thousands of sparse features, some would match a handful of samples by chance.
    enough = pairs >= np.maximum(_FEWEST_PAIRS, 0.7 * in_a.sum(axis=0))[:, None]
    scale = np.sqrt(np.where(enough & (squares > 1e-8), squares, np.inf))
    return np.clip((a.T @ b - sum_a * sum_b / pairs) / scale, -1, 1)


def _standardized(values: NDArray) -> tuple[NDArray, NDArray]:
    means = column_means(values)
    spread = np.sqrt(column_means((values - means) ** 2))
    varies = spread > 1e-12 * np.abs(means)
    scaled = np.nan_to_num((values - means) / np.where(varies, spread, np.inf))
    return scaled, (~np.isnan(values)).astype(float)
