import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from adalda import AdaLDA, Preparer, Workflow, evaluate
from adalda.evaluation import Cohort, CrossValidation, LeaveOneBatchOut, SeparateTest

SITES = {"site": np.arange(60) % 3}


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ((20, 20, 1), {}, "3 samples in each class, but 'c' has 1"),
        ((20, 2), {}, "'b' has 2. Leave such a class out"),
        ((20, 4), {"scheme": CrossValidation(10)}, "'b' has 4. Use 4 folds"),
        ((20, 20), {"groups": np.r_[0:20, [20] * 10, [21] * 10]}, "3 groups .* 'b' has 2"),
        ((20, 3), {"positive": "b", "specificity": 0.9}, "within each training fold.*'b' has 2"),
        ((20,), {}, "only 1 class"),
        ((20, 20), {"positive": "x"}, "no class 'x'"),
        ((20, 20), {"specificity": 0.9}, "positive class"),
        ((20, 20), {"positive": "a", "prevalence": 5}, "prevalence must be"),
        ((20, 20, 20), {"positive": "a", "specificity": 0.9}, "two classes"),
        ((20, 20), {"clinical": ["age"]}, "no column 'age'"),
        ((20, 20), {"permutations": -1}, "negative"),
        ((20, 20), {"groups": [1, 2]}, "each of 40 samples"),
        ((20, 20), {"groups": [None, *range(39)]}, "groups is empty in rows '0'"),
    ],
)
def test_a_bad_design_is_refused_before_any_fit(draw, spy, sizes, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(spy, *draw(sizes), **options)
    assert not spy.fits


def test_the_default_number_of_folds_follows_a_small_class(draw, spy):
    assert "3-fold" in evaluate(spy, *draw((20, 3))).setting.scheme


def test_each_batch_gets_the_error_of_a_fit_on_the_others(draw):
    X, y = draw(shift=1.0)
    lda = LinearDiscriminantAnalysis()
    result = evaluate(lda, Cohort.of(X, y, covariates=SITES), scheme=LeaveOneBatchOut("site"))
    assert list(result.error_by_batch) == ["0", "1", "2"]
    for site, error in result.error_by_batch.items():
        out = SITES["site"] == int(site)
        assert error.value == pytest.approx(1 - lda.fit(X[~out], y[~out]).score(X[out], y[out]))


def test_a_class_that_lives_in_one_batch_is_named(draw, spy):
    X, y = draw()
    cohort = Cohort.of(X, y, covariates={"site": np.where(y == "b", "Oslo", SITES["site"])})
    with pytest.raises(ValueError, match="Without 'Oslo' of 'site', the class 'b' has 0 samples"):
        evaluate(spy, cohort, scheme=LeaveOneBatchOut("site"))


def test_a_batch_that_is_left_out_is_aligned_only_when_told(draw):
    X, y = draw(shift=2)
    frame = pd.DataFrame(X + 10 * SITES["site"][:, None]).add_prefix("g").assign(**SITES)
    workflow = Workflow(Preparer(log=False, batch="site"), AdaLDA())
    as_it_is = evaluate(workflow, frame, y, scheme=LeaveOneBatchOut("site"))
    assert as_it_is.transfer.moved.error.value < as_it_is.error.value
    result = evaluate(workflow, frame, y, scheme=LeaveOneBatchOut("site", "center"))
    assert result.error.value < 0.15
    assert result.setting.n_features == 20


def test_folds_accept_a_batch_of_one_sample_as_fit_does(draw):
    X, y = draw(shift=2)
    cohort = Cohort.of(X, y, covariates={"site": np.r_[9, SITES["site"][1:]]})
    assert evaluate(Workflow(Preparer(batch="site"), AdaLDA()), cohort).error.value < 0.15


def test_a_test_set_must_be_separate_and_have_known_classes(draw, spy):
    (X, y), (Z, _) = draw(), draw(seed=1)
    names = [f"g{j}" for j in range(20)]
    training = Cohort.of(X, y, np.arange(60), feature_names=names)
    leaked = np.vstack([Z[:59], X[:1]])[:, ::-1]
    for test, message in [
        (Cohort.of(leaked, y, feature_names=names[::-1]), "repeats training samples: '59'"),
        (Cohort.of(Z, y, np.arange(59, 119)), "share '59'"),
        (Cohort.of(Z, np.where(y == "a", "z", y)), "the class 'z'"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(spy, training, scheme=SeparateTest(test))
    assert not spy.fits


def test_a_test_set_may_lack_a_class(draw):
    (X, y), (Z, _) = draw((20, 20, 20), shift=3), draw((20, 20, 20), shift=3, seed=1)
    result = evaluate(AdaLDA(), X, y, scheme=SeparateTest(Cohort.of(Z[20:], y[20:])))
    assert list(result.to_dict()["error_by_class"]) == ["b", "c"]
    assert result.auc.value > 0.95
