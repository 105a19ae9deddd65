"""Checks of input, priors and parameters, with messages that say what to do."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.matrix import column_names, is_anndata, is_out_of_core
from adalda.names import listing

_FLOATS = {np.dtype(np.float32), np.dtype(np.float64)}


class Schema(NamedTuple):
    """What a fitted object remembers of the features of its training data."""

    feature_names: tuple[str, ...] | None = None
    descriptions: tuple[str, ...] | None = None
    layer: str | None = None

    @classmethod
    def of(cls, X: Any) -> Self:
        if isinstance(X, Study):
            return cls(X.feature_names, X.descriptions, X.layer)
        return cls(column_names(X))


def as_numbers(X: Any, estimator: Any, finite: bool = False) -> Any:
    """Return the values in X as an array or a sparse matrix, with no copy if they are one."""
    X = X.X if isinstance(X, Study) or is_anndata(X) else X
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in _FLOATS
    if is_out_of_core(X) or (is_plain and not finite):
        return X

    from sklearn.utils.validation import check_array

    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float), np.nan)
    elif hasattr(X, "iloc") and X.ndim == 2 and set(X.dtypes.to_numpy()) <= _FLOATS:
        X = X.to_numpy()  # scikit-learn would take longer over the columns than a fit does.
    options = {"accept_sparse": ["csr", "csc"], "ensure_all_finite": finite and "allow-nan"}
    return check_array(X, estimator=estimator, input_name="X", **options)


def as_study(X: Any, estimator: Any, **parts: Any) -> Study:
    """Return `Study.of` X and these parts. A frame stays whole, since it may hold covariates."""
    is_bare = not isinstance(X, Study) and column_names(X) is None
    return Study.of(as_numbers(X, estimator) if is_bare else X, **parts)


def record_columns(learner: Any, names: tuple[str, ...] | None, count: int) -> None:
    """Keep the number and names of the training columns, where scikit-learn looks for them."""
    learner.n_features_in_ = count
    vars(learner).pop("feature_names_in_", None)
    if names is not None:
        learner.feature_names_in_ = np.array(names, object)


def require_labels(estimator: Any, X: Any, y: Any) -> Any:
    """Return y or, failing that, a study's own classes."""
    if (y := X.y if y is None and isinstance(X, Study) else y) is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    return y


def class_priors(priors: Any, classes: NDArray, sizes: NDArray) -> NDArray:
    """Resolve None (the training shares), "equal", a mapping by class, or a sequence."""
    if priors is None:
        return sizes / sizes.sum()
    if isinstance(priors, str):
        priors = np.ones(len(classes)) if priors == "equal" else []
    elif isinstance(priors, Mapping):
        priors = [priors.get(label, np.nan) for label in classes.tolist()]
    shares = np.asarray(priors, dtype=float)
    if shares.shape != classes.shape or not ((shares > 0) & (shares < np.inf)).all():
        raise ValueError(
            f'priors must be None, "equal", or a positive number for each of {listing(classes)}.'
        )
    return shares / shares.sum()


def check_parameter(
    name: str,
    value: Any,
    *options: Any,
    low: float | None = None,
    high: float = np.inf,
    whole: bool = False,
) -> None:
    """Require one of the options or, if `low` is given, a finite number from `low` to `high`."""
    if isinstance(value, str | bool | np.bool_ | None) and value in options:
        return
    kind: Any = Integral if whole else Real
    if low is not None and isinstance(value, kind) and low <= value <= high and value < np.inf:
        return
    allowed = [repr(option) for option in options]
    if low is not None:
        span = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        allowed.append(f"a {'whole ' if whole else ''}number {span}")
    raise ValueError(f"{name} must be {' or '.join(allowed)}, not {value!r}.")
