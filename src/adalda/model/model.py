"""All that scoring needs, apart from the estimator that learned it."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from adalda.data import Study
from adalda.data.features import Features
from adalda.data.study import Covariates
from adalda.model.assessment import Assessment
from adalda.model.file import read_model_file, write_model_file
from adalda.model.inputs import Inputs
from adalda.model.linear import LinearRule, softmax
from adalda.model.moving import Move, find_move
from adalda.model.new_cohort import (
    as_classes,
    expected_mix,
    has_known_batches,
    labelled_rows,
    warn_if_mix_is_doubtful,
)
from adalda.model.recalibration import recalibrated
from adalda.model.screening import screened
from adalda.model.sentinels import Sentinels
from adalda.model.soundness import first_unsound_part
from adalda.names import counted, distinct, listing, locate
from adalda.prepare import (
    Adjustment,
    Imputation,
    Normalization,
    NormalScores,
    Preparation,
    TrainingRange,
    ZerosAsGaps,
)
from adalda.prepare.adjustment import AS_IS, CENTER
from adalda.prepare.pooling import pooled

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
    sentinels, signatures : Sentinels, optional
        Further features that show whether a sample is on the scale of the training samples, and
        whether it is like any class. A moved model has no signatures.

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
    sentinels: Sentinels | None = None
    signatures: Sentinels | None = None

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

        def whole(steps: Preparation, features: NDArray) -> Preparation:
            first = preparer.preparation_.for_columns(features) if preparer else Preparation()
            return replace(first, steps=(*(_named(s, names) for s in first.steps), *steps.steps))

        watched: dict[str, Any] = {
            name: Sentinels.of(Features.at(own, names), whole(Preparation((check,)), own))
            for name, (own, check) in estimator.watched_.items()
        }
        return cls(
            classes=tuple(map(_plain, estimator.classes_)),
            n_features=int(estimator.n_features_in_),
            panel=Features.at(panel, names),
            rule=estimator.rule_,
            preparation=whole(estimator.preparation_, panel),
            descriptions=None if descriptions is None else Features.at(panel, descriptions).names,
            layer=known.layer,
            p_value=getattr(estimator, "p_value_", None),
            **watched,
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
        """The panel, the reference features of each normalisation, and any sentinels."""
        references = (step.reference for step in self.preparation.of_kind(Normalization))
        return [self.panel, *references, *(own.features for own in self.watched)]

    @property
    def watched(self) -> list[Sentinels]:
        """The features that are only checked, and that a file may lack."""
        return [own for own in (self.sentinels, self.signatures) if own]

    def with_threshold(self, positive: Any, probability: float) -> Self:
        """Return a two-class model that calls `positive` at this probability or above."""
        if len(self.classes) != 2 or not 0 < probability < 1:
            raise ValueError("A threshold needs two classes, and a probability between 0 and 1.")
        [index] = locate([positive], self.classes, "class")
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
        expected_shares: Mapping[Any, float] | None = None,
        pool: str | bool = False,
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
            "center" takes these rows as a new cohort, and scores them with the model `moved` to
            it. A model that adjusts for batches also takes "as-is", or a known batch's name.
        expected_shares : mapping of class to float, optional
            The new cohort's mix of classes, if you know it.
        pool : str or bool
            Pool the samples of each subject in this column, or in a study's groups.

        Returns
        -------
        Assessment
        """
        study = Study.of(X, covariates=covariates, feature_names=feature_names)
        study = self._checked(study, pool, needs_batch=new_batch is None)
        if expected_shares is not None and new_batch != CENTER:
            raise ValueError("`expected_shares=` needs `new_batch='center'`.")
        if new_batch not in (None, CENTER, AS_IS) and not self.preparation.covariates:
            raise ValueError(f"The model knows no batches, so `new_batch=` must be {CENTER!r}.")
        inputs = self._inputs(study, AS_IS if new_batch == CENTER else new_batch)
        mix = expected_mix(expected_shares, self.classes)
        confidence = np.ones(len(study))
        if new_batch == CENTER and self.panel:
            adjustments = self.preparation.of_kind(Adjustment)
            cohorts = [rows for step in adjustments for rows in step.new_cohorts(study)]
            for rows in cohorts or [np.arange(len(study))]:
                inputs.align(rows, move := self._move(inputs, rows, mix))
                confidence[rows] = move.confidence
        in_full = self.sentinels is not None
        screening = screened(inputs, self._ranges, self.preparation, in_full, self._calls)
        values = self.preparation.split_at(TrainingRange)[1].apply(inputs.panel)
        self._warn_of_lost_zeros(inputs.raw, values)
        scores = np.empty((len(study), len(self.classes)))
        for factor in np.unique(confidence):
            rows = confidence == factor
            scores[rows] = self.rule.scaled(factor).scores(values[rows])
        if not np.isfinite(scores).all():
            raise ValueError("A score overflows. The data or the model holds an absurd value.")

        ranked = scores + self._threshold_shift()
        best, runner_up = np.argsort(-ranked, axis=1, kind="stable").T[:2]
        contrasts = confidence[:, None] * (self.rule.weights[best] - self.rule.weights[runner_up])
        names = zip(self.panel.names, self.descriptions or [""] * len(self.panel), strict=True)
        return Assessment(
            samples=study.samples,
            classes=self.classes,
            features=tuple(f"{name} [{text}]" if text else name for name, text in names),
            predicted=self.classes_[best],
            probabilities=softmax(scores),
            decision=ranked[:, 1] - ranked[:, 0] if len(self.classes) == 2 else ranked,
            values=values,
            contributions=np.nan_to_num(values - self.rule.center) * contrasts,
            unobserved=np.isnan(values).all(axis=1) & bool(self.panel),
            **screening._asdict(),
            has_evidence=self.has_evidence,
        )

    def moved(
        self,
        X: Any,
        y: Any = None,
        *,
        feature_names: Sequence[str] | None = None,
        covariates: Covariates | None = None,
        expected_shares: Mapping[Any, float] | None = None,
        pool: str | bool = False,
    ) -> Self:
        """Return the model for the cohort or platform that these samples come from.

        It can be saved, and scores that cohort's later samples one at a time.

        Parameters
        ----------
        X, feature_names, covariates, expected_shares, pool
            As in `assess`.
        y : array of shape (n_samples,), optional
            The classes, with None, "" or "NA" where one is not known. They serve to recalibrate.
            By default, those of a study.

        Returns
        -------
        Model

        Examples
        --------
        >>> model = adalda.fit(study)
        >>> moved = model.moved(study.X + 3)
        >>> bool((moved.predict(study.X + 3) == model.predict(study)).mean() > 0.9)
        True
        """
        study = Study.of(X, covariates=covariates, feature_names=feature_names)
        if y is not None and np.shape(y) != (len(study),):
            raise ValueError(f"y must hold a class, or None, for each of {len(study)} samples.")
        if (y := study.y if y is None else y) is not None:
            study = replace(study, y=as_classes(y, self.classes))
        study = self._checked(study, pool, by_class=True)
        known, labels = labelled_rows(study, self.classes)
        mix = expected_mix(expected_shares, self.classes)
        if mix is None and len(known) == len(study):
            mix = np.bincount(labels, minlength=len(self.classes)) / max(len(labels), 1)
        if not self.panel:
            return self

        keeps_batches = has_known_batches(study, self.preparation)
        plain = self._aligned_by(None, keeps_batches)
        inputs = plain._inputs(study, None)
        move = plain._move(inputs, slice(None), mix)
        model = plain._aligned_by(move.alignment, keeps_batches)
        model = replace(model, rule=self.rule.scaled(move.confidence))
        if not len(known):
            return model
        probabilities = model.assess(study.with_samples(known)).probabilities
        scores = np.log(np.maximum(probabilities, 1e-300))
        return replace(model, rule=recalibrated(model.rule, scores, labels))

    def check(self) -> None:
        """Raise a ValueError that names the first part that does not fit the rest."""
        if part := first_unsound_part(self):
            raise ValueError(f"{part!r} does not fit the rest of the model")

    @property
    def _ranges(self) -> list[TrainingRange]:
        """Those of the panel, and of the sentinels."""
        owners = [self.preparation, *([self.sentinels.preparation] if self.sentinels else [])]
        return [step for steps in owners for step in steps.of_kind(TrainingRange)]

    def _inputs(self, study: Study, new_batch: str | None) -> Inputs:
        return Inputs.of(
            study, self.panel, self.preparation, self.sentinels, self.signatures, new_batch
        )

    def _calls(self, panel: NDArray) -> NDArray:
        values = self.preparation.split_at(TrainingRange)[1].apply(panel)
        return (self.rule.scores(values) + self._threshold_shift()).argmax(axis=1)

    def _move(self, inputs: Inputs, rows: Any, mix: NDArray | None) -> Move:
        # Scores that were learned with the gaps filled are not centred on the values seen.
        is_filled = bool(self.preparation.of_kind(Imputation))
        scores = None if is_filled else next(iter(self.preparation.of_kind(NormalScores)), None)
        move = find_move(*inputs.for_moving(rows, self._ranges), self.rule, scores, mix)
        warn_if_mix_is_doubtful(move, self.classes)
        return move

    def _aligned_by(self, alignment: Any, keeps_batches: bool) -> Self:
        """Return the model with this alignment of panel and sentinels."""
        k, sentinels = len(self.panel), self.sentinels
        own = alignment and alignment.for_columns(np.arange(k))
        if sentinels and alignment and len(alignment.slope) == k:  # The cohort lacks them.
            sentinels = replace(
                sentinels, features=Features.at([], None), preparation=Preparation()
            )
        elif sentinels:
            theirs = alignment and alignment.for_columns(np.arange(k, len(alignment.slope)))
            steps = sentinels.preparation.moved(theirs, keeps_batches)
            sentinels = replace(sentinels, preparation=steps)
        steps = self.preparation.moved(own, keeps_batches)
        return replace(self, preparation=steps, sentinels=sentinels, signatures=None)

    def _assess_aloud(self, X: Any, context: dict[str, Any]) -> Assessment:
        result = self.assess(X, **context)
        result.warn()
        return result

    def _checked(
        self, study: Study, pool: str | bool, by_class: bool = False, needs_batch: bool = False
    ) -> Study:
        study = study.with_covariates(
            [*self.preparation.covariates, *([pool] if isinstance(pool, str) else [])]
        )
        if pool:
            summed = {s.assay for s in self.preparation.of_kind(Normalization) if not s.logged}
            needed = [
                name
                for step in self.preparation.of_kind(Adjustment)
                for name in step.covariates
                if name != step.batch or (needs_batch and step.needs_batch)
            ]
            study = pooled(study if by_class else study.table, pool, summed, needed)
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


def _plain(label: Any) -> str | int | float | bool:
    """Return a class label as a type that JSON has."""
    value = label.item() if isinstance(label, np.number | np.bool_) else label
    return value if isinstance(value, int | float) else str(value)
