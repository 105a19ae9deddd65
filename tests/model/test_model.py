import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit

from adalda.data.features import Features
from adalda.model import Model
from adalda.model.panel import as_table, panel_rows
from adalda.prepare import Normalization, Preparation
from tests.lab import make_rule

NAMES = list("abcdef")
WEIGHTS = np.array([1.0, -2.0, 0.5])
MODEL = Model(
    ("no", "yes"), 6, Features.at([0, 2, 3], NAMES), make_rule([[0] * 3, WEIGHTS], [0, 0])
)
DATA = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 6)), columns=NAMES).rename(index=str)
EXPECTED = expit(DATA[["a", "c", "d"]] @ WEIGHTS)


@pytest.mark.parametrize(
    "X",
    [
        DATA.to_numpy(),
        DATA.to_numpy().tolist(),
        sparse.coo_array(DATA),
        DATA.iloc[:, ::-1].assign(remark="text"),
        DATA[["d", "c", "a"]],
        pl.from_pandas(DATA.iloc[:, ::-1]),
        anndata.AnnData(DATA.iloc[:, ::-1]),
    ],
)
def test_frames_match_by_name_and_arrays_by_position(X):
    assert_allclose(MODEL.predict_proba(X)[:, 1], EXPECTED)
    assert_allclose(expit(MODEL.decision_function(X)), EXPECTED)
    assert MODEL.predict(X).tolist() == np.where(EXPECTED > 0.5, "yes", "no").tolist()


def test_what_cannot_be_matched_is_refused():
    with pytest.raises(ValueError, match="needs all 6"):
        MODEL.predict(DATA.to_numpy()[:, :5])
    with pytest.raises(ValueError, match=r"lacks 2 of the 3 .* 'a', 'c'"):
        MODEL.predict(DATA[["d"]])
    with pytest.raises(ValueError, match="'a' more than once"):
        MODEL.predict(DATA.rename(columns={"b": "a"}))
    with pytest.raises(ValueError, match="'c': a value is infinite"):
        MODEL.predict(DATA.assign(c=np.inf))


def test_an_absent_feature_is_a_gap_and_is_named():
    with pytest.warns(UserWarning, match="'c'. They count as gaps"):
        probabilities = MODEL.predict_proba(DATA.drop(columns="c"))
    assert_allclose(probabilities[:, 1], expit(DATA["a"] + DATA["d"] / 2))


def test_contributions_add_up_to_the_log_odds_of_the_call():
    result = MODEL.assess(DATA)
    assert_allclose(result.contributions.sum(axis=1), np.abs(result.decision))


def test_a_threshold_moves_the_calls_but_not_the_probabilities():
    cautious = MODEL.with_threshold("yes", 0.9)
    assert_allclose(cautious.predict_proba(DATA), MODEL.predict_proba(DATA))
    assert (cautious.predict(DATA) == "yes").tolist() == (EXPECTED >= 0.9).tolist()
    assert (cautious.decision_function(DATA) > 0).tolist() == (EXPECTED >= 0.9).tolist()


def test_a_normalisation_allows_for_a_few_absent_features_only():
    step = Normalization("reference", True, False, Features.at(range(6), NAMES), np.arange(6.0))
    model = Model(MODEL.classes, 6, MODEL.panel, MODEL.rule, Preparation((step,)))
    with pytest.warns(UserWarning, match="normalisation reads: 'b'"):
        probabilities = model.predict_proba(DATA.drop(columns="b"))
    sizes = (DATA - np.arange(6)).drop(columns="b").mean(axis=1)
    assert_allclose(probabilities, MODEL.predict_proba(DATA.sub(sizes, axis=0)))
    with pytest.raises(ValueError, match="normalisation reads: 'b', 'e', 'f'"):
        model.predict(DATA[["a", "c", "d"]])


def test_the_panel_is_listed_by_effect():
    assert as_table(panel_rows(MODEL)) == (
        ["feature", "favours", "effect", "weight"],
        [["c", "no", 2, -2], ["a", "yes", 1, 1], ["d", "yes", 0.5, 0.5]],
    )
