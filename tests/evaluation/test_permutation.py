from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB

from adalda import Study, evaluate
from adalda.evaluation import Cohort, CrossValidation, SeparateTest
from adalda.evaluation.permutation import shuffle_labels


@given(st.integers(0, 1000))
def test_a_shuffle_keeps_the_design(seed):
    random = np.random.default_rng(seed)
    units = np.arange(24).repeat(random.integers(2, 5, 24))
    y, strata = units % 2, units % 3
    first = np.unique(units, return_index=True)[1]
    y[first[:6]] = 2  # Six units have mixed labels.
    shuffled = shuffle_labels(y, units, strata, random)
    assert (shuffled != y).any()
    for unit in range(6):
        assert sorted(shuffled[units == unit]) == sorted(y[units == unit])
    assert (shuffled == shuffled[first][units])[units >= 6].all()
    for stratum in range(3):
        traders = first[6 + stratum :: 3]
        assert sorted(shuffled[traders]) == sorted(y[traders])


@pytest.mark.parametrize("separate", [False, True])
def test_a_signal_gets_the_least_p_value(draw, separate):
    scheme = SeparateTest(Cohort.of(*draw(seed=1))) if separate else None
    result = evaluate(GaussianNB(), *draw(), scheme=scheme, permutations=19)
    assert result.permutation.p_value == 0.05
    assert np.mean(result.permutation.shuffled_aucs) == pytest.approx(0.5, abs=0.06)
    assert "p = 0.05" in str(result)


def test_p_values_are_spread_evenly_without_a_signal(draw):
    options = {"scheme": CrossValidation(2, 1), "permutations": 4, "n_jobs": 1}
    results = (evaluate(GaussianNB(), *draw(shift=0, seed=s), **options) for s in range(30))
    p_values = [result.permutation.p_value for result in results]
    assert np.mean(p_values) == pytest.approx(0.6, abs=0.12)
    assert set(p_values) == {0.2, 0.4, 0.6, 0.8, 1.0}


def test_too_few_shuffles_do_not_overturn_the_verdict(draw):
    assert evaluate(GaussianNB(), *draw(), permutations=3).verdict.beats_chance


@pytest.mark.parametrize(("shuffles", "beats_chance"), [(0, False), (3, False), (19, True)])
def test_only_enough_shuffles_settle_mixed_evidence(draw, shuffles, beats_chance):
    study = Study.from_arrays(*draw())
    result = evaluate(study, folds=2, repeats=1, permutations=shuffles, n_jobs=1)
    verdict = replace(result, model=replace(result.model, p_value=0.5)).verdict
    assert verdict.beats_chance is beats_chance
    assert ("mixed" in verdict.headline) is not beats_chance


def test_a_test_set_of_one_class_does_not_beat_its_shuffles(draw):
    test = Cohort.of(*draw(seed=1)).with_samples(np.arange(30))
    result = evaluate(GaussianNB(), *draw(), test=test, permutations=19)
    assert result.permutation.p_value == 1
    assert not result.verdict.beats_chance
    assert result.verdict.headline.startswith("The test set has one class")
