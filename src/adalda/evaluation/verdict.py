"""What an evaluation comes to, in plain words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from adalda.evaluation.confounding import Association
from adalda.evaluation.findings import Findings
from adalda.evaluation.permutation import PermutationTest
from adalda.names import counted, listing

_LEVEL = 0.05
_USUAL_SHARE_NOT_CALLED = 0.05
# An AUC this high that could still be chance speaks of the study's size, not of the model.
_PROMISING_AUC = 0.8
# Above this p-value the whole study holds no hint of a signal, whatever one set of folds shows.
_NO_HINT = 0.25
# On noise, one interval in forty ends just below 0.5. Swapped labels put it well below.
_BACKWARDS_AUC = 0.45
# By the kind of association, and whether the preparation adjusts for it.
_SIGNS = {
    ("total signal", False): "The total signal tracks the class. That may be dilution or loading "
    "rather than biology: see whether the result survives normalisation.",
    ("total signal", True): "The total signal tracks the class even after normalisation. Either "
    "many features truly differ, or some dilution or loading remains.",
    ("gaps", False): "The share of missing values tracks the class. The model may be reading "
    "sample quality or depth.",
    ("covariate", False): "{} confounded with the class. Unless that is a result of the class, "
    "the model may be reading it instead.",
    ("covariate", True): "{} confounded with the class. Adjusting for that removes part of any "
    "true difference too.",
}


@dataclass(frozen=True)
class Verdict:
    """A headline, the figures behind it, and the reasons to be careful.

    `beats_chance` follows the permutation test, if that had enough shuffles to reach p = 0.05.
    Otherwise it is whether the AUC's interval lies above 0.5, unless the whole study holds no
    hint of a signal. An empty panel never does.
    """

    beats_chance: bool
    headline: str
    explanation: str
    cautions: tuple[str, ...]

    @classmethod
    def of(cls, result: Findings) -> Self:
        test = result.permutation
        by_interval = result.auc.low > 0.5 and not _is_contradicted(result)
        beats_chance = test.p_value <= _LEVEL if test and _is_decisive(test) else by_interval
        beats_chance &= not _is_empty(result)
        return cls(
            beats_chance,
            _headline(result, beats_chance),
            " ".join(_explanation(result, beats_chance)),
            tuple(_cautions(result)),
        )

    def __str__(self) -> str:
        cautions = (f"Caution: {caution}" for caution in self.cautions)
        return "\n".join([self.headline, self.explanation, *cautions])


def signs_of_confounding(associations: Iterable[Association]) -> list[str]:
    """Put the suspect associations into words, one remark for each kind."""
    suspects: dict[tuple[str, bool], list[str]] = {}
    for found in associations:
        if found.suspect and not found.restates_label:
            suspects.setdefault((found.kind, found.adjusted), []).append(found.name)
    return [
        _SIGNS[key].format(f"{listing(names)} {'is' if len(names) == 1 else 'are each'}")
        for key, names in suspects.items()
    ]


def _headline(result: Findings, beats_chance: bool) -> str:
    is_external = result.setting.is_separate_test or result.transfer
    if is_external and result.auc.high < _BACKWARDS_AUC:
        return "The model ranks the held-out samples backwards. Their labels look swapped."
    if not beats_chance and np.isnan(result.auc.value):
        return f"The test set has one class, of which {result.error.value:.0%} were misclassified."
    if not beats_chance and result.auc.low > 0.5 and _is_contradicted(result):
        return (
            "The evidence is mixed: these folds ranked samples better than chance, but in the "
            "whole study the classes do not differ. A permutation test would decide."
        )
    if not beats_chance:
        if result.auc.value >= _PROMISING_AUC and not _is_empty(result):
            return "There are too few samples to tell whether the model beats chance."
        return "On this evidence, the model is no better than chance."
    if result.balanced_error.high >= result.held_out.chance()["balanced_error"]:
        return "The model ranks samples better than chance, but its calls are not yet reliable."
    right = 1 - result.error.value
    share = f"{right:.1%}" if 0.995 <= right < 1 else f"{right:.0%}"
    return f"The model beats chance: it classified {share} of held-out samples correctly."


def _explanation(result: Findings, beats_chance: bool) -> Iterator[str]:
    error, held_out = result.error, result.held_out
    commonest = result.classes[int(held_out.confusion().sum(axis=1).argmax())]
    yield (
        f"On new samples like these, expect an error between {error.low:.0%} and "
        f"{error.high:.0%}; the best estimate is {error.value:.0%}. Calling every sample "
        f"{commonest!r} would give an error of {held_out.chance()['error']:.0%}. The AUC is "
        f"{result.auc:.2f}, where chance is 0.5."
    )
    if transfer := result.transfer:
        own, other, its_error = "as it is", "moved to the new cohort", transfer.moved.error.value
        if transfer.is_moved:
            own, other, its_error = other, own, transfer.as_it_is.error.value
        yield f"These figures are for the model {own}. Its error {other} is {its_error:.0%}."
    if test := result.permutation:
        shuffles = counted(len(test.shuffled_aucs), "shuffle")
        yield f"Against {shuffles} of the labels, p = {test.p_value:.2g}."
    if clinical := result.clinical:
        adds = "adds to" if clinical.gain.low > 0 else "is not shown to add to"
        yield f"The panel {adds} the clinical variables ({', '.join(clinical.variables)})."
    if _is_empty(result):
        yield "No feature was selected, so the model gives every sample the priors."
    elif not beats_chance or (result.model and not result.model.has_evidence):
        yield "Do not read the selected features as markers."


def _is_decisive(test: PermutationTest | None) -> bool:
    """Whether there were enough shuffles for the p-value to reach the level."""
    return test is not None and 1 / (1 + len(test.shuffled_aucs)) <= _LEVEL


def _is_contradicted(result: Findings) -> bool:
    """A separate test set, or a decisive permutation test, speaks for itself."""
    p_value = result.model.p_value if result.model else None
    is_untested = not (result.setting.is_separate_test or _is_decisive(result.permutation))
    return is_untested and (p_value or 0.0) > _NO_HINT


def _is_empty(result: Findings) -> bool:
    return result.panel is not None and not result.panel.features


def _cautions(result: Findings) -> Iterator[str]:
    odd, n = len(result.not_called), len(result.held_out.truth)
    if odd > (0 if result.setting.is_separate_test else _USUAL_SHARE_NOT_CALLED * n):
        could_move = result.transfer and not result.transfer.is_moved
        advice = " A model that is moved to the new cohort may call them." if could_move else ""
        yield (
            f"The model would not call {odd:,} of {counted(n, 'held-out sample')}, as blank or far "
            f"outside the training data: {listing(result.not_called)}. They count in the error all "
            f"the same. Check units, logarithm and normalisation.{advice}"
        )
    errors = result.held_out.class_errors()
    missed = [result.classes[k] for k, error in errors.items() if error.value > 0.5]
    if missed and result.auc.low > 0.5:
        yield f"Most samples of {listing(missed)} were misclassified."
    yield from signs_of_confounding(result.associations)
    if result.copies:
        sets = listing((" = ".join(names) for names in result.copies), most=3)
        yield f"Some samples are exact duplicates, and were held out together: {sets}."
