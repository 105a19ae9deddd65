"""What a user may rely on in a panel: its order, its length, and its evidence."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from adalda import ADAM, LPD, AdaLDA, FactorAdaLDA, Study, fit

pytestmark = pytest.mark.filterwarnings("ignore:No signal")


@pytest.mark.parametrize("n_classes", [2, 3, 7])
@pytest.mark.parametrize("grouped", [False, True])
def test_the_order_of_rows_columns_and_classes_changes_nothing(n_classes, grouped):
    rng, y = np.random.default_rng(0), np.arange(84) // 2 % n_classes
    X = np.exp(
        rng.normal(size=(84, 400))
        + np.eye(n_classes)[y].repeat(6, axis=1) @ np.eye(6 * n_classes, 400)
    )
    X[rng.random(X.shape) < 0.1] = np.nan
    groups = np.arange(84) // (1 + grouped)
    rows, columns, names = (rng.permutation(count) for count in (84, 400, n_classes))
    first = FactorAdaLDA().fit(X, y, groups)
    second = FactorAdaLDA().fit(X[rows][:, columns], names[y[rows]], groups[rows])
    assert set(first.support_) == set(columns[second.support_])
    assert_allclose(
        first.predict_proba(X), second.predict_proba(X[:, columns])[:, names], atol=1e-6
    )


def test_twin_classes_share_their_probability_and_are_named(caplog):
    y, departures = np.arange(360) % 3, []
    for seed in range(6):
        X = np.random.default_rng(seed).normal(size=(360, 500))
        X[y == 2, :4] += 3
        with caplog.at_level("INFO", "adalda"):
            model = fit(Study.from_arrays(X[:60], np.array(list("abc"))[y[:60]]))
        probabilities = model.predict_proba(X[60:])
        assert probabilities[y[60:] == 2, 2].mean() > 0.9
        departures.append(np.abs(probabilities[y[60:] < 2, 0] - 0.5).mean())
    assert np.mean(departures) < 0.15
    assert caplog.text.replace(" and ", ", ").count("'a', 'b' cannot be told apart") >= 5


def test_the_cap_grows_with_the_classes():
    rng, y = np.random.default_rng(0), np.arange(900) % 60
    X = rng.normal(size=(900, 300)) + 3 * (y[:, None] == np.arange(300) // 3)
    model = FactorAdaLDA().fit(X[:600], y[:600])
    assert len(model.support_) > 100
    assert model.score(X[600:], y[600:]) > 0.9


@pytest.mark.parametrize("kind", [FactorAdaLDA, AdaLDA, ADAM, LPD])
@pytest.mark.parametrize("n", [4, 6, 12, 30])
def test_noise_seldom_gives_evidence_or_confidence(kind, n):
    rng, y = np.random.default_rng(n), np.arange(n) % 2
    models = [kind().fit(rng.normal(size=(n, 300)), y) for _ in range(100)]
    new = rng.normal(size=(40, 300))
    assert np.mean([model.p_value_ <= 0.05 for model in models]) <= 0.09
    sure = [np.mean(model.predict_proba(new).max(axis=1) > 0.9) >= 0.25 for model in models]
    assert np.mean(sure) <= 0.04


def test_rare_features_and_a_small_class_give_no_false_evidence():
    rng, y = np.random.default_rng(0), np.arange(80) < 6
    models = [FactorAdaLDA().fit(1.0 * (rng.random((80, 1500)) < 0.05), y) for _ in range(30)]
    assert np.mean([model.p_value_ <= 0.05 for model in models]) <= 0.1


def test_a_signal_too_weak_to_prove_keeps_its_ranking():
    rng, y, aucs = np.random.default_rng(0), np.arange(540) % 2, []
    for _ in range(20):
        X = rng.normal(size=(540, 100)) + np.outer(y, 0.4 * (np.arange(100) < 10))
        model = FactorAdaLDA().fit(X[:40], y[:40])
        if model.p_value_ > 0.05:
            probabilities = model.predict_proba(X[40:])[:, 1]
            aucs.append(roc_auc_score(y[40:], probabilities))
            assert np.abs(probabilities - 0.5).mean() < 0.2
    assert len(aucs) >= 5
    assert np.mean(aucs) > 0.56


def test_one_sample_less_moves_the_panel_little(public_folder):
    data = np.load(public_folder / "assays" / "cirrhosis.npz")
    X, y = data["X"], data["y"]
    first, second = (
        set(fit(Study.from_arrays(X[own], y[own])).panel.positions)
        for own in (slice(1, None), slice(-1))
    )
    assert len(first & second) / len(first | second) > 0.75


def test_a_cap_keeps_the_features_that_work_together():
    """The difference of the first two is the best marker. Alone, each is among the weakest."""
    rng, y = np.random.default_rng(0), np.arange(2300) % 2
    X = rng.normal(size=(2300, 60))
    X[:, 1] = X[:, 0] + 0.5 * X[:, 1] + 0.7 * y
    X[:, 0] -= 0.5 * y
    X[:, 2:14] += 0.9 * y[:, None]
    whole = FactorAdaLDA().fit(X[:300], y[:300])
    capped = FactorAdaLDA(max_features=2).fit(X[:300], y[:300])
    assert capped.support_.tolist() == [0, 1]
    assert_allclose(capped.predict_proba(X), whole.truncated(2).predict_proba(X))
