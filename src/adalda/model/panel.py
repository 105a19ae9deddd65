"""A model's panel as a table for people."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.model.model import EVIDENCE_LEVEL, Model
from adalda.names import counted
from adalda.prepare import Compression, Normalization, NormalScores

_MOST_REFERENCES_LISTED = 50
# A weaker correlation with the rest of the score arises by chance in a study of usual size.
_CANCELLING = 0.25


def panel_rows(model: Model) -> list[dict[str, Any]]:
    """Describe each feature of the panel, the most influential first.

    A weight is the change in a class's score for one unit of the prepared feature. With two
    classes there is one, for the log-odds of the second. The effect is the
    largest change in the log-odds between two classes for one within-class standard deviation.
    """
    rule, steps = model.rule, model.preparation
    effects = np.ptp(rule.weights, axis=0) * np.sqrt(rule.variances)
    columns: dict[str, Any] = {"feature": model.panel.names}
    if model.descriptions and any(model.descriptions):
        columns["name"] = model.descriptions
    if steps.assays:
        columns["assay"] = steps.assays
    columns["favours"] = [str(model.classes[k]) for k in rule.weights.argmax(axis=0)]
    columns["effect"] = effects.tolist()
    if len(model.classes) == 2:
        columns["weight"] = (rule.weights[1] - rule.weights[0]).tolist()
    else:
        for name, weights in zip(model.classes, rule.weights, strict=True):
            columns[f"weight_{name}"] = weights.tolist()
    for bend in steps.of_kind(Compression):
        columns |= {"origin": bend.origin.tolist(), "knee": bend.knee.tolist()}
    for step in steps.of_kind(NormalScores):
        for name, table in ("knot", step.knots), ("score", step.scores):
            columns |= {f"{name}_{number}": row.tolist() for number, row in enumerate(table, 1)}
    order = np.argsort(-effects, kind="stable")
    return [{name: column[j] for name, column in columns.items()} for j in order]


def with_roles(
    rows: list[dict[str, Any]], model: Model, markers: Mapping[str, NDArray]
) -> list[dict[str, Any]]:
    """Add each feature's q from the columns of `markers`, and its role.

    A "marker" differs between the classes by itself, in the way that the rule uses it. One that
    "cancels noise" runs against the rest of the score within a class. Any other has "no evidence".
    """
    rule, position = model.rule, dict(zip(model.panel.names, model.panel.positions, strict=True))
    W = rule.weights - rule.priors @ rule.weights
    own = (W * W).sum(axis=0) * rule.variances
    with_whole = (W * (W @ rule.loadings @ rule.loadings.T + W * rule.noise)).sum(axis=0)
    rest = with_whole.sum() - 2 * with_whole + own
    with_rest = (with_whole - own) / np.sqrt(np.maximum(own * rest, 1e-300))
    correlations = dict(zip(model.panel.names, with_rest, strict=True))
    at = [position[row["feature"]] for row in rows]
    found = zip(rows, markers["q"][at], markers["higher_in"][at], strict=True)
    described = []
    for row, q, higher_in in found:
        agrees = len(model.classes) > 2 or str(higher_in) == row["favours"]
        role = "cancels noise" if correlations[row["feature"]] < -_CANCELLING else "no evidence"
        role = "marker" if q <= EVIDENCE_LEVEL and agrees and model.has_evidence else role
        described.append(row | {"role": role, "q": float(q)})
    return described


def with_references(rows: list[dict[str, Any]], model: Model) -> list[dict[str, Any]]:
    """Say what each feature is normalised on, and add a row for each of a few references."""
    rows, listed = [dict(row) for row in rows], {row["feature"] for row in rows}
    for step in model.preparation.of_kind(Normalization) if rows else ():
        is_short = len(step.reference) <= _MOST_REFERENCES_LISTED
        everything = f"all {counted(len(step.reference), 'feature')}"
        for row in rows:
            if row.get("assay") == step.assay and "effect" in row:
                row["normalised_on"] = " ".join(step.reference.names) if is_short else everything
        assay = {} if step.assay is None else {"assay": step.assay}
        others = [name for name in step.reference.names if is_short and name not in listed]
        rows += [{"feature": name, **assay, "role": "reference"} for name in others]
    return rows


def as_table(rows: list[dict[str, Any]]) -> tuple[list[str], list[list[object]]]:
    """Return a header and the cells. A panel without rows still has the first columns."""
    header = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name, "") for name in header] for row in rows]
    return header or ["feature", "favours", "effect"], cells
