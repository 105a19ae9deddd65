"""The methods and kinds of values that options name. It needs no NumPy, so that help is quick."""

from enum import StrEnum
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


class Kind(StrEnum):
    """The kinds of values. Each one's name is what `values=` takes."""

    COUNTS = "counts"
    SHARES = "shares"
    TPM = "tpm"
    FPKM = "fpkm"
    INTENSITIES = "intensities"
    LOGGED = "logged"
    BETA = "beta"
    GENOTYPES = "genotypes"
    CT = "ct"

    @property
    def is_relative(self) -> bool:
        """Whether a sample's total is an accident of depth or unit."""
        return self in (Kind.COUNTS, Kind.SHARES, Kind.TPM)

    @property
    def is_raw(self) -> bool:
        return self.is_relative or self in (Kind.FPKM, Kind.INTENSITIES)

    @property
    def phrase(self) -> str:
        return {
            Kind.COUNTS: "read counts",
            Kind.SHARES: "shares of a whole",
            Kind.TPM: "TPM or CPM",
            Kind.FPKM: "normalised expression, such as FPKM",
            Kind.INTENSITIES: "raw intensities",
            Kind.LOGGED: "logged or scaled values",
            Kind.BETA: "beta values",
            Kind.GENOTYPES: "genotypes or flags",
            Kind.CT: "Ct values",
        }[self]


def method_name(name: str, among: dict[str, str] = ALL_METHODS) -> str:
    """Return a method's own spelling, or raise a ValueError with the nearest ones."""
    return list(among)[locate([name], list(among), "method")[0]]


def build_method(name: str) -> Any:
    """Return the unfitted estimator of this name."""
    return resolve_name(ALL_METHODS[method_name(name)])()
