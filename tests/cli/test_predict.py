import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from adalda import load
from tests.lab import MARKERS, make_study, measurements, run_cli

STUDY = make_study(n=60, p=30)
NEW = measurements(make_study(n=12, p=30, seed=1))


@pytest.fixture
def trained(tmp_path, monkeypatch):
    """Fit a model, and return a function that scores a frame with it."""
    monkeypatch.chdir(tmp_path)

    def predict(frame, *options, **saving):
        frame.to_csv("new.csv", **saving)
        return run_cli("predict", "model.json", "new.csv", *options)

    def train(frame=STUDY, *options):
        frame.to_csv("study.csv")
        result = run_cli("fit", "study.csv", "--label", "Class", "-o", "model.json", *options)
        assert result.status == 0, result.err
        return predict

    return train


def panel():
    return list(load("model.json").panel.names)


def test_the_output_agrees_with_the_saved_model(trained):
    table = trained()(NEW).table
    assert table.columns.tolist() == ["sample", "predicted", "p_normal", "p_tumor"]
    assert_allclose(table[["p_normal", "p_tumor"]], load("model.json").predict_proba(NEW))
    assert ((table["predicted"] == "tumor") == (table["p_tumor"] > 0.5)).all()


def test_features_are_matched_by_name(trained):
    predict = trained()
    expected = predict(NEW).probabilities
    unused = NEW.columns.difference(panel())[0]
    for frame in [
        NEW.iloc[:, ::-1].assign(extra=1.5, remark="fine"),
        NEW.assign(**{unused: ["failed", np.inf, *range(10)]}),
        NEW[panel()],
        NEW[panel()].T,
        NEW.rename(columns=str.upper),
    ]:
        assert_allclose(predict(frame).probabilities, expected)
    for one in (NEW[panel()][:1], NEW[panel()][:1].T, NEW[:1].T):
        assert_allclose(predict(one).probabilities, expected[:1])
        assert_allclose(predict(one, index_label=False).probabilities, expected[:1])


def test_absent_features(trained):
    predict = trained()
    result = predict(NEW.drop(columns="TP53"))
    assert "'TP53'. They count as gaps" in result.err
    assert_allclose(result.probabilities, predict(NEW.assign(TP53=np.nan)).probabilities)
    assert "lacks" in predict(NEW.drop(columns=panel()[1:])).error
    assert "lacks" in predict(NEW.add_prefix("other ")).error


def test_a_word_in_a_used_feature_is_an_error(trained):
    assert "line 2, column 'TP53': 'failed'" in trained()(NEW[:1].assign(TP53="failed")).error


def test_a_model_that_normalises_needs_its_reference(trained):
    predict = trained(STUDY, "--normalize", "median")
    assert_allclose(predict(NEW * 7).probabilities, predict(NEW).probabilities)
    assert "that the normalisation reads" in predict(NEW[panel()]).error
    predict = trained(STUDY, "--reference", "m20", "m21")
    assay = NEW[list({*panel(), "m20", "m21"})]
    assert_allclose(predict(assay * 7).probabilities, predict(NEW).probabilities)
    assert "'m21'" in predict(assay.drop(columns="m21")).error


@pytest.mark.parametrize("saving", [{}, {"index": False}, {"na_rep": "NA"}])
@pytest.mark.parametrize("row", [2, 11])
def test_a_row_with_nothing_observed_gets_the_priors_and_a_flag(trained, saving, row):
    gappy = NEW.copy()
    gappy.iloc[row] = gappy.iloc[0, 0] = np.nan
    result = trained(STUDY[:50])(gappy, **saving)
    assert result.table["flag"].tolist() == ["nothing observed" * (i == row) for i in range(12)]
    assert_allclose(result.probabilities[row], [0.6, 0.4])
    assert "1 sample with nothing observed" in result.err


def test_ids_stay_verbatim(trained):
    ids = ["007", "1E5", "NA12878", "3-Mar", "NA", "007"]
    assert trained()(NEW[:6].set_axis(ids)).table["sample"].tolist() == ids


@pytest.mark.parametrize("rescale", [lambda x: x * 300, np.log2, lambda x: np.log2(x) - 8])
def test_samples_on_another_scale_get_no_call(trained, rescale):
    predict = trained()
    result = predict(rescale(NEW))
    assert "12 samples far outside the training data" in result.err
    assert set(result.table["predicted"]) == {""}
    assert set(predict(rescale(NEW), "--call-outliers").table["flag"]) != {""}


def test_no_call_below_a_confidence(trained):
    predict = trained()
    confidence = predict(NEW).probabilities.max(axis=1)
    table = predict(NEW, "--min-confidence", np.median(confidence)).table
    unsure = (confidence < np.median(confidence)).tolist()
    assert (table["predicted"] == "").tolist() == unsure
    assert (table["flag"] == "low confidence").tolist() == unsure


def test_the_feature_that_drove_a_call_is_named(trained):
    typical = measurements(STUDY).median().to_frame("S").T
    raised = pd.concat([typical.assign(**{name: typical[name] * 6}) for name in MARKERS])
    drivers = trained()(raised, "--explain", 1).table["drivers"]
    assert [text.partition(" (+")[0] for text in drivers] == MARKERS


def test_repeated_names_stay_apart(trained):
    twins = {"m9": "TP53"}
    expected = trained()(NEW).probabilities
    predict = trained(STUDY.rename(columns=twins))
    assert_allclose(predict(NEW.rename(columns=twins)).probabilities, expected)
    assert_allclose(
        predict(NEW.rename(columns={"TP53": "TP53#1", "m9": "TP53#2"})).probabilities, expected
    )
    assert "'TP53#1'" in predict(NEW.drop(columns="TP53").rename(columns=twins)).err


def test_batches_and_covariates(trained):
    study = STUDY.assign(plate=["01", "02"] * 30, age=np.resize([30, 41, 57], 60))
    study.loc[study["plate"] == "02", NEW.columns] *= 8
    predict = trained(study, "--batch", "plate", "--covariates", "age")
    assert not {"plate", "age"} & set(panel())
    first = predict(NEW.assign(plate="01", age=40)).probabilities
    assert_allclose(predict((NEW * 8).assign(plate="02", age=40)).probabilities, first, atol=0.3)

    unseen = NEW.assign(plate="03", age=40)
    assert "never saw '03'" in predict(unseen).error
    assert_allclose(predict(unseen, "--new-batch", "01").probabilities, first)
    assert "no column 'age'" in predict(NEW.assign(plate="01")).error
    pd.DataFrame({"plate": "01", "age": 40}, NEW.index[::-1]).to_csv("sheet.csv")
    assert_allclose(predict(NEW.T, "--samples", "sheet.csv").probabilities, first)


def test_a_zero_count_is_low_even_if_training_had_none(trained):
    counts = (measurements(STUDY) / 20).round() + 1
    predict = trained(counts.assign(Class=STUDY["Class"]))
    zero, one, gap = (
        predict(counts.assign(TP53=value), "--call-outliers").probabilities[:, 1]
        for value in (0, 1, np.nan)
    )
    assert (zero < one).all()
    assert (zero < gap).all()


def test_a_zero_among_intensities_is_a_low_value(trained):
    predict = trained()
    zero, marked, blank = (
        predict(NEW.assign(TP53=cell)).probabilities for cell in (0, "<LOD", np.nan)
    )
    assert_allclose(zero, marked)
    assert zero[:, 1].mean() < blank[:, 1].mean() - 0.05


def test_a_list_of_values_without_a_header_is_refused(trained):
    predict = trained()
    assert "has no header" in predict(NEW.iloc[0][panel()], header=False).error


def test_names_of_another_kind_are_shown(trained):
    renamed = NEW.add_prefix("gene ").add_suffix(".12")
    assert "'gene TP53.12'" in trained()(renamed, "--samples-in", "rows").error


def test_swapped_arguments_are_put_right(trained):
    trained()
    assert "predict model.json study.csv" in run_cli("predict", "study.csv", "model.json").error


def test_a_covariate_that_is_not_given_is_asked_for(trained):
    predict = trained(STUDY.assign(Batch=["a", "b"] * 30), "--batch", "Batch")
    assert "adjusts for 'Batch'" in predict(NEW).error
