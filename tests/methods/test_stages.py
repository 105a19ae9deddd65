"""Each stage of FactorAdaLDA against a dense computation from the textbook."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats
from scipy.optimize import linprog, minimize
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge, lars_path

from adalda import FactorAdaLDA, theory
from adalda.methods.evidence import Units
from adalda.methods.factor import candidates, constants
from adalda.methods.factor.bayes import PosteriorMean
from adalda.methods.factor.elimination import backward_elimination
from adalda.methods.factor.fitting import views_of
from adalda.methods.factor.holdout import HoldOut
from adalda.methods.factor.least_angle import least_angle
from adalda.methods.factor.panels import Panels
from adalda.methods.factor.scores import ScoreModel
from adalda.methods.factor.stack import Stack
from adalda.methods.factor.stacking import stacking_weights
from adalda.methods.factor.training import Training
from adalda.methods.shaping import normal_scores
from adalda.moments.standardized import Standardized
from adalda.storage import store


def problem(n=40, p=120, groups=None, seed=0):
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 2)) @ rng.normal(size=(2, p))
    X[:, :4] += 2.5 * y[:, None]
    Z = Standardized(store(X), np.ones(p, bool))
    training = Training.of(Z, y, np.arange(p), groups, np.zeros(p, int), np.zeros(0, int))
    return stats.zscore(X), y, views_of(training, None)


def weights_of(rules, views):
    training = views.plain.training
    [weights] = training.spectrum.weights(training.Z, rules.dual)
    for features, own in rules.sparse:
        weights[features] += own
    return weights


def test_with_pairs_each_feature_is_judged_by_its_paired_t_test():
    Z, _, views = problem(p=12, groups=np.arange(40) // 2)  # Too few features to moderate.
    t = stats.ttest_rel(Z[::2], Z[1::2]).statistic
    z = views.plain.z_scores(np.abs(views.plain.correlations[0]), 0)
    assert_allclose(z, np.sqrt(19 * np.log1p(t**2 / 19)))


def test_pairs_bring_out_the_features_that_differ_within_every_subject():
    rng, y, groups = np.random.default_rng(0), np.arange(60) % 2, np.arange(60) // 2
    own = np.sqrt(np.where(np.arange(1000) < 100, 0.1, 0.9))
    X = rng.normal(size=(30, 1000))[groups] * np.sqrt(1 - own**2) + rng.normal(0, own, (60, 1000))
    X[:, :20] += 0.5 * y[:, None]
    model = FactorAdaLDA(max_features=20).fit(X, y, groups)
    # One variance for all features finds 5.
    assert np.count_nonzero(model.support_ < 20) >= 10


def test_the_names_of_many_subjects_do_not_matter():
    Z, y, _ = problem(n=400)
    groups, names = np.arange(400) // 2, np.random.default_rng(0).permutation(200)
    first, second = (FactorAdaLDA().fit(Z, y, each) for each in (groups, names[groups]))
    assert_allclose(first.coef_, second.coef_, atol=1e-9)


@pytest.mark.parametrize("shape", [(40, 120), (60, 20)])
@pytest.mark.parametrize("size", [1, 4])
def test_ridge_equals_refitting_without_each_group(shape, size):
    groups = np.arange(shape[0]) // size
    Z, y, views = problem(*shape, groups=groups)
    target, alpha = 2.0 * y - 1, 0.3 * Z.size / min(shape[0] - 1, shape[1])
    rules = candidates.ridge(views, 0.3)
    assert_allclose(weights_of(rules, views), Ridge(alpha).fit(Z, target).coef_, atol=1e-9)
    for group in range(5):
        own = groups == group
        refit = Ridge(alpha).fit(Z[~own], target[~own])
        expected = refit.predict(Z[own]) - target[~own].mean()
        assert_allclose(rules.held_out[own, 0], expected, atol=1e-3)


@given(st.integers(0, 10**6), st.integers(1, 6))
def test_blocks_of_any_sizes_are_left_out_exactly(seed, rank):
    rng = np.random.default_rng(seed)
    groups = np.unique(rng.integers(6, size=30), return_inverse=True)[1]
    L, r = 0.9 * np.linalg.qr(rng.normal(size=(30, rank)))[0], rng.normal(size=(30, 2))
    blocks, holdout = L @ L.T * (groups[:, None] == groups), HoldOut(30, groups)
    assert_allclose(holdout.residuals(L, r), np.linalg.solve(np.eye(30) - blocks, r), atol=1e-4)
    assert_allclose(holdout.own_part(L, r[:, 0]), blocks @ r[:, 0], atol=1e-12)


def test_the_adjusted_view_is_generalised_least_squares():
    Z, y, views = problem()
    values, U = (x[..., ::-1] for x in np.linalg.eigh(Z @ Z.T))
    shares = np.maximum(1 - (2 * np.median(values[:-1]) / values[:-1]) ** 3, 0)
    P = np.eye(40) - 1 / 40 - U[:, :-1] * shares @ U[:, :-1].T
    expected = y @ P @ Z / np.sqrt(np.diag(Z.T @ P @ Z) * (y @ P @ y))
    assert_allclose(views.adjusted.correlations[0], expected, atol=1e-9)


def test_the_program_is_that_of_highs():
    Z, y, views = problem()
    R, u = np.corrcoef(Z.T), stats.zscore(y) @ Z / 40
    S = (1 - constants.PROGRAM_SHRINKAGE) * R + constants.PROGRAM_SHRINKAGE * np.eye(120)
    bound = constants.PROGRAM_BOUND * np.sqrt(2 * np.log(120) / 40)
    best = linprog(np.ones(240), np.block([[S, -S], [-S, S]]), np.r_[bound + u, bound - u])
    beta = weights_of(candidates.linear_program(views), views) * 40**0.5
    assert_allclose(np.abs(beta).sum() / (1 - constants.PROGRAM_SHRINKAGE), best.fun, rtol=1e-6)


def test_posterior_means_follow_the_true_prior():
    rng = np.random.default_rng(0)
    z, at = rng.normal(size=50_000) + 3 * (rng.random(50_000) < 0.02), np.arange(1.0, 5)
    bumps = [0.01 * stats.norm.pdf(at, mean) for mean in (3, -3)]
    expected = 3 * (bumps[0] - bumps[1]) / (0.98 * stats.norm.pdf(at) + sum(bumps))
    assert_allclose(PosteriorMean(np.abs(z))(at), expected, atol=0.35)


@pytest.mark.parametrize("name", ["ridge 3", "empirical Bayes", "empirical Bayes without factors"])
def test_held_out_scores_of_shuffled_labels_show_no_signal(name):
    correlations = []
    for seed in range(20):
        X, y = np.random.default_rng(seed).normal(size=(40, 300)), np.arange(40) % 2
        Z, none = Standardized(store(X), np.ones(300, bool)), np.zeros(0, int)
        views = views_of(Training.of(Z, y, X[0], None, np.zeros(300, int), none), None)
        correlations.append(np.corrcoef(candidates.CANDIDATES[name](views).held_out[:, 0], y)[0, 1])
    assert -0.3 < np.mean(correlations) < 0.1


def test_the_stack_minimises_its_stated_objective():
    rng = np.random.default_rng(0)
    y = stats.zscore(rng.normal(size=50))
    scores = stats.zscore(np.outer([1, 0.5, -1], y) + rng.normal(size=(3, 50)), axis=1)
    equal = np.linalg.lstsq(scores.sum(axis=0)[:, None], y)[0]
    pull = constants.STACK_PRIOR_SAMPLES * np.mean((y - equal * scores.sum(axis=0)) ** 2) / 50

    def objective(w):
        return np.mean((y - w @ scores) ** 2) + pull * np.sum((w - equal) ** 2)

    best = minimize(objective, np.ones(3), bounds=[(0, None)] * 3).x
    found = stacking_weights(scores[..., None], y[:, None], 50, np.zeros(3))
    assert_allclose(found, best / best.sum(), atol=2e-3)


def test_with_many_samples_the_score_model_gives_fishers_rule():
    Z, y, views = problem(4000, 20)
    model = ScoreModel.of(Z[:, :1], views.plain.training)
    weights, offsets = model.log_likelihoods()
    lda = LinearDiscriminantAnalysis().fit(Z[:, :1], y)
    assert_allclose(np.diff(weights, axis=0), lda.coef_ / constants.TEMPERATURE, rtol=0.01)
    assert_allclose(np.diff(offsets), lda.intercept_, atol=1e-6)


@given(st.integers(0, 10**6))
def test_without_greed_the_order_is_that_of_least_angle_regression(seed):
    rng = np.random.default_rng(seed)
    X = stats.zscore(rng.normal(size=(60, 12)))
    y = X @ rng.normal(size=12)
    order = least_angle(X.T @ X, (X.T @ y)[:, None], 0, 5, 0.0)
    assert order.tolist() == lars_path(X, y, max_iter=5)[1][:5]


@given(st.integers(0, 10**6), st.integers(0, 3))
def test_elimination_drops_what_refitting_would_miss_least(seed, n_forced):
    rng = np.random.default_rng(seed)
    X, Y = rng.normal(size=(30, 8)) + rng.normal(size=(30, 1)), rng.normal(size=(30, 2))
    order = backward_elimination(X.T @ X, X.T @ Y, n_forced).tolist()
    assert order[:n_forced] == list(range(n_forced))
    for size in range(8, max(n_forced, 1), -1):
        rests = {j: [k for k in order[:size] if k != j] for j in order[n_forced:size]}
        misfits = {j: np.linalg.lstsq(X[:, rest], Y)[1].sum() for j, rest in rests.items()}
        assert min(misfits, key=misfits.get) == order[size - 1]


def test_a_panel_is_the_projection_of_the_whole_rule():
    Z, y, views = problem()
    stack, (values, U) = Stack.of(views), np.linalg.eigh(Z @ Z.T)
    components = (U * values / (values + values[1:].mean())) @ U.T
    between = (y[:, None] == y) / 20
    within = np.eye(40) - between
    kept = stack.score_model.between.item() / np.var(between @ Z @ stack.weights[0])
    between = kept * between + (1 - kept) * between @ components @ between
    T = Z.T @ (between + within @ components @ within) @ Z / 40
    np.fill_diagonal(T, 1)
    panels = Panels.of(stack, 120, 1.0, np.ones(120, bool))
    panel = panels.discriminant(3)
    own = panel.features
    expected = np.linalg.solve(T[np.ix_(own, own)], T[own] @ stack.weights[0])
    ratios = np.diff(panel.weights, axis=0)[0] / expected
    assert_allclose(ratios, ratios[0], rtol=1e-6)
    assert ratios[0] > 0


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_normal_scores_follow_the_ranks_with_ties_and_gaps(storage):
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(size=200), rng.normal(size=200).round() * 1.0, rng.poisson(0.3, 200)]
    X[:20, 0] = np.nan
    step = normal_scores(store(storage(X)), 1.0)
    for x, found in zip(X.T, step.apply(X.copy(), None, slice(None)).T, strict=True):
        seen = ~np.isnan(x)
        expected = stats.norm.ppf((stats.rankdata(x[seen]) - 0.5) / seen.sum())
        assert np.abs(found[seen] - expected).mean() < 0.08
        assert np.isnan(found[~seen]).all()


def test_single_features_get_the_f_test_and_pairs_the_paired_one():
    X, y = np.random.default_rng(0).uniform(size=(24, 5)), np.arange(24) % 3
    expected = stats.f_oneway(*(X[y == k] for k in range(3))).pvalue
    assert_allclose(Units(y, None).feature_p_values(X), expected)
    paired = Units(np.arange(24) % 2, np.arange(24) // 2).feature_p_values(X)
    assert_allclose(paired, stats.ttest_rel(X[::2], X[1::2]).pvalue)


def test_the_global_test_follows_random_rotations():
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    weights, units = np.geomspace(1, 0.02, 29), Units(y, None)
    frames = (np.linalg.qr(stats.zscore(rng.normal(size=(30, 29))))[0] for _ in range(1000))
    p_values = np.array([units.global_p_value(U, weights) for U in frames])
    assert 0.025 < np.mean(p_values <= 0.05) < 0.07


SUITED = {
    "ridge": {"p": 60, "s": 60, "covariance": "autoregressive", "correlation": 0.9},
    "empirical Bayes without factors": {"p": 2000, "s": 20, "covariance": "factors"},
    "linear program": {"p": 1000, "s": 6, "covariance": "blocks", "correlation": 0.6},
}


@pytest.mark.parametrize("name", SUITED)
def test_the_stack_favours_the_candidate_that_suits_the_model(name):
    p, s, *structure = SUITED[name].values()
    kind = "beta" if name == "linear program" else "delta"
    truth = theory.sparse_model(p, s, 4.0, *structure, sparse=kind, seed=0)
    shares = FactorAdaLDA().fit(*truth.sample(200, 0)).stack_weights_
    assert sum(share for own, share in shares.items() if own.startswith(name)) > 0.4
