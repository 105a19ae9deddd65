"""The findings as tables of text, worded once for the terminal and the page."""

from collections.abc import Sequence
from typing import NamedTuple

from adalda.evaluation.heldout import Performance
from adalda.evaluation.result import Evaluation

_MEASURES = {
    "error": ("Error", ".1%"),
    "balanced_error": ("Balanced error", ".1%"),
    "auc": ("AUC", ".3f"),
    "log_loss": ("Log loss", ".3f"),
}
_ESTIMATE = "Estimate (95% interval)"


class TextTable(NamedTuple):
    """A table without rows stands for something that was not measured."""

    title: str = ""
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


def overall(result: Evaluation) -> TextTable:
    chance = result.held_out.chance()
    rows = tuple(
        (label, format(getattr(result, name), spec), format(chance[name], spec))
        for name, (label, spec) in _MEASURES.items()
    )
    return TextTable(f"From {result.setting.scheme}", ("Measure", _ESTIMATE, "Chance"), rows)


def by_class(result: Evaluation) -> TextTable:
    held_out = result.held_out
    rows = tuple(
        (result.classes[k], f"{(held_out.truth == k).sum():,}", f"{error:.1%}")
        for k, error in held_out.class_errors().items()
    )
    return TextTable("Error in each class", ("Class", "Samples", "Error"), rows)


def by_batch(result: Evaluation) -> TextTable:
    rows = tuple(
        (name, f"{own.n_samples:,}", f"{own.error:.1%}", f"{own.auc:.2f}")
        for name, own in result.cohorts.items()
    )
    title = "Each batch, when it was left out" if result.error_by_batch else "Each batch"
    return TextTable(title, ("Batch", "Samples", "Error", "AUC"), rows)


def transfer(result: Evaluation) -> TextTable:
    if not (found := result.transfer):
        return TextTable()
    rows = _side_by_side(found.as_it_is, found.moved)
    return TextTable("In the new cohort", ("Measure", "As it is", "After moving"), rows)


def assays(result: Evaluation) -> TextTable:
    rows = [(k, f"{own.without.error:.1%}", f"{own.gain:.3f}") for k, own in result.assays.items()]
    header = "Assay", "Error without it", "Fall in log loss"
    return TextTable("What each assay adds", header, rows)


def by_size(result: Evaluation) -> TextTable:
    rows = tuple((f"{size:,}", f"{error:.1%}") for size, error in result.error_by_size.items())
    return TextTable("Cross-validated error against panel size", ("At most", "Error"), rows)


def operating_point(result: Evaluation) -> TextTable:
    if not (point := result.operating_point):
        return TextTable()
    rule = "when it is the most probable class"
    if point.threshold is not None:
        rule = (
            f"at a probability of {point.threshold:.4g} or more, learned for a specificity of "
            f"{100 * (point.wanted_specificity or 0):g}%"
        )
    at = f"at {100 * point.prevalence:.3g}% prevalence"
    rows = (
        ("Sensitivity", f"{point.sensitivity:.1%}"),
        ("Specificity", f"{point.specificity:.1%}"),
        (f"Positive predictive value {at}", f"{point.ppv:.1%}"),
        (f"Negative predictive value {at}", f"{point.npv:.1%}"),
    )
    return TextTable(f"Calling {point.positive!r} {rule}", ("Measure", _ESTIMATE), rows)


def clinical(result: Evaluation) -> TextTable:
    if not (found := result.clinical):
        return TextTable()
    gain = "Fall in log loss", "", f"{found.gain:.3f}"
    rows = (*_side_by_side(found.alone, found.with_panel), gain)
    title = f"Clinical variables: {', '.join(found.variables)}"
    return TextTable(title, ("Measure", "Alone", "With the panel"), rows)


def panel(result: Evaluation, most: int) -> TextTable:
    features = result.panel.features if result.panel and result.has_markers else ()
    rows = []
    for own in features[:most]:
        swaps = ", ".join(f"{_clipped(s.name, 20)} (+{s.cost:.1%})" for s in own.substitutes)
        name = _clipped(own.full_name)
        rows.append((name, own.role, f"{own.q:.2g}", f"{own.frequency:.0%}", swaps))
    title = f"The panel's strongest features, {len(rows)} of {len(features):,}"
    header = "Feature", "Role", "q", "Folds that chose it", "Substitutes (added error)"
    return TextTable(title, header, rows)


def measured(result: Evaluation) -> list[TextTable]:
    """Return the tables of performance that this evaluation has."""
    kinds = overall, transfer, by_class, by_batch, assays, operating_point, clinical
    return [table for kind in kinds if (table := kind(result)).rows]


def _side_by_side(*sides: Performance) -> tuple[tuple[str, ...], ...]:
    return tuple(
        (label, *(format(getattr(side, name), spec) for side in sides))
        for name, (label, spec) in _MEASURES.items()
    )


def _clipped(name: str, width: int = 40) -> str:
    return name if len(name) <= width else f"{name[: width - 3]}..."
