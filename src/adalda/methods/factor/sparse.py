"""Sparse candidates for one contrast, on a pool of features whose factors have been removed."""

import numpy as np
from numpy.typing import NDArray

from adalda.methods.factor.forward import forward_selection
from adalda.moments import Explicit
from adalda.solver import Program, Status, solve_path

# The bounds along the path, as multiples of the adaptive one.
_BOUNDS = (1.1, 0.65)
_STEPWISE_SHRINKAGE = 0.05
_MOST_STEPS = 40


def programmed(
    R: NDArray, d: NDArray, noise: float, shrinkage: float, n_forced: int
) -> list[NDArray]:
    """Return the program's tight solution refitted without its bias, and its loose solution.

    `noise` is the largest |d_j| that chance gives. As in AdaLDA the bound widens with the signal,
    since the error in S beta does. Forced features have no cost and no slack.
    """
    S, free = _shrunk(R, shrinkage), np.arange(len(d)) >= n_forced
    bound = max(noise, np.sqrt(noise * np.abs(d).max() / 2))
    program = Program(d, u=1.0 * free, t=bound, w=1.0 * free, g=np.zeros(len(d)))
    path = solve_path(Explicit(S, np.ones(len(d))), [program], _BOUNDS)
    # A candidate with no optimum takes no part in the stack.
    tight, loose = (s.expanded(len(d)) if s.status == Status.OPTIMAL else 0 * d for [s] in path)
    return [_refitted(S, d, np.flatnonzero(tight)), loose]


def stepwise(R: NDArray, d: NDArray, noise: float, log_p: float, n: int, n_forced: int) -> NDArray:
    """Add features generously, then drop those that do not beat chance beside the others.

    This finds a weak feature whose neighbours cancel its noise, which the program shrinks away.
    """
    S = _shrunk(R, _STEPWISE_SHRINKAGE)
    order, _ = forward_selection(S, d, n_forced, min(n // 4, _MOST_STEPS), noise**2 / 3)
    inverse, beta = np.linalg.inv(S[order][:, order]), np.zeros(len(d))
    kept, own = np.ones(len(order), bool), inverse @ d[order]
    while (count := kept.sum()) > n_forced:
        free = np.flatnonzero(kept)[n_forced:]
        losses = own[free] ** 2 / inverse[free, free]
        weakest, loss = free[losses.argmin()], losses.min()
        if loss > (noise**2 + 2 * log_p * (own @ d[order] - loss) / n) * (1 - count / n):
            break
        column = inverse[weakest] / inverse[weakest, weakest]
        own -= own[weakest] * column
        inverse -= np.outer(column, inverse[weakest])
        kept[weakest] = False
    beta[order[kept]] = own[kept]
    return beta


def unpenalised(R: NDArray, d: NDArray) -> NDArray:
    """Return Fisher's direction on all of these few features."""
    return np.linalg.solve(_shrunk(R, _STEPWISE_SHRINKAGE), d)


def _shrunk(R: NDArray, intensity: float) -> NDArray:
    S = (1 - intensity) * R
    S.flat[:: len(S) + 1] += intensity
    return S


def _refitted(S: NDArray, d: NDArray, support: NDArray) -> NDArray:
    beta = np.zeros(len(d))
    beta[support] = np.linalg.solve(S[support][:, support], d[support])
    return beta
