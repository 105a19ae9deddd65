"""Nothing leaks from the held-out samples, and the intervals mean what they say."""

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from adalda import ADAM, AdaLDA, FactorAdaLDA, Preparer, Workflow, evaluate
from adalda.evaluation import Cohort, CrossValidation, LeaveOneBatchOut
from adalda.theory import risk, sparse_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ONCE = CrossValidation(repeats=1)


def assert_chance(results):
    """The mean AUC of ten runs on 30 subjects has a standard error of 0.05."""
    assert np.mean([result.balanced_error.value for result in results]) > 0.42
    assert np.mean([result.auc.value for result in results]) == pytest.approx(0.5, abs=0.12)
    assert sum(result.verdict.beats_chance for result in results) <= 1


@pytest.mark.parametrize(
    "estimator",
    [
        Workflow(Preparer(), FactorAdaLDA()),
        Workflow(Preparer(zero_is_missing=True, normalize="median"), ADAM()),
        Workflow(Preparer(normalize="cpm", batch="batch"), AdaLDA()),
        Workflow(Preparer(normalize=[0, 1], batch="batch", covariates=["age"]), FactorAdaLDA()),
        make_pipeline(SelectKBest(k=10), LogisticRegression(max_iter=1000)),
    ],
)
def test_shuffled_labels_give_chance_whatever_the_preparation(draw, estimator):
    results = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        X, y = draw(p=300, shift=3, seed=seed)
        counts = random.poisson(20 * np.exp(X)) + 0.0
        covariates = {"batch": np.arange(60) % 3, "age": random.normal(50, 10, 60)}
        cohort = Cohort.of(counts, random.permutation(y), covariates=covariates)
        results.append(evaluate(estimator, cohort, scheme=ONCE))
    assert_chance(results)


def test_labels_shuffled_between_subjects_give_chance_only_in_grouped_folds(draw):
    subjects, results = np.arange(30).repeat(4), []
    for seed in range(10):
        X, y = draw((15, 15), p=150, shift=0, seed=seed)
        X = X[subjects] + np.random.default_rng(100 + seed).normal(0, 0.3, (120, 150))
        results.append(evaluate(FactorAdaLDA(), X, y[subjects], subjects, scheme=ONCE))
    assert_chance(results)
    assert evaluate(FactorAdaLDA(), X, y[subjects], False, scheme=ONCE).error.value < 0.2


def test_no_fit_is_asked_about_a_subject_that_it_saw(draw, spy):
    X, y = draw()
    X[:, 0] = subjects = np.arange(60) % 20  # Each has both classes, and spans the batches.
    covariates = {"site": np.arange(60) // 4 % 7, "age": X[:, 1]}
    cohort = Cohort.of(X, y, subjects, covariates=covariates)
    wishes = {"positive": "b", "specificity": 0.8, "clinical": ["age"], "permutations": 2}
    for scheme in (CrossValidation(), LeaveOneBatchOut("site")):
        evaluate(spy, cohort, scheme=scheme, **wishes)
    assert len(spy.questions) > 100
    assert not any(seen & asked for seen, asked in spy.questions)


def test_a_samples_own_label_cannot_change_its_call(draw):
    X, y = draw(shift=1.0)
    sites = np.arange(60) % 3
    flipped = np.where(sites == 0, np.where(y == "a", "b", "a"), y)
    first, second = (
        evaluate(
            Workflow(Preparer(normalize="median"), AdaLDA()),
            Cohort.of(X, labels, covariates={"site": sites}),
            scheme=LeaveOneBatchOut("site"),
            positive="b",
            specificity=0.9,
        ).held_out
        for labels in (y, flipped)
    )
    assert (first.probabilities == second.probabilities)[:, sites == 0].all()
    assert (first.calls == second.calls)[:, sites == 0].all()
    assert (first.calls != second.calls)[:, sites != 0].any()


def test_exact_duplicates_are_named_and_held_out_together(draw, spy):
    X, y = draw((10, 10))
    X[3, 5] = np.nan
    result = evaluate(spy, np.vstack([X, X]), np.tile(y, 2))
    assert not any(seen & asked for seen, asked in spy.questions)
    assert result.copies == tuple((str(i), str(i + 20)) for i in range(20))
    assert "'0 = 20'" in result.verdict.cautions[-1]


def test_rows_that_agree_by_chance_are_no_duplicates(spy):
    X = np.random.default_rng(0).integers(0, 2, (40, 3))
    assert evaluate(spy, X, np.arange(40) % 2).copies == ()


@pytest.mark.parametrize("distance", [1.0, 3.0])
def test_the_interval_covers_the_fitted_models_true_error(distance):
    truth, covered = sparse_model(p=100, s=5, distance=distance), []
    for seed in range(40):
        X, y = truth.sample(60, seed)
        fitted, error = AdaLDA().fit(X, y), evaluate(AdaLDA(), X, y, n_jobs=1).error
        covered.append(error.low <= risk(truth, fitted.coef_, fitted.intercept_) <= error.high)
    assert np.mean(covered) >= 0.9
