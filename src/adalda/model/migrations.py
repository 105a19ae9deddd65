"""Rewriting the document of an earlier format version as that of the next."""

from collections.abc import Callable
from typing import Any

import numpy as np

Document = dict[str, Any]

_PSEUDOCOUNTS = {"log2(x)": 0.0, "log2(1 + x)": 1.0}


def _from_version_1(model: Document) -> Document:
    """Version 1 had four fixed slots of preparation, and kept three more steps in the rule."""
    slots, rule, reference = model["preparation"], model["rule"], _features(model.pop("reference"))
    steps: list[Document] = []

    def add(tag: str, **fields: Any) -> None:
        steps.append({"step": tag, "assay": None, **fields})

    if zeros := slots["zero_is_missing"]:
        add("zeros_as_gaps")
    if slots["normalization"] is not None:
        others = {"zero_is_missing": zeros, "reference": reference, "weights": None}
        add("normalization", **others, **slots["normalization"])
    if slots["log"] is not None:
        add("logarithm", pseudocount=_PSEUDOCOUNTS.get(slots["log"]))
    if slots["adjustment"] is not None:
        first = next(iter(slots["adjustment"]["terms"]), {"level": None})
        batch = None if first["level"] is None else first["covariate"]
        add("adjustment", **slots["adjustment"], batch=batch, slopes=None, needs_batch=True)
    try:
        summary = _classes(rule)
    except (TypeError, ValueError):  # The rule is damaged, and reading it will say where.
        summary = {"means": [], "spread": [], "shares": []}
    ends = {name: rule.pop(name) for name in ("lowest", "highest")}
    add("training_range", **ends, n_samples=rule.pop("n_samples"), **summary, limits=None)
    origin, knee, undetected = rule.pop("origin"), rule.pop("knee"), rule.pop("undetected")
    if any(knee):
        add("asinh", origin=origin, knee=knee)
    if any(value is not None for value in undetected):
        add("imputation", undetected=undetected)
        if not any(knee):  # For a cell such as "<0.5", whose limit version 1 did not read.
            add("censoring", **ends, is_raw=False, blank_is_above=False)
    preparation = {"steps": steps, "assays": None}
    added = {"preparation": preparation, "p_value": None, "sentinels": None, "signatures": None}
    return model | added | {"panel": _features(model["panel"])}


def _classes(rule: Document) -> Document:
    """Return the class means and the spread that the rule implies, in units before any asinh."""
    names = "weights", "priors", "center", "noise", "origin", "knee"
    weights, priors, center, noise, origin, knee = (np.array(rule[name], float) for name in names)
    loadings = np.array(rule["loadings"], float).reshape(len(center), -1 if len(center) else 0)
    weights -= priors @ weights
    means = center + weights @ loadings @ loadings.T + weights * noise
    sd = np.sqrt(noise + (loadings**2).sum(axis=1))
    low, high = (
        np.where(knee > 0, origin + knee * np.sinh(np.clip(x, -20, 20)), x)
        for x in (means - sd, means + sd)
    )
    spread = priors @ (high - low) / 2
    return {
        "means": ((low + high) / 2).tolist(),
        "spread": spread.tolist(),
        "shares": priors.tolist(),
    }


def _features(features: Document) -> Document:
    named = features["names"] is not None
    names = features["names"] if named else [f"x{j}" for j in features["positions"]]
    return features | {"names": names, "named": named}


MIGRATIONS: dict[int, Callable[[Document], Document]] = {1: _from_version_1}
"""For each earlier version, the function that gives the next."""
