"""The minimax rates, and the classes of models and masks over which they hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

from adalda.checks import check_between, check_count
from adalda.data.pairs import min_pair_count
from adalda.theory.gaps import Gaps
from adalda.theory.models import GaussianModel

_ROUNDING = 1 + 1e-9


def excess_risk_rate(s: ArrayLike, p: ArrayLike, n: ArrayLike) -> NDArray:
    """Return s log p / n, the order of the minimax excess risk at bounded Delta.

    n is the size of the smaller class or, with gaps, n*_min. The constant is unknown.
    """
    s, p, n = np.asarray(s), np.asarray(p), np.asarray(n)
    if not ((s >= 1) & (s <= p)).all():
        raise ValueError("s must be between 1 and p.")
    if not (n > 0).all():
        raise ValueError("n must be positive.")
    return s * np.log(p) / n


def l2_rate(s: ArrayLike, p: ArrayLike, n: ArrayLike, signal: float = 1.0) -> NDArray:
    """Return M_np sqrt(s log p / n), the order of the minimax l2 error. `signal` is M_np."""
    check_between("signal", signal, 0)
    return signal * np.sqrt(excess_risk_rate(s, p, n))


def in_model_class(model: GaussianModel, s: int, signal: float, eigenvalue_bound: float) -> bool:
    """Say whether the model is in G(s, M_np), where `signal` is M_np and the bound is M.

    There beta has at most s non-zeros, M_np <= Delta <= 3 M_np, and the eigenvalues of Sigma
    lie in [1 / M, M].
    """
    check_count("s", s)
    check_between("signal", signal, 0)
    check_between("eigenvalue_bound", eigenvalue_bound, 1, from_low=True)
    if len(model.support) > s or not 1 / _ROUNDING <= model.distance / signal <= 3 * _ROUNDING:
        return False
    least, greatest = model.covariance.eigenvalue_range()
    return max(1 / least, greatest) <= eigenvalue_bound * _ROUNDING


@dataclass(frozen=True)
class MaskClassCheck:
    """How often c1 n0 <= n*_min <= c2 n0 held, against the probability that Psi(n0) requires.

    `low` and `high` are exact one-sided 95% confidence limits on `probability`.
    """

    probability: float
    low: float
    high: float
    required: float

    @property
    def member(self) -> bool | None:
        """True or False where the draws decide it, and None where it would take more."""
        if self.low >= self.required:
            return True
        return False if self.high < self.required else None


def in_mask_class(
    gaps: Gaps,
    model: GaussianModel,
    n: int,
    n0: float,
    c1: float = 0.5,
    c2: float = 2.0,
    *,
    draws: int | None = None,
    seed: Any = 0,
) -> MaskClassCheck:
    """Estimate whether masks of n samples are in Psi(n0), by Monte Carlo.

    Membership needs c1 n0 <= n*_min <= c2 n0 with probability at least 1 - 1 / p. It takes
    3 p draws without a miss to show that, which is the default for `draws`.
    """
    draws = 3 * model.p if draws is None else draws
    check_count("draws", draws)
    check_between("n0", n0, 0)
    check_between("c1", c1, 0)
    check_between("c2", c2, c1, from_low=True)
    rng = np.random.default_rng(seed)
    samples = (model.sample(n, rng, gaps) for _ in range(draws))
    hits = sum(c1 * n0 <= min_pair_count(~np.isnan(X), y) <= c2 * n0 for X, y in samples)
    low = betaincinv(hits, draws - hits + 1, 0.05) if hits else 0.0
    high = betaincinv(hits + 1, draws - hits, 0.95) if hits < draws else 1.0
    return MaskClassCheck(hits / draws, float(low), float(high), 1 - 1 / model.p)
