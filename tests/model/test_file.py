import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.pipeline import make_pipeline

import adalda
from adalda import Model, Preparer, load
from adalda.model.file import VERSION
from tests.lab import make_study, measurements

FIRST = Path(__file__).parent / "version_1" / "by_hand.json"
NEW = pd.DataFrame({"b": [40.0, 8], "ref": [4.0, 16], "a": [16.0, 64], "age": [60, 45]})


@pytest.fixture(params=["first", "current"])
def saved(request, tmp_path):
    """One model in the first format, and in today's."""
    load(FIRST).save(current := tmp_path / "current.json")
    return FIRST if request.param == "first" else current


def test_a_file_of_each_version_scores_as_the_manual_says(saved):
    model = load(saved)
    x = np.log2(NEW[["a", "b"]].div(NEW["ref"] / 2**3, axis=0)).to_numpy()
    x = x - np.outer(NEW["age"] - 50, [0.01, 0.0])
    x[:, 1] = np.arcsinh(x[:, 1] / 2)
    assert_allclose(model.predict_proba(NEW)[:, 1], expit(x @ [1.5, -2.0] - 4))
    assert model.predict(NEW).tolist() == ["control", "case"]


@pytest.mark.parametrize("name", ["FactorAdaLDA", "ADAM"])
@pytest.mark.parametrize("labels", [["a", "β"], [3, 1, 2], [False, True]])
def test_a_saved_pipeline_gives_the_same_probabilities(tmp_path, name, labels):
    X = measurements(make_study(n=60))
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1).assign(plate=["p", "q"] * 30)
    y = np.repeat(labels, 60 // len(labels))
    preparer = Preparer(normalize="median", batch="plate")
    pipeline = make_pipeline(preparer, getattr(adalda, name)()).fit(X, y)
    Model.from_estimator(pipeline).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert len(model.panel)
    assert_allclose(model.predict_proba(X.iloc[:, ::-1]), pipeline.predict_proba(X), atol=1e-12)
    assert_array_equal(model.predict(X), pipeline.predict(X), strict=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', f'"version": {VERSION + 1}', "newer than this release reads .* Upgrade"),
        ('"adalda-model"', '"other"', "not a model file"),
        ('"log": "log2(x)",', "", "the field 'log' is missing"),
        ('"log2(x)"', '"sqrt"', "pseudocount holds the wrong kind"),
        ("[1.5, -2.0]", "[1.5, NaN]", "'weights' does not fit"),
        ("[1.5, -2.0]", "[1.5]", "model.rule.weights"),
        ("\n}", "", "damaged: .* line"),
    ],
)
def test_damage_is_named(tmp_path, old, new, message):
    (path := tmp_path / "m.json").write_text(FIRST.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        load(path)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def test_a_fuzzed_file_is_refused_or_scores_soundly(tmp_path, recwarn, saved):
    text = saved.read_text()
    strays = [None, True, -1, 0, 2, 0.5, 1e308, 1e-320, 10**400, np.nan, "a", [], [[]], [1, 2], {}]
    rng, scored, path = random.Random(0), 0, tmp_path / "m.json"
    for _ in range(1500):
        document = json.loads(text)
        node, key = rng.choice(list(places(document)))
        if rng.random() < 0.15:
            del node[key]
        else:
            node[key] = rng.choice(strays)
        path.write_text(json.dumps(document))
        try:
            probabilities = load(path).predict_proba(NEW.assign(b=[40, np.nan]))
        except ValueError as error:
            message = str(error)
        else:
            assert_allclose(probabilities.sum(axis=1), 1, err_msg=json.dumps(document))
            scored, message = scored + 1, "."
        assert message.endswith("."), document  # Python's and NumPy's own do not.
    assert scored
