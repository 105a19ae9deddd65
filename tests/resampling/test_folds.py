import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from adalda.resampling.folds import stratified_folds


def partition(folds):
    return frozenset(frozenset(test.tolist()) for _, test in folds)


@given(st.lists(st.integers(5, 30), min_size=2, max_size=4), st.integers(0, 99))
def test_each_class_is_spread_evenly(sizes, seed):
    y = np.repeat(np.arange(len(sizes)), sizes)
    folds = stratified_folds(y, 5, seed=seed)
    counts = np.array([np.bincount(y[test]) for _, test in folds])
    assert np.ptp(counts, axis=0).max() <= 1
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))


@given(st.lists(st.integers(1, 40), min_size=10, max_size=40), st.integers(0, 99))
def test_every_grouped_fold_has_every_class_and_whole_groups(sizes, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    folds = stratified_folds(groups % 2, 5, groups, seed=seed)
    assert len(folds) == 5
    for train, test in folds:
        assert set(groups[test] % 2) == {0, 1}
        assert set(groups[test]).isdisjoint(groups[train])


def test_donors_of_unequal_size_are_split_anew_in_each_repeat_and_for_each_seed():
    groups = np.repeat(np.arange(20), np.arange(20) + 3)
    y = groups % 2
    folds = stratified_folds(y, 5, groups, n_repeats=10)
    assert len({partition(folds[start : start + 5]) for start in range(0, 50, 5)}) == 10
    assert len({partition(stratified_folds(y, 5, groups, seed=seed)) for seed in range(10)}) == 10
    assert np.mean([abs(y[test].mean() - y.mean()) for _, test in folds]) < 0.07
