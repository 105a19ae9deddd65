import numpy as np
import pytest
from numpy.testing import assert_allclose

from adalda.methods.moderation import moderated


@pytest.mark.parametrize(("typical", "prior_dof"), [(0.1, 3), (30, 8)])
def test_variances_are_the_posterior_ones_under_the_true_prior(typical, prior_dof):
    rng, dof = np.random.default_rng(0), np.full(100_000, 4.0)
    true = typical * prior_dof / rng.chisquare(prior_dof, len(dof))
    variances = true * rng.chisquare(dof) / dof
    shrunk, total_dof = moderated(variances, dof)
    assert_allclose(total_dof, dof + prior_dof, rtol=0.03)
    assert_allclose(shrunk, (dof * variances + prior_dof * typical) / (dof + prior_dof), rtol=0.03)


@pytest.mark.parametrize(("count", "added"), [(100, 50), (5, 0)])
def test_equal_variances_add_finite_degrees_of_freedom_and_a_few_add_none(count, added):
    assert_allclose(moderated(np.ones(count), np.full(count, 4.0))[1], 4 + added)
