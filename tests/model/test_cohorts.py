"""Learning from several cohorts, moving a model, and refusing samples that it does not fit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import adalda
from adalda import Study
from adalda.data.gaps import Gap
from adalda.prepare import Alignment
from tests.lab import run_cli

pytestmark = pytest.mark.filterwarnings("ignore:.*confounded", "ignore:In this cohort a shift")
LEVELS = np.random.default_rng(0).normal(9, 1.5, 300)


def cohort(seed, n=80, mix=0.5, shift=0.0, scale=0.0, effect=1.2):
    rng, y = np.random.default_rng(seed + 1), 1 * (np.arange(n) < mix * n)
    values = rng.normal(size=(n, 300)) + effect * np.outer(y, np.arange(300) < 10)
    return LEVELS + rng.normal(0, shift, 300) + 0.6 * rng.lognormal(0, scale, 300) * values, y


@pytest.fixture(scope="module")
def model():
    return adalda.fit(Study.from_arrays(*cohort(0, 120)))


def errors(model, cohorts, **context):
    return np.mean([np.mean(model.assess(X, **context).predicted != y) for X, y in cohorts])


def several(mixes, **settings):
    X, y = zip(*(cohort(k, 50, mix, 1.0, **settings) for k, mix in enumerate(mixes)), strict=True)
    return Study.from_arrays(np.vstack(X), np.hstack(y), batches=np.arange(len(mixes)).repeat(50))


def test_uneven_batches_keep_the_class_difference():
    result = adalda.evaluate(several([0.1, 0.5, 0.9, 0.0]), repeats=1)
    assert result.error.value < 0.08
    assert np.isnan(result.cohorts["3"].auc.value)


@pytest.mark.parametrize("mixes", [(0.0, 1.0), (0.1, 0.9)])
def test_a_batch_is_never_taken_for_the_class(mixes):
    study = several(mixes, effect=0.0)
    with pytest.warns(UserWarning, match="No signal"):
        model = adalda.fit(study)
    assert model.assess(study.X).probabilities.max() < 0.8


def test_features_whose_effect_agrees_are_favoured():
    study = several([0.5] * 4, effect=0.0)
    study.X[:, :4] += 0.5 * study.y[:, None]
    study.X[:, 4:8] += np.outer(study.y * np.repeat([1.5, 0, 1.5, -0.5], 50), np.ones(4))
    assert set(adalda.fit(study, max_features=4).panel.positions) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("settings", "most"),
    [
        ({}, 0.06),
        ({"mix": 0.0}, 0.06),
        ({"shift": 2.0, "scale": 0.4}, 0.08),
        ({"shift": 0.5, "mix": 0.15}, 0.08),
        ({"shift": 0.5, "mix": 0.0}, 0.1),
        ({"shift": 2.0, "n": 8}, 0.12),
    ],
)
def test_moving_undoes_a_cohorts_shifts(model, settings, most):
    cohorts = [cohort(seed, **settings) for seed in range(1, 9)]
    assert errors(model, cohorts, new_batch="center") < most


@pytest.mark.parametrize("center", [np.mean, np.median])
@pytest.mark.parametrize("is_training_centred", [False, True])
def test_a_centred_cohort_is_not_taken_to_have_the_training_mix(center, is_training_centred):
    X, y = cohort(0, 120)
    if is_training_centred and center is np.median:
        X = X - LEVELS + np.random.default_rng(0).normal(0, 0.5, 300)
    elif is_training_centred:
        X = X - X.mean(axis=0)
    model = adalda.fit(Study.from_arrays(X, y))
    cohorts = [cohort(seed, mix=0.12) for seed in range(1, 9)]
    assert (
        errors(model, [(X - center(X, axis=0), y) for X, y in cohorts], new_batch="center") < 0.07
    )


@pytest.mark.parametrize(
    ("mixes", "share"),
    [
        ((0.2, 0.2, 0.2), 0.2),
        ((0.16, 0.2, 0.24), 0.2),  # Within chance.
        ((0.0, 0.2, 0.4), 0.2 + np.sqrt(0.04 - 0.16 / 50) / 2),  # Variance less p (1 - p) / n.
        ((0.0, 0.1, 0.8), 0.4),
    ],
)
def test_priors_even_out_as_far_as_the_batches_differ(mixes, share):
    assert_allclose(adalda.fit(several(mixes)).rule.priors, [1 - share, share], atol=1e-9)
    assert_allclose(adalda.fit(several(mixes), priors=[9, 1]).rule.priors, [0.9, 0.1])


def test_a_mix_that_cannot_be_told_from_a_shift_is_asked_for():
    weak = adalda.fit(Study.from_arrays(*cohort(0, 300, effect=0.35)))
    X, _ = cohort(1, mix=0.0, shift=3.0, effect=0.35)
    with pytest.warns(UserWarning, match="cannot be told from another mix"):
        guessed = weak.predict(X, new_batch="center").mean()
    told = weak.predict(X, new_batch="center", expected_shares={0: 1, 1: 0}).mean()
    assert told < guessed - 0.1


def test_a_lone_class_that_could_be_either_gets_no_confident_calls(model):
    cohorts = [cohort(seed, mix=0.0, shift=3.0)[0] for seed in range(1, 9)]
    wrong = np.array([model.assess(X, new_batch="center").probabilities[:, 1] for X in cohorts])
    assert np.mean(wrong > 0.95) < 0.02


def test_a_moved_model_is_saved_and_scores_one_sample(model, tmp_path):
    X, y = cohort(1, shift=2.0)
    pd.DataFrame(X).add_prefix("x").assign(known=np.where(np.arange(80) % 4, "", y)).to_csv(
        path := tmp_path / "new.csv", index=False
    )
    model.save(tmp_path / "old.json")
    model.moved(X).save(tmp_path / "moved.json")
    alone = adalda.load(tmp_path / "moved.json").predict_proba(X[:1])
    assert_allclose(alone, model.predict_proba(X, new_batch="center")[:1])
    done = run_cli(
        "move", tmp_path / "old.json", path, "--label", "known", "-o", tmp_path / "new.json"
    )
    assert done.status == 0, done.err
    assert np.mean(adalda.load(tmp_path / "new.json").predict(X) == y) > 0.9


def test_labels_tame_a_model_that_is_too_sure(model):
    X, y = cohort(1, 200, effect=0.4)
    blind, taught = (
        m.assess(X).probabilities[np.arange(200), y] for m in (model.moved(X), model.moved(X, y))
    )
    assert -np.log(taught).mean() < -np.log(blind).mean() - 0.03


def test_the_brighter_test_set_of_the_prostate_study(public_set):
    X, y, is_train = (public_set("prostate_split")[name] for name in ("X", "y", "is_train"))
    model = adalda.fit(Study.from_arrays(X[is_train], y[is_train]))
    assert np.sum(model.predict(X[~is_train], new_batch="center") != y[~is_train]) <= 2


def test_evaluate_gives_both_results_and_sees_swapped_labels():
    study, (X, y) = Study.from_arrays(*cohort(0)), cohort(1, shift=2.0)
    result = adalda.evaluate(study, test=Study.from_arrays(X + 10, y), repeats=1)
    assert result.transfer.moved.error.value < 0.1 < result.transfer.as_it_is.error.value
    assert result.error == result.transfer.as_it_is.error
    assert len(result.not_called) == 80
    swapped = adalda.evaluate(study, test=Study.from_arrays(cohort(2)[0], 1 - y), repeats=1)
    assert "swapped" in swapped.verdict.headline
    unlucky = replace(swapped, auc=replace(swapped.auc, value=0.36, low=0.25, high=0.48))
    assert "swapped" not in unlucky.verdict.headline


def test_ordinary_samples_are_called_and_shifted_ones_are_not(model):
    X, _ = cohort(1, 1000)
    assert model.assess(X).withheld.mean() <= 0.01
    for other in X + 1, X * np.log(2):
        assert model.assess(other[:1]).far_outside.all()
    with pytest.warns(UserWarning) as said:  # noqa: PT030
        model.predict(X + 1)
    assert "new_batch='center'" in str(said[-1].message)


def test_one_absurd_value_cannot_decide_a_call(model):
    X, _ = cohort(1)
    j, gappy = model.panel.positions[0], X.copy()
    X[:, j], gappy[:, j] = -999, np.nan
    with pytest.warns(UserWarning, match=f"implausible value.*'x{j}'"):
        assert_allclose(model.predict_proba(X), model.predict_proba(gappy))


def test_far_more_blanks_than_in_training_are_no_low_values():
    X, y = cohort(0, 120)
    model = adalda.fit(
        Study.from_arrays(np.where(np.quantile(X, 0.15) > X, np.nan, X), y), missing="censored"
    )
    blank, marked = X[:2].copy(), X[:2].copy()
    blank[:, model.panel.positions], marked[:, model.panel.positions] = (
        np.nan,
        Gap.BELOW_LIMIT.cell(),
    )
    assert model.assess(blank).unobserved.all()
    assert not model.assess(marked).unobserved.any()


def test_a_type_that_training_never_saw_is_none_of_the_classes():
    rng, y = np.random.default_rng(0), np.arange(400) % 4
    X = rng.normal(size=(400, 300)) + rng.normal(0, 1.5, (4, 300))[y]
    result = adalda.fit(Study.from_arrays(X[y < 3], y[y < 3])).assess(X)
    assert result.withheld[y == 3].mean() > 0.9
    assert "like none of the classes" in result.flags()


def test_each_row_says_that_a_model_has_no_evidence():
    with pytest.warns(UserWarning, match="No signal"):
        model = adalda.fit(Study.from_arrays(*cohort(1, effect=0.0)))
    assert set(model.assess(cohort(2, 10)[0]).table()["flag"]) == {"the model has no evidence"}


def test_cells_are_pooled_into_donors():
    rng, donors = np.random.default_rng(0), np.arange(1000) // 50
    means = rng.lognormal(-1, 1, 200) * rng.lognormal(0, 0.2, (20, 200))
    means[1::2, :5] *= 3
    X = rng.poisson(means[donors])
    cells = Study.from_arrays(sparse.csr_array(X), donors % 2, covariates={"donor": donors})
    sums = Study.from_arrays(X.reshape(20, 50, 200).sum(axis=1), np.arange(20) % 2)
    model = adalda.fit(cells, pool="donor")
    assert_allclose(model.predict_proba(cells, pool="donor"), adalda.fit(sums).predict_proba(sums))
    assert len(model.assess(cells).samples) == 1000
    assert adalda.evaluate(cells, pool="donor", repeats=1).setting.n_samples == 20


def spiky(seed, n=120):
    """Skewed features that are mostly zero, with now and then a wild value."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    latent = rng.normal(size=(n, 200)) + 1.2 * np.outer(y, np.arange(200) < 12)
    return np.expm1(2 * np.maximum(latent, 0)) - 1, y


def test_moving_costs_nothing_where_skewed_values_already_agree():
    model, cohorts = adalda.fit(Study.from_arrays(*spiky(0))), [spiky(s) for s in range(1, 9)]
    for X, _ in cohorts:
        moved, plain = (model.assess(X, new_batch=b).probabilities for b in ("center", None))
        assert np.abs(moved - plain).mean() < 0.02


def test_a_feature_that_is_constant_in_a_cohort_is_not_blown_up():
    study = several([0.5] * 3)
    model, (X, _) = adalda.fit(study), cohort(9, scale=0.5)
    X[:, model.panel.positions[0]] = 9 + 1e-5 * np.arange(80)
    [alignment] = model.moved(X).preparation.of_kind(Alignment)
    assert alignment.slope.max() < 2


def test_a_flag_depends_on_the_sample_alone(model):
    X, _ = cohort(1)
    X[5:] += 0.22
    with pytest.warns(UserWarning, match="shifted as a whole"):
        model.predict(X)
    alone = [model.assess(row[None]).flags()[0] for row in X]
    assert model.assess(X).flags() == alone
    assert not any(alone[:5])


@pytest.mark.parametrize("n", [10, 12, 20])
def test_a_tiny_study_still_calls_ordinary_samples(n):
    models = [adalda.fit(Study.from_arrays(*cohort(seed, n, effect=4.0))) for seed in range(10)]
    X, _ = cohort(99, 200, effect=4.0)
    assert np.mean([model.assess(X).withheld.mean() for model in models]) <= 0.01


def test_a_model_of_censored_values_is_moved_by_the_values_seen():
    def censored(seed, shift=1.0):
        X, y = cohort(seed, 120)
        shifts = np.random.default_rng(seed).normal(0, shift, 300)
        return np.where(X < LEVELS - 0.2, np.nan, X) + shifts, y

    model = adalda.fit(Study.from_arrays(*censored(0, 0.0)), missing="censored", compress=True)
    assert errors(model, map(censored, range(1, 5)), new_batch="center") < 0.06


def test_a_weak_signal_is_not_taken_to_prove_a_cohort_of_one_class(public_folder):
    """The whole of this cohort, controls too, lies toward the other cohorts' cancers."""
    data = np.load(public_folder / "assays" / "crc_cohorts.npz")
    X, y, is_new = data["X"], data["y"], data["cohort"] == "VogtmannE_2016"
    model = adalda.fit(Study.from_arrays(X[~is_new], y[~is_new], batches=data["cohort"][~is_new]))
    with pytest.warns(UserWarning, match="cannot be told from another mix"):
        calls = model.predict(X[is_new], new_batch="center")
    assert np.mean(calls == "CRC") < 0.9


def test_a_panel_for_other_cohorts_is_longer():
    X, y = cohort(0, 200, effect=0.5)
    X[:, 10:40] += 0.2 * y[:, None]
    plain, batched = (Study.from_arrays(X, y, batches=b) for b in (None, np.arange(200) % 4))
    assert len(adalda.fit(batched).panel) > 1.2 * len(adalda.fit(plain).panel)


@pytest.mark.parametrize("unit", [1, 100])
@pytest.mark.parametrize("fault", ["code", "shifted row", "empty rows"])
def test_a_few_failed_values_do_not_move_the_rest(model, fault, unit):
    X, _ = cohort(1, 40, shift=0.5)
    spoilt = X.copy()
    if fault == "code":
        spoilt[0, model.panel.positions[0]], spoilt[1, model.panel.positions[1]] = -999, 1e6
    else:
        spoilt[:2] += 10 if fault == "shifted row" else np.nan
    clean, found = (
        model.assess(unit * values, new_batch="center").probabilities[2:] for values in (X, spoilt)
    )
    assert np.abs(clean - found).mean() < 0.03


def test_an_empty_cohort_leaves_the_model_where_it_is(model):
    X, _ = cohort(1)
    moved = model.moved(np.full_like(X, np.nan))
    assert_allclose(moved.assess(X).probabilities, model.assess(X).probabilities)


def test_one_share_below_one_is_not_taken_for_the_whole_cohort(model):
    X, _ = cohort(1, mix=0.1)
    with pytest.raises(ValueError, match="leaves out"):
        model.moved(X, expected_shares={1: 0.1})
    alone, both = (model.moved(X, expected_shares=own) for own in ({0: 1}, {0: 1, 1: 0}))
    assert_allclose(alone.assess(X).probabilities, both.assess(X).probabilities)


def sited(seed, sites):
    X, y = zip(*(cohort(seed + ord(site), 40, shift=0.5) for site in sites), strict=True)
    frame = pd.DataFrame(np.vstack(X)).add_prefix("g").assign(site=np.repeat(list(sites), 40))
    return frame.assign(sex=np.resize(["F", "M"], len(frame))), np.hstack(y)


@pytest.fixture(scope="module")
def adjusted():
    return adalda.fit(Study.of(*sited(0, "AB")), batch="site", covariates=["sex"])


@pytest.mark.parametrize("sites", ["A", "AB", "C"])
def test_a_saved_move_agrees_with_centring_in_known_batches_too(adjusted, sites, tmp_path):
    frame, _ = sited(10, sites)
    adjusted.moved(frame).save(tmp_path / "moved.json")
    assert_allclose(
        adalda.load(tmp_path / "moved.json").assess(frame).probabilities,
        adjusted.assess(frame, new_batch="center").probabilities,
        atol=1e-8,
    )


@pytest.mark.parametrize("sites", ["AC", "CD"])
def test_a_move_to_several_batches_says_that_it_merges_them(adjusted, sites):
    with pytest.warns(UserWarning, match="taken as one cohort"):
        adjusted.moved(sited(10, sites)[0])


def test_a_new_level_of_a_covariate_is_no_second_cohort(adjusted):
    frame, y = sited(10, "C")
    frame.loc[0, "sex"] = "unknown"
    assert errors(adjusted, [(frame, y)], new_batch="center") < 0.2


def test_pooling_names_a_covariate_that_differs_within_a_subject(adjusted):
    frame, y = sited(0, "AB")
    frame["donor"] = [f"d{i // 2}" for i in range(len(frame))]
    with pytest.raises(ValueError, match="'sex' differs among the samples of 'd0'"):
        adjusted.assess(frame, pool="donor")
    with pytest.raises(ValueError, match="'sex' differs among the samples of 'd0'"):
        adalda.fit(Study.of(frame.drop(columns="site"), y), pool="donor", covariates=["sex"])


@pytest.mark.parametrize("gap", [np.nan, "NA", "[Not Available]", pd.NA])
@pytest.mark.parametrize("spelling", [float, "{}.0".format])
def test_a_move_reads_labels_as_a_fit_does(model, gap, spelling):
    X, y = cohort(1, shift=0.5)
    plain = [k if i % 4 else None for i, k in enumerate(y.tolist())]
    typed = [gap if k is None else spelling(k) for k in plain]
    assert_allclose(model.moved(X, typed).rule.intercepts, model.moved(X, plain).rule.intercepts)


def test_a_test_set_may_write_its_classes_as_decimals():
    (X, y), (new, truth) = cohort(0), cohort(1)
    test = Study.from_arrays(new, truth.astype(float).astype(str))
    assert adalda.evaluate(Study.from_arrays(X, y.astype(str)), test=test).error.value < 0.2
