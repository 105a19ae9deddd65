"""Two Gaussian classes with one covariance."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adalda.checks import check_between, check_count
from adalda.names import locate
from adalda.theory.covariances import (
    Autoregressive,
    Blocks,
    Covariance,
    Equicorrelated,
    Factors,
    Identity,
    Scaled,
    SparsePrecision,
    as_covariance,
)
from adalda.theory.gaps import Gaps

STRUCTURES: dict[str, Callable[[int, float, np.random.Generator], Covariance]] = {
    "identity": lambda p, rho, rng: Identity(p),
    "autoregressive": lambda p, rho, rng: Autoregressive(p, rho),
    "equicorrelated": lambda p, rho, rng: Equicorrelated(p, rho),
    "blocks": lambda p, rho, rng: Blocks(p, rho, size=20),
    "factors": lambda p, rho, rng: Factors.random(p, rho, seed=rng),
    "sparse-precision": lambda p, rho, rng: SparsePrecision.random(p, rho, seed=rng),
}


class GaussianModel:
    """Class 0 is N(center - delta / 2, Sigma), and class 1 is N(center + delta / 2, Sigma).

    Parameters
    ----------
    covariance : Covariance or array of shape (p, p)
    delta : array of shape (p,)
        The difference of the class means.
    center : float or array of shape (p,)
    prior : float
        The probability of class 1.

    Attributes
    ----------
    beta : ndarray of shape (p,)
        Fisher's direction, Sigma^-1 delta.
    """

    def __init__(
        self,
        covariance: Covariance | ArrayLike,
        delta: ArrayLike,
        center: ArrayLike = 0.0,
        prior: float = 0.5,
    ) -> None:
        check_between("prior", prior, 0, 1)
        self.covariance = as_covariance(covariance)
        self.p, self.prior = self.covariance.p, prior
        self.delta = self.vector("delta", delta)
        self.center = self.vector("center", center if np.ndim(center) else np.full(self.p, center))
        self.beta = self.covariance.solve(self.delta)

    @cached_property
    def distance(self) -> float:
        """Delta, the Mahalanobis distance between the classes."""
        return float(np.sqrt(self.beta @ self.delta))

    @cached_property
    def support(self) -> NDArray:
        """The features on which beta is not zero, up to rounding."""
        return np.flatnonzero(np.abs(self.beta) > 1e-10 * np.abs(self.beta).max())

    @property
    def intercept(self) -> float:
        """Fisher's rule says class 1 where x @ beta + intercept is positive."""
        return float(np.log(self.prior / (1 - self.prior)) - self.center @ self.beta)

    def sample(self, n: int, seed: Any = 0, gaps: Gaps | None = None) -> tuple[NDArray, NDArray]:
        """Draw X of shape (n, p) and labels 0 and 1, in the prior's exact proportion.

        The classes are interleaved. `seed` is anything that `numpy.random.default_rng` takes.
        The values do not depend on `gaps`, which only hides some of them as NaN.
        """
        check_count("n", n)
        rng = np.random.default_rng(seed)
        y = np.diff(np.floor(np.arange(n + 1) * self.prior + 1e-9)).astype(int)
        X = self.covariance.sample(n, rng)
        for label, mean in enumerate([self.center - self.delta / 2, self.center + self.delta / 2]):
            np.add(X, mean, out=X, where=(y == label)[:, None])
        if gaps is not None:
            np.putmask(X, gaps.hidden(X, rng), np.nan)
        return X, y

    def vector(self, name: str, values: ArrayLike) -> NDArray:
        """Return one finite number for each feature, from shape (p,) or (1, p)."""
        vector = np.asarray(values, dtype=float)
        if vector.shape not in [(self.p,), (1, self.p)] or not np.isfinite(vector).all():
            raise ValueError(f"{name} must hold {self.p} finite numbers, one for each feature.")
        return vector.ravel()


def sparse_model(
    p: int = 1000,
    s: int = 10,
    distance: float = 3.0,
    covariance: str | Covariance | ArrayLike = "autoregressive",
    correlation: float = 0.5,
    *,
    sparse: str = "beta",
    scale_ratio: float = 1.0,
    prior: float = 0.5,
    seed: Any = 0,
) -> GaussianModel:
    """Build a model whose signal is s features of equal strength, at random places and signs.

    Parameters
    ----------
    p, s : int
        The number of features, and of those that carry the signal.
    distance : float
        Delta. At equal priors the Bayes risk is Phi(-Delta / 2).
    covariance : str, Covariance or array of shape (p, p)
        A key of `STRUCTURES`, or your own.
    correlation : float
        Between neighbours (autoregressive, sparse-precision), between all features
        (equicorrelated) or within blocks of 20. For five factors, their share of the variance.
    sparse : {"beta", "delta"}
        Which vector has s non-zeros: Fisher's direction, as the theory assumes, or the
        difference of the means.
    scale_ratio : float
        Above 1, each feature gets its own unit, log-uniform over a range of this ratio.
    prior : float
        The probability of class 1.
    seed : int or Generator
    """
    check_count("p", p)
    check_count("s", s)
    if s > p:
        raise ValueError(f"s = {s} informative features cannot exceed p = {p} features in all.")
    check_between("distance", distance, 0)
    check_between("scale_ratio", scale_ratio, 1, from_low=True)
    if sparse not in ("beta", "delta"):
        raise ValueError(f"sparse must be 'beta' or 'delta', not {sparse!r}.")

    rng = np.random.default_rng(seed)
    pattern = np.zeros(p)
    pattern[rng.choice(p, s, replace=False)] = rng.choice([-1, 1], s)
    if isinstance(covariance, str):
        check_between("correlation", correlation, -1, 1)
        [index] = locate([covariance], list(STRUCTURES), "covariance")
        sigma = list(STRUCTURES.values())[index](p, correlation, rng)
    else:
        sigma = as_covariance(covariance)
    if sigma.p != p:
        raise ValueError(f"covariance has {sigma.p} features, but p = {p}.")

    delta = sigma.times(pattern) if sparse == "beta" else pattern
    delta *= distance / np.sqrt(delta @ sigma.solve(delta))
    if scale_ratio > 1:
        scales = scale_ratio ** rng.uniform(-0.5, 0.5, p)
        sigma, delta = Scaled(sigma, scales), delta * scales
    return GaussianModel(sigma, delta, prior=prior)
