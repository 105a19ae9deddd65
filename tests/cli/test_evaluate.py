import json

import numpy as np
import pandas as pd
import pytest

import adalda
from adalda import Workflow
from tests.lab import MARKERS, make_study, measurements, run_cli

QUICK = ("--label", "Class", "--method", "adalda")


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = make_study(60)
    frame.to_csv("study.csv")
    return frame


def findings(*arguments):
    outcome = run_cli("evaluate", *arguments, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out, parse_constant=pytest.fail)


def test_the_command_gives_the_functions_result(study):
    workflow = Workflow(adalda.Preparer(), adalda.FactorAdaLDA())
    expected = adalda.evaluate(workflow, measurements(study), study["Class"], seed=4)
    found = findings("study.csv", "--label", "Class", "--seed", 4)
    assert (found["n_samples"], found["n_features"]) == (60, 12)
    for name in ("error", "balanced_error", "auc", "log_loss"):
        estimate = getattr(expected, name)
        assert found[name] == pytest.approx(estimate.value)
        assert found["intervals"][name] == pytest.approx([estimate.low, estimate.high])
    assert {feature["name"] for feature in found["panel"][:3]} == set(MARKERS)


def test_findings_go_to_the_screen_and_progress_to_standard_error():
    outcome = run_cli("evaluate", "study.csv", "--label", "Class", "--positive", "TUMOR")
    assert outcome.out.split("\n\n")[-1].startswith("The model beats chance")
    for part in ["Balanced error", "Sensitivity", "against panel size", "Substitutes", "TP53"]:
        assert part in outcome.out
    assert "Fitted 16 of 16 models." in outcome.err
    assert "Fitted" not in outcome.out


def test_features_are_counted_as_read(tmp_path):
    (tmp_path / "list.txt").write_text("TP53\nm4\nm5\n")
    assert findings("study.csv", *QUICK, "--features", "list.txt")["n_features"] == 12


def test_the_tables_agree_with_the_findings_and_keep_names_as_text(study):
    study.rename(columns={"TP53": "=TP53"}).to_csv("study.csv")
    found = findings("study.csv", *QUICK, "--stability", "s.csv", "--predictions", "p.csv")
    predictions, stability = pd.read_csv("p.csv"), pd.read_csv("s.csv", index_col="feature")
    assert len(predictions) == 3 * 60
    assert (predictions["label"] != predictions["predicted"]).mean() == pytest.approx(
        found["error"]
    )
    assert stability.loc["'=TP53", "frequency"] == found["selection_frequency"]["=TP53"] == 1
    assert stability["in_panel"].sum() == len(found["panel"])


def test_batches_and_clinical_variables_come_from_the_sheet_and_are_no_features(study):
    age = np.random.default_rng(0).normal(50, 3, 60) + 9 * (study["Class"] == "tumor")
    study.assign(Years=age, Lab=np.arange(60) % 3).to_csv("study.csv")
    found = findings("study.csv", *QUICK, "--leave-out", "lab", "--clinical", "years")
    assert found["n_features"] == 12
    assert list(found["error_by_batch"]) == ["0", "1", "2"]
    assert found["clinical"]["alone"]["auc"]["value"] > 0.9


def test_a_test_set_gets_the_error_of_predict():
    test = make_study(50, seed=1)
    test.assign(Class=test["Class"].str.upper()).to_csv("test.csv")
    run_cli("fit", "study.csv", *QUICK, "-o", "model.json")
    calls = run_cli("predict", "model.json", "test.csv").table["predicted"]
    found = findings("study.csv", *QUICK, "--test", "test.csv", "--permutations", 99)
    assert found["error"] == pytest.approx(np.mean(calls.to_numpy() != test["Class"]))
    assert found["permutation"]["p_value"] == 0.01


def test_fit_saves_the_threshold_that_evaluate_measures_and_predict_uses():
    wish = ("--positive", "normal", "--specificity", 0.7)
    point = findings("study.csv", *QUICK, *wish)["operating_point"]
    assert run_cli("fit", "study.csv", *QUICK, *wish, "-o", "model.json").status == 0
    assert adalda.load("model.json").threshold.probability == point["threshold"]
    make_study(200, seed=1).to_csv("new.csv")
    table = run_cli("predict", "model.json", "new.csv").table
    called = table["predicted"] == "normal"
    assert (called == (table["p_normal"] >= point["threshold"])).all()
    assert (called != (table["p_normal"] >= 0.5)).any()


def test_the_report_of_fit_describes_the_saved_model_and_hides_folders(tmp_path, study):
    study[["Class"]].to_csv("sheet.csv")
    measurements(study).to_csv("values.csv")
    files = (tmp_path / "values.csv", "--samples", tmp_path / "sheet.csv")
    outcome = run_cli("fit", *files, "--label", "Class", "-o", "m.json", "--report", "r.html")
    assert outcome.status == 0
    page, panel = (tmp_path / "r.html").read_text("utf-8"), adalda.load("m.json").panel.names
    assert f"a panel of {len(panel)} features" in page
    assert all(f"<td><bdi>{name}</bdi>" in page for name in panel)
    assert "sheet.csv" in page
    assert tmp_path.name not in page


def test_the_model_is_saved_when_the_report_fails(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("No fonts")

    monkeypatch.setattr("adalda.report.page.draw", fail)
    (tmp_path / "r.html").write_text("the last report")
    outcome = run_cli("fit", "study.csv", *QUICK, "-o", "m.json", "--report", "r.html")
    assert outcome.status == 1
    assert "m.json is saved" in outcome.err
    assert adalda.load("m.json").classes == ("normal", "tumor")
    assert (tmp_path / "r.html").read_text() == "the last report"


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("fit", ["--permutations", 9], "--permutations needs --report"),
        ("fit", ["--folds", 3], "--folds needs --report or --specificity"),
        ("fit", ["--specificity", 0.9], "--specificity needs --positive"),
        ("fit", ["--specificity", 0.9, "--positive", "tumour"], "Did you mean 'tumor'"),
        ("fit", ["--specificity", 0, "--positive", "tumor"], "must be above 0 and below 1"),
        ("fit", ["--report", "study.csv"], "would overwrite"),
        ("fit", ["--values", "a=counts", "logged"], "or ASSAY=KIND for each assay"),
        ("fit", ["--priors", "tumor=half"], "one CLASS=SHARE for each class"),
        ("evaluate", ["--each-assay"], "--each-assay needs several assays"),
        ("evaluate", ["--test-samples", "study.csv"], "--test-samples needs --test"),
        ("evaluate", ["--folds", 1], "at least 2 folds"),
        ("evaluate", ["--folds", 31], "'normal' has 30"),
        ("evaluate", ["--seed", -1], "--seed must be"),
        ("evaluate", ["--clinical", "class"], "is the label"),
        ("evaluate", ["--test", "study.csv"], "repeats training samples"),
    ],
)
def test_bad_options_get_a_message(command, options, message):
    assert message in run_cli(command, "study.csv", *QUICK, *options).error


def test_a_cluster_gives_the_same_findings():
    distributed = pytest.importorskip("distributed")
    settings = {"processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with distributed.LocalCluster(n_workers=1, dashboard_address=None, **settings) as cluster:
        found = findings("study.csv", *QUICK, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert found == findings("study.csv", *QUICK)


def test_options_that_name_an_assay_or_its_features_go_when_it_does(study):
    study[["Class", *MARKERS, "m3"]].to_csv("own.csv")
    study.iloc[:, 5:].to_csv("other.csv")
    found = findings(
        *("own=own.csv", "other=other.csv", "--label", "Class", "--repeats", 1, "--each-assay"),
        *("--values", "own=intensities", "other=intensities", "--forced", "TP53"),
    )
    assert found["assays"]["own"]["gain"]["low"] > 0
    assert found["assays"]["other"]["without"]["auc"]["value"] > 0.9
