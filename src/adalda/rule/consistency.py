"""What must hold between the parts of a model, for a file to be written or believed."""

from dataclasses import fields
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from adalda.rule.model import Model

_MAY_HOLD_NAN = {"undetected", "lowest", "highest", "levels"}


def check_consistency(model: "Model") -> None:
    """Raise a ValueError that names the first part that does not fit the rest."""
    rule, steps = model.rule, model.preparation
    n_classes, k = len(model.classes), len(model.panel)
    _require(len(set(model.classes)) == n_classes >= 2, "classes")
    for name, features in [("panel", model.panel), ("reference", model.reference)]:
        _require(all(0 <= j < model.n_features for j in features.positions), f"{name}.positions")
        _require(features.names is None or len(set(features.names)) == len(features), name)
        _require(len(features.labels()) == len(features), name)
    _require(model.descriptions is None or len(model.descriptions) == k, "descriptions")

    shapes = {
        "weights": (n_classes, k),
        "intercepts": (n_classes,),
        "priors": (n_classes,),
        "loadings": (k, rule.loadings.shape[-1]),
    }
    for name in (field.name for field in fields(rule)):
        if isinstance(array := getattr(rule, name), np.ndarray):
            _require_array(array, shapes.get(name, (k,)), name)
    _require((rule.priors > 0).all() and np.isclose(rule.priors.sum(), 1), "priors")
    _require((rule.noise > 0).all(), "noise")
    _require(0 < rule.n_samples < 2**53, "n_samples")

    _require(bool(steps.normalization) == bool(model.reference), "reference")
    if steps.normalization:
        _require_array(steps.normalization.levels, (len(model.reference),), "levels")
    if steps.adjustment:
        _require(bool(steps.adjustment.terms), "terms")
        _require_array(steps.adjustment.effects, (len(steps.adjustment.terms), k), "effects")
        _require_array(steps.adjustment.means, (k,), "means")
    if threshold := model.threshold:
        known = n_classes == 2 and threshold.positive in model.classes
        _require(known and 0 < threshold.probability < 1, "threshold")


def _require_array(array: NDArray, shape: tuple[int, ...], name: str) -> None:
    _require(array.shape == shape, name)
    _require((np.isfinite(array) | (np.isnan(array) & (name in _MAY_HOLD_NAN))).all(), name)


def _require(condition: object, part: str) -> None:
    if not condition:
        raise ValueError(f"{part!r} does not fit the rest of the model")
