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
    """Return the rule that adds features while they beat chance. It uses strong correlation."""
    S = _shrunk(R, _STEPWISE_SHRINKAGE)
    order, gains = forward_selection(S, d, n_forced, min(n // 4, _MOST_STEPS), noise**2 / 2)
    steps = np.arange(len(order))
    chance = (noise**2 + 2 * log_p * (np.cumsum(gains) - gains) / n) * (1 - steps / n)
    return _refitted(S, d, order[np.logical_and.accumulate((gains > chance) | (steps < n_forced))])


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
