import numpy as np
import pandas as pd
import pytest

from adalda import AdaLDA, FactorAdaLDA, evaluate
from adalda.evaluation import CrossValidation
from adalda.evaluation.panel import closest_features
from adalda.resampling.folds import stratified_folds


@pytest.mark.parametrize("share_missing", [0, 0.05])
def test_substitutes_are_pandas_strongest_correlations_across_blocks(share_missing):
    random = np.random.default_rng(0)
    X = 1e9 + random.normal(size=(60, 5000))
    X[:, 4500], X[:, 9] = 2e9 - X[:, 1], 1e9
    X[random.random(X.shape) < share_missing] = np.nan
    frame = pd.DataFrame(np.delete(X, 9, axis=1), columns=np.delete(np.arange(5000), 9))
    [found] = closest_features(X[:, [1]], X, [1])
    r = frame.drop(columns=1).corrwith(frame[1])
    assert dict(found) == pytest.approx(r[r.abs().nlargest(3).index].to_dict(), abs=1e-6)
    assert found[0] == (4500, pytest.approx(-1))


def test_frequencies_count_the_folds_that_chose_each_feature(draw):
    X, y = draw(p=50, shift=1.0)
    counts = np.zeros(50)
    for train, _ in stratified_folds(y, 5, None, 3):
        counts[AdaLDA().fit(X[train], y[train]).support_] += 1
    result = evaluate(AdaLDA(), X, y)
    assert result.selection_frequency == {f"x{j}": counts[j] / 15 for j in counts.nonzero()[0]}
    assert all(f.frequency == counts[int(f.name[1:])] / 15 for f in result.panel.features)


def test_the_panel_gives_direction_and_share_missing(draw):
    X, y = draw(shift=1.0)
    X[:, 5] -= 4 * (y == "b")
    X[::10, 5] = np.nan
    panel = evaluate(FactorAdaLDA(missing="random"), X, y, scheme=CrossValidation(3, 1)).panel
    first = panel.features[0]
    assert (first.name, first.favours, first.higher_in) == ("x5", "a", "a")
    assert (first.frequency, first.missing) == (1, 0.1)
    expected = (X[:, 5] - np.nanmean(X[:, 5])) / np.nanstd(X[:, 5])
    assert panel.values[:, 0] == pytest.approx(expected, nan_ok=True)


def test_error_against_size_is_that_of_each_folds_cut_panel(draw):
    X, y = draw((40, 40), shift=1.3)
    result = evaluate(FactorAdaLDA(), X, y, scheme=CrossValidation(4, 1))
    accuracies = [
        FactorAdaLDA().fit(X[train], y[train]).truncated(1).score(X[test], y[test])
        for train, test in stratified_folds(y, 4)
    ]
    first, *_, last = result.error_by_size.values()
    assert first.value == pytest.approx(1 - np.mean(accuracies))
    assert last == result.error


def test_no_panel_is_said_to_be_smaller_than_its_forced_features(draw):
    result = evaluate(FactorAdaLDA(forced=[7, 8, 9]), *draw(), scheme=CrossValidation(3, 1))
    assert min(result.error_by_size) >= 3
