"""All that scoring needs, apart from the estimator that learned it."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.features import Features
from adalda.data.gaps import Gap
from adalda.data.matrix import dense, is_lazy, is_sparse, take
from adalda.data.study import Covariates
from adalda.model.assessment import Assessment
from adalda.model.file import read_model_file, write_model_file
from adalda.model.linear import LinearRule, softmax
from adalda.names import counted, distinct, listing, locate
from adalda.prepare import (
    FlooredLogarithm,
    Logarithm,
    Normalization,
    Preparation,
    TrainingRange,
    ZerosAsGaps,
)

# The rule allows for absent features, but with most of them gone the data is likely the wrong one.
_MOST_ABSENT = 0.5
EVIDENCE_LEVEL = 0.05


@dataclass(frozen=True)
class Threshold:
    """Call the class `positive` when its probability is at least `probability`."""

    positive: str | int | float | bool
    probability: float


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted rule with its classes, features and preparation. It needs only NumPy.

    A study, a pandas or polars frame, or AnnData is matched by feature name. An array is matched
    by position, and must be as wide as the training data.

    Attributes
    ----------
    classes : tuple
    n_features : int
        The width of the training data.
    panel : Features
        The `names` and `positions` of the features that the rule reads.
    rule : LinearRule
    preparation : Preparation
        The steps from the panel's values, as they were measured, to the rule's input.
    descriptions : tuple of str, optional
        A readable name for each feature of the panel.
    threshold : Threshold, optional
    layer : str, optional
        Which of a file's several matrices the model was fitted on.
    p_value : float, optional
        For the hypothesis that the training classes did not differ. See `has_evidence`.

    Examples
    --------
    >>> model = adalda.fit(study, max_features=3)
    >>> model.panel.names
    ('gene0', 'gene1', 'gene2')
    >>> model.predict_proba(study).shape
    (60, 2)
    """

    classes: tuple[str | int | float | bool, ...]
    n_features: int
    panel: Features
    rule: LinearRule
    preparation: Preparation = field(default_factory=Preparation)
    descriptions: tuple[str, ...] | None = None
    threshold: Threshold | None = None
    layer: str | None = None
    p_value: float | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        preparer: Any = None,
        *,
        feature_names: Sequence[str] | None = None,
        descriptions: Sequence[str] | None = None,
    ) -> Self:
        """Take the model from a fitted estimator, a `Workflow`, or a pipeline like one.

        Parameters
        ----------
        estimator : classifier of this package, Workflow or Pipeline
        preparer : Preparer, optional
            What prepared the values for a bare classifier.
        feature_names, descriptions : sequence of str, optional
            An entry for every feature of the training data, if that had none.

        Returns
        -------
        Model
        """
        if hasattr(estimator, "estimator_"):
            preparer, estimator = getattr(estimator, "preparer_", None), estimator.estimator_
        elif len(getattr(estimator, "steps", ())) == 2:
            preparer, estimator = (step for _, step in estimator.steps)
        if not (hasattr(estimator, "rule_") and hasattr(preparer or estimator, "schema_")):
            raise ValueError(
                "Only a fitted rule of this package, alone or behind a Preparer, can be saved."
            )
        known, panel = (preparer or estimator).schema_, estimator.support_
        names = known.feature_names if feature_names is None else distinct(feature_names)
        descriptions = known.descriptions if descriptions is None else descriptions
        if any(x is not None and len(x) != estimator.n_features_in_ for x in (names, descriptions)):
            raise ValueError("Give a name or a description for each feature of the training data.")
        steps = estimator.preparation_
        if preparer:
            first = preparer.preparation_.for_columns(panel)
            steps = replace(first, steps=(*(_named(s, names) for s in first.steps), *steps.steps))
        return cls(
            classes=tuple(map(_plain, estimator.classes_)),
            n_features=int(estimator.n_features_in_),
            panel=Features.at(panel, names),
            rule=estimator.rule_,
            preparation=steps,
            descriptions=None if descriptions is None else Features.at(panel, descriptions).names,
            layer=known.layer,
            p_value=getattr(estimator, "p_value_", None),
        )

    def __repr__(self) -> str:
        panel = counted(len(self.panel), "feature")
        return f"Model({listing(self.classes)}; {panel}; values: {self.preparation.describe()})"

    @property
    def classes_(self) -> NDArray:
        return np.array(self.classes)

    @property
    def has_evidence(self) -> bool:
        """False if the classes differed no more than chance allows. The panel is then a guess."""
        return bool(self.panel) and (self.p_value or 0.0) <= EVIDENCE_LEVEL

    @property
    def features_read(self) -> list[Features]:
        """The panel, and the reference features of each normalisation."""
        return [self.panel, *(s.reference for s in self.preparation.of_kind(Normalization))]

    def with_threshold(self, positive: Any, probability: float) -> Self:
        """Return a two-class model that calls `positive` at this probability or above."""
        if len(self.classes) != 2 or not 0 < probability < 1:
            raise ValueError("A threshold needs two classes, and a probability between 0 and 1.")
        [index] = locate([str(positive)], [str(label) for label in self.classes], "class")
        return replace(self, threshold=Threshold(self.classes[index], float(probability)))

    def save(self, path: str | os.PathLike) -> None:
        """Write the model as JSON, whole or not at all."""
        self.check()
        write_model_file(path, self)

    def predict(self, X: Any, **context: Any) -> NDArray:
        """Return each row's class. The arguments are those of `assess`."""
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
        X : Study, frame, array or sparse matrix of shape (n_samples, n_columns)
            The values as they were measured.
        feature_names : sequence of str, optional
            The names of an array's columns, to match it by name.
        covariates : mapping of name to array, optional
            What the model adjusts for, unless X is a study or a frame with those columns.
        new_batch : str, optional
            For a batch that training never saw: "center", or a known batch to treat it as.

        Returns
        -------
        Assessment
        """
        study = Study.of(X, covariates=covariates, feature_names=feature_names)
        study = self._checked(study.with_covariates(self.preparation.covariates))
        found = self.panel.find(study.feature_names, "model", self._most_absent(study))
        raw = self.panel.gather(study.X, found)
        raw[self._blank_rows(study, raw)] = Gap.NOT_MEASURED.cell()

        steps = self.preparation.aligned(raw, study, new_batch)
        preparing, shaping = steps.split_at(TrainingRange)
        prepared = preparing.apply(raw, study)
        values = shaping.apply(prepared)
        self._warn_of_lost_zeros(raw, values)
        scores = self.rule.scores(values)
        if not np.isfinite(scores).all():
            raise ValueError("A score overflows. The data or the model holds an absurd value.")

        ranked = scores + self._threshold_shift()
        best, runner_up = np.argsort(-ranked, axis=1, kind="stable").T[:2]
        contrasts = self.rule.weights[best] - self.rule.weights[runner_up]
        far_outside = ((raw < 0) & np.isnan(prepared)).any(axis=1)  # It has no logarithm.
        for training_range in steps.of_kind(TrainingRange):
            far_outside |= training_range.far_outside(prepared)
        names = zip(self.panel.names, self.descriptions or [""] * len(self.panel), strict=True)
        return Assessment(
            samples=study.samples,
            classes=self.classes,
            features=tuple(f"{name} [{text}]" if text else name for name, text in names),
            predicted=self.classes_[best],
            probabilities=softmax(scores),
            decision=ranked[:, 1] - ranked[:, 0] if len(self.classes) == 2 else ranked,
            contributions=np.nan_to_num(values - self.rule.center) * contrasts,
            unobserved=np.isnan(values).all(axis=1) & bool(self.panel),
            far_outside=far_outside,
        )

    def check(self) -> None:
        """Raise a ValueError that names the first part that does not fit the rest."""
        rule, steps, c, k = self.rule, self.preparation, len(self.classes), len(self.panel)
        shapes = {"weights": (c, k), "intercepts": (c,), "priors": (c,), "center": (k,)}
        shapes |= {"noise": (k,), "loadings": (k, rule.loadings.shape[-1])}
        sound = {
            name: getattr(rule, name).shape == shape and np.isfinite(getattr(rule, name)).all()
            for name, shape in shapes.items()
        }
        sound["priors"] &= (rule.priors > 0).all() and np.isclose(rule.priors.sum(), 1)
        sound["noise"] &= (rule.noise > 0).all()
        sound["classes"] = len(set(self.classes)) == c >= 2
        sound["features"] = all(
            len(set(own.names)) == len(own.names) == len(own)
            and own.named == self.panel.named
            and all(0 <= j < self.n_features for j in own.positions)
            for own in self.features_read
        )
        sound["descriptions"] = self.descriptions is None or len(self.descriptions) == k
        sound["assays"] = steps.assays is None or len(steps.assays) == k
        for number, step in enumerate(steps.steps):
            width = k if step.assay is None else (steps.assays or ()).count(step.assay) or -1
            sound[f"steps[{number}]"] = width >= 0 and step.is_sound(width)
        if threshold := self.threshold:
            known = c == 2 and threshold.positive in self.classes
            sound["threshold"] = known and 0 < threshold.probability < 1
        if part := next((name for name, is_sound in sound.items() if not is_sound), None):
            raise ValueError(f"{part!r} does not fit the rest of the model")

    def _assess_aloud(self, X: Any, context: dict[str, Any]) -> Assessment:
        result = self.assess(X, **context)
        result.warn()
        return result

    def _checked(self, study: Study) -> Study:
        by_name = study.feature_names is not None and self.panel.named
        if not by_name and study.X.shape[1] != self.n_features:
            raise ValueError(
                f"The data has {counted(study.X.shape[1], 'feature')}. Without names to match, the "
                f"model needs all {self.n_features:,} of the training data, in the same order."
            )
        if study.layer not in (None, self.layer or study.layer):
            warnings.warn(
                f"The model was fitted on {self.layer!r}, and these values are {study.layer!r}.",
                stacklevel=4,
            )
        return study

    def _most_absent(self, study: Study) -> float:
        """A whole assay may be absent, if another is there."""
        assays, names = np.array(self.preparation.assays or ()), np.array(self.panel.names)
        is_absent = np.zeros(len(assays), bool)
        for own in (assays == assay for assay in set(assays)):
            is_absent[own] = replace(self.panel, names=tuple(names[own])).is_absent(
                study.feature_names
            )
        return _MOST_ABSENT + (0.0 if is_absent.all() else (1 - _MOST_ABSENT) * is_absent.mean())

    def _blank_rows(self, study: Study, raw: NDArray) -> NDArray:
        """A sample whose whole panel is undetected says something, unless all else is empty too."""
        steps = self.preparation
        zero_is_blank = bool(
            steps.of_kind(ZerosAsGaps)
            or steps.of_kind(Normalization)
            or steps.of_kind(FlooredLogarithm)
        ) or any(not step.keeps_zeros for step in steps.of_kind(Logarithm))

        def is_blank(cells: NDArray) -> NDArray:
            return (np.isnan(cells) | ((cells == 0) & zero_is_blank)).all(axis=1)

        rows = np.flatnonzero(is_blank(raw) & bool(self.panel))
        return rows[is_blank(_numbers_in(take(study.X, rows.tolist())))] if len(rows) else rows

    def _warn_of_lost_zeros(self, raw: NDArray, values: NDArray) -> None:
        lost = ((raw == 0) & np.isnan(values)).any(axis=0)
        if lost.any() and not self.preparation.of_kind(ZerosAsGaps):
            warnings.warn(
                "The training data had no zeros, and a zero has no logarithm. Those in "
                f"{listing(np.array(self.panel.names)[lost])} count as gaps, not as low values.",
                stacklevel=4,
            )

    def _threshold_shift(self) -> NDArray:
        shift = np.zeros(len(self.classes))
        if self.threshold:
            p = self.threshold.probability
            # The margin lets a probability that equals the threshold count as positive.
            shift[self.classes.index(self.threshold.positive)] = np.log((1 - p) / p) + 1e-12
        return shift


def load(path: str | os.PathLike) -> Model:
    """Read a model that this release, or any earlier one, has saved.

    Parameters
    ----------
    path : path

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the file is damaged, or comes from a later release.

    Examples
    --------
    >>> adalda.fit(study).save("model.json")
    >>> adalda.load("model.json").classes
    ('control', 'disease')
    """
    return read_model_file(path, Model)


def _named(step: Any, names: Sequence[str] | None) -> Any:
    """Return the step with these names on any features that it reads."""
    if not isinstance(step, Normalization):
        return step
    return replace(step, reference=Features.at(step.reference.positions, names))


def _numbers_in(rows: Any) -> NDArray:
    """Return these rows as numbers, with NaN for the text that a frame may hold."""
    cells = dense(rows) if is_sparse(rows) or is_lazy(rows) else np.asarray(rows)
    if cells.dtype != object:
        return cells
    numbers = [cell if isinstance(cell, Real) else np.nan for cell in cells.flat]
    return np.array(numbers, dtype=float).reshape(cells.shape)


def _plain(label: Any) -> str | int | float | bool:
    """Return a class label as a type that JSON has."""
    value = label.item() if isinstance(label, np.number | np.bool_) else label
    return value if isinstance(value, int | float) else str(value)
