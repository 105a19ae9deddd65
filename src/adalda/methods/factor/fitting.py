"""The stages of FactorAdaLDA, in order."""

import numpy as np
from numpy.typing import NDArray

from adalda.methods.evidence import LEADERS, Units, simes
from adalda.methods.factor.candidates import Views
from adalda.methods.factor.constants import RIDGE_PENALTIES
from adalda.methods.factor.training import Training, class_contrasts
from adalda.methods.factor.views import View, factor_shares
from adalda.storage import Matrix


def views_of(training: Training, n_factors: int | None) -> Views:
    plain, shares = View(training, np.zeros(0)), factor_shares(training, n_factors)
    return Views(plain, View(training, shares) if len(shares) else plain)


def evidence(views: Views, measured: Matrix, units: Units) -> float:
    """Return the p-value for any signal: in single features, behind the factors, or spread thin.

    Single features are tested as they were `measured`, since the ranks of a few samples cannot
    show how far apart the classes are.
    """
    training = views.plain.training
    spectrum, multiplicity, forced = training.spectrum, training.multiplicity, training.forced
    plain, adjusted = (_leaders(view) for view in views)
    residuals = views.adjusted.residuals(training.Z.columns(adjusted))
    fitted = spectrum.values / (spectrum.values + RIDGE_PENALTIES[-1] * spectrum.mean)
    p_values = [
        simes(units.feature_p_values(measured.columns(plain)) * multiplicity[plain]),
        simes(units.feature_p_values(residuals) * multiplicity[adjusted]),
        units.global_p_value(spectrum.U, fitted),
    ]
    if len(forced):
        p_values.append(simes(units.feature_p_values(measured.columns(forced)) * len(forced)))
    return min(min(p_values) * len(p_values), 1.0)


def vectors_held(n_classes: int) -> int:
    """Return about how many vectors of length p the fit holds at once."""
    return 60 + 12 * len(class_contrasts(np.ones(n_classes)))


def _leaders(view: View) -> NDArray:
    largest = np.minimum(np.abs(view.correlations).max(axis=0), 1 - 1e-12)
    surprise = -view.dof * np.log1p(-(largest**2)) - 2 * np.log(view.training.multiplicity)
    return view.Z.leading(surprise, LEADERS)
