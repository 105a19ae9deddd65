"""LPD and the two steps of AdaLDA, for each pair of classes, on standardised features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from adalda.methods.contrasts import Pair, class_pairs
from adalda.moments import Explicit, Moments
from adalda.solver import Program, Solution, solve, solve_path

# Beyond this there would be over a thousand pairs, so each class is set against the rest.
_MOST_CLASSES_IN_PAIRS = 45

# Programs that are solved together hold a few vectors of length p each.
_BATCH_VALUES = 2**22
# A batch shares each pass over X, but multiplies by the features of all its programs. Where the
# covariance is formed there is no pass, and a small batch is the faster.
_BATCH_WITHOUT_PASSES = 8


@dataclass(frozen=True, eq=False)
class Direction:
    """The solution for one pair of classes, and the bound on |S beta - d| / sqrt(S_jj) behind it.

    `pilot` is AdaLDA's first step.
    """

    pair: Pair
    solution: Solution
    tolerance: float
    pilot: Solution | None = None


def adalda(
    moments: Moments, scale: float, lambda0: float, standardize: bool, n: float | None = None
) -> list[Direction]:
    """Solve both steps.

    With no n given, each feature has its own `sample_sizes`, and D2 counts only the share of the
    signal that a sample with gaps shows.
    """
    lambda0 *= moments.share_seen if n is None else 1.0
    w, zero = _norm_weights(moments, standardize), np.zeros(len(moments.scale))
    directions = []
    for pairs in _batches(moments):
        first = []
        for pair in pairs:
            d = moments.difference(*pair)
            r = np.sqrt(moments.log_p / (sample_sizes(moments, pair) if n is None else n))
            first.append(Program(d, u=zero + scale * r, t=1.0, w=w, g=lambda0 * d))
        pilots = solve(moments.correlation, first)

        second = []
        for program, pilot in zip(first, pilots, strict=True):
            D2 = abs(pilot.optimum() @ program.d[pilot.features])
            second.append(replace(program, t=np.sqrt(lambda0 * D2 + 1), g=zero))
        solutions = solve(moments.correlation, second, starts=pilots)
        directions += [
            Direction(pair, solution, program.t * program.u.min(), pilot)
            for pair, program, solution, pilot in zip(pairs, second, solutions, pilots, strict=True)
        ]
    return directions


def lpd_path(
    moments: Moments, tolerances: Sequence[float], standardize: bool
) -> Iterator[list[Direction]]:
    """Yield the directions at each tolerance in turn."""
    w = _norm_weights(moments, standardize)
    # Without standardising, the bound is in the features' own units, as the norm is.
    u, zero = w if not standardize else np.ones(len(w)), np.zeros(len(w))
    paths = []
    for pairs in _batches(moments):
        programs = [Program(moments.difference(*pair), u, 1.0, w, zero) for pair in pairs]
        paths.append((pairs, solve_path(moments.correlation, programs, tolerances)))
    for tolerance in tolerances:
        yield [
            Direction(pair, solution, tolerance)
            for pairs, path in paths
            for pair, solution in zip(pairs, next(path), strict=True)
        ]


def sample_sizes(moments: Moments, pair: Pair) -> NDArray | float:
    """Return the n for which d_j has variance 2 / n: the harmonic mean of the two counts.

    Gaps also make S_jj less certain, which is allowed for by the Student's t quantile that matches
    sqrt(2 log p). So a feature seen three times is not trusted.
    """
    if not moments.has_gaps:
        return _harmonic_mean(moments.sizes, pair)

    def squared_quantile(seen: NDArray) -> NDArray:
        dof = np.maximum(seen - len(moments.sizes), 1)
        return seen * np.expm1(2 * max(moments.log_p, 1) / dof)

    seen = np.maximum(moments.counts.sum(axis=0), 1)
    caution = squared_quantile(seen) / squared_quantile(moments.sizes.sum())
    return _harmonic_mean(moments.counts, pair) / caution


def program_pairs(K: int) -> list[Pair]:
    return class_pairs(K, _MOST_CLASSES_IN_PAIRS)


def _harmonic_mean(counts: NDArray, pair: Pair) -> NDArray:
    return 2 / (1 / np.maximum(counts[pair[0]].sum(axis=0), 1) + 1 / np.maximum(counts[pair[1]], 1))


def _norm_weights(moments: Moments, standardize: bool) -> NDArray:
    if standardize:
        return np.ones(len(moments.scale))
    return np.where(moments.usable, 1 / moments.scale, 1.0)


def _batches(moments: Moments) -> Iterator[list[Pair]]:
    K, p = moments.means.shape
    pairs, size = program_pairs(K), max(_BATCH_VALUES // p, 1)
    size = min(size, _BATCH_WITHOUT_PASSES) if isinstance(moments.unshrunk, Explicit) else size
    for start in range(0, len(pairs), size):
        yield pairs[start : start + size]
