import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.metrics import roc_auc_score

import adalda
from adalda import Study
from adalda.methods.markers import q_values
from tests.lab import MARKERS, make_study, run_cli

pytestmark = pytest.mark.filterwarnings("ignore:No signal")


def planted(n=60, p=1000, count=30, shift=1.0, seed=0):
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 4)) @ rng.normal(0, 0.6, (4, p))
    X[:, :count] += shift * np.outer(y, X[:, :count].std(axis=0))
    return X, y


def found(X, y, **design):
    table = adalda.markers(Study.from_arrays(X, y, **design))
    return table.position[table.q <= 0.05].to_numpy()


def test_q_values_are_benjamini_and_hochbergs():
    p = np.random.default_rng(0).random(200) ** 3
    assert_allclose(q_values(p), stats.false_discovery_control(p))


def test_factors_raise_the_power_and_the_false_share_holds():
    ours, plain, false = [], [], []
    for seed in range(12):
        X, y = planted(seed=seed)
        passed, p = found(X, y), stats.ttest_ind(X[y == 0], X[y == 1]).pvalue
        ours.append(np.sum(passed < 30))
        false.append(np.mean(passed >= 30))
        plain.append(np.sum(stats.false_discovery_control(p)[:30] <= 0.05))
    assert np.mean(ours) > 1.4 * np.mean(plain)
    assert np.mean(false) <= 0.07


def test_a_class_that_drives_a_factor_is_still_found():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 1000)) + np.outer(2 * y + rng.normal(size=60), np.arange(1000) < 300)
    passed = found(X, y)
    assert np.sum(passed < 300) > 280
    assert np.mean(passed >= 300) < 0.06


def test_replicates_and_batches_give_no_false_markers():
    rng, groups = np.random.default_rng(0), np.arange(80) // 4
    X = rng.normal(size=(20, 500))[groups] + rng.normal(0, 1.5, (80, 500))
    assert not len(found(X, groups % 2, groups=groups))
    batches = np.arange(80) // 40
    y = np.where(np.arange(80) % 5 == 0, 1 - batches, batches)
    X = rng.normal(size=(80, 500)) + rng.normal(0, 2, (2, 500))[batches]
    with pytest.warns(UserWarning, match="confounded"):
        assert not len(found(X, y, batches=batches))


def test_pairs_are_compared_within_the_subject():
    rng, y, groups = np.random.default_rng(0), np.arange(40) % 2, np.arange(40) // 2
    X = rng.normal(0, 4, (20, 300))[groups] + rng.normal(size=(40, 300))
    X[:, :10] += 2 * y[:, None]
    assert set(found(X, y, groups=groups)) >= set(range(8))


def test_the_columns_and_every_storage():
    X, y = planted(p=200, count=5, shift=2)
    X[:6, 0], X[:, 9] = np.nan, 1.0
    table = adalda.markers(Study.from_arrays(X, y)).set_index("position").sort_index()
    assert_allclose(
        table.log2_fold_change, np.nanmean(X[y == 1], 0) - np.nanmean(X[y == 0], 0), atol=1e-9
    )
    assert table.auc[1] == pytest.approx(roc_auc_score(y, X[:, 1]))
    assert table.missing_0[0] == pytest.approx(0.1)
    assert table.in_panel[:5].all()
    assert np.isnan(table.q[9])
    other = adalda.markers(Study.from_arrays(sparse.csr_array(X), y), positive=0)
    other = other.set_index("position").sort_index()
    assert_allclose(other.q, table.q, rtol=1e-5)
    assert_allclose(other.auc, 1 - table.auc)


def test_max_q_keeps_only_features_that_pass():
    X, y = planted(count=4, shift=1.2)
    model = adalda.fit(Study.from_arrays(X, y), max_q=0.05)
    assert 0 < len(model.panel) < len(adalda.fit(Study.from_arrays(X, y)).panel)
    assert set(model.panel.positions) <= set(found(X, y))


def test_the_commands_name_markers_and_a_feature_that_cancels_noise(tmp_path):
    study = make_study(120, 40)
    shared = np.exp2(np.random.default_rng(1).normal(0, 1.5, 120))
    study[["TP53", "m5"]] = np.c_[study["TP53"] * shared, 100 * shared]
    study.to_csv(path := tmp_path / "study.csv")
    result = run_cli("markers", path, "--label", "Class", "-o", tmp_path / "markers.csv")
    assert set(pd.read_csv(tmp_path / "markers.csv").feature[:3]) == set(MARKERS)
    assert "of 40 features pass" in result.err
    result = run_cli(
        "fit", path, "--label", "Class", "--positive", "normal", "--panel", tmp_path / "p.csv"
    )
    roles = pd.read_csv(tmp_path / "p.csv").set_index("feature").role
    assert (roles["TP53"], roles["m5"]) == ("marker", "cancels noise")
    assert "for normal" in result.out
