"""Sparse discriminant analysis for far more features than samples."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names resolve on first use, so that help and scoring load neither scikit-learn nor Numba.
_HOMES = {
    "ADAM": "estimators",
    "AdaLDA": "estimators",
    "FactorAdaLDA": "estimators",
    "LPD": "estimators",
    "LPDCV": "estimators",
    "Model": "model",
    "Preparer": "estimators",
    "Study": "data",
    "Workflow": "estimators",
    "compare": "studies",
    "evaluate": "evaluation",
    "fit": "fitting",
    "load": "model",
    "markers": "discovery",
    "plan": "studies",
    "read_study": "io",
    "read_table": "io",
    "simulate": "studies",
    "write_figures": "report",
    "write_report": "report",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'adalda' has no attribute {name!r}")
    return getattr(import_module(f"adalda.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
