import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from adalda import AdaLDA, compare, theory
from adalda.baselines.logistic import PenalizedLogistic
from adalda.evaluation import CrossValidation
from adalda.resampling.folds import stratified_folds

ONCE = {"scheme": CrossValidation(repeats=1), "n_jobs": 1}
X, Y = theory.sparse_model(100, 3).sample(80)


class NeedsFirstSample(AdaLDA):
    def fit(self, rows, y):
        if not (rows[0] == X[0]).all():
            raise RuntimeError("it is gone")
        return super().fit(rows, y)


def test_errors_match_scikit_learns_cross_validation():
    methods = {"ours": AdaLDA(), "twin": "adam", "chance": DummyClassifier()}
    ours, twin, chance = compare(X, Y, methods=methods, **ONCE).summary.itertuples()
    wrong = cross_val_predict(AdaLDA(), X, Y, cv=stratified_folds(Y, 5)) != Y
    assert ours.error == pytest.approx(wrong.mean())
    assert chance.difference == pytest.approx(0.5 - wrong.mean())
    assert [ours.verdict, twin.verdict, chance.verdict] == [
        "reference",
        "within the noise",
        "worse",
    ]
    assert twin.difference_low < twin.difference == 0 < twin.difference_high
    assert 0 < ours.panel < 50


def test_equally_good_methods_are_seldom_told_apart():
    def on(columns):
        half = make_column_transformer(("passthrough", columns))
        return make_pipeline(half, LinearDiscriminantAnalysis())

    model = theory.GaussianModel(np.eye(10), np.full(10, 0.4))
    methods = {"left": on(slice(0, 5)), "right": on(slice(5, 10))}
    results = [compare(*model.sample(60, seed), methods=methods, **ONCE) for seed in range(40)]
    assert sum(result.summary["verdict"][1] != "within the noise" for result in results) <= 2


def test_a_method_that_fails_on_one_fold_has_no_figures():
    result = compare(X, Y, methods={"flaky": NeedsFirstSample(), "sound": "adalda"}, **ONCE)
    assert list(result.summary["verdict"]) == ["failed", "reference"]
    assert result.summary.iloc[0].drop(["method", "verdict"]).isna().all()
    assert list(result.runs["failure"]).count("it is gone") == 1
    assert result.reference == "sound"


def test_an_interrupted_comparison_keeps_the_finished_methods():
    def interrupt(rows, total):
        if len(rows) == 7:
            raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="Stopped after 7 of 10"):
        result = compare(X, Y, methods=["adalda", "independence"], progress=interrupt, **ONCE)
    assert list(result.summary["verdict"]) == ["reference", "unfinished"]
    assert len(result.runs) == 7


def test_gaps_are_imputed_only_for_methods_that_refuse_them():
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
    gappy[:, 5] = np.nan
    result = compare(gappy, Y, methods=["adam", "adalda", "lasso"], **ONCE)
    assert result.imputed == ("adalda", "lasso")
    assert (result.summary["error"] < 0.3).all()


def test_groups_are_kept_whole():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 3)
    repeated = rng.normal(size=(40, 20))[groups] + rng.normal(0, 0.1, (120, 20))
    methods = {"nearest": KNeighborsClassifier(1)}
    leaky, grouped = (
        compare(repeated, groups % 2, g, methods=methods, **ONCE).summary["error"][0]
        for g in (False, groups)
    )
    assert leaky < 0.1 < 0.3 < grouped


@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_logistic_coefficients_are_the_rule_in_the_units_of_x(penalty):
    shifted = X * np.geomspace(0.01, 100, 100) + 7
    fitted = PenalizedLogistic(penalty).fit(shifted, Y)
    log_odds = np.diff(np.log(fitted.predict_proba(shifted))).ravel()
    np.testing.assert_allclose(shifted @ fitted.coef_[0] + fitted.intercept_, log_odds, atol=1e-6)
    assert (np.count_nonzero(fitted.coef_) < 50) == (penalty == "lasso")
    assert PenalizedLogistic(penalty).fit(X, np.arange(80) % 3).coef_.shape == (3, 100)
