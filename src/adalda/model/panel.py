"""A model's panel as a table for people."""

import numpy as np

from adalda.model.model import Model
from adalda.prepare import Compression


def panel_table(model: Model) -> tuple[list[str], list[list[object]]]:
    """Return a header and a row for each feature, the most influential first.

    A weight is the change in a class's score for one unit of the prepared feature. With two
    classes there is one, for the log-odds of the second. The effect is the largest change in
    the log-odds between two classes for one within-class standard deviation of the feature.
    """
    rule = model.rule
    spread = np.sqrt(rule.noise + (rule.loadings**2).sum(axis=1))
    effects = np.ptp(rule.weights, axis=0) * spread
    columns: dict[str, list] = {"feature": list(model.panel.names)}
    if model.descriptions and any(model.descriptions):
        columns["name"] = list(model.descriptions)
    columns["favours"] = [str(model.classes[k]) for k in rule.weights.argmax(axis=0)]
    columns["effect"] = effects.tolist()
    if len(model.classes) == 2:
        columns["weight"] = (rule.weights[1] - rule.weights[0]).tolist()
    else:
        for name, weights in zip(model.classes, rule.weights, strict=True):
            columns[f"weight_{name}"] = weights.tolist()
    for step in model.preparation.of_kind(Compression):
        columns |= {"origin": step.origin.tolist(), "knee": step.knee.tolist()}
    order = np.argsort(-effects, kind="stable")
    return list(columns), [[column[j] for column in columns.values()] for j in order]
