"""The programs and moments written out densely, for SciPy's HiGHS to solve."""

import numpy as np
from scipy.optimize import linprog


def highs(S, d, u, t, w, g):
    """Return (beta, objective) of the standard form, or None if it is infeasible."""
    p = len(d)
    A = np.vstack([S - np.outer(u, g), -S - np.outer(u, g)])
    result = linprog(
        np.r_[w, w, np.zeros(2 * p)],
        A_eq=np.hstack([A, -A, np.eye(2 * p)]),
        b_eq=np.r_[d + t * u, -d + t * u],
        method="highs",
    )
    assert result.status in (0, 2), result.message
    return None if result.status else (result.x[:p] - result.x[p : 2 * p], result.fun)


def generalised_moments(X, y):
    """Return S, d and n*_min for classes 0 and 1."""
    means = np.array([np.nanmean(X[y == k], axis=0) for k in (0, 1)])
    Z, M = np.nan_to_num(X - means[y]), 1.0 * ~np.isnan(X)
    least = min((M[y == k].T @ M[y == k]).min() for k in (0, 1))
    return Z.T @ Z / np.maximum(M.T @ M, 1), means[1] - means[0], least


def published_adalda(X, y, scale=1.0, lambda0=1.0):
    S, d, n = generalised_moments(X, y)
    p = len(d)
    u, ones = scale * np.sqrt(np.log(p) / n * np.diag(S)), np.ones(p)
    pilot, _ = highs(S, d, u, 1.0, ones, lambda0 * d)
    return highs(S, d, u, np.sqrt(lambda0 * abs(pilot @ d) + 1), ones, 0 * d)[0]
