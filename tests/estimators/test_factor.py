import numpy as np
import pytest
from joblib import Parallel, delayed
from scipy.special import expit
from scipy.stats import multivariate_normal
from threadpoolctl import threadpool_info

from adalda import ADAM, AdaLDA, FactorAdaLDA, load, theory


def test_factors_are_counted_and_removed():
    rng = np.random.default_rng(0)
    loadings, y = rng.standard_normal((3, 1000)), np.arange(2100) % 2
    X = rng.standard_normal((2100, 3)) @ loadings + rng.standard_normal((2100, 1000))
    X[y == 1, :15] += 1
    model = FactorAdaLDA().fit(X[:100], y[:100])
    assert model.n_factors_ == 3
    assert (
        model.score(X[100:], y[100:])
        > 0.93
        > AdaLDA().fit(X[:100], y[:100]).score(X[100:], y[100:])
    )


def test_fits_in_threads_leave_blas_as_it_was(draw):
    FactorAdaLDA().fit(*draw())
    before = threadpool_info()
    Parallel(3, prefer="threads")(delayed(FactorAdaLDA().fit)(*draw(seed=s)) for s in range(6))
    assert threadpool_info() == before


def test_local_correlation_is_used():
    truth = theory.sparse_model(500, 3, 3.0, "autoregressive", 0.9, sparse="delta", seed=0)
    model = FactorAdaLDA().fit(*truth.sample(300, 1))
    assert theory.excess_risk(truth, model.coef_, model.intercept_) < 0.03


def test_the_panel_is_capped_and_no_longer_than_needed(draw):
    X, y = draw(shift=3)
    assert len(FactorAdaLDA(max_features=3).fit(X, y).support_) == 3
    assert len(FactorAdaLDA(max_features=None).fit(X, y).support_) == X.shape[1]
    rng = np.random.default_rng(0)
    X = rng.standard_normal((80, 500)) + np.outer(y, 4 * (np.arange(500) < 2))
    assert len(FactorAdaLDA().fit(X, y).support_) <= 10


def test_truncating_equals_refitting_with_that_cap(draw):
    X, y = draw(classes=3)
    model, short = FactorAdaLDA().fit(X, y), FactorAdaLDA(max_features=5).fit(X, y)
    np.testing.assert_allclose(model.truncated(5).coef_, short.coef_, atol=1e-6)
    assert len(model.support_) == model.panel_sizes_[-1] > 5


def test_a_forced_feature_keeps_its_full_weight():
    rng, y, ratios = np.random.default_rng(0), np.arange(200) % 2, []
    for _ in range(5):
        X = rng.standard_normal((200, 1000)) + np.outer(y, np.r_[1.2, 1.2, 0.3, np.zeros(997)])
        coef = FactorAdaLDA(max_features=5, forced=[2, "x900"]).fit(X, y).coef_[0]
        assert coef[900] != 0
        ratios.append(coef[2] / coef[:2].mean())
    assert np.mean(ratios) == pytest.approx(0.25, abs=0.1)


def test_compression_follows_the_shape_and_is_visible(draw, tmp_path):
    X, y = draw()
    assert not FactorAdaLDA().fit(X, y).compressed_
    X = np.exp(X)
    assert not FactorAdaLDA(compress=False).fit(X, y).compressed_
    model = FactorAdaLDA().fit(X, y)
    step = model.preparation_.steps[-1]
    scores = list(map(np.interp, X.T[model.support_], step.knots.T, step.scores.T))
    by_hand = model.coef_[0, model.support_] @ scores + model.intercept_
    model.save(tmp_path / "model.json")
    for each in model, load(tmp_path / "model.json"):
        np.testing.assert_allclose(each.predict_proba(X)[:, 1], expit(by_hand), atol=1e-9)


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_probabilities_are_calibrated(share):
    rng, stated, happened = np.random.default_rng(0), [], []
    for _ in range(8):
        y = rng.random(1300) < share
        X = rng.standard_normal((1300, 300)) + np.outer(y, 0.9 * (np.arange(300) < 6))
        proba = FactorAdaLDA().fit(X[:300], y[:300]).predict_proba(X[300:])
        stated.append([proba.max(axis=1).mean(), proba[:, 1].mean()])
        happened.append([np.mean(proba.argmax(axis=1) == y[300:]), y.mean()])
    np.testing.assert_allclose(np.mean(stated, axis=0), np.mean(happened, axis=0), atol=0.025)


@pytest.mark.filterwarnings("ignore:No signal")
def test_replicates_do_not_inflate_confidence():
    rng, groups = np.random.default_rng(0), np.arange(120) // 6
    X = rng.standard_normal((20, 300))[groups] + 0.3 * rng.standard_normal((120, 300))
    new = rng.standard_normal((100, 300))

    def confidence(**options):
        return FactorAdaLDA().fit(X, groups % 2, **options).predict_proba(new).max(axis=1).mean()

    assert confidence(groups=groups) < 0.62 < 0.7 < confidence()


def test_gaps_at_prediction_follow_bayes_rule_on_what_is_seen(gap_kind, draw):
    X, y = draw()
    model = gap_kind().fit(X, y)
    rule, row = model.rule_, X[:1].copy()
    row[0, model.support_[::2]] = np.nan
    seen = ~np.isnan(row[0, model.support_])
    covariance = rule.loadings @ rule.loadings.T + np.diag(rule.noise)
    delta = covariance @ model.coef_[0, model.support_]
    x, marginal = (row[0, model.support_] - rule.center)[seen], covariance[seen][:, seen]
    densities = [multivariate_normal.logpdf(x, s * delta[seen] / 2, marginal) for s in (-1, 1)]
    at_center = model.coef_[0, model.support_] @ rule.center + model.intercept_[0]
    expected = densities[1] - densities[0]
    assert abs(model.decision_function(row)[0] - expected) <= abs(at_center) + 1e-9


def test_confidence_falls_as_evidence_goes(gap_kind, draw):
    model = gap_kind(priors=[0.5, 0.5]).fit(*draw())
    confidence = [
        model.predict_proba(draw(n=500, gaps=share, seed=1)[0]).max(axis=1).mean()
        for share in (0, 0.5)
    ]
    assert confidence[0] > confidence[1] + 0.02
    with pytest.warns(UserWarning, match="nothing observed"):
        np.testing.assert_allclose(model.predict_proba(np.full((1, 200), np.nan)), [[0.5, 0.5]])


@pytest.mark.parametrize("spread", [0.0, 2.0])
@pytest.mark.parametrize("shared_limit", [False, True])
def test_censoring_is_recognised_and_used(draw, spread, shared_limit):
    X, y = draw(n=1100, shift=1.2)
    X += spread * np.random.default_rng(0).standard_normal(200) * (np.arange(200) >= 5)
    X[np.quantile(X, 0.4, axis=None if shared_limit else 0) > X] = np.nan
    train, test = (X[:100], y[:100]), (X[100:], y[100:])
    model = FactorAdaLDA().fit(*train)
    assert model.missing_ == "censored"
    assert model.score(*test) > FactorAdaLDA(missing="random").fit(*train).score(*test) + 0.02
    assert ADAM().fit(*train).score(*test) > ADAM(missing="random").fit(*train).score(*test) + 0.02


@pytest.mark.parametrize("shape", [np.positive, np.exp, np.tanh, np.round, lambda x: np.exp(x / 3)])
def test_random_gaps_are_not_taken_for_censoring(draw, shape):
    X, y = draw(gaps=0.3)
    assert FactorAdaLDA().fit(shape(X), y).missing_ == "random"


def test_a_protein_seen_in_one_class_is_found(public_set):
    data = public_set("proteus_lfq")
    model = FactorAdaLDA().fit(np.log2(data["X"]), data["y"])
    assert "mut-yEGFP" in data["features"][model.truncated(3).support_]


def test_many_classes_of_which_one_has_two_samples(public_set):
    data = public_set("arrhythmia")
    X, y = data["X"], data["y"]
    held_out = np.arange(len(y)) % 4 == 0
    assert FactorAdaLDA().fit(X[~held_out], y[~held_out]).score(X[held_out], y[held_out]) > 0.62
