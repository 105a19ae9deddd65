from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from adalda import theory


@given(st.integers(0, 10**6), st.integers(1, 8), st.floats(0, 0.6))
def test_min_pair_count_matches_brute_force(seed, p, share):
    rng = np.random.default_rng(seed)
    seen, y = rng.random((30, p)) >= share, rng.permutation(30) % 2
    counts = [
        sum(seen[y == k, i] & seen[y == k, j]) for k, i, j in product([0, 1], range(p), range(p))
    ]
    assert theory.min_pair_count(seen, y) == min(counts)


def test_min_pair_count_finds_a_distant_pair():
    seen = np.ones((12, 3000), dtype=bool)
    seen[:4, 1] = seen[4:8, -1] = False
    assert theory.min_pair_count(seen, np.arange(12) % 2) == 2


def test_each_condition_of_the_model_class():
    model = theory.sparse_model(40, 5, 3.0, "blocks", 0.5)  # Eigenvalues 0.5 and 10.5.
    assert theory.in_model_class(model, s=5, signal=3, eigenvalue_bound=10.5)
    assert theory.in_model_class(model, s=6, signal=1, eigenvalue_bound=11)
    for outside in [(4, 3, 11), (5, 3.1, 11), (5, 0.9, 11), (5, 3, 10)]:
        assert not theory.in_model_class(model, *outside)
    assert not theory.in_model_class(theory.GaussianModel(np.eye(2) / 9, [1, 0]), 1, 2, 8)


def test_mask_class_probability_matches_the_binomial():
    # With one feature, n*_min is the lesser of two binomial counts.
    model, gaps = theory.sparse_model(1, 1), theory.RandomGaps(0.3)
    check = theory.in_mask_class(gaps, model, 40, n0=13, c1=1, draws=1500)
    assert check.probability == pytest.approx(binom.sf(12, 20, 0.7) ** 2, abs=0.04)
    assert check.low < check.probability < check.high


def test_mask_class_is_decided_only_on_evidence():
    model, gaps = theory.sparse_model(20), theory.RandomGaps(0.3)
    assert theory.in_mask_class(gaps, model, 200, n0=40).member is True
    assert theory.in_mask_class(gaps, model, 200, n0=100).member is False
    assert theory.in_mask_class(gaps, model, 200, n0=40, draws=5).member is None


def test_rates():
    np.testing.assert_allclose(theory.excess_risk_rate(5, np.e**4, [20, 200]), [1, 0.1])
    assert theory.l2_rate(5, np.e**4, 80, signal=3) == pytest.approx(1.5)
    with pytest.raises(ValueError, match="s must be between 1 and p"):
        theory.excess_risk_rate(11, 10, 100)
