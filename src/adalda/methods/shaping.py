"""Running a classifier's own steps on stored data, and choosing them."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from adalda.data.census import Census
from adalda.data.gaps import Gap
from adalda.model import LinearRule
from adalda.moments import Margins, Moments
from adalda.moments.censored import looks_censored, undetected_values
from adalda.moments.quantiles import ranked_quantiles
from adalda.prepare import Censoring, Imputation, NormalScores, Preparation
from adalda.prepare.step import Transform
from adalda.storage import Matrix

# Nine knots follow the exact normal scores closely, and fit in a row of a table.
_KNOTS = 9
# The ranks of fewer samples lose more than they protect.
_FEWEST_TO_RANK = 16
# A mean excess kurtosis below this, and four standard errors, passes as Gaussian.
_HARMLESS_KURTOSIS = 0.3


def shaped(X: Matrix, steps: Preparation) -> Matrix:
    """Return the prepared data less the image of zero, so that sparse data stays sparse."""
    if not steps.steps:
        return X
    return X.transformed(partial(_shifted, steps.transform(), _image_of_zero(steps, X.shape[1])))


def unshifted(rule: LinearRule, steps: Preparation) -> LinearRule:
    """Turn a rule for `shaped` data into one for the output of these steps on its panel."""
    shift = _image_of_zero(steps, len(rule.center))
    intercepts = rule.intercepts - rule.weights @ shift
    return replace(rule, intercepts=intercepts, center=rule.center + shift)


def gap_steps(X: Matrix, missing: str, assays: NDArray) -> Preparation:
    """Return the steps that give values to the gaps that say something.

    Under "auto", each assay's unexplained gaps are judged by themselves.
    """
    census, undetected = Census.of(X.source), np.full(X.shape[1], np.nan)
    margins = replace(Margins.of(X), n=census.n - census.gaps[Gap.NOT_MEASURED])
    for assay in range(assays.max() + 1):
        own = (assays == assay) & (margins.sd > 0)
        blank, below = (census.gaps[gap, own].sum() for gap in (Gap.UNEXPLAINED, Gap.BELOW_LIMIT))
        is_censored = missing == "censored" or below > blank
        if own.any() and (is_censored or (blank and looks_censored(X, margins, own))):
            undetected[own] = undetected_values(X, margins, own)[own]
    steps = Preparation(() if np.isnan(undetected).all() else (Imputation(undetected),))
    is_marked = census.is_censored
    return steps.then(Censoring.beside(census.lowest, census.highest)) if is_marked else steps


def normal_scores(X: Matrix) -> NormalScores:
    """Map each feature's quantiles to the normal quantiles of their ranks (van der Waerden)."""
    extreme = -ndtri(0.5 / X.shape[0])
    knots, ranks = ranked_quantiles(X, ndtr(np.linspace(-extreme, extreme, _KNOTS)))
    return NormalScores(knots, ndtri(ranks))


def has_heavy_tails(X: Matrix, labels: NDArray, moments: Moments) -> bool:
    """Tell whether the features, within their classes, are clearly not Gaussian."""
    if len(labels) < _FEWEST_TO_RANK:
        return False
    Z = X.sample_of_columns(moments.usable, moments.separation)
    seen, members = ~np.isnan(Z), np.eye(labels.max() + 1)[labels]
    Z = np.where(seen, Z, 0.0)
    Z = (Z - members @ (members.T @ Z / np.maximum(members.T @ seen, 1))) * seen
    count, norm = seen.sum(axis=0), np.sqrt((Z**2).sum(axis=0))
    if not (informative := (norm > 0) & (count >= _FEWEST_TO_RANK / 2)).any():
        return False
    Z, count = Z[:, informative] / norm[informative], count[informative]
    excess = count * np.square(Z * Z).sum(axis=0) - 3 * (count - 1) / (count + 1)
    # Correlated features share their outliers, so their mean kurtosis varies more.
    standard_error = np.sqrt(24 / count.mean() * np.mean(np.square(np.square(Z.T @ Z))))
    return bool(excess.mean() > _HARMLESS_KURTOSIS + 4 * standard_error)


def _image_of_zero(steps: Preparation, n_features: int) -> NDArray:
    return steps.apply(np.zeros((1, n_features)))[0]


def _shifted(transform: Transform, shift: NDArray, values: NDArray, columns: NDArray) -> NDArray:
    values = transform(values.astype(np.float64), None, columns)
    values -= shift[columns]
    return values
