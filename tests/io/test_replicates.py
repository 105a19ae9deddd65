"""Samples that are not independent, and codes that give away the class."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import adalda
from adalda import Study, learners
from adalda.data.copies import copied_samples
from adalda.options import build_workflow, vetted
from tests.io.savings import plain
from tests.lab import make_study, measurements


def repeated(n_subjects=20, repeats=3, noise=2.0, p=300, seed=0):
    """Pure noise, with a part that each subject's samples share. Classes go by subject."""
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(n_subjects), repeats)
    X = rng.normal(size=(n_subjects, p))[subject] + noise * rng.normal(size=(len(subject), p))
    frame = pd.DataFrame(X.round(3), [f"s{i}" for i in rng.permutation(len(X))]).add_prefix("g")
    return frame.assign(y=np.where(subject % 2, "a", "b")).rename_axis("sample"), subject


def units_of(study):
    return vetted(study, build_workflow(learners, study))[0].units


def assert_same_partition(units, truth):
    assert len(set(units)) == len(set(truth)) == len(set(zip(units, truth, strict=True)))


@pytest.mark.parametrize("form", ["P{:02}_rep{}", "m{}.{}", "run{1}-{0}", "AB-{}-V{}_S9"])
def test_ids_with_a_common_stem(write, form):
    frame, subject = repeated()
    frame.index = [form.format(k, i % 3) for i, k in enumerate(subject)]
    study = adalda.read_study(write(plain(frame)), "y")
    assert_same_partition(study.units, subject)
    assert not study.groups_declared
    assert "20 groups" in study.summary()
    assert_same_partition(units_of(Study.from_arrays(frame.drop(columns="y"), frame["y"])), subject)


@pytest.mark.parametrize("name", ["USUBJID", "PID", "cage", "anything"])
def test_a_column_of_small_sets_that_are_alike(write, name):
    frame, subject = repeated()
    about = {name: [f"k{k}" for k in subject], "room": [f"r{i % 12}" for i in range(60)]}
    assert_same_partition(
        adalda.read_study(write(plain(frame.assign(**about))), "y").units, subject
    )


def test_cages_of_mice_that_were_measured_twice(write):
    cages, cage = repeated(12, 6, noise=0, seed=1)
    mice, mouse = repeated(36, 2, noise=1)
    frame = (mice.drop(columns="y") + cages.drop(columns="y").to_numpy()).assign(
        y=cages["y"].to_numpy(), box=[f"b{k}" for k in cage], tag=[f"t{k}" for k in mouse]
    )
    assert_same_partition(adalda.read_study(write(plain(frame)), "y").units, cage)


def test_classes_subtypes_and_unrelated_stems_are_no_replicates(write):
    frame, subtype = repeated(n_subjects=6, repeats=12)
    assert (
        adalda.read_study(write(plain(frame.assign(kind=[f"{k}x" for k in subtype]))), "y").groups
        is None
    )
    frame, letter = repeated(n_subjects=2, repeats=7, noise=0.2)
    frame.index = [f"{'AB'[k]}-{i % 7 + 1}" for i, k in enumerate(letter)]
    assert adalda.read_study(write(plain(frame)), "y").groups is None
    for seed in range(20):
        frame, subject = repeated(noise=1000, seed=seed)
        frame.index = [f"P{k}_{i % 3}" for i, k in enumerate(subject)]
        assert adalda.read_study(write(plain(frame)), "y").groups is None


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, da.from_array])
@pytest.mark.parametrize("noise", [0.05, 0.8])
def test_samples_that_are_nearly_the_same(store, noise):
    frame, subject = repeated(noise=noise, p=1000)
    X = store(frame.drop(columns="y").to_numpy())
    assert_same_partition(units_of(Study.from_arrays(X, frame["y"])), subject)


def test_a_few_repeats_among_many_samples():
    X = np.random.default_rng(0).normal(size=(6000, 60))
    X[-20:] = X[:20].round(1)
    units = units_of(Study.from_arrays(X, np.arange(6000) % 2))
    assert units[:20].tolist() == units[-20:].tolist()
    assert len(set(units)) == 5980


def test_the_users_word_stands(write):
    frame, _ = repeated(noise=0.0)
    path = write(plain(frame.assign(pair=np.arange(60) // 6)))
    assert len(set(units_of(adalda.read_study(path, "y", groups=False)))) == 60
    assert adalda.read_study(path, "y", groups="pair").groups_declared
    assert Study.from_arrays(frame.iloc[:, :3], frame["y"], groups=frame.index).groups_declared


def test_replicated_noise_is_no_better_than_chance():
    frame, _ = repeated(noise=0.3)
    result = adalda.evaluate(Study.from_arrays(frame.drop(columns="y"), frame["y"]), n_jobs=1)
    table = result.predictions_table()
    assert np.mean(np.array(table["predicted"]) == np.array(table["label"])) < 0.75


def test_nothing_is_grouped_wrongly_in_public_sets(public_folder):
    for path in sorted(public_folder.glob("*/*.npz")):
        data = np.load(path)
        if "X" not in data:
            continue
        units = units_of(Study.from_arrays(data["X"], data["y"]))
        if path.stem == "mice_protein":  # Each mouse has 15 rows in a run.
            assert len(set(zip(units, np.arange(1080) // 15, strict=True))) == len(set(units)) < 540
        else:  # Khan's set has two arrays twice.
            assert len(set(units)) == len(units) - 2 * (path.stem == "khan"), path


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, da.from_array])
@pytest.mark.parametrize("p", [12, 500])
def test_a_test_set_of_rounded_training_samples_is_found(store, p):
    def study(frame):
        return Study.from_arrays(store(measurements(frame).to_numpy()), samples=frame.index)

    frame = make_study(p=p)
    assert copied_samples(study(frame), study(frame[5:15].round())) == list(range(10))
    assert copied_samples(study(frame), study(make_study(p=p, seed=1))) == []


STUDY = make_study()
STAGE = np.where(STUDY["Class"] == "tumor", np.arange(40) % 4 + 1, 0)


@pytest.mark.parametrize("whole", [False, True])
def test_a_stage_that_gives_away_the_class_is_set_aside(write, whole):
    path = write(plain((STUDY.round() if whole else STUDY).assign(tumour_stage=STAGE)))
    with pytest.warns(UserWarning, match="Set aside 'tumour_stage'.*`keep=`"):
        assert "tumour_stage" not in adalda.fit(adalda.read_study(path, "Class")).panel.names
    forced = adalda.fit(adalda.read_study(path, "Class"), forced=["tumour_stage"])
    kept = adalda.fit(adalda.read_study(path, "Class", keep=["tumour_stage"]))
    assert "tumour_stage" in set(forced.panel.names) & set(kept.panel.names)


@pytest.mark.filterwarnings("ignore:'BRAF' has one value")
def test_a_flag_that_may_be_a_marker_stops_the_run(write):
    frame = STUDY.assign(BRAF=(STAGE > 0) * 1)
    with pytest.raises(ValueError, match=r"'BRAF'.*`exclude=`.*`keep=`"):
        adalda.fit(adalda.read_study(write(plain(frame)), "Class"))
    assert "BRAF" in adalda.fit(Study.from_arrays(measurements(frame), frame["Class"])).panel.names
    genotypes = (measurements(frame).round() % 3).assign(Class=frame["Class"])
    assert "BRAF" in adalda.fit(adalda.read_study(write(plain(genotypes)), "Class")).panel.names
