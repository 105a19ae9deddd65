"""What an evaluation measured, and on what."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from adalda.estimators import Workflow
from adalda.evaluation.assays import AssayGain
from adalda.evaluation.clinical import ClinicalComparison
from adalda.evaluation.cohorts import CohortResult, Transfer
from adalda.evaluation.confounding import Association
from adalda.evaluation.design import Design
from adalda.evaluation.heldout import HeldOut, Performance
from adalda.evaluation.intervals import Estimate
from adalda.evaluation.overview import Overview
from adalda.evaluation.panel import Panel
from adalda.evaluation.permutation import PermutationTest
from adalda.evaluation.threshold import OperatingPoint
from adalda.model import Model


@dataclass(frozen=True)
class Setting:
    """What was evaluated, and how.

    Attributes
    ----------
    class_sizes : mapping of class to count
        Of the training samples, as are `n_samples` and `n_groups`.
    scheme : str
        How samples were held out.
    n_fits : int
        The number of training folds, over which selection frequencies are counted.
    classifier, preparation, values : str
        The last says what the values were taken for, too.
    parameters : mapping of name to str
        The classifier's.
    ignored_features : tuple of str
        Those that are constant or empty.
    missing : {"random", "censored"}, optional
        How the classifier read any gaps.
    n_features_read : int
        The number of features before any restriction to a list.
    title, notes : str, tuple of str
        What the data is, and how it was read, without the names of folders.
    """

    n_samples: int
    n_features: int
    n_groups: int | None
    class_sizes: Mapping[str, int]
    scheme: str
    is_separate_test: bool
    n_fits: int
    seed: int
    classifier: str
    parameters: Mapping[str, str]
    preparation: str
    values: str
    ignored_features: tuple[str, ...]
    missing: str | None
    n_features_read: int
    title: str
    notes: tuple[str, ...]

    @classmethod
    def of(cls, design: Design, final: Workflow) -> Self:
        study, parameters = design.study, final.classifier_.get_params(deep=False)
        sizes = np.unique(study.y, return_counts=True)[1].tolist()
        values = final.preparer_.describe(with_overrides=False) if final.preparer_ else "as given"
        title = "Classification report"
        if study.files:
            title = f"{Path(study.files[0]).name}: classification by {study.label}"
        return cls(
            n_samples=len(study),
            n_features=study.X.shape[1],
            n_groups=len(np.unique(study.units)) if study.is_grouped else None,
            class_sizes=dict(zip(map(str, study.classes), sizes, strict=True)),
            scheme=design.scheme.describe(study),
            is_separate_test=design.test is not None,
            n_fits=len(design.splits),
            seed=design.seed,
            classifier=type(final.classifier_).__name__,
            parameters={name: str(value) for name, value in parameters.items()},
            preparation=final.preparation_.describe(),
            values=values,
            ignored_features=tuple(study.features[j] for j in final.ignored_features_),
            missing=getattr(final.classifier_, "missing_", parameters.get("missing")),
            n_features_read=study.n_features_read or study.X.shape[1],
            title=title,
            notes=tuple(study.summary(folders=False).splitlines()) if study.files else (),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Findings(Performance):
    """What was measured.

    Attributes
    ----------
    error, balanced_error, auc, log_loss : Estimate
        Each has a `value`, and a 95% interval from `low` to `high`.
    setting : Setting
    held_out : HeldOut
        Every prediction that the measures rest on.
    model : Model or None
        Fitted on all training samples, with any learned threshold, and ready to save. This
        and `panel` are None for a classifier from another package.
    panel : Panel or None
    selection_frequency : mapping of feature name to float
        The share of folds that chose each feature, for those that any did, commonest first.
    error_by_size : mapping of panel size to Estimate
        Cross-validated within the training samples, calling the most probable class.
    error_by_batch : mapping of batch to Estimate
    cohorts : mapping of batch to CohortResult
    transfer : Transfer or None
        With a test set, or batches left out.
    assays : mapping of assay to AssayGain
        Empty unless asked for.
    markers : DataFrame or None
        That of `adalda.markers`, in the order of the features and without the AUC.
    not_called : tuple of str
        The held-out samples that the model would flag and not call. They are scored all the same.
    operating_point, clinical, permutation
        None unless asked for.
    associations : tuple of Association
        The checks for confounding.
    copies : tuple of tuple of str
        Each set of identical samples.
    far_outside : tuple of str
        The samples of a separate test set that the model would not call.
    overview : Overview
    """

    setting: Setting
    held_out: HeldOut
    model: Model | None
    panel: Panel | None
    selection_frequency: Mapping[str, float]
    error_by_size: Mapping[int, Estimate]
    error_by_batch: Mapping[str, Estimate]
    cohorts: Mapping[str, CohortResult]
    transfer: Transfer | None
    assays: Mapping[str, AssayGain]
    markers: pd.DataFrame | None
    not_called: tuple[str, ...]
    operating_point: OperatingPoint | None
    clinical: ClinicalComparison | None
    permutation: PermutationTest | None
    associations: tuple[Association, ...]
    copies: tuple[tuple[str, ...], ...]
    far_outside: tuple[str, ...]
    overview: Overview

    @property
    def has_markers(self) -> bool:
        """Whether there is a panel, and evidence that the classes differ."""
        return bool(self.model and self.model.has_evidence)

    @property
    def positive(self) -> int:
        """The class that a two-class plot is about: the chosen one, or else the second."""
        return self.classes.index(self.operating_point.positive) if self.operating_point else 1

    @property
    def adequate_size(self) -> int | None:
        """The smallest size whose error is within a point, or a standard error, of the whole's."""
        if not self.error_by_size:
            return None
        whole = self.error_by_size[max(self.error_by_size)]
        limit = whole.value + max(0.01, (whole.high - whole.low) / 4)
        return min(size for size, error in self.error_by_size.items() if error.value <= limit)

    @property
    def classes(self) -> list[str]:
        return [str(label) for label in self.held_out.classes]
