"""All that an evaluation found."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass
from typing import Any, Self

import numpy as np

from adalda.evaluation.clinical import ClinicalComparison
from adalda.evaluation.confounding import Association
from adalda.evaluation.fitting import Fit
from adalda.evaluation.heldout import HeldOut, Performance
from adalda.evaluation.intervals import Estimate
from adalda.evaluation.panel import Panel
from adalda.evaluation.permutation import PermutationTest
from adalda.evaluation.plan import Plan
from adalda.evaluation.portrait import Portrait
from adalda.evaluation.threshold import OperatingPoint
from adalda.evaluation.verdict import Verdict
from adalda.rule import Model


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
    classifier, preparation : str
    parameters : mapping of name to str
        The classifier's.
    ignored_features : tuple of str
        Those that are constant or empty.
    missing : {"random", "censored"}, optional
        How the classifier read any gaps.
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
    ignored_features: tuple[str, ...]
    missing: str | None

    @classmethod
    def of(cls, plan: Plan, final: Fit) -> Self:
        cohort, parameters = plan.cohort, final.classifier.get_params(deep=False)
        sizes = np.unique(cohort.y, return_counts=True)[1].tolist()
        ignored = getattr(final.classifier, "ignored_features_", ())
        return cls(
            n_samples=len(cohort),
            n_features=cohort.X.shape[1],
            n_groups=len(np.unique(cohort.units)) if cohort.is_grouped else None,
            class_sizes=dict(zip(map(str, plan.classes), sizes, strict=True)),
            scheme=plan.scheme.describe(cohort),
            is_separate_test=plan.test is not None,
            n_fits=len(plan.splits),
            seed=plan.seed,
            classifier=type(final.classifier).__name__,
            parameters={name: str(value) for name, value in parameters.items()},
            preparation=final.preparation.describe(),
            ignored_features=tuple(map(cohort.feature_name, ignored)),
            missing=getattr(final.classifier, "missing_", parameters.get("missing")),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Performance):
    """The result of `evaluate`. Printing it gives the verdict.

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
    operating_point, clinical, permutation
        None unless asked for.
    associations : tuple of Association
        The checks for confounding.
    copies : tuple of tuple of str
        Each set of identical samples.
    far_outside : tuple of str
        The samples of a separate test set that are not on the training scale.
    portrait : Portrait
    """

    setting: Setting
    held_out: HeldOut
    model: Model | None
    panel: Panel | None
    selection_frequency: Mapping[str, float]
    error_by_size: Mapping[int, Estimate]
    error_by_batch: Mapping[str, Estimate]
    operating_point: OperatingPoint | None
    clinical: ClinicalComparison | None
    permutation: PermutationTest | None
    associations: tuple[Association, ...]
    copies: tuple[tuple[str, ...], ...]
    far_outside: tuple[str, ...]
    portrait: Portrait

    @property
    def classes(self) -> list[str]:
        return [str(label) for label in self.held_out.classes]

    @property
    def verdict(self) -> Verdict:
        return Verdict.of(self)

    def always_misclassified(self) -> list[dict[str, Any]]:
        """List the samples that were wrong in every repeat, the most confidently wrong first."""
        held_out, classes = self.held_out, self.classes
        means = held_out.probabilities.mean(axis=0)
        samples = [
            {
                "sample": str(held_out.sample_names[i]),
                "label": classes[held_out.truth[i]],
                "called": classes[np.bincount(held_out.calls[:, i]).argmax()],
                "p_label": float(means[i, held_out.truth[i]]),
            }
            for i in np.flatnonzero(held_out.wrong == 1)
        ]
        return sorted(samples, key=lambda sample: sample["p_label"])

    def to_dict(self) -> dict[str, Any]:
        """Return the findings in JSON's types. An undefined number is None."""
        measures = {field.name: getattr(self, field.name) for field in fields(Performance)}
        class_errors = self.held_out.class_errors()
        return _plain(
            {
                **asdict(self.setting),
                **{name: estimate.value for name, estimate in measures.items()},
                "intervals": {name: [e.low, e.high] for name, e in measures.items()},
                "chance": self.held_out.chance(),
                "verdict": self.verdict,
                "error_by_class": {self.classes[k]: e for k, e in class_errors.items()},
                "confusion": self.held_out.confusion().tolist(),
                "error_by_batch": self.error_by_batch,
                "error_by_size": self.error_by_size,
                "operating_point": self.operating_point,
                "clinical": self.clinical,
                "permutation": self.permutation,
                "panel": self.panel and self.panel.features,
                "selection_frequency": self.selection_frequency,
                "always_misclassified": self.always_misclassified(),
                "associations": self.associations,
                "copies": self.copies,
                "far_outside": self.far_outside,
            }
        )

    def __repr__(self) -> str:
        return str(self.verdict)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value
