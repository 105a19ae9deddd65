"""Batches over which the classes are spread unevenly: their effects, and the next one's mix."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from adalda.methods.factor.bayes import PosteriorMean
from adalda.model.shrinkage import shrunk_log_scales
from adalda.prepare import Adjustment

# A feature that is nearly constant in a batch says nothing of that batch's scale.
_LARGEST_LOG_SCALE = 1.0
# The priors go halfway to the hardest mix. All the way costs too much where the signal is weak.
_GUARD = 0.5


def keeping_classes(
    step: Adjustment, residuals: NDArray, batches: NDArray, labels: NDArray
) -> Adjustment:
    """Give back to each batch what its mix of classes explains, and even out the batches' scales.

    `residuals` are the centred values after the label-blind `step`. The class effects are those
    within batches, shrunk by empirical Bayes, so that noise does not come to carry the labels.
    """
    rows = [k for k, term in enumerate(step.terms) if term.covariate == step.batch]
    in_batch = np.array([batches == step.terms[k].level for k in rows], dtype=float)
    members = np.eye(labels.max() + 1)[labels]
    mixes = in_batch @ members / in_batch.sum(axis=1, keepdims=True)
    design = members - in_batch.T @ mixes
    inverse = np.linalg.pinv(design.T @ design, rcond=1e-8, hermitian=True)

    is_seen, residuals = ~np.isnan(residuals), np.nan_to_num(residuals)
    effects = inverse @ (design.T @ residuals)
    squares = in_batch @ ((residuals - design @ effects) ** 2 * is_seen)
    dof = np.maximum(in_batch @ is_seen - np.count_nonzero(mixes, axis=1)[:, None], 0)
    variance = squares.sum(axis=0) / np.maximum(dof.sum(axis=0), 1)
    if not (varies := variance > 0).any():
        return step
    for effect, error in zip(effects, np.sqrt(np.diag(inverse)), strict=True):
        z = np.abs(effect[varies]) / np.sqrt(variance[varies]) / max(error, 1e-12)
        effect[varies] *= PosteriorMean(z)(z) / np.maximum(z, 1e-12)

    ratios = np.divide(
        squares, dof * variance, out=np.full_like(dof, np.nan), where=squares * dof > 0
    )
    noise = 1 / np.maximum(dof, 1)
    logs = [
        shrunk_log_scales((np.log(own) + variance) / 2, variance, _LARGEST_LOG_SCALE)
        for own, variance in zip(ratios, noise, strict=True)
    ]
    slopes = np.exp(-np.array(logs))

    kept = step.effects.copy()
    kept[rows] -= (mixes - members.mean(axis=0)) @ effects / slopes
    return replace(step, effects=kept, slopes=slopes)


def guarded_shares(labels: NDArray, batches: NDArray) -> NDArray:
    """Return the classes' shares, moved toward equal ones if the batches' mixes vary beyond chance.

    Of all mixes within one standard deviation of the pooled one, the most even is the hardest to
    classify, so its rule guards against the others (Gamma-minimax).
    """
    counts = np.zeros((batches.max() + 1, labels.max() + 1))
    np.add.at(counts, (batches, labels), 1)
    sizes, shares, n = counts.sum(axis=1), counts.sum(axis=0) / len(labels), len(labels)
    # The moment estimate of a random effect's variance, summed over the classes.
    between = sizes @ ((counts / sizes[:, None] - shares) ** 2).sum(axis=1)
    chance = (len(sizes) - 1) * (1 - shares @ shares)
    variance = max(between - chance, 0) / max(n - sizes @ sizes / n, 1)
    toward_equal = 1 / len(shares) - shares
    reach = np.sqrt(min(variance / (toward_equal @ toward_equal + 1e-12), 1))
    return shares + _GUARD * reach * toward_equal
