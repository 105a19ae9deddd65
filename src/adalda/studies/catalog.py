"""The methods that a study can name."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sklearn.utils import get_tags

from adalda import baselines, estimators
from adalda.names import locate
from adalda.studies.peers import MeanImputed, PenalizedLogistic

METHODS: dict[str, Callable[[], Any]] = {
    "factor": estimators.FactorAdaLDA,
    "adalda": estimators.AdaLDA,
    "adam": estimators.ADAM,
    "lpd": estimators.LPDCV,
    "plug-in": baselines.PlugInLDA,
    "regularized": baselines.RegularizedLDA,
    "sparse-precision": baselines.CovarianceRegularizedLDA,
    "thresholded": baselines.ThresholdedLDA,
    "independence": baselines.IndependenceRule,
    "lasso": lambda: PenalizedLogistic("lasso"),
    "ridge": lambda: PenalizedLogistic("ridge"),
}

Methods = str | Sequence[str] | Mapping[str, Any]
"""Keys of `METHODS`, or a mapping from your own names to such keys or to estimators."""


def resolve(methods: Methods, has_gaps: bool, censored: bool = False) -> dict[str, Any]:
    """Return an unfitted estimator under each name.

    Where there are gaps, a method from `METHODS` that refuses them gets mean imputation, and one
    that takes them is told if they are censored. Your own estimators stay as they are.
    """
    if not isinstance(methods, Mapping):
        names = [methods] if isinstance(methods, str) else methods
        methods = {_known(name): name for name in names}
    if not methods:
        raise ValueError("methods is empty. Name at least one.")
    return {
        name: _build(method, has_gaps, censored) if isinstance(method, str) else method
        for name, method in methods.items()
    }


def _known(name: object) -> str:
    if not isinstance(name, str):
        raise ValueError("Give your own estimators as a mapping, such as {'mine': estimator}.")
    return list(METHODS)[locate([name], list(METHODS), "method")[0]]


def _build(name: str, has_gaps: bool, censored: bool) -> Any:
    estimator = METHODS[_known(name)]()
    if censored and "missing" in estimator.get_params():
        estimator.set_params(missing="censored")
    needs_filling = has_gaps and not get_tags(estimator).input_tags.allow_nan
    return MeanImputed(estimator) if needs_filling else estimator
