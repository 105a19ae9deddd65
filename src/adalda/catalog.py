"""The methods that can be named. Each is imported when it is asked for, so that help is quick."""

from pkgutil import resolve_name
from typing import Any

from adalda.names import locate

OWN_METHODS = {"factor": "FactorAdaLDA", "adalda": "AdaLDA", "adam": "ADAM", "lpd": "LPDCV"}
"""The names of their classes, in `adalda.learners` and in `adalda.estimators`."""
POPULAR_METHODS = {
    "elastic-net": "adalda.baselines.popular:ElasticNet",
    "forest": "adalda.baselines.popular:forest",
    "pls-da": "adalda.baselines.popular:PLSDA",
    "centroids": "adalda.baselines.popular:ShrunkenCentroids",
}
COMPARED = ("factor", *POPULAR_METHODS)
"""What `compare` runs unless told otherwise."""
METHODS = {name: f"adalda.estimators:{kind}" for name, kind in OWN_METHODS.items()} | {
    "plug-in": "adalda.baselines:PlugInLDA",
    "regularized": "adalda.baselines:RegularizedLDA",
    "sparse-precision": "adalda.baselines:CovarianceRegularizedLDA",
    "thresholded": "adalda.baselines:ThresholdedLDA",
    "independence": "adalda.baselines:IndependenceRule",
    "lasso": "adalda.baselines.logistic:lasso",
    "ridge": "adalda.baselines.logistic:ridge",
}
"""The linear rules, whose exact risk a simulation can give."""
ALL_METHODS = METHODS | POPULAR_METHODS


def method_name(name: str, among: dict[str, str] = ALL_METHODS) -> str:
    """Return a method's own spelling, or raise a ValueError with the nearest ones."""
    return list(among)[locate([name], list(among), "method")[0]]


def build_method(name: str) -> Any:
    """Return the unfitted estimator of this name."""
    return resolve_name(ALL_METHODS[method_name(name)])()
