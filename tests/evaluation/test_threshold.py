import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import precision_score, recall_score

from adalda import AdaLDA, evaluate, load
from adalda.evaluation import Cohort, CrossValidation, SeparateTest, learn_threshold
from adalda.evaluation.threshold import choose_threshold


@pytest.mark.parametrize(("n", "wanted"), [(19, 0.95), (30, 0.8), (200, 0.9)])
def test_a_threshold_reaches_its_specificity_on_average(n, wanted):
    random = np.random.default_rng(0)
    draws = ((random.normal(1, size=n), random.normal(size=n)) for _ in range(1000))
    reached = norm.cdf(logit([choose_threshold(*scores, n, wanted) for scores in draws]))
    assert wanted - 0.005 < reached.mean() < wanted + 1.5 / n


def test_tied_scores_are_not_called_positive():
    assert choose_threshold(np.zeros(10), np.zeros(10), 10, 0.9) > 0.5


def test_rates_and_predictive_values_at_the_default_threshold(draw):
    X, y = draw((40, 20, 20), shift=1.0)
    lda, once = LinearDiscriminantAnalysis(), CrossValidation(repeats=1)
    result = evaluate(lda, X, y, scheme=once, positive="b")
    point, cases, called = result.operating_point, y == "b", result.held_out.calls[0] == 1
    sensitivity, specificity = recall_score(cases, called), recall_score(~cases, ~called)
    assert (point.sensitivity.value, point.specificity.value) == (sensitivity, specificity)
    assert point.ppv.value == pytest.approx(precision_score(cases, called))
    assert point.npv.value == pytest.approx(precision_score(~cases, ~called))

    rare = evaluate(lda, X, y, scheme=once, positive="b", prevalence=0.01).operating_point.ppv
    assert rare.value == pytest.approx(sensitivity / (sensitivity + 99 * (1 - specificity)))
    assert rare.low < rare.value < rare.high


@pytest.mark.parametrize("positive", ["a", "b"])
def test_the_saved_model_makes_the_calls_that_were_measured(draw, tmp_path, positive):
    (X, y), (Z, truth) = draw((150, 150), shift=0.7), draw((1000, 1000), shift=0.7, seed=1)
    wishes = {"positive": positive, "specificity": 0.95}
    result = evaluate(AdaLDA(), X, y, scheme=SeparateTest(Cohort.of(Z, truth)), **wishes)
    result.model.save(tmp_path / "model.json")
    calls = load(tmp_path / "model.json").predict(Z)
    specificity = np.mean(calls[truth != positive] != positive)
    assert specificity == pytest.approx(result.operating_point.specificity.value)
    assert specificity == pytest.approx(0.95, abs=0.035)
    assert np.mean(calls != truth) == pytest.approx(result.error.value)
    assert learn_threshold(AdaLDA(), Cohort.of(X, y), **wishes) == result.operating_point.threshold


def test_a_numeric_class_is_found_by_its_value(draw):
    X, y = draw()
    result = evaluate(AdaLDA(), X, (y == "a") * 1.0, positive=0, specificity=0.8)
    assert result.model.threshold.positive == 0


def test_too_few_negatives_for_the_specificity_are_pointed_out(draw):
    with pytest.warns(UserWarning, match="9 negatives .* 90% at most"):
        learn_threshold(AdaLDA(), Cohort.of(*draw((9, 30))), positive="b", specificity=0.99)
