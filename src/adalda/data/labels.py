"""Checking class labels and groups, and turning them into numbers."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.names import counted, folded, listing

MOST_CLASSES = 200
_MISSING = re.compile(
    r"na|n/a|n\.a\.|#n/a|<na>|nan|null|\?|\.|'--"
    r"|\[(not .+|unknown|discrepancy|pending|completed)\]"  # TCGA's.
    r"|missing(:.+)?|not[ _](applicable|available|collected|provided|reported)"  # INSDC's.
    r"|restricted access"
)
_IDLE_ENDING = re.compile(r"(?<=\d)[.,]0+$|(?<=\w)\.$")


def encode_labels(y: Any, n_samples: int) -> tuple[NDArray, NDArray]:
    """Return the sorted classes, and each sample's position among them."""
    given, y = y, np.asarray(y)
    if y.ndim != 1 or y.dtype.kind not in "biuU":
        from sklearn.utils.validation import column_or_1d

        y = column_or_1d(y, warn=True)
    if len(y) != n_samples:
        raise ValueError(
            f"X has {counted(n_samples, 'row')} and y has {counted(len(y), 'label')}: inconsistent "
            "numbers of samples. X needs a row for each sample, so transpose it if it has not."
        )
    # NumPy turns a list's NaN into the text "nan" when the other labels are text.
    if y.dtype.kind not in "biu" and (empty := empty_rows(given)):
        raise ValueError(
            f"y is empty or NaN in {counted(len(empty), 'row')}: {listing(empty, 20)}. "
            "Label those samples or leave them out."
        )
    if y.dtype.kind not in "biuU":
        from sklearn.utils.multiclass import check_classification_targets

        numbers = y.dtype == object and all(isinstance(label, Real | np.bool_) for label in y)
        check_classification_targets(y := np.array(y.tolist()) if numbers else y)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has only 1 class, {listing(classes)}. At least two are needed.")
    if len(classes) > MOST_CLASSES or len(classes) == n_samples > 2:
        raise ValueError(
            f"y has {len(classes)} classes for {n_samples} samples. It should hold class labels, "
            f"at most {MOST_CLASSES} different ones, and not IDs or measurements."
        )
    return classes, labels


def empty_rows(column: Any) -> list[int]:
    """Return the rows that hold None, NaN, pandas' NA or blank text."""
    cells = np.asarray(column, dtype=object).ravel()
    return [row for row, cell in enumerate(cells) if _is_empty(cell)]


def says_missing(label: Any) -> bool:
    """Tell whether a label is a word for "not known", such as NA."""
    return bool(_MISSING.fullmatch(folded(str(label))))


def plain_spelling(label: Any) -> str:
    """Return what is shared by labels that differ only in case, spacing or a last "." or ".0"."""
    return _IDLE_ENDING.sub("", folded(str(label)))


def spelt_like(labels: Any, classes: Sequence[Any]) -> list[Any]:
    """Return the labels, with one of these classes for each that is it in another spelling."""
    plain = [plain_spelling(name) for name in classes]
    loose = {key: name for key, name in zip(plain, classes, strict=True) if plain.count(key) == 1}
    exact = {str(name): name for name in classes}
    return [exact.get(str(label), loose.get(plain_spelling(label), label)) for label in labels]


def as_levels(column: Any, name: str) -> NDArray:
    """Return categories as text. 1, 1.0 and "1" are one level, however a file or frame holds it."""
    if empty := empty_rows(column):
        raise ValueError(f"{name} is empty in rows {listing(empty)}. Fill it in, or drop them.")
    return np.array([str(cell).removesuffix(".0") for cell in np.asarray(column).tolist()], str)


def independent_counts(labels: NDArray, groups: NDArray | None) -> NDArray:
    """Count each class's samples or, where samples share a subject, its groups."""
    return np.bincount(labels if groups is None else np.unique([labels, groups], axis=1)[0])


def _is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    same = cell == cell  # False for NaN, and no truth value at all for pandas.NA.
    return cell is None or not (isinstance(same, bool | np.bool_) and same)
