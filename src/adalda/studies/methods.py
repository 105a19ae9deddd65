"""The estimators that a comparison or a simulation runs, from their names."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from adalda.catalog import build_method, method_name

Methods = str | Sequence[str] | Mapping[str, Any]
"""Keys of `METHODS`, or a mapping from your own names to such keys or to estimators."""


def resolve(methods: Methods, has_gaps: bool, censored: bool = False) -> dict[str, Any]:
    """Return an unfitted estimator under each name.

    Where there are gaps, a method from `METHODS` that refuses them gets mean imputation, and one
    that takes them is told if they are censored. Your own estimators stay as they are.
    """
    if not isinstance(methods, Mapping):
        names = [methods] if isinstance(methods, str) else methods
        if not all(isinstance(name, str) for name in names):
            raise ValueError("Give your own estimators as a mapping, such as {'mine': estimator}.")
        methods = {method_name(name): name for name in names}
    if not methods:
        raise ValueError("methods is empty. Name at least one.")
    return {
        name: _build(method, has_gaps, censored) if isinstance(method, str) else method
        for name, method in methods.items()
    }


def is_imputed(estimator: Any) -> bool:
    return "simpleimputer" in getattr(estimator, "named_steps", ())


def _build(name: str, has_gaps: bool, censored: bool) -> Any:
    estimator = build_method(name)
    if censored and "missing" in estimator.get_params():
        estimator.set_params(missing="censored")
    if has_gaps and not get_tags(estimator).input_tags.allow_nan:
        return make_pipeline(SimpleImputer(keep_empty_features=True), estimator)
    return estimator
