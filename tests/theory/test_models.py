import numpy as np
import pytest

from adalda import theory


@pytest.mark.parametrize("name", theory.STRUCTURES)
def test_sparse_model_has_the_stated_signal(name):
    model = theory.sparse_model(60, 7, 2.5, name, scale_ratio=100)
    precision = np.array([model.covariance.solve(unit) for unit in np.eye(60)])
    assert np.sqrt(model.delta @ precision @ model.delta) == pytest.approx(2.5)
    assert model.distance == pytest.approx(2.5)
    assert len(model.support) == 7
    assert np.count_nonzero(theory.sparse_model(60, 7, covariance=name, sparse="delta").delta) == 7


def test_samples_have_the_class_means_and_proportions():
    model = theory.GaussianModel(np.eye(2), [1, -2], center=[10, 0], prior=0.3)
    X, y = model.sample(20_000)
    assert y.sum() == 6000
    np.testing.assert_allclose(X[y == 0].mean(axis=0), [9.5, 1], atol=0.04)
    np.testing.assert_allclose(X[y == 1].mean(axis=0), [10.5, -1], atol=0.04)


@pytest.mark.parametrize("name", theory.STRUCTURES)
@pytest.mark.parametrize("mechanism", theory.MECHANISMS.values())
@pytest.mark.parametrize("share", [0, 0.3])
def test_gaps_hide_their_share_and_change_nothing_else(name, mechanism, share):
    model = theory.sparse_model(200, covariance=name)
    complete, _ = model.sample(100, seed=3)
    X, _ = model.sample(100, seed=3, gaps=mechanism(share))
    seen = ~np.isnan(X)
    assert 1 - seen.mean() == pytest.approx(share, abs=0.01)
    np.testing.assert_array_equal(X[seen], complete[seen])


def test_censoring_hides_the_lowest_values():
    model = theory.sparse_model(20)
    complete, _ = model.sample(50)
    X, _ = model.sample(50, gaps=theory.CensoredGaps(0.2))
    assert (np.where(np.isnan(X), complete, -np.inf).max(axis=0) < np.nanmin(X, axis=0)).all()


def test_block_gaps_take_whole_tiles_but_never_a_whole_feature():
    X, _ = theory.sparse_model(12).sample(20, gaps=theory.BlockGaps(0.9, n_batches=4, n_panels=3))
    tiles = np.isnan(X).reshape(4, 5, 3, 4).mean(axis=(1, 3))
    assert set(tiles.flat) == {0, 1}
    assert not tiles.all(axis=0).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"p": 5, "s": 6}, "s = 6 .* p = 5"),
        ({"distance": 0}, "distance must be above 0"),
        ({"distance": np.nan}, "distance must be above 0"),
        ({"prior": 1}, "prior must be above 0 and below 1"),
        ({"covariance": "block"}, "Did you mean 'blocks'"),
        ({"covariance": np.eye(3)}, "covariance has 3 features"),
        ({"sparse": "gamma"}, "sparse must be"),
    ],
)
def test_bad_parameters_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        theory.sparse_model(**arguments)


@pytest.mark.parametrize("share", [-0.1, 1, 30, np.nan])
@pytest.mark.parametrize("mechanism", theory.MECHANISMS.values())
def test_a_share_outside_the_unit_interval_is_refused(mechanism, share):
    with pytest.raises(ValueError, match="share missing must be at least 0 and below 1"):
        mechanism(share)
