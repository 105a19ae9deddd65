"""All that scoring needs, apart from the estimator that learned it."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.names import counted, distinct, listing, locate
from adalda.prepare import Covariates, Preparation, Preparer
from adalda.prepare.matrix import as_matrix, column_names, dense, is_lazy, is_sparse, take
from adalda.rule.features import Features
from adalda.rule.file import read_model_file, write_model_file
from adalda.rule.linear import LinearRule, softmax

# The rule allows for an absent feature. A normalisation cannot: it shifts every value.
_MOST_ABSENT_FROM_PANEL = 0.5
_MOST_ABSENT_FROM_REFERENCE = 0.2


@dataclass(frozen=True)
class Threshold:
    """Call the class `positive` when its probability is at least `probability`."""

    positive: str | int | float | bool
    probability: float


@dataclass(frozen=True, eq=False)
class Assessment:
    """What a model makes of n samples.

    Attributes
    ----------
    predicted : ndarray of shape (n,)
    probabilities : ndarray of shape (n, n_classes)
    decision : ndarray of shape (n,) for two classes, or (n, n_classes)
    contributions : ndarray of shape (n, k)
        Each panel feature's part in the log-odds of the predicted class against the runner-up,
        measured from the training mean. Zero for a gap that says nothing.
    unobserved : ndarray of bool, shape (n,)
        Samples with nothing to go on, whose probabilities are the priors.
    far_outside : ndarray of bool, shape (n,)
        Samples that are not on the scale of the training data.
    """

    predicted: NDArray
    probabilities: NDArray
    decision: NDArray
    contributions: NDArray
    unobserved: NDArray
    far_outside: NDArray


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted rule with its classes, features and preparation. It needs only NumPy.

    A pandas or polars frame is matched by column name. An array is matched by position, and
    must be as wide as the training data.

    Attributes
    ----------
    classes : tuple
    n_features : int
        The width of the training data.
    panel : Features
        The features that the rule reads.
    rule : LinearRule
    preparation : Preparation
    reference : Features
        The features that the normalisation reads.
    descriptions : tuple of str, optional
        A readable name for each feature of the panel.
    threshold : Threshold, optional
    layer : str, optional
        Which of a file's several matrices the model was fitted on.
    """

    classes: tuple[str | int | float | bool, ...]
    n_features: int
    panel: Features
    rule: LinearRule
    preparation: Preparation = field(default_factory=Preparation)
    reference: Features = field(default_factory=Features)
    descriptions: tuple[str, ...] | None = None
    threshold: Threshold | None = None
    layer: str | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        preparer: Preparer | None = None,
        *,
        feature_names: Sequence[str] | None = None,
        descriptions: Sequence[str] | None = None,
    ) -> Self:
        """Take the model from a fitted estimator, or a `Pipeline` of a `Preparer` and one.

        `feature_names` and `descriptions` have an entry for every feature of the training data.
        """
        if hasattr(estimator, "steps"):
            steps = [step for _, step in estimator.steps]
            if len(steps) != 2 or not isinstance(steps[0], Preparer):
                raise ValueError("Only a pipeline of a Preparer and an estimator can be saved.")
            preparer, estimator = steps
        names = getattr(estimator, "feature_names_in_", None)
        if preparer is not None and hasattr(preparer, "feature_names_in_"):
            names = preparer.get_feature_names_out()
        names = names if feature_names is None else feature_names
        names = None if names is None else distinct(names)
        panel = np.asarray(estimator.support_, dtype=int)
        classes = np.asarray(estimator.classes_)
        return cls(
            classes=tuple(_plain(label) for label in classes),
            n_features=int(estimator.n_features_in_),
            panel=Features.at(panel, names),
            rule=estimator.rule_,
            preparation=preparer.preparation_.for_columns(panel) if preparer else Preparation(),
            reference=Features.at(preparer.reference_ if preparer else (), names),
            descriptions=None if descriptions is None else Features.at(panel, descriptions).names,
        )

    @property
    def classes_(self) -> NDArray:
        return np.array(self.classes)

    def with_threshold(self, positive: Any, probability: float) -> Self:
        """Return a two-class model that calls `positive` at this probability or above."""
        if len(self.classes) != 2 or not 0 < probability < 1:
            raise ValueError("A threshold needs two classes, and a probability between 0 and 1.")
        [index] = locate([str(positive)], [str(label) for label in self.classes], "class")
        return replace(self, threshold=Threshold(self.classes[index], float(probability)))

    def save(self, path: str | os.PathLike) -> None:
        """Write the model as JSON, whole or not at all."""
        write_model_file(path, self)

    def predict(self, X: Any, **context: Any) -> NDArray:
        """Return each row's class. Keyword arguments are those of `assess`."""
        return self._assess_aloud(X, context).predicted

    def predict_proba(self, X: Any, **context: Any) -> NDArray:
        """Return each row's class probabilities, in the order of `classes`."""
        return self._assess_aloud(X, context).probabilities

    def decision_function(self, X: Any, **context: Any) -> NDArray:
        """Return class scores. For two classes, one score that is positive for the second."""
        return self._assess_aloud(X, context).decision

    def assess(
        self,
        X: Any,
        *,
        feature_names: Sequence[str] | None = None,
        covariates: Covariates | None = None,
        new_batch: str | None = None,
    ) -> Assessment:
        """Score X, and say which rows to distrust and which features drove each call.

        Parameters
        ----------
        X : frame, array or sparse matrix of shape (n_samples, n_columns)
        feature_names : sequence of str, optional
            The names of an array's columns, to match it by name.
        covariates : mapping of name to array, optional
            What the model adjusts for, unless X is a frame with those columns.
        new_batch : str, optional
            See `Preparation.apply`.
        """
        columns, X = column_names(X), as_matrix(X)
        if covariates is None and columns:
            covariates = {name: X[name] for name in self.preparation.covariates if name in columns}
        names = self._names_to_match(
            X, columns if feature_names is None else distinct(feature_names)
        )
        found = self.panel.find(names, "model", _MOST_ABSENT_FROM_PANEL)
        raw, present = self.panel.gather(X, found), found >= 0
        found = self.reference.find(names, "normalisation", _MOST_ABSENT_FROM_REFERENCE)
        reference = take(X, columns=found[found >= 0].tolist()) if self.reference else None
        values = self.preparation.for_reference(found >= 0).apply(
            raw, reference, covariates, new_batch
        )

        # A sample whose whole panel is undetected says something, unless all else is empty too.
        empty = np.isnan(values).all(axis=1)
        if self.panel and empty.any():
            empty[empty] = self._is_blank(take(X, np.flatnonzero(empty).tolist()))
        measured = present & ~empty[:, None]
        self._warn_of_zeros(raw[~empty])
        scores = self.rule.scores(values, measured)
        if not np.isfinite(scores).all():
            raise ValueError("A score overflows. The data or the model holds an absurd value.")
        deviations = self.rule.deviations(values, measured)

        ranked = scores + self._threshold_shift()
        best, runner_up = np.argsort(-ranked, axis=1, kind="stable").T[:2]
        contrasts = self.rule.weights[best] - self.rule.weights[runner_up]
        has_no_log = (raw < 0).any(axis=1) & (self.preparation.log is not None)
        return Assessment(
            predicted=self.classes_[best],
            probabilities=softmax(scores),
            decision=ranked[:, 1] - ranked[:, 0] if len(self.classes) == 2 else ranked,
            contributions=np.nan_to_num(deviations) * contrasts,
            unobserved=np.isnan(deviations).all(axis=1) & bool(self.panel),
            far_outside=self.rule.far_outside(values) | has_no_log,
        )

    def _assess_aloud(self, X: Any, context: dict[str, Any]) -> Assessment:
        result = self.assess(X, **context)
        for flags, problem in [
            (result.unobserved, "with nothing observed, and so the priors"),
            (result.far_outside, "far outside the training data, perhaps on another scale"),
        ]:
            if flags.any():
                rows = listing(np.flatnonzero(flags))
                warnings.warn(f"{counted(flags.sum(), 'row')} {problem}: {rows}.", stacklevel=3)
        return result

    def _names_to_match(self, X: Any, names: Sequence[str] | None) -> Sequence[str] | None:
        if names is not None and len(names) != X.shape[1]:
            raise ValueError(f"There are {len(names)} feature names for {X.shape[1]} columns.")
        if names is not None and self.panel.names is not None:
            return names
        if X.shape[1] != self.n_features:
            raise ValueError(
                f"The data has {counted(X.shape[1], 'feature')}. Without names to match, the "
                f"model needs all {self.n_features:,} of the training data, in the same order."
            )
        return None

    def _warn_of_zeros(self, raw: NDArray) -> None:
        """Name the features in which a zero is lost, and not read as a low value."""
        if self.preparation.log != "log2(x)" or self.preparation.zero_is_missing:
            return
        if (lost := (raw == 0).any(axis=0) & np.isnan(self.rule.undetected)).any():
            warnings.warn(
                "The training data had no zeros, and a zero has no logarithm. Those in "
                f"{listing(np.array(self.panel.labels())[lost])} count as gaps, not as low values.",
                stacklevel=4,
            )

    def _is_blank(self, rows: Any) -> NDArray:
        cells = dense(rows) if is_sparse(rows) or is_lazy(rows) else np.asarray(rows)
        if cells.dtype == object:
            numbers = [cell if isinstance(cell, Real) else np.nan for cell in cells.flat]
            cells = np.array(numbers, dtype=float).reshape(cells.shape)
        steps = self.preparation
        zero_is_blank = bool(steps.zero_is_missing or steps.normalization or steps.log == "log2(x)")
        return (np.isnan(cells) | ((cells == 0) & zero_is_blank)).all(axis=1)

    def _threshold_shift(self) -> NDArray:
        shift = np.zeros(len(self.classes))
        if self.threshold:
            p = self.threshold.probability
            # The margin lets a probability that equals the threshold count as positive.
            shift[self.classes.index(self.threshold.positive)] = np.log((1 - p) / p) + 1e-12
        return shift


def load(path: str | os.PathLike) -> Model:
    """Read a saved model. A damaged or newer file raises a ValueError that says so."""
    return read_model_file(path, Model)


def _plain(label: Any) -> str | int | float | bool:
    """Return a class label as a type that JSON has."""
    value = label.item() if isinstance(label, np.number | np.bool_) else label
    return value if isinstance(value, int | float) else str(value)
