"""One softmax rule from a score for each contrast of classes."""

import numpy as np
from numpy.typing import NDArray

_ODDS_PER_SAMPLE = 5


def coupled(contrasts: NDArray, means: NDArray, variances: NDArray) -> tuple[NDArray, NDArray]:
    """Return the weights (K, P) and offsets (K,) that turn P scores into log-likelihoods.

    `contrasts` (P, K) says what each score is for. `means` (K, P) and `variances` (P,) are those
    of held-out scores. Fisher's rule makes each score a log-odds. The class
    scores fit all of these by least squares, in which classes that lie close weigh the most.
    """
    gaps = np.maximum(np.einsum("pk,kp->p", contrasts, means), 0)
    slopes = np.divide(gaps, variances, out=np.zeros(len(gaps)), where=variances > 0)
    precision = 1 / np.sqrt(1 + gaps * slopes)
    # Contrasts leave the sum of the class scores open. The constant term sets it to zero.
    design = contrasts.T * precision
    weights = np.linalg.solve(
        design @ design.T + precision.min() ** 2, design * (precision * slopes)
    )

    # Two classes tie halfway between their means.
    at_means = means @ weights.T
    lead = at_means.diagonal()[:, None] - at_means
    closeness = 1 / (1 + np.abs(lead + lead.T))
    laplacian = np.diag(closeness.sum(axis=1)) - closeness
    return weights, np.linalg.solve(laplacian + 1, (closeness * (lead.T - lead)).sum(axis=1) / 2)


def tempered(
    weights: NDArray, offsets: NDArray, means: NDArray, sizes: NDArray
) -> tuple[NDArray, NDArray]:
    """Cap the log-odds at a class's own mean. With the training priors, no call changes.

    Normal tails would promise error rates far below 1 / n, which n samples cannot show.
    """
    at_means = means @ weights.T + offsets
    margin = np.mean(at_means.diagonal() - np.sort(at_means, axis=1)[:, -2])
    inverse_temperature = 1 / max(margin / np.log(1 + _ODDS_PER_SAMPLE * sizes.sum()), 1)
    log_sizes = np.log(np.maximum(sizes, 1))
    return inverse_temperature * weights, inverse_temperature * (offsets + log_sizes) - log_sizes
