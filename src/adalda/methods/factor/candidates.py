"""Rules for one contrast of classes, fitted on each fold's training rows and on all rows.

They differ in how much correlation they remove, and in how sparse they take the signal to be:

    adjustment   dense or sparse, by empirical Bayes   sparse, by the program   stepwise
    none                          x
    factors                       x                            x x                 x
    flattened                     x                            x x
    ridge, twice             (all of d)

Forced features alone make one more. Every pass over X serves all folds at once.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from adalda.methods.factor.bayes import kept_shares
from adalda.methods.factor.sparse import programmed, stepwise, unpenalised
from adalda.moments.spectrum import Spectrum
from adalda.moments.standardized import Standardized

NONE, FACTORS, FLATTENED = range(3)
_SHRINKAGE = {FACTORS: 0.8, FLATTENED: 0.3}
_RIDGES = (0.01, 0.3)
_POOL = 200
_LEADERS = 20
_BUNDLES = 4
_LINK_WORTH = 0.7
# Residual variances are moderated by this many degrees of freedom of the typical one.
_PRIOR_DOF = 4
_MEDIAN_Z = 0.6745
_VALUES_AT_ONCE = 2**23


@dataclass(frozen=True, eq=False)
class Candidates:
    """C candidates in each fit. A candidate's weights are its primal part plus Z'dual.

    Attributes
    ----------
    scores, dual : ndarray of shape (n_fits, n, C)
        The scores are for every row, with mean 0 and variance 1 on the fit's own training rows.
    units : ndarray of shape (n_fits, C)
        What the weights have to be multiplied by to give those scores.
    dense : ndarray of shape (n_fits, 3, p)
    pools : ndarray of shape (n_fits, m)
    sparse : ndarray of shape (n_fits, n_sparse, m)
        The primal parts: first the dense ones, then those on a pool. The ridges, last, have none.
    """

    scores: NDArray
    units: NDArray
    dual: NDArray
    dense: NDArray
    pools: NDArray
    sparse: NDArray

    def combined(self, Z: Standardized, stack: NDArray) -> NDArray:
        """Return each fit's weighted sum of the candidates, of shape (n_fits, p)."""
        shares, n_dense = self.units * stack, self.dense.shape[1]
        weights = Z.directions(np.einsum("fnc,fc->nf", self.dual, shares))
        for f, (own, share) in enumerate(zip(weights, shares, strict=True)):
            own += share[:n_dense] @ self.dense[f]
            own[self.pools[f]] += share[n_dense : -len(_RIDGES)] @ self.sparse[f]
        return weights


class CandidateFitter:
    """Holds what all contrasts share. The last of the spectra is that of all rows."""

    def __init__(
        self,
        Z: Standardized,
        labels: NDArray,
        spectra: list[Spectrum],
        n_factors: int,
        forced: NDArray,
    ) -> None:
        self.Z, self.labels, self.spectra, self.forced = Z, labels, spectra, forced
        self.phis = [[np.zeros(0), s.projecting(n_factors), s.flattening()] for s in spectra]
        self.log_p = np.log(max(Z.n_usable, 2))
        self.squares = self._residual_squares()

    def fit(self, contrast: NDArray) -> Candidates:
        """Fit the rules for d = contrast @ class means."""
        Z, fits = self.Z, range(len(self.spectra))
        C = np.array([spectrum.contrast(contrast) for spectrum in self.spectra])
        errors = np.maximum(np.linalg.norm(C, axis=1), 1e-100)
        GC = Z.gram_times(C.T).T
        adjusted = [
            C[f] - self.spectra[f].removed(phi, GC[f]) for f in fits for phi in self.phis[f]
        ]
        d = Z.directions(np.array(adjusted).T).reshape(len(fits), 3, -1)
        sd = self._fold_deviations(d, errors)
        d /= sd

        dense = np.empty_like(d)
        for f, view in np.ndindex(len(fits), 3):
            kept = kept_shares(
                self._z_scores(f, view, d[f, view], adjusted[3 * f + view]), Z.usable
            )
            kept[self.forced] = 1.0
            dense[f, view] = kept * d[f, view] / sd[f, view]
        dense_scores = Z.scores(dense.reshape(3 * len(fits), -1)).T.reshape(len(fits), 3, -1)

        pools = self._pools(d, sd, errors)
        Z.X.select(np.unique(pools))
        raw, duals, pooled = [], [], []
        for f, (spectrum, pool) in enumerate(zip(self.spectra, pools, strict=True)):
            columns = Z.columns(pool)
            views, sparse = self._sparse(f, columns, d[f][:, pool], sd[f][:, pool], errors[f])
            scores = [*dense_scores[f], *(sparse @ columns.T)]
            phis = [self.phis[f][view] for view in (NONE, FACTORS, FLATTENED, *views)]
            duals += [-spectrum.removed(phi, s) for phi, s in zip(phis, scores, strict=True)]
            ridges = [spectrum.ridge(share, Z.n_usable) for share in _RIDGES]
            duals += [C[f] - spectrum.removed(phi, GC[f]) for phi in ridges]
            raw += [*scores, *np.zeros((len(ridges), Z.n))]
            pooled.append(sparse)

        dual = np.array(duals).T
        total = np.array(raw).T + Z.gram_times(dual)
        total, dual = (a.reshape(Z.n, len(fits), -1).swapaxes(0, 1) for a in (total, dual))
        for f, spectrum in enumerate(self.spectra):
            total[f] -= total[f, spectrum.rows].mean(axis=0)
        # One fold's rule may be far larger than the others', and would then speak for them all.
        sizes = np.array(
            [own[s.rows].std(axis=0) for own, s in zip(total, self.spectra, strict=True)]
        )
        units = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 1e-100)
        return Candidates(total * units[:, None], units, dual, dense, pools, np.array(pooled))

    def _residual_squares(self) -> NDArray:
        """Return each feature's within-class sum of squares after each adjustment, on all rows."""
        Z, spectrum, phis = self.Z, self.spectra[-1], self.phis[-1]
        rank, K = max(map(len, phis)), spectrum.averaging.shape[1]
        basis = np.c_[spectrum.averaging * np.sqrt(np.bincount(self.labels)), spectrum.U[:, :rank]]
        lost = np.array([np.r_[np.ones(K), 2 * x - x**2, np.zeros(rank - len(x))] for x in phis])
        squares, step = np.tile(Z.squares, (3, 1)), max(_VALUES_AT_ONCE // len(Z.squares), 8)
        for start in range(0, K + rank, step):
            loadings = Z.directions(basis[:, start : start + step])
            squares -= lost[:, start : start + step] @ np.square(loadings, out=loadings)
        return np.maximum(squares, 0)

    def _fold_deviations(self, d: NDArray, errors: NDArray) -> NDArray:
        """Return each fit's residual standard deviations, with no trace of held-out labels.

        The total sum of squares is blind to labels. So the contrast's part of it on all rows is
        put back, and the fold's own part is taken out.
        """
        Z, sd = self.Z, np.empty_like(d)
        total = self.squares + np.square(d[-1] / errors[-1])
        dof = np.array([[self.spectra[-1].residual_dof(x, Z.n_usable)] for x in self.phis[-1]])
        sample = np.flatnonzero(Z.usable)[:: 1 + Z.n_usable // 2000]
        prior = _PRIOR_DOF * np.median(total[:, sample], axis=1, keepdims=True) / (dof + 1)
        for f, error in enumerate(errors):
            within = np.maximum(total - np.square(d[f] / error), 0)
            sd[f] = np.sqrt(np.maximum((within + prior) / (dof + _PRIOR_DOF), 1e-4))
        return sd

    def _z_scores(self, f: int, view: int, d: NDArray, contrast: NDArray) -> NDArray:
        """Return |d| on the scale of a standard normal, where d = contrast'Z / sd."""
        dof = self.spectra[f].residual_dof(self.phis[f][view], self.Z.n_usable) + _PRIOR_DOF
        z = np.square(d / max(np.linalg.norm(contrast), 1e-100))
        z = np.sqrt(dof * np.log1p(z / dof))
        if view == FLATTENED:  # Flattening is fitted to the noise, so the null has to be measured.
            z *= _MEDIAN_Z / (np.median(z[self.Z.usable]) or _MEDIAN_Z)
        return z

    def _pools(self, d: NDArray, sd: NDArray, errors: NDArray) -> NDArray:
        """Choose each fit's features: those that differ, and those that could cancel their noise.

        The second kind correlate with a leading feature. To find them in one pass, the leaders
        are summed in a few bundles.
        """
        Z, none = self.Z, np.empty(0, int)
        z = np.maximum(np.abs(d[:, FACTORS]), np.abs(d[:, FLATTENED])) / errors[:, None]
        leaders = [best_features(own, Z.usable, none, min(_LEADERS, Z.n_usable)) for own in z]
        Z.X.select(np.unique(leaders))
        bundles = np.zeros((Z.n, len(z), _BUNDLES))
        for f, own in enumerate(leaders):
            own = own[np.argsort(-z[f, own], kind="stable")]
            membership = np.arange(len(own))[:, None] % _BUNDLES == np.arange(_BUNDLES)
            sums = Z.columns(own) @ (membership * (d[f, FACTORS] / sd[f, FACTORS])[own, None])
            residuals = self._adjusted(f, FACTORS, self._within(f, sums))
            norms = np.maximum(np.linalg.norm(residuals, axis=0), 1e-100)
            bundles[self.spectra[f].rows, f] = residuals / norms
        links = Z.directions(bundles.reshape(Z.n, -1)).reshape(len(z), _BUNDLES, -1)
        merit = np.maximum(z, np.abs(links, out=links).max(axis=1) / sd[:, FACTORS] * _LINK_WORTH)
        size = min(_POOL + len(self.forced), Z.n_usable)
        return np.array([best_features(own, Z.usable, self.forced, size) for own in merit])

    def _sparse(
        self, f: int, columns: NDArray, d: NDArray, sd: NDArray, error: float
    ) -> tuple[list[int], NDArray]:
        """Return the sparse candidates' views, and their weights on the pool."""
        spectrum, within = self.spectra[f], self._within(f, columns)
        noise, n_forced = error * np.sqrt(2 * self.log_p), len(self.forced)
        views, rules = [], []
        for view, shrinkage in _SHRINKAGE.items():
            residuals = self._adjusted(f, view, within) / sd[view]
            R = residuals.T @ residuals / spectrum.residual_dof(self.phis[f][view], self.Z.n_usable)
            betas = programmed(R, d[view], noise, shrinkage, n_forced)
            if view == FACTORS:
                betas.append(stepwise(R, d[view], noise, self.log_p, len(within), n_forced))
            views += [view] * len(betas)
            rules += [beta / sd[view] for beta in betas]
        if n_forced:
            residuals = within[:, :n_forced] / sd[NONE, :n_forced]
            beta = unpenalised(residuals.T @ residuals / len(within), d[NONE, :n_forced])
            views.append(NONE)
            rules.append(np.r_[beta, np.zeros(d.shape[1] - n_forced)] / sd[NONE])
        return views, np.array(rules)

    def _within(self, f: int, values: NDArray) -> NDArray:
        spectrum = self.spectra[f]
        return values[spectrum.rows] - (spectrum.averaging.T @ values)[self.labels[spectrum.rows]]

    def _adjusted(self, f: int, view: int, within: NDArray) -> NDArray:
        spectrum, phi = self.spectra[f], self.phis[f][view]
        U = spectrum.U[spectrum.rows, : len(phi)]
        return within - (U * phi) @ (U.T @ within)


def best_features(merit: NDArray, usable: NDArray, forced: NDArray, size: int) -> NDArray:
    """Return the forced features, then the best usable ones in column order, `size` in all."""
    merit = np.where(usable, merit, -1.0)
    merit[forced] = np.inf
    best = np.sort(np.argpartition(merit, -size)[-size:])
    return np.r_[forced, best[merit[best] < np.inf]].astype(np.intp)
