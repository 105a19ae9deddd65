from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, sparse, stats
from sklearn.metrics import roc_auc_score

import adalda
from adalda import FactorAdaLDA, Study
from adalda.methods.markers import (
    adjusted_p_values,
    blended,
    plain_p_values,
    q_values,
    ridged_inverse,
)
from adalda.methods.moderation import moderated
from adalda.methods.rotation import rotated_assays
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


def rotated(X, y, **changes):
    shaped = FactorAdaLDA(compress=False).fit_shaped(X, y)
    [(_, features)] = rotated_assays(shaped.training, shaped.units, is_ranked=False)
    return replace(features, **changes)


def test_q_values_are_benjamini_and_hochbergs():
    p = np.random.default_rng(0).random(200) ** 3
    assert_allclose(q_values(p), stats.false_discovery_control(p))


def test_the_plain_test_is_the_analysis_of_variance():
    X, y = planted(n=90, p=200)[0], np.arange(90) % 3
    expected = stats.f_oneway(X[y == 0], X[y == 1], X[y == 2]).pvalue
    assert_allclose(plain_p_values(rotated(X, y, scale=None)), expected, rtol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_adjusted_test_is_generalised_least_squares(n_classes):
    X, y = planted(n=24, p=200)[0], np.arange(24) % n_classes
    features, Z, controls = rotated(X, y, scale=None), stats.zscore(X), np.arange(200) >= 30
    design = np.eye(n_classes)[y]
    within, gram = linalg.null_space(design.T), Z[:, controls] @ Z[:, controls].T
    gram_within, dof = within.T @ gram @ within, 24 - n_classes
    ridge = np.trace(gram_within) / dof / 2
    precision = np.linalg.inv(gram + ridge * np.eye(24))
    means = np.linalg.solve(design.T @ precision @ design, design.T @ precision)
    contrasts = means[1:] - means[0]
    effects = contrasts @ Z
    between = np.diag(effects.T @ np.linalg.solve(contrasts @ contrasts.T, effects))
    M = np.linalg.inv(gram_within + ridge * np.eye(dof))
    variances = np.sum((M @ within.T @ Z) ** 2, axis=0) / np.trace(M @ M)
    form = M @ gram_within @ M

    F, found_dof = ridged_inverse(features, controls)
    assert_allclose(F, between / (n_classes - 1) / variances, rtol=1e-5)
    assert_allclose(found_dof, np.trace(form) ** 2 / np.trace(form @ form), rtol=1e-5)


def test_a_feature_gains_nothing_by_leaving_the_controls():
    features = rotated(*planted(n=200, p=80, count=0))
    kept, others = np.split(features.loadings, [40])
    features = replace(features, loadings=kept, rest=(others**2).sum(axis=0), rest_dof=158)
    inside, _ = ridged_inverse(features, np.ones(80, bool))
    outside = [ridged_inverse(features, np.arange(80) != j)[0][j] for j in range(80)]
    assert np.median(outside / inside) == pytest.approx(1, abs=0.05)


def test_the_null_is_widened_to_the_median_of_the_controls():
    features = rotated(*planted(count=0))
    inflated = replace(features, differences=2 * features.differences)
    p = adjusted_p_values(inflated, np.ones(1000))
    assert np.median(p) == pytest.approx(0.5, abs=0.01)


def test_markers_leave_the_controls_round_by_round():
    features = rotated(*planted(count=200, shift=0.8))
    is_found = q_values(adjusted_p_values(features, np.ones(1000))) <= 0.05
    assert is_found[:200].mean() > 0.85
    assert is_found[200:].sum() < 0.06 * is_found.sum()


def test_variances_are_moderated_in_the_measured_unit():
    X, y = planted(n=12, p=200)
    variances = (X[y == 0].var(axis=0, ddof=1) + X[y == 1].var(axis=0, ddof=1)) / 2
    variances, dof = moderated(variances, np.full(200, 10.0))
    t = (X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)) / np.sqrt(variances / 3)
    assert_allclose(plain_p_values(rotated(X, y)), 2 * stats.t.sf(np.abs(t), dof), rtol=1e-6)


def test_an_assay_is_tested_against_its_own_controls():
    (X, y), (other, _) = planted(n=30, p=100, count=5), planted(n=30, count=0, seed=1)
    both = Study.from_arrays(np.c_[X, 9 * other], y, assays=np.repeat(["a", "b"], [100, 1000]))
    tester = FactorAdaLDA(compress=False)
    assert_allclose(tester.test_features(both)[0].p[:100], tester.test_features(X, y)[0].p, 1e-5)


def test_each_test_gets_a_share_of_the_error_rate_by_its_own_discoveries():
    adjusted, plain = np.full((2, 400), 0.3)
    assert_allclose(blended(adjusted, plain), 0.3 / (5 / 6))
    adjusted[:15], plain[12:35] = 1e-6, 1e-5  # 12 and 20 discoveries are their own.
    shares = np.array([5 + 11, 1 + 19]) / 36
    assert_allclose(blended(adjusted, plain), np.minimum(adjusted / shares[0], plain / shares[1]))


def test_a_class_of_zeros_says_nothing_of_the_variance():
    X, y = planted(n=12, p=5, count=0)
    X[:, 0] = y * (3 + X[:, 0] / 2)
    cases = X[y == 1, 0]
    t = cases.mean() / (cases.std(ddof=1) * np.sqrt(2 / 6))
    tests, _ = FactorAdaLDA().test_features(X, y)
    assert tests.p[0] == pytest.approx(2 * stats.t.sf(t, 5))
    assert_allclose(tests.p[1:], stats.ttest_ind(X[y == 0, 1:], X[y == 1, 1:]).pvalue)


def test_two_outliers_in_a_small_class_make_no_marker():
    X, y = planted(n=40, p=10, count=0)[0], np.arange(40) < 4
    X[:2, 0] += 30
    assert stats.ttest_ind(X[y, 0], X[~y, 0]).pvalue < 1e-4
    # Shuffled labels put both in that class this often.
    assert FactorAdaLDA(compress=False).test_features(X, y)[0].p[0] > 4 / 40 * 3 / 39


@pytest.mark.parametrize(("n", "shift", "gain"), [(12, 2.5, 3), (60, 1.0, 1.4)])
def test_factors_raise_the_power_and_the_false_share_holds(n, shift, gain):
    ours, plain, false = [], [], []
    for seed in range(12):
        X, y = planted(n, shift=shift, seed=seed)
        passed, p = found(X, y), stats.ttest_ind(X[y == 0], X[y == 1]).pvalue
        ours.append(np.sum(passed < 30))
        false.append(np.mean(passed >= 30))
        plain.append(np.sum(stats.false_discovery_control(p)[:30] <= 0.05))
    assert np.mean(ours) > gain * np.mean(plain)
    assert np.mean(false) <= 0.07


def test_a_class_that_drives_a_factor_is_still_found():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 1000)) + np.outer(2 * y + rng.normal(size=60), np.arange(1000) < 300)
    passed = found(X, y)
    assert np.sum(passed < 300) > 280
    assert np.mean(passed >= 300) < 0.06


def test_a_factor_that_the_class_drives_weakly_loses_nothing_to_the_adjustment():
    ours = plain = 0
    for seed in range(8):
        rng, y = np.random.default_rng(seed), np.arange(30) % 2
        X = rng.normal(size=(30, 600))
        X[:, :200] += np.outer(1.3 * y + rng.normal(size=30), rng.uniform(0.5, 1.5, 200))
        p = stats.ttest_ind(X[y == 0], X[y == 1]).pvalue
        ours += np.sum(FactorAdaLDA().test_features(X, y)[0].q[:200] <= 0.05)
        plain += np.sum(stats.false_discovery_control(p)[:200] <= 0.05)
    assert ours >= plain > 0


def test_every_feature_may_be_a_marker():
    assert len(found(*planted(p=100, count=100, shift=2))) == 100


def test_features_that_are_constant_within_the_classes_pass():
    y = np.arange(14) % 2
    assert (FactorAdaLDA().test_features(np.outer(y, [0.3, 0.7]), y)[0].p < 1e-4).all()


def test_gaps_are_left_out_of_the_plain_test():
    X, y = planted(n=20, p=5, count=2)[0], np.arange(20) % 4 == 1
    X[:8, :2], X[2::4, 2:4] = np.nan, np.nan
    expected = stats.ttest_ind(X[y == 0], X[y == 1], nan_policy="omit").pvalue
    assert_allclose(FactorAdaLDA(missing="random").test_features(X, y)[0].p, expected)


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
