"""From a rule on all features to the short panel that best reproduces its scores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from adalda.methods.factor.candidates import best_features
from adalda.methods.factor.forward import forward_selection
from adalda.methods.panel import Panel
from adalda.moments.spectrum import Spectrum
from adalda.moments.standardized import Standardized

_POOL = 800
# The panel stops growing when it misses less than this share of what the longest one explains.
_CLOSE_ENOUGH = 0.005
RHO = 0.3


@dataclass(frozen=True, eq=False)
class Ranking:
    """Features in the order chosen. Any first few of them make a panel.

    A rule with weights w is Bayes' rule for the class means S w. On a subset of the features,
    Bayes' rule for the same means is the regression of the full score on that subset.
    """

    features: NDArray
    center: NDArray
    scale: NDArray
    S: NDArray
    means: NDArray
    offsets: NDArray
    variances: NDArray

    def panel(self, size: int) -> Panel:
        at = np.argsort(self.features[:size])
        S, means = self.S[at][:, at], self.means[:, at]
        weights = np.linalg.solve(S, means.T).T
        explained = (weights * means).sum(axis=1) / np.maximum(self.variances, 1e-300)
        offsets = self.offsets * np.minimum(explained, 1.0)
        return Panel(self.features[at], self.center[at], self.scale[at], weights, offsets, S)


def ranked(
    Z: Standardized,
    spectrum: Spectrum,
    phi: NDArray,
    total: NDArray,
    weights: NDArray,
    offsets: NDArray,
    forced: NDArray,
    most: int,
) -> Ranking:
    """Choose up to `most` features for the rule `weights` (K, p), by forward selection.

    The covariance keeps the share `phi` of each leading component, a little of all the others,
    and the within-class variances `total` on its diagonal.
    """
    kept = np.full(len(spectrum.values), RHO)
    kept[: len(phi)] += (1 - RHO) * phi
    root = spectrum.U * np.sqrt(kept / max(spectrum.dof, 1))
    shared = Z.directions(root @ (root.T @ Z.scores(weights)))

    size = min(max(_POOL, 3 * most) + len(forced), Z.n_usable)
    own = (weights**2).sum(axis=0) * total
    whole = ((shared + weights * total) ** 2).sum(axis=0) / total
    merit = np.maximum(own / (own.sum() or 1.0), whole / (whole.sum() or 1.0))
    pool = best_features(merit, Z.usable, forced, size)

    loadings = root.T @ Z.columns(pool)
    S = loadings.T @ loadings
    noise = np.maximum(total[pool] - np.diag(S), 0.02 * total[pool])
    S.flat[:: size + 1] += noise
    means = shared[:, pool] + weights[:, pool] * noise
    outside = np.ones(len(total), bool)
    outside[pool] = False
    typical = np.mean(noise / total[pool])
    variances = (shared * weights).sum(axis=1) + weights[:, pool] ** 2 @ noise
    variances += typical * (weights**2 @ (total * outside))

    order, gains = forward_selection(S, means, len(forced), most, 1e-6 * variances.sum())
    enough = np.searchsorted(np.cumsum(gains), (1 - _CLOSE_ENOUGH) * gains.sum()) + 1
    order = order[: max(enough, len(forced))]
    features = pool[order]
    center, scale = Z.center[features], 1 / Z.weight[features]
    return Ranking(features, center, scale, S[order][:, order], means[:, order], offsets, variances)
