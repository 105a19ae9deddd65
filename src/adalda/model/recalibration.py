"""Correcting a rule's confidence and offsets on a few labelled samples of a new cohort."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from adalda.model.linear import LinearRule, softmax

# Normal priors on the change of the slope, and of each offset.
_SLOPE_SD, _OFFSET_SD = 0.4, 1.0
_LEAST_SLOPE = 0.1
_STEPS = 50


def recalibrated(rule: LinearRule, scores: NDArray, labels: NDArray) -> LinearRule:
    """Fit a slope and offsets to the log-likelihoods by penalised logistic regression (Cox, 1958).

    The labelled samples' own mix of classes is allowed for, so the rule's priors stay.
    """
    K, evidence = len(rule.priors), scores - np.log(rule.priors)
    log_mix, targets = np.log(np.bincount(labels, minlength=K) + 0.5), np.eye(K)[labels]
    design = np.concatenate(
        [evidence[..., None], np.broadcast_to(np.eye(K), (len(labels), K, K))], 2
    )
    precision, change = np.r_[_SLOPE_SD, np.full(K, _OFFSET_SD)] ** -2.0, np.zeros(K + 1)
    for _ in range(_STEPS):  # Newton's method, damped
        p = softmax(evidence + log_mix + design @ change)
        centered = design - np.einsum("ik,ika->ia", p, design)[:, None]
        hessian = np.einsum("ik,ika,ikb->ab", p, centered, centered) + np.diag(precision)
        step = np.linalg.solve(
            hessian, np.einsum("ik,ika->a", targets - p, design) - precision * change
        )
        change += step / max(np.abs(step).max(), 1)
    slope, log_priors = max(1 + change[0], _LEAST_SLOPE), np.log(rule.priors)
    intercepts = slope * (rule.intercepts - log_priors) + change[1:] + log_priors
    return replace(rule, weights=slope * rule.weights, intercepts=intercepts)
