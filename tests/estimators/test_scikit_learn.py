import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from adalda import ADAM, LPD, LPDCV, AdaLDA, FactorAdaLDA, load


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks([AdaLDA(), ADAM(), LPD(), LPDCV(), FactorAdaLDA()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_every_output_comes_from_the_coefficients(kind, draw, classes):
    X, y = draw(n=30 * classes, classes=classes)
    model, (new, truth) = kind().fit(X, y), draw(n=200, classes=classes, seed=1)
    scores = new @ model.coef_.T + model.intercept_
    logits = np.c_[np.zeros(len(new)), scores] if classes == 2 else scores
    np.testing.assert_allclose(model.predict_proba(new), softmax(logits, axis=1), atol=1e-9)
    np.testing.assert_allclose(model.decision_function(new), scores.squeeze(), atol=1e-9)
    assert (model.predict(new) == logits.argmax(axis=1)).all()
    assert model.score(new, truth) > 0.75
    np.testing.assert_array_equal(model.transform(new), new[:, model.coef_.any(axis=0)])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_give_names_and_refuse_shuffled_columns(kind, draw, frame):
    X, y = draw(p=30)
    table = frame({f"gene{j}": X[:, j] for j in range(30)})
    model = kind().fit(table, np.array(["ill", "well"])[y])
    assert "gene0" in model.selected_features_
    np.testing.assert_allclose(model.coef_, kind().fit(X, y).coef_, atol=1e-6)
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[list(table.columns)[::-1]])


@pytest.mark.parametrize("names", [[False, True], [-1, 7], [0.0, 1.0], ["NA", "None"]])
def test_any_label_type(kind, draw, names):
    X, y = draw(p=20)
    for labels in np.array(names)[y], pd.Series(names, dtype="category")[y]:
        assert np.mean(kind().fit(X, labels).predict(X) == np.asarray(labels)) > 0.8


def test_saved_and_pickled_models_agree(kind, draw, tmp_path):
    X, y = draw(classes=3)
    model = kind().fit(X, y)
    model.save(tmp_path / "model.json")
    for copy in load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_allclose(copy.predict_proba(X), model.predict_proba(X), atol=1e-12)


def test_search_and_selection(draw):
    X, y = draw()
    pipeline = make_pipeline(StandardScaler(), LPD())
    search = GridSearchCV(pipeline, {"lpd__tolerance": [50.0, 0.8]}, cv=3)
    with pytest.warns(UserWarning, match="No signal"):
        assert search.fit(X, y).best_params_ == {"lpd__tolerance": 0.8}
    assert SelectFromModel(AdaLDA()).fit(X, y).get_support()[:5].sum() >= 4


def test_priors_shift_the_log_odds(kind, draw):
    X, y = draw()
    options = {"tolerances": [0.8]} if kind is LPDCV else {}
    even = kind(priors="equal", **options).fit(X, y)
    for priors in [0.9, 0.1], {0: 9, 1: 1}:
        rare = kind(priors=priors, **options).fit(X, y)
        np.testing.assert_allclose(even.decision_function(X) - rare.decision_function(X), np.log(9))
