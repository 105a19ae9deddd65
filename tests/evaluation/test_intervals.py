from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from adalda import AdaLDA, evaluate
from adalda.evaluation import intervals


@given(st.integers(1, 500), st.floats(0, 1))
def test_proportion_is_wilsons(n, share):
    k = round(n * share)
    found = intervals.proportion(k / n, n)
    expected = stats.binomtest(k, n).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-12)


def test_mean_is_students_and_gains_nothing_from_replicates():
    values = np.random.default_rng(0).normal(size=25)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    for copies in (1, 7):
        found = intervals.mean(values.repeat(copies), np.arange(25).repeat(copies), 1.0)
        assert (found.low, found.high) == pytest.approx(expected)


def test_effective_size_is_kishs():
    units = np.arange(60) // 3
    assert intervals.effective_size(units, 0.25) == pytest.approx(60 / (1 + 2 * 0.25))


@pytest.mark.parametrize("shift", [0, 1.5, 3.5])
def test_auc_interval_covers_the_binormal_truth(shift):
    random, truth = np.random.default_rng(0), stats.norm.cdf(shift / np.sqrt(2))
    covered = []
    for _ in range(500):
        auc = (random.normal(shift, size=(12, 1)) > random.normal(size=30)).mean()
        found = intervals.area(auc, np.array([[12, 30], [30, 12]]), False)
        covered.append(found.low <= truth <= found.high)
    assert 0.93 <= np.mean(covered) < 1


def test_a_perfect_auc_keeps_a_width():
    found = intervals.area(1.0, np.array([[7, 7], [7, 7]]), 2.0)
    assert 0.5 < found.low < 0.7
    assert found.high == 1


def test_a_cross_validated_error_may_be_lower_once_all_samples_are_learned_from():
    tested, validated = (intervals.error_rate(0.1, 60, is_cv) for is_cv in (False, True))
    assert tested == intervals.proportion(0.1, 60)
    assert validated.high == tested.high
    assert stats.norm.isf(validated.low) == pytest.approx(1.25**0.5 * stats.norm.isf(tested.low))


@pytest.mark.parametrize("correlation", [-0.6, 0.0, 0.6])
def test_the_design_effect_of_pairs_is_one_plus_their_correlation(correlation):
    random, cells = np.random.default_rng(0), np.arange(8000)
    first = random.random(4000) < 0.5
    outcomes = np.c_[first, first ^ (random.random(4000) > (1 + correlation) / 2)].ravel() * 1.0
    found = intervals.pairing_effect(outcomes, cells % 2, cells, cells // 2)
    assert found == pytest.approx(1 + correlation, abs=0.05)
    assert intervals.pairing_effect(outcomes, cells // 2 % 2, cells // 2, cells // 2) == 1


def test_pairs_that_seldom_err_on_both_sides_have_narrower_intervals():
    random, (subjects, y) = np.random.default_rng(0), np.divmod(np.arange(120), 2)
    X = random.normal(size=(60, 1))[subjects] + random.normal(0, 0.3, (120, 1)) + y[:, None]
    paired = evaluate(AdaLDA(), X, y, subjects, repeats=1, n_jobs=1)
    apart = replace(paired.held_out, units=np.arange(120)).performance()
    for narrow, wide in (paired.error, apart.error), (paired.auc, apart.auc):
        assert narrow.high - narrow.low < 0.9 * (wide.high - wide.low)


def test_a_cross_validated_auc_gains_nothing_from_learning_where_there_is_no_signal():
    sizes = np.full((2, 2), 30)
    assert intervals.area(0.32, sizes, True).high < 0.5
    assert intervals.area(0.7, sizes, True).high > intervals.area(0.7, sizes, False).high + 0.05
