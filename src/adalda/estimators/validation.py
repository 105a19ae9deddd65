"""Checks of labels, priors and parameters, with messages that say what to do."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from adalda.names import counted, listing

MOST_CLASSES = 200
_FLOATS = {np.dtype(np.float32), np.dtype(np.float64)}


def as_numbers(X: Any, estimator: Any, finite: bool) -> Any:
    """Return X as an array or a sparse matrix, with no copy if it is one already."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in _FLOATS and not finite:
        return X
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float), np.nan)
    elif hasattr(X, "iloc") and X.ndim == 2 and set(X.dtypes.to_numpy()) <= _FLOATS:
        X = X.to_numpy()  # scikit-learn would take longer over the columns than a fit does.
    options = {"accept_sparse": ["csr", "csc"], "ensure_all_finite": finite and "allow-nan"}
    return check_array(X, estimator=estimator, input_name="X", **options)


def encode_labels(y: Any, n_samples: int, who: str) -> tuple[NDArray, NDArray]:
    """Return the sorted classes, and each sample's position among them."""
    if y is None:
        raise ValueError(f"{who} requires y to be passed, but the target y is None.")
    given, y = y, np.asarray(y)
    y = y if y.ndim == 1 else column_or_1d(y, warn=True)
    if len(y) != n_samples:
        raise ValueError(
            f"X has {counted(n_samples, 'row')} and y has {counted(len(y), 'label')}: inconsistent "
            "numbers of samples. X needs a row for each sample, so transpose it if it has not."
        )
    if y.dtype.kind not in "biu":
        # NumPy turns a list's NaN into the text "nan" when the other labels are text.
        values = np.asarray(given, dtype=object).ravel()
        if empty := [row for row, label in enumerate(values) if _is_empty(label)]:
            raise ValueError(
                f"y is empty or NaN in {counted(len(empty), 'row')}: {listing(empty, 20)}. "
                "Label those samples or leave them out."
            )
        if y.dtype.kind != "U":
            y = np.array(y.tolist()) if y.dtype == object and _all_numbers(y) else y
            check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has only 1 class, {listing(classes)}. At least two are needed.")
    if len(classes) > MOST_CLASSES or len(classes) == n_samples > 2:
        raise ValueError(
            f"y has {len(classes)} classes for {n_samples} samples. It should hold class labels, "
            f"at most {MOST_CLASSES} different ones, and not IDs or measurements."
        )
    return classes, labels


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


def _is_empty(label: Any) -> bool:
    if isinstance(label, str):
        return not label.strip()
    same = label == label  # False for NaN, and no truth value at all for pandas.NA.
    return label is None or not (isinstance(same, bool | np.bool_) and same)


def _all_numbers(y: NDArray) -> bool:
    return all(isinstance(label, Real | np.bool_) for label in y)
