"""Files that release 0.1.0 saved, beside the scores that it gave with them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from adalda import load
from tests.lab import run_cli

FOLDER = Path(__file__).parent / "version_1"
EXPECTED = [json.loads(line) for line in (FOLDER / "expected.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda expected: expected["model"])
def test_each_kind_scores_as_it_did_and_again_once_saved_anew(tmp_path, expected):
    name, new = expected["model"], pd.read_csv(FOLDER / "new.csv")
    values = new.filter(regex=r"^m\d")
    new = {"unnamed": values.to_numpy(), "median_of_logs": np.log2(values).fillna(0)}.get(name, new)
    load(FOLDER / f"{name}.json").save(tmp_path / "again.json")
    for path in FOLDER / f"{name}.json", tmp_path / "again.json":
        result = load(path).assess(new)
        assert_allclose(result.probabilities, expected["probabilities"], rtol=0, atol=1e-12)
        assert result.predicted.tolist() == expected["predicted"]


def test_names_and_layer_survive():
    assert load(FOLDER / "threshold.json").layer == "iBAQ"
    assert load(FOLDER / "by_hand.json").descriptions == ("Alanine", "Betaine")


def test_the_public_samples_give_their_saved_predictions(public_folder):
    folder = public_folder / "released"
    paths = sorted(folder.glob("v*.json"))
    assert paths
    for path in paths:
        found = run_cli("predict", path, folder / "new.csv", "--samples", folder / "new_sheet.csv")
        saved = pd.read_csv(path.with_suffix(".csv"), keep_default_na=False)
        assert_allclose(found.probabilities, saved.filter(regex="^p_"), rtol=0, atol=1e-9)
        assert found.table["predicted"].tolist() == saved["predicted"].tolist()
