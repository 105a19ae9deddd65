import numpy as np
import pandas as pd
import pytest

from adalda import AdaLDA, evaluate
from adalda.evaluation import Cohort, CrossValidation

ONCE = CrossValidation(repeats=1)


def test_a_panel_of_noise_does_not_crowd_out_the_clinical_variables(draw):
    X, y = draw((50, 50), p=500, shift=0)
    age = np.random.default_rng(1).normal(50, 5, 100) + 12 * (y == "b")
    age[:3] = np.nan
    covariates = {"age": age, "sex": ["f", "m", None, "m"] * 24 + ["f", "m", "f", "rare"]}
    cohort = Cohort.of(X, y, covariates=covariates)
    result = evaluate(AdaLDA(scale=0.5), cohort, scheme=ONCE, clinical=["age", "sex"])
    found = result.clinical
    assert found.alone.auc.value > 0.9
    assert found.with_panel.auc.value == pytest.approx(found.alone.auc.value, abs=0.03)
    assert found.gain.low < 0
    assert "is not shown to add" in str(result)


@pytest.mark.parametrize("sizes", [(40, 40), (30, 30, 30)])
def test_a_true_panel_adds_to_an_unrelated_column_of_the_frame(draw, sizes):
    X, y = draw(sizes, shift=2)
    frame = pd.DataFrame(X).add_prefix("g").assign(sex=["f", "m"] * (len(y) // 2))
    result = evaluate(AdaLDA(), frame, y, scheme=ONCE, clinical=["sex"])
    assert result.clinical.alone.auc.value < 0.6 < 0.95 < result.clinical.with_panel.auc.value
    assert "The panel adds to" in str(result)
    assert result.setting.n_features == 20
