"""How often the true beta meets the bound of AdaLDA's second step."""

import warnings

import numpy as np

from adalda import AdaLDA
from adalda.theory import sparse_model
from benchmarks.theory import page

P, N, DRAWS = 500, 200, 500
CONSTANTS = [(4.0, 12.5), (1.0, 1.0)]


def run():
    rows = []
    for distance in (1.5, 3.0, 6.0):
        model = sparse_model(P, 10, distance)
        draws = np.array([_draw(model, seed) for seed in range(DRAWS)])
        for (scale, lambda0), (true, pilot, D2) in zip(
            CONSTANTS, draws.transpose(1, 2, 0), strict=True
        ):
            cells = [f"{np.mean(true <= 1):.1%}", f"{true.max():.2f}", f"{np.mean(pilot <= 1):.1%}"]
            rows.append([f"{scale:g}, {lambda0:g}", f"{distance**2:g}", *cells, f"{D2.mean():.2f}"])
    header = ["scale, lambda0", "Delta²", "Covered, true Delta²", "Largest share of the bound used"]
    page.write_table("coverage", [*header, "Covered, pilot", "Mean pilot"], rows[::2] + rows[1::2])


def _draw(model, seed):
    """Return the true beta's largest residual over each of the two bounds, and the pilot value."""
    X, y = model.sample(N, seed)
    means = np.array([X[y == k].mean(axis=0) for k in (0, 1)])
    Z, r = X - means[y], np.sqrt(np.log(P) / (N / 2))
    residual = np.max(abs(Z.T @ (Z @ model.beta) / N - (means[1] - means[0])) / Z.std(axis=0))
    outcomes = []
    for scale, lambda0 in CONSTANTS:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Empty rules
            pilot = AdaLDA(scale, lambda0, shrinkage=0, standardize=False).fit(X, y).tolerance_
        true = scale * r * np.sqrt(lambda0 * model.distance**2 + 1)
        D2 = ((pilot / (scale * r)) ** 2 - 1) / lambda0
        outcomes.append([residual / true, residual / pilot, D2])
    return outcomes
