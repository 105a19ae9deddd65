import numpy as np
import pandas as pd

import adalda


def test_each_figure_comes_with_its_numbers_and_substitutes_are_real(tmp_path):
    rng, y = np.random.default_rng(0), np.arange(90) % 2
    X = rng.normal(size=(90, 60)) + np.outer(y, 1.5 * (np.arange(60) < 3))
    X[:, 3] = X[:, 0] + rng.normal(0, 0.2, 90)
    X[:5, 9] = np.nan
    study = adalda.Study.from_arrays(X, y, batches=np.arange(90) // 30, assays=list("ab") * 30)
    result = adalda.evaluate(study, leave_out="batch", max_features=3)
    names = adalda.write_figures(result, tmp_path / "figures")
    assert {"roc", "volcano", "features", "cohorts", "cohort_effects", "heat_map"} <= set(names)
    for name in names:
        assert (tmp_path / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert "<svg" in (tmp_path / "figures" / f"{name}.svg").read_text("utf-8")
        assert len(pd.read_csv(tmp_path / "figures" / f"{name}.csv"))
    assert pd.read_csv(tmp_path / "figures" / "cohorts.csv").n_samples.tolist() == [30] * 3

    [swap] = [other for feature in result.panel.features for other in feature.substitutes]
    assert swap.name in ("x0", "x3")
    assert swap.cost < 0.02


def test_a_correlate_that_lacks_the_signal_is_no_substitute():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.normal(size=(200, 20))
    X[:, 1] = X[:, 0] + rng.normal(0, 0.2, 200)
    X[:, 0] += 1.5 * y
    result = adalda.evaluate(adalda.Study.from_arrays(X, y), max_features=1, repeats=1)
    assert np.corrcoef(X[:, :2].T)[0, 1] > 0.7
    assert [(own.name, own.substitutes) for own in result.panel.features] == [("x0", ())]


def test_a_feature_called_label_keeps_its_own_column(tmp_path):
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 3)) + np.outer(y, [3, 0, 0])
    study = adalda.Study.from_arrays(X, y, features=["label", "a", "b"])
    adalda.write_figures(adalda.evaluate(study, max_features=1, repeats=1), tmp_path)
    table = pd.read_csv(tmp_path / "features.csv")
    np.testing.assert_allclose(table, np.c_[y, X[:, 0]])
