"""Public files, exactly as their authors published them."""

import numpy as np
import pandas as pd
import pytest

from adalda import load
from adalda.io import read_study
from tests.lab import run_cli

# File, sheet, label, shape, classes, and the treatment of values.
FILES = [
    ("human_cachexia.csv", None, "Muscle loss", (77, 63), 2, "log2(x)"),
    ("sacurine_dataMatrix.tsv", "sacurine_sampleMetadata.tsv", "gender", (183, 109), 2, "as given"),
    ("counts.rpkm", "mouse_exp_design.csv", "celltype", (12, 38828), 2, "log2(1 + x)"),
    ("all_aml_train.gct", "all_aml_train.cls", None, (38, 7129), 2, "as given"),
    ("GSE51280_series_matrix.txt.gz", None, "clinicalbenefit", (24, 123), 2, "as given"),
    ("GastricCancer_NMR.xlsx", None, "Class", (123, 149), 3, "log2(x)"),
    (
        *("proteus_proteinGroups.txt.gz", "proteus_metadata.txt", "condition"),
        *((14, 3727), 2, "zeros as gaps, log2(x)"),
    ),
    ("10x_pbmc68k_reduced.h5ad", None, "bulk_labels", (700, 765), 10, "as given"),
]


@pytest.mark.parametrize(("name", "sheet", "label", "shape", "n_classes", "values"), FILES)
def test_fit_and_predict(
    public_folder, tmp_path, monkeypatch, name, sheet, label, shape, n_classes, values
):
    monkeypatch.chdir(public_folder / "files")
    options = (["--samples", sheet] if sheet else []) + (["--label", label] if label else [])
    fitted = run_cli("fit", name, *options, "-o", path := tmp_path / "model.json")
    assert f"{shape[0]} samples, {shape[1]:,} features" in fitted.err
    model = load(path)
    assert (len(model.classes), model.preparation.describe()) == (n_classes, values)

    study = read_study(name, label, sheet)
    calls = run_cli("predict", path, name).table.set_index("sample").loc[list(study.samples)]
    assert "" not in set(calls["predicted"])
    if "Gastric" in name:  # Benign disease and health look alike.
        assert ((calls["predicted"] == "GC") == (study.y == "GC")).mean() > 0.7
    elif "GSE" not in name:  # That study has next to no signal.
        assert (calls["predicted"] == study.y).mean() > 0.7
    if "proteus" in name:
        assert "mut-yEGFP" in model.panel.names
    if "Gastric" in name:
        assert model.descriptions[0] in fitted.out


@pytest.fixture
def scored(public_set, tmp_path):
    """Write a public set as CSV, fit on its training part and score the rest."""

    def score(name):
        data = public_set(name)
        frame = pd.DataFrame(data["X"], columns=data.get("features")).add_prefix("f ")
        train = data.get("is_train", np.arange(len(frame)) % 3 > 0)
        frame.assign(label=data["y"])[train].to_csv(tmp_path / "train.csv")
        frame[~train].to_csv(tmp_path / "test.csv")
        run_cli("fit", tmp_path / "train.csv", "--label", "label", "-o", tmp_path / "model")
        return run_cli("predict", tmp_path / "model", tmp_path / "test.csv").table, data["y"][
            ~train
        ]

    return score


@pytest.mark.parametrize(
    ("name", "most"), [("leukemia", 0.15), ("alzheimer_csf", 0.3), ("khan", 0.15)]
)
def test_held_out_samples(scored, name, most):
    calls, y = scored(name)
    assert (calls["predicted"] != y).mean() <= most


def test_another_laboratorys_brighter_arrays_get_no_call(scored):
    calls, _ = scored("prostate_split")
    assert (calls["flag"] == "far outside the training data").mean() > 0.9
