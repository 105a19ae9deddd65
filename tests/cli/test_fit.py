"""`adalda fit`, from the file to the probabilities of the saved model."""

import csv
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from adalda import FactorAdaLDA, load
from adalda.learners import factor
from adalda.prepare import TrainingRange
from tests.io.savings import WAYS
from tests.lab import MARKERS, make_study, measurements, run_cli

STUDY = make_study()


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(frame=STUDY, *options):
    frame.to_csv("study.csv")
    return run_cli("fit", "study.csv", "--label", "Class", "-o", "model.json", *options)


def probabilities(data="study.csv"):
    return run_cli("predict", "model.json", data).probabilities


def noise(n, p):
    values = np.random.default_rng(0).normal(size=(n, p))
    return pd.DataFrame(values).add_prefix("g").assign(Class=np.resize(["a", "b"], n))


@pytest.fixture(scope="module")
def expected():
    X = np.log2(measurements(STUDY))
    return FactorAdaLDA().fit(X, STUDY["Class"]).predict_proba(X)


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_estimators_probabilities(tmp_path, expected, way):
    (tmp_path / "saved").write_bytes(WAYS[way](STUDY))
    assert run_cli("fit", "saved", "--label", "Class", "-o", "model.json").status == 0
    result = run_cli("predict", "model.json", "saved")
    assert result.table["sample"].tolist() == STUDY.index.tolist()
    assert_allclose(result.probabilities, expected, atol=1e-9)


def test_the_panel_is_the_result_and_all_else_is_a_note():
    result = fit(STUDY, "--panel", "panel.csv")
    assert "40 samples, 12 features, no gaps" in result.err
    assert "normal (20), tumor (20)" in result.err
    assert "Values: raw intensities, log2(x)" in result.err
    panel = pd.read_csv("panel.csv", index_col="feature")
    assert set(panel.index) == set(load("model.json").panel.names)
    assert panel.loc[MARKERS, "favours"].tolist() == ["tumor"] * 3
    assert [line.split()[0] for line in result.out.splitlines()] == ["feature", *panel.index]
    assert fit(STUDY, "--features", "panel.csv").status == 0
    assert load("model.json").n_features == len(panel)


def test_options_reach_the_model():
    options = ["--max-features", 2, "--forced", "m7", "--priors", "Tumor=1", "normal=9", "--no-log"]
    assert fit(STUDY, *options, "--no-compress").status == 0
    model = load("model.json")
    assert len(model.panel) == 2
    assert "m7" in model.panel.names
    assert_allclose(model.rule.priors, [0.9, 0.1])
    assert [step.tag for step in model.preparation.steps] == ["training_range", "censoring"]


@pytest.mark.parametrize("method", ["adalda", "adam", "lpd"])
def test_other_methods(method):
    assert fit(STUDY, "--method", method).status == 0
    assert ((probabilities()[:, 1] > 0.5) == (STUDY["Class"] == "tumor")).mean() > 0.85


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "adalda", "--max-features", 5], "--max-features does not apply"),
        (["--priors", "tumor=0.5"], "for each of 'normal', 'tumor'"),
        (["--priors", "tumor=x", "normal=1"], "CLASS=SHARE"),
        (["--forced", "TP5"], "Did you mean 'TP53'"),
        (["--batch", "plate"], "no column 'plate'"),
        (["--batch", "Class"], "is the label"),
        (["--classes", "tumour", "normal"], "Did you mean 'tumor'"),
        (["--layer", "raw"], "one matrix only"),
    ],
)
def test_a_wrong_option_is_explained_and_writes_nothing(tmp_path, options, message):
    assert message in fit(STUDY, *options).error
    assert not (tmp_path / "model.json").exists()


def test_names_stay_text_in_a_spreadsheet():
    hostile = STUDY.rename(columns={"TP53": "=cmd|x"}, index="@{}".format)
    fit(hostile.replace({"tumor": "+tumor"}), "--panel", "panel.csv")
    run_cli("predict", "model.json", "study.csv", "--explain", "-o", "calls.csv")
    for name, guarded in [("panel.csv", "'=cmd|x"), ("calls.csv", "'@S39")]:
        with open(name, encoding="utf-8") as file:  # noqa: PTH123
            cells = {cell for row in csv.reader(file) for cell in row}
        assert {guarded, "'+tumor"} <= cells
        assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]


def test_samples_without_a_label_are_set_aside_by_name():
    result = fit(STUDY.assign(Class=STUDY["Class"].mask(STUDY.index == "S07")))
    assert "1 sample with no label: 'S07'" in result.err
    assert load("model.json").preparation.of_kind(TrainingRange)[0].n_samples == 39


def test_nearly_constant_columns_cannot_blow_up_a_score():
    logged = np.log2(measurements(STUDY)).assign(Class=STUDY["Class"])
    logged["speck"] = np.where(np.arange(40) == 30, 1e-7, 0)
    logged["rounding"] = np.where(np.arange(40) < 20, 0.3, 0.1 + 0.2)
    fit(logged)
    logged.assign(speck=1e-3, rounding=0.3001).to_csv("new.csv")
    assert_allclose(probabilities("new.csv"), probabilities(), atol=0.05)


def test_a_perfect_separator_is_kept_and_pointed_out():
    result = fit(STUDY.assign(code=(STUDY["Class"] == "tumor") * 1.5))
    assert "'code' has one value for each class" in result.err
    assert "code" in load("model.json").panel.names


def test_three_samples_and_one_feature():
    assert fit(pd.DataFrame({"x": [0, 1, 1], "Class": [0, 1, 1]})).status == 0
    assert run_cli("predict", "model.json", "study.csv").table["predicted"].tolist() == list("011")


def test_constant_data_gives_the_priors_and_says_so():
    result = fit(pd.DataFrame({"a": 2.5, "b": 1.5, "Class": ["x"] * 9 + ["y"] * 3}))
    assert "priors" in result.err
    assert_allclose(probabilities(), [[0.75, 0.25]] * 12)


def test_noise_gives_modest_probabilities():
    fit(noise(40, 300)[:40])
    noise(140, 300)[40:].to_csv("new.csv")
    assert probabilities("new.csv").max(axis=1).mean() < 0.6


def test_duplicate_columns_raise_no_warning_and_repeat_exactly(tmp_path):
    doubled = STUDY.join(measurements(STUDY).add_suffix(" again"))
    assert "Warning" not in fit(doubled).err
    first = (tmp_path / "model.json").read_bytes()
    fit(doubled)
    assert (tmp_path / "model.json").read_bytes() == first


def test_empty_features_are_listed_by_name():
    gappy = STUDY.assign(m4=np.nan, m5=STUDY["m5"].where(STUDY["Class"] == "tumor"))
    assert "empty in a class: 'm4'" in fit(gappy).err
    assert np.isfinite(probabilities()).all()


def test_a_class_of_one_sample_fits():
    assert fit(STUDY.assign(Class=["rare", *STUDY["Class"][1:]])).status == 0
    assert probabilities().shape == (40, 3)


def test_priors_follow_the_classes_unless_set():
    rare = make_study(n=80)[:45]
    fit(rare)
    assert_allclose(load("model.json").rule.priors, [40 / 45, 5 / 45])
    usual = probabilities()[:, 1]
    fit(rare, "--priors", "equal")
    assert probabilities()[:, 1].mean() > usual.mean()


@pytest.mark.parametrize("label", ["Sample ID", "m3"])
def test_a_label_with_a_class_for_each_sample_stops_at_once(label):
    assert "Choose another --label" in fit(STUDY, "--label", label).error


def test_a_transposed_table_whose_label_is_a_sample_suggests_the_fix():
    assert "transposed" in fit(measurements(make_study(p=30)).T, "--label", "S00").error


def test_large_offsets_do_not_cancel():
    logged = np.log2(measurements(STUDY)).round(3)
    fit(logged.assign(Class=STUDY["Class"]))
    plain = probabilities()
    fit((logged + 1e9).assign(Class=STUDY["Class"]))
    assert_allclose(probabilities(), plain, atol=1e-3)


def test_a_logarithm_of_negatives_is_refused():
    assert "Negative values have no logarithm" in fit(STUDY.assign(m3=-1.5), "--log").error


@pytest.mark.parametrize("options", [[], ["--batch", "plate"]])
def test_a_confounded_batch_is_named_before_the_fit(options):
    result = fit(STUDY.assign(plate=[1] * 18 + [2] * 22), *options)
    assert result.err.count("confounded") == 1
    assert result.err.index("'plate' is confounded with the class") < result.err.index("a panel")


def test_what_is_shown_follows_the_positive_class():
    header, first, *_ = fit(STUDY, "--positive", "normal").out.splitlines()
    assert "for normal" in header
    assert first.split()[1] == "low"


def test_a_column_of_categories_is_told_how_to_become_a_feature():
    frame = STUDY.assign(smoker=["yes", "no"] * 20)
    assert "code it as 0 and 1" in fit(frame, "--keep", "smoker").error


def test_a_forgotten_or_swapped_sheet_is_named():
    measurements(STUDY).T.to_csv("data.csv")
    STUDY[["Class"]].assign(age=np.arange(40) % 7 + 30.5).to_csv("sheet.csv")
    assert "--samples" in run_cli("fit", "data.csv", "--label", "Class").error
    swapped = run_cli("fit", "sheet.csv", "--samples", "data.csv", "--label", "Class")
    assert "swapped" in swapped.error


def test_counts_are_normalised_unless_told_otherwise():
    counts = measurements(STUDY).round().assign(Class=STUDY["Class"])
    assert "read counts, total normalisation" in fit(counts).err
    assert "read counts, log2(1 + x) " in fit(counts, "--normalize", "none").err
    assert "normalisation" not in fit(STUDY).err


def test_a_report_fits_and_tests_all_samples_once(tmp_path, monkeypatch):
    make_study().to_csv(data := tmp_path / "study.csv")
    spies = {name: Mock(wraps=getattr(factor, name)) for name in ("Standardized", "marker_tests")}
    for name, spy in spies.items():
        monkeypatch.setattr(factor, name, spy)
    flags = "--label", "Class", "--repeats", 1, "--jobs", 1, "--report", tmp_path / "report.html"
    assert run_cli("fit", data, *flags).status == 0
    assert [spy.call_count for spy in spies.values()] == [1 + 5, 1]
