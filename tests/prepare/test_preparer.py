import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from adalda import Preparer
from adalda.data import matrix
from adalda.data.copies import find_copies
from adalda.prepare import Preparation, ZerosAsGaps
from tests.lab import make_study, measurements

RNG = np.random.default_rng(0)
LEVELS = RNG.normal(0, 1.5, 200)
LOGS = LEVELS + RNG.normal(0, 0.5, (30, 200))
COUNTS = RNG.poisson(np.exp(LOGS + 1))


@pytest.mark.parametrize(
    ("X", "log"),
    [
        (np.exp(LOGS + 14), "log2(x)"),
        (np.exp(LOGS - 6), "log2(x)"),
        (COUNTS, "log2(1 + x)"),
        (RNG.poisson(np.exp(LOGS - 3.5)), "log2(1 + x)"),
        (LOGS, None),
        (LOGS + 25, None),
        (np.log2(1 + COUNTS), None),
        (np.exp(LOGS + 5) - 50, None),
        (RNG.beta(0.4, 0.4, (30, 200)), None),
        (RNG.binomial(2, 0.2, (30, 200)), None),
        (1e9 + LOGS, None),
    ],
)
def test_only_raw_values_are_logged_and_never_twice(X, log):
    preparer = Preparer(normalize=None).fit(X)
    assert preparer.preparation_.describe() == (log or "as given")
    prepared = preparer.transform(X)
    assert_allclose(prepared, X if log is None else np.log2(X + (log != "log2(x)")))
    assert Preparer(normalize=None).fit(prepared).preparation_.steps == ()


def test_zeros_as_gaps():
    expected = np.log2(np.where(COUNTS > 0, COUNTS, np.nan))
    assert_allclose(Preparer(zero_is_missing=True).fit_transform(COUNTS), expected)


def test_what_cannot_be_done_is_refused():
    with pytest.raises(ValueError, match="Negative values have no logarithm"):
        Preparer(log=True).fit(LOGS)
    with pytest.raises(ValueError, match="need raw counts"):
        Preparer(normalize="cpm").fit(LOGS + 25)
    with pytest.raises(ValueError, match="normalize must be"):
        Preparer(normalize="quantile").fit(COUNTS)


def test_steps_that_would_make_a_huge_matrix_dense_are_refused():
    X = sparse.csr_array(([1.0, 500.0], ([0, 1], [0, 1])), shape=(10**4, 10**9))
    steps = Preparation((ZerosAsGaps(),))
    with pytest.raises(MemoryError, match="Leave those steps out"):
        steps.apply(X)


def test_counts_per_million():
    expected = np.log2(1 + 1e6 * COUNTS / COUNTS.sum(axis=1, keepdims=True))
    assert_allclose(Preparer(normalize="cpm").fit_transform(COUNTS), expected)


@pytest.mark.parametrize(("normalize", "average"), [("median", np.median), ([3, 5, 8], np.mean)])
@pytest.mark.parametrize("raw", [True, False])
def test_dilution_is_removed_against_the_training_levels(normalize, average, raw):
    train, test = LOGS[:20] + 12, LOGS[20:] + 12
    diluted = test + np.linspace(-3, 3, 10)[:, None]
    scale = np.exp2 if raw else np.asarray
    reference = slice(None) if normalize == "median" else normalize
    expected = test - average((test - train.mean(axis=0))[:, reference], axis=1, keepdims=True)
    preparer = Preparer(normalize=normalize).fit(scale(train))
    assert_allclose(preparer.transform(scale(diluted)), expected)


def test_adjustment_is_least_squares_on_the_values_seen():
    X = LOGS[:, :4].copy()
    X[:5, 0] = np.nan
    covariates = pd.DataFrame({"plate": [1, 2, 3] * 10, "age": np.linspace(20, 80, 30)})
    design = pd.get_dummies(covariates, columns=["plate"], drop_first=True).to_numpy(float)
    adjusted = Preparer(batch="plate", covariates=["age"]).fit_transform(X, covariates=covariates)
    for column, result in zip(X.T, adjusted.T, strict=True):
        seen = ~np.isnan(column)
        effects = LinearRegression().fit(design[seen], column[seen]).coef_
        assert_allclose(result, column - (design - design.mean(axis=0)) @ effects, atol=1e-6)


def test_a_new_batch_is_refused_unless_aligned():
    preparer = Preparer(batch="b").fit(LOGS, covariates={"b": ["x", "y"] * 15})
    new = {"b": ["z"] * 30}
    with pytest.raises(ValueError, match="never saw 'z'"):
        preparer.transform(LOGS, new)
    assert_allclose(preparer.transform(LOGS, new, "y"), preparer.transform(LOGS, {"b": ["y"] * 30}))
    assert_allclose(preparer.transform(LOGS + 7, new, "center"), LOGS, atol=1e-9)


def test_confounding_is_named_but_chance_is_not(recwarn):
    y = np.arange(30) >= 15
    Preparer(batch="b").fit(LOGS, y, {"b": np.arange(30) % 10})
    assert not recwarn
    with pytest.warns(UserWarning, match="'b' is confounded with the class: it explains 100%"):
        Preparer(batch="b").fit(LOGS, y, {"b": y})


def test_in_a_pipeline_with_the_batch_as_a_column():
    study = make_study()
    X = measurements(study).assign(plate=["a", "b"] * 20)
    pipeline = make_pipeline(Preparer(batch="plate"), LogisticRegression())
    search = GridSearchCV(pipeline, {"preparer__normalize": [None, ["m5", "m6"]]}, cv=2)
    assert search.fit(X, study["Class"]).best_score_ > 0.8
    assert list(search.best_estimator_[0].get_feature_names_out()) == list(study.columns[1:])
    with pytest.raises(ValueError, match="same order"):
        search.predict(X.iloc[:, ::-1])


STORAGES = {
    "dense": np.asarray,
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "dask": lambda X: da.from_array(X, (7, 60)),
    "sparse dask": lambda X: da.from_array(X, (7, 60)).map_blocks(sparse.csr_matrix),
}


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("normalize", [None, "cpm", "median", [1, 150]])
def test_storage_and_precision_are_kept(monkeypatch, storage, normalize):
    expected = Preparer(normalize=normalize).fit_transform(COUNTS + np.isin(range(200), [1, 150]))
    monkeypatch.setattr(matrix, "_BLOCK_CELLS", 900)
    X = STORAGES[storage]((COUNTS + np.isin(range(200), [1, 150])).astype("float32"))
    before = matrix.dense(X).copy()
    prepared = Preparer(normalize=normalize).fit_transform(X)
    assert isinstance(prepared, da.Array) == ("dask" in storage)
    held = prepared.compute() if "dask" in storage else prepared
    assert sparse.issparse(held) == (storage not in ("dense", "dask"))
    assert prepared.dtype == held.dtype == np.float32
    assert_allclose(matrix.dense(held), expected, rtol=1e-5)
    assert_array_equal(matrix.dense(X), before)


@pytest.mark.parametrize("storage", STORAGES)
def test_copies_are_found_in_any_storage(storage):
    X = np.tile(COUNTS, 11)[:6].astype(float)
    X[4] = X[5] = X[1]
    X[5, -1] += 1
    X[2] = X[3] = 0
    assert find_copies(STORAGES[storage](X), X[:1]) == [[0, 6], [1, 4]]


@pytest.mark.parametrize(
    ("column", "levels", "new_batch", "message"),
    [
        ("site", ["Z"] + ["A"] * 39, "center", "takes 5 samples or more"),
        ("site", ["Z"] * 40, None, "never saw 'Z' in 'site'"),
        ("sex", ["x"] * 40, None, "never saw 'x' in 'sex'"),
        ("sex", ["x"] * 40, "A", "no level of 'sex' called 'A'"),
    ],
)
def test_a_new_level_that_cannot_be_aligned_is_named(column, levels, new_batch, message):
    frame = measurements(make_study()).assign(site=list("AB") * 20, sex=list("ffmm") * 10)
    preparer = Preparer(batch="site", covariates=["sex"]).fit(frame)
    with pytest.raises(ValueError, match=message):
        preparer.transform(frame.assign(**{column: levels}), new_batch=new_batch)


def test_a_new_batch_that_is_like_a_known_one_gets_its_shift_and_scale():
    study = make_study()
    frame = measurements(study).assign(site=list("AB") * 20)
    preparer = Preparer(batch="site").fit(frame, study["Class"])
    renamed = frame.assign(site=list("AZ") * 20)
    assert_allclose(preparer.transform(renamed, new_batch="B"), preparer.transform(frame))
