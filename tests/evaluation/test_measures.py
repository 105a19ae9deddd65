import json
from threading import Event

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from adalda import AdaLDA, Preparer, evaluate
from adalda.evaluation import Cohort, CrossValidation, SeparateTest, trials
from adalda.evaluation.description import Description
from adalda.resampling import runner
from adalda.resampling.folds import stratified_folds

LDA = LinearDiscriminantAnalysis


@pytest.mark.parametrize("sizes", [(40, 20), (30, 20, 15)])
def test_measures_are_scikit_learns_averaged_over_repeats(draw, sizes):
    X, y = draw(sizes, shift=1.0)
    result = evaluate(LDA(), X, y, seed=3)
    folds, classes, expected, tables = stratified_folds(y, 5, None, 3, 3), np.unique(y), [], []
    for start in (0, 5, 10):
        p = cross_val_predict(LDA(), X, y, cv=folds[start : start + 5], method="predict_proba")
        calls = classes[p.argmax(axis=1)]
        tables.append(metrics.confusion_matrix(y, calls))
        expected.append(
            [
                metrics.zero_one_loss(y, calls),
                1 - metrics.balanced_accuracy_score(y, calls),
                metrics.roc_auc_score(y[:, None] == classes, p),
                metrics.log_loss(y, p),
            ]
        )
    found = [result.error, result.balanced_error, result.auc, result.log_loss]
    assert [e.value for e in found] == pytest.approx(np.mean(expected, axis=0))
    assert all(e.low < e.value < e.high for e in found)
    assert result.held_out.confusion() == pytest.approx(np.mean(tables, axis=0))


def test_repeats_do_not_narrow_the_interval(draw):
    X, y = draw(shift=1.0)
    once, often = (evaluate(LDA(), X, y, scheme=CrossValidation(5, r)).error for r in (1, 20))
    assert often.high - often.low == pytest.approx(once.high - once.low, rel=0.15)


def test_replicates_do_not_narrow_the_interval(draw):
    X, y = draw(shift=1.0)
    replicates = X.repeat(5, axis=0) + np.random.default_rng(1).normal(0, 0.01, (300, 20))
    single = evaluate(LDA(), X, y).error
    grouped = evaluate(LDA(), replicates, y.repeat(5), np.arange(60).repeat(5)).error
    assert grouped.high - grouped.low == pytest.approx(single.high - single.low, rel=0.15)


def test_a_rule_that_gives_the_priors_has_an_auc_of_one_half_in_uneven_folds(draw):
    result = evaluate(DummyClassifier(), *draw((13, 8)))
    assert result.auc.value == 0.5
    assert "no better than chance" in result.verdict.headline


def test_six_perfectly_classified_samples_prove_nothing(draw):
    result = evaluate(LDA(), *draw((3, 3), p=3, shift=50))
    assert result.error.value == 0
    assert not result.verdict.beats_chance
    assert "too few samples" in result.verdict.headline


def test_a_swapped_label_is_the_first_of_the_always_misclassified(draw):
    X, y = draw(shift=3)
    y[7] = "b"
    names = [f"s{i:03}" for i in range(60)]
    [found] = evaluate(AdaLDA(), pd.DataFrame(X, index=names), y).always_misclassified()
    assert (found["sample"], found["label"], found["called"]) == ("s007", "b", "a")


def test_the_seed_fixes_the_result_on_any_number_of_cores(draw):
    X, y = draw(shift=0.8)
    one, two, other = (
        json.dumps(evaluate(AdaLDA(), X, y, permutations=2, **given).to_dict(), allow_nan=False)
        for given in ({"n_jobs": 1}, {"n_jobs": 2}, {"seed": 1})
    )
    assert one == two != other


def test_what_a_backend_may_be_pickling_is_not_written_to(draw, monkeypatch):
    def run_fits(function, tasks, *others):
        workflow, study = tasks[0][:2]
        before = set(vars(study))
        may_start.set()
        is_done.wait(30)
        assert set(vars(study)) == before
        assert not hasattr(workflow, "estimator_")
        return runner.run_fits(function, tasks, *others)

    def describe(*arguments, of=Description.of):
        may_start.wait(30)
        description = of(*arguments)
        is_done.set()
        return description

    may_start, is_done = Event(), Event()
    monkeypatch.setattr(trials, "run_fits", run_fits)
    monkeypatch.setattr(Description, "of", describe)
    evaluate(AdaLDA(), *draw(), repeats=1, n_jobs=2)


def test_progress_counts_every_fit(draw, spy):
    steps = []
    options = {"positive": "a", "specificity": 0.8, "permutations": 2}
    evaluate(spy, *draw(), **options, progress=lambda *step: steps.append(step))
    assert steps == sorted(steps)
    assert steps[-1] == (len(spy.fits), len(spy.fits)) == (1 + 15 * 6 + 10,) * 2


@pytest.mark.parametrize("kind", ["sparse", "float32", "pandas", "polars", "dask", "anndata"])
def test_every_kind_of_matrix_gives_the_same_result(draw, kind):
    X, y = draw()
    X = np.round(4 * X) * (np.abs(X) > 0.5)
    names = [f"x{j}" for j in range(20)]
    convert = {
        "sparse": sparse.csc_array,
        "float32": np.float32,
        "pandas": lambda X: pd.DataFrame(X, columns=names),
        "polars": lambda X: pytest.importorskip("polars").DataFrame(X, schema=names),
        "dask": lambda X: pytest.importorskip("dask.array").from_array(X, chunks=(30, 20)),
        "anndata": lambda X: pytest.importorskip("anndata").AnnData(X, var={"var_names": names}),
    }[kind]
    pipeline, scheme = make_pipeline(Preparer(), AdaLDA()), CrossValidation(3, 1)
    expected, found = (evaluate(pipeline, data, y, scheme=scheme) for data in (X, convert(X)))
    assert found.held_out.probabilities == pytest.approx(expected.held_out.probabilities, abs=1e-3)
    assert found.selection_frequency == expected.selection_frequency


def test_a_test_set_is_scored_by_the_final_model_and_matched_by_name(draw):
    names = [f"gene{j}" for j in range(20)]
    (X, y), (Z, truth) = draw(), draw((25, 15), seed=1)
    test = Cohort.of(pd.DataFrame(Z, columns=names).iloc[:, ::-1], truth)
    result = evaluate(AdaLDA(), pd.DataFrame(X, columns=names), y, scheme=SeparateTest(test))
    fitted = AdaLDA().fit(X, y)
    assert result.held_out.probabilities[0] == pytest.approx(fitted.predict_proba(Z))
    assert result.error.value == pytest.approx(1 - fitted.score(Z, truth))


def test_another_packages_classifier_is_not_given_a_test_set_in_another_order(draw):
    names = [f"gene{j}" for j in range(20)]
    (X, y), (Z, truth) = draw(), draw(seed=1)
    test = Cohort.of(Z[:, ::-1], truth, feature_names=names[::-1])
    with pytest.raises(ValueError, match="same order"):
        evaluate(LDA(), Cohort.of(X, y, feature_names=names), scheme=SeparateTest(test))


def test_probabilities_that_are_not_numbers_give_no_auc(draw):
    held_out = evaluate(LinearDiscriminantAnalysis(), *draw(), repeats=1).held_out
    held_out.probabilities[0, 0] = np.nan
    assert np.isnan(held_out.auc())
