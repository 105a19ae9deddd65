"""Inputs on which other packages mislead their users, through `evaluate` and the report."""

import html
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.lab import MARKERS, make_study, measurements, run_cli


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(frame, *options, test=None):
    frame.to_csv("study.csv")
    if test is not None:
        test.to_csv("test.csv")
        options = (*options, "--test", "test.csv")
    quick = () if "--leave-out" in options else ("--repeats", 1)
    return run_cli("evaluate", "study.csv", "--label", "Class", "--json", *quick, *options)


def findings(frame, *options, test=None):
    """Return the JSON object, with standard error under "notes"."""
    outcome = run(frame, *options, test=test)
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out, parse_constant=pytest.fail) | {"notes": outcome.err}


def table(X, y):
    frame = pd.DataFrame(X, index=pd.Index([f"S{i}" for i in range(len(y))], name="Sample"))
    return frame.add_prefix("g").assign(Class=y)


def noise(n=40, p=300, seed=0):
    return table(np.random.default_rng(seed).normal(size=(n, p)), ["a", "b"] * (n // 2))


def report():
    return html.unescape(Path("report.html").read_text("utf-8"))


def test_a_test_sets_columns_may_be_shuffled_or_extra():
    test = make_study(seed=1)
    expected = findings(make_study(), test=test)["log_loss"]
    found = findings(make_study(), test=test.iloc[:, ::-1].assign(extra=np.arange(40) % 7 + 0.5))
    assert found["log_loss"] == pytest.approx(expected)


def test_a_test_set_may_lack_a_few_features_but_not_most():
    test = make_study(seed=1)
    assert "'TP53'" in findings(make_study(), test=test.drop(columns="TP53"))["notes"]
    assert "lacks" in run(make_study(), test=test[["Class", "m10", "m11"]]).error


def test_a_test_sample_that_lacks_the_whole_panel_gets_the_priors_and_is_named():
    test = make_study(seed=1)
    test.loc["S03", MARKERS] = np.nan
    found = findings(make_study(), "--max-features", 2, "--predictions", "p.csv", test=test)
    predictions = pd.read_csv("p.csv", index_col="sample")
    assert len(predictions) == 40
    assert predictions.loc["S03", "p_tumor"] == pytest.approx(0.5)
    assert "'S03'" in found["notes"]


def test_unlabelled_samples_are_set_aside_and_spellings_are_one_class():
    frame = make_study()
    frame.loc[["S00", "S30", "S31"], "Class"] = ["", "TUMOR", "Tumor "]
    found = findings(frame)
    assert found["class_sizes"] == {"normal": 19, "tumor": 20}
    assert "'S00'" in found["notes"]
    assert "TUMOR" in found["notes"]


def test_nearly_constant_and_duplicate_columns_do_no_harm():
    frame = make_study()
    plain = findings(frame)
    frame = frame.assign(spike=[1e-7] + [0] * 39, flat=0.1 * 3, copy=frame["TP53"])
    first, second = findings(frame), findings(frame)
    assert first == second
    assert "Warning" not in first["notes"]
    assert first["log_loss"] < plain["log_loss"] + 0.15


def test_a_perfect_separator_is_kept_in_every_fold():
    found = findings(noise(p=20).assign(marker=[0.0, 1.5] * 20))
    assert found["error"] == 0
    assert found["selection_frequency"]["marker"] == 1


def test_constant_data_gives_the_priors_and_a_report_that_says_so():
    found = findings(table(np.full((20, 15), 2.5), ["a", "b"] * 10), "--report", "report.html")
    assert (found["auc"], found["log_loss"]) == pytest.approx((0.5, np.log(2)))
    assert "no better than chance" in report()
    assert "No feature was selected" in report()


@pytest.mark.parametrize("size", [1, 2])
def test_a_tiny_class_is_named_before_the_work_starts(size):
    frame = make_study()
    frame.iloc[:size, 0] = "rare"
    outcome = run(frame)
    assert "'rare'" in outcome.error
    assert "Fitted" not in outcome.err


def test_folds_accept_features_that_are_empty_everywhere_in_a_class_or_in_a_fold():
    frame = make_study().assign(empty=np.nan)
    frame.loc[frame["Class"] == "tumor", "m5"] = np.nan
    frame.loc[frame.index[1:], "m6"] = np.nan
    found = findings(frame, "--missing", "random", "--report", "report.html")
    assert found["error"] < 0.25
    assert {"empty", "m6"} <= set(found["ignored_features"])
    assert "'empty'" in found["notes"]
    assert "'empty'" in report()


def test_a_feature_detected_in_one_class_only_is_a_stable_marker():
    frame = np.exp2(noise(p=30).drop(columns="Class") + 20).assign(Class=["a", "b"] * 20)
    frame.loc[frame["Class"] == "a", "g7"] = 0
    found = findings(frame, "--zero-is-missing")
    assert found["panel"][0]["name"] == "g7"
    assert (found["panel"][0]["frequency"], found["panel"][0]["missing"]) == (1, 0.5)


def test_noise_is_no_better_than_chance_after_any_screening_and_scaling():
    runs = [findings(noise(seed=seed), "--normalize", "median") for seed in range(5)]
    assert np.mean([found["error"] for found in runs]) == pytest.approx(0.5, abs=0.08)
    assert np.mean([found["log_loss"] for found in runs]) < 0.8
    assert not any(found["verdict"]["beats_chance"] for found in runs)


def test_rare_positives_cannot_hide_behind_a_low_error():
    frame = noise(100, 30).assign(Class=np.where(np.arange(100) % 10, "control", "case"))
    found = findings(frame)
    assert found["error"] < 0.15
    assert found["chance"]["error"] == pytest.approx(0.1)
    assert found["balanced_error"] > 0.4
    assert not found["verdict"]["beats_chance"]

    frame["g0"] += 1.8 * (frame["Class"] == "case")
    usual, equal = (findings(frame, "--positive", "case", *p) for p in ([], ["--priors", "equal"]))
    sensitivity = [f["operating_point"]["sensitivity"]["value"] for f in (usual, equal)]
    assert sensitivity[0] < sensitivity[1]


def test_replicates_are_held_out_together_even_with_mixed_labels():
    donors, random = np.arange(30).repeat(4), np.random.default_rng(0)
    X = random.normal(size=(30, 100))[donors] + random.normal(0, 0.3, (120, 100))
    y = np.where((donors % 2 == 0) ^ (np.arange(120) % 20 == 0), "a", "b")
    frame = table(X, y).assign(cage=donors)
    grouped, leaky = findings(frame, "--groups", "cage"), findings(table(X, y), "--no-groups")
    assert grouped["n_groups"] == findings(table(X, y))["n_groups"] == 30
    assert not grouped["verdict"]["beats_chance"]
    assert leaky["error"] < 0.25


def test_the_mice_are_harder_than_their_replicates_suggest(public_set):
    mice = public_set("mice_protein")
    frame = table(mice["X"], mice["y"]).assign(cage=np.arange(1080) // 15)
    options = ("--method", "adam", "--folds", 3)
    grouped = findings(frame, *options, "--groups", "cage")
    assert (
        grouped["error"]
        > findings(frame.drop(columns="cage"), *options, "--no-groups")["error"] + 0.1
    )


def test_duplicated_samples_are_pointed_out_and_do_not_leak():
    frame = noise()
    found = findings(pd.concat([frame, frame.rename(index=str.lower)]), "--report", "report.html")
    assert not found["verdict"]["beats_chance"]
    assert "S0 = s0" in report()


def test_a_label_that_is_an_id_is_refused_at_once():
    outcome = run(make_study().assign(Class=[f"patient {i}" for i in range(40)]))
    assert "--label" in outcome.error
    assert "Fitted" not in outcome.err


def test_ids_and_repeated_feature_names_reach_the_report_as_they_are():
    frame = make_study().rename(columns={MARKERS[2]: "TP53"})
    frame.iloc[20:, 1:4] *= 8
    frame = frame.rename(index={"S00": "007", "S01": "1E5", "S38": "3-Mar"})
    frame.loc[["007", "1E5", "3-Mar"], "Class"] = ["tumor", "tumor", "normal"]
    findings(frame, "--report", "report.html")
    assert all(f"<td>{name}</td>" in report() for name in ("007", "1E5", "3-Mar"))
    assert all(f"<bdi>TP53#{k}</bdi>" in report() for k in (1, 2))


def test_a_row_counter_in_a_sorted_table_is_no_feature():
    frame = noise(p=30).sort_values("Class")
    frame.insert(0, "No", np.arange(1, 41))
    found = findings(frame)
    assert found["n_features"] == 30
    assert not found["verdict"]["beats_chance"]


def test_a_test_set_on_another_scale_is_called_out():
    test = make_study(seed=1)
    logged = np.log2(measurements(test)).assign(Class=test["Class"])
    found = findings(make_study(), "--report", "report.html", test=logged)
    assert len(found["far_outside"]) > 30
    assert "far outside" in found["notes"]
    assert report().index("far outside") < report().index("<table")


def test_huge_values_give_the_right_answer_or_a_message():
    frame = noise(p=20).round(3)
    frame["g0"] += 2 * (frame["Class"] == "a")
    frame["g1"] = (frame["g0"] + frame["g1"] / 2).round(3)
    options = ("--no-log", "--no-compress", "--max-features", 1)
    plain = findings(frame, *options)
    shifted = findings((measurements(frame) + 1e9).assign(Class=frame["Class"]), *options)
    assert shifted["log_loss"] == pytest.approx(plain["log_loss"], abs=0.01)
    assert shifted["panel"][0]["substitutes"][0] == pytest.approx(
        plain["panel"][0]["substitutes"][0], abs=1e-3
    )
    frame.iloc[0, 4] = 1e300
    assert "g4" in run(frame).error


def test_a_batch_that_is_new_or_confounded_is_named():
    frame, test = make_study().assign(Lab=["x", "y"] * 20), make_study(seed=1).assign(Lab="z")
    assert not findings(frame, "--batch", "Lab", test=test)["transfer"]["is_moved"]
    assert findings(frame, "--batch", "Lab", "--new-batch", "center", test=test)["error"] < 0.25

    findings(frame.assign(Lab=["x"] * 18 + ["y"] * 22), "--report", "report.html")
    assert report().index("'Lab' is confounded with the class") < report().index("<table")


def test_the_report_says_when_total_signal_tracks_the_class(public_folder):
    data = public_folder / "files" / "human_cachexia.csv"
    assert run_cli("fit", data, "--label", "Muscle loss", "--report", "report.html").status == 0
    assert "The total signal tracks the class. That may be dilution" in report()


def test_a_folder_of_figures_that_cannot_be_made_is_refused_before_any_fit():
    outcome = run(table(np.eye(20), np.arange(20) % 2), "--figures", "study.csv/figures")
    assert outcome.status == 1
    assert outcome.err.startswith("Error: Cannot write into study.csv/figures")
