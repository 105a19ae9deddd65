import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier

from adalda import Preparer, Workflow, evaluate
from adalda.evaluation import Cohort


def signs(X, y, groups=None, normalize=None, **covariates):
    workflow = Workflow(Preparer(normalize=normalize), DummyClassifier())
    result = evaluate(workflow, Cohort.of(X, y, groups, covariates=covariates), n_jobs=1)
    return {found.name: found for found in result.associations}


def suspects(*args, **kwargs):
    return {name for name, found in signs(*args, **kwargs).items() if found.suspect}


def test_dilution_is_a_sign_until_it_is_normalised(draw):
    X, y = draw(p=200)
    diluted = 1000 * np.exp2(X) * np.where(y == "a", 1, 0.6)[:, None]
    assert suspects(diluted, y) == {"Total signal"}
    assert not suspects(diluted, y, normalize="median")


def test_a_few_markers_are_no_sign(draw):
    assert not suspects(*draw((100, 100), p=40, shift=3))
    X, y = draw((100, 100), p=300, shift=6)
    X[y == "a", 9] = np.nan
    assert not suspects(X, y)


def test_gaps_that_follow_the_class_are_a_sign(draw):
    X, y = draw(p=200, shift=0)
    X[np.random.default_rng(1).random(X.shape) < np.where(y == "a", 0.1, 0.2)[:, None]] = np.nan
    assert suspects(X, y) == {"Share of missing values"}


def test_covariates_are_tested_by_their_kind(draw):
    X, y = draw(shift=0)
    age = np.random.default_rng(1).normal(size=60) + 1.5 * (y == "a")
    plate = np.repeat([1, 3, 2], [15, 20, 25])  # Its mean is much the same in both classes.
    found = signs(X, y, age=age, plate=plate, sex=["f", "m"] * 30, id=[f"s{i}" for i in range(60)])
    assert {name for name in found if found[name].suspect} == {"age", "plate"}
    assert "id" not in found
    assert found["age"].p_value == pytest.approx(stats.kruskal(age[:30], age[30:]).pvalue)
    table = stats.contingency.crosstab(plate, y).count
    assert found["plate"].p_value == pytest.approx(stats.chi2_contingency(table).pvalue)
    assert found["plate"].strength == pytest.approx(stats.contingency.association(table) ** 2)


def test_replicates_do_not_make_a_chance_imbalance_a_sign(draw):
    X, y = draw((60, 60), shift=0)
    sex = np.repeat(list("ffffmmffmmmm"), 10)
    assert suspects(X, y, sex=sex) == {"sex"}
    assert not suspects(X, y, np.arange(120) // 10, sex=sex)


@pytest.mark.parametrize(("name", "restates"), [("finding", True), ("batch", False)])
def test_a_column_that_spells_the_class_restates_it_unless_it_is_a_batch(draw, name, restates):
    X, y = draw()
    y = np.where(y == "a", "tumor", "normal")
    found = signs(X, y, **{name: np.char.add(y, "_2")})[name]
    assert (found.suspect, found.restates_label) == (True, restates)
