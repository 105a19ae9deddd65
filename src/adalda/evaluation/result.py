"""The result of an evaluation, and its forms as tables and JSON."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from adalda.evaluation.findings import Findings
from adalda.evaluation.heldout import Performance
from adalda.evaluation.panel import SUBSTITUTES
from adalda.evaluation.verdict import Verdict

_OF_THE_REPORT = ("title", "notes", "n_features_read")
_OF_THE_ERRORS = (
    *("error_by_batch", "cohorts", "transfer", "assays", "not_called", "error_by_size"),
    *("operating_point", "clinical", "permutation"),
)


class Evaluation(Findings):
    """The result of `evaluate`. Printing it gives the verdict."""

    __doc__ += (Findings.__doc__ or "").partition("\n")[2]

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

    def stability_table(self) -> dict[str, list]:
        """Return a row for each feature that a fold or the final model selected, as columns."""
        panel = {feature.name: feature for feature in self.panel.features} if self.panel else {}
        names = list({**self.selection_frequency, **panel})
        columns: dict[str, list] = {
            "feature": names,
            "frequency": [self.selection_frequency.get(name, 0.0) for name in names],
            "in_panel": [name in panel for name in names],
        }
        for k in range(SUBSTITUTES):
            others = [panel[name].substitutes[k : k + 1] if name in panel else () for name in names]
            columns[f"substitute_{k + 1}"] = [own[0].name if own else "" for own in others]
            columns[f"r_{k + 1}"] = [own[0].correlation if own else "" for own in others]
            columns[f"cost_{k + 1}"] = [own[0].cost if own else "" for own in others]
        return columns

    def predictions_table(self) -> dict[str, list]:
        """Return each sample's held-out call and probabilities in each repeat, as columns."""
        held_out, classes = self.held_out, np.array(self.classes)
        sample, repeat = np.indices(held_out.calls.T.shape).reshape(2, -1)
        columns = {
            "sample": held_out.sample_names[sample],
            "repeat": repeat + 1,
            "label": classes[held_out.truth[sample]],
            "predicted": classes[held_out.calls[repeat, sample]],
        }
        for k, name in enumerate(self.classes):
            columns[f"p_{name}"] = held_out.probabilities[repeat, sample, k]
        return {name: column.tolist() for name, column in columns.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return the findings in JSON's types. An undefined number is None."""
        measures = {field.name: getattr(self, field.name) for field in fields(Performance)}
        class_errors = self.held_out.class_errors()
        findings = {
            **{k: v for k, v in vars(self.setting).items() if k not in _OF_THE_REPORT},
            "n_features": self.setting.n_features_read,
            **{name: estimate.value for name, estimate in measures.items()},
            "intervals": {name: [e.low, e.high] for name, e in measures.items()},
            "chance": self.held_out.chance(),
            "verdict": self.verdict,
            "error_by_class": {self.classes[k]: e for k, e in class_errors.items()},
            "confusion": self.held_out.confusion().tolist(),
            **{name: getattr(self, name) for name in _OF_THE_ERRORS},
            "panel": self.panel and self.panel.features,
            "selection_frequency": self.selection_frequency,
            "always_misclassified": self.always_misclassified(),
            **{name: getattr(self, name) for name in ("associations", "copies", "far_outside")},
        }
        return _plain(findings)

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
