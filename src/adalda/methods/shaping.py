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
_FEWEST_TO_RANK = 24
# Ranks fade in as the mean excess kurtosis exceeds this by these standard errors.
_HARMLESS_KURTOSIS = 0.1
_STANDARD_ERRORS = (3.5, 7.0)
_FEATURES_CORRELATED = 100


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


def normal_scores(X: Matrix, strength: float) -> NormalScores:
    """Map each feature's quantiles to the normal quantiles of their ranks (van der Waerden).

    With a strength below 1, the scores lie that far along the way from plain z-scores.
    """
    extreme = -ndtri(0.5 / X.shape[0])
    knots, ranks = ranked_quantiles(X, ndtr(np.linspace(-extreme, extreme, _KNOTS)))
    scores = strength * ndtri(ranks)
    if strength < 1:
        margins = Margins.of(X)
        scores += (1 - strength) * (knots - margins.mean) / np.where(margins.sd > 0, margins.sd, 1)
    return NormalScores(knots, scores)


def heavy_tailedness(X: Matrix, labels: NDArray, moments: Moments) -> float:
    """Return 0 if the features pass as Gaussian within their classes, rising to 1 if not."""
    if len(labels) < _FEWEST_TO_RANK:
        return 0.0
    Z = X.sample_of_columns(moments.usable, moments.separation)
    seen, members = ~np.isnan(Z), np.eye(labels.max() + 1)[labels]
    Z = np.where(seen, Z, 0.0)
    Z = (Z - members @ (members.T @ Z / np.maximum(members.T @ seen, 1))) * seen
    count, norm = seen.sum(axis=0), np.sqrt((Z**2).sum(axis=0))
    if not (informative := (norm > 0) & (count >= _FEWEST_TO_RANK / 3)).any():
        return 0.0
    Z, count = Z[:, informative] / norm[informative], count[informative]
    excess = count * np.square(Z * Z).sum(axis=0) - 3 * (count - 1) / (count + 1)
    # Correlated features share their outliers, so their mean kurtosis varies more.
    few = Z[:, :: 1 + Z.shape[1] // _FEATURES_CORRELATED]
    shared = (np.square(np.square(few.T @ few)).sum() - few.shape[1]) / few.shape[1] ** 2
    standard_error = np.sqrt(24 / count.mean() * (max(shared, 0) + 1 / Z.shape[1]))
    low, high = _HARMLESS_KURTOSIS + standard_error * np.array(_STANDARD_ERRORS)
    return float(np.clip((excess.mean() - low) / (high - low), 0, 1))


def _image_of_zero(steps: Preparation, n_features: int) -> NDArray:
    return steps.apply(np.zeros((1, n_features)))[0]


def _shifted(transform: Transform, shift: NDArray, values: NDArray, columns: NDArray) -> NDArray:
    values = transform(values.astype(np.float64), None, columns)
    values -= shift[columns]
    return values
