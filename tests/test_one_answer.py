"""Python and the command line give the same model, and the same evaluation."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import adalda
from tests.cli.test_files import FILES
from tests.lab import make_study, run_cli

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_same_answer(folder, study, arguments, **options):
    assert run_cli("fit", *arguments, "-o", folder / "command.json").status == 0
    adalda.fit(study, **options).save(folder / "python.json")
    assert (folder / "python.json").read_text("utf-8") == (folder / "command.json").read_text(
        "utf-8"
    )

    printed = run_cli("evaluate", *arguments, "--folds", 3, "--json")
    result = adalda.evaluate(study, **options | {"folds": 3})
    assert json.loads(printed.out) == result.to_dict()
    return result


@pytest.mark.parametrize(("name", "sheet", "label"), [file[:3] for file in FILES])
def test_on_public_files(public_folder, tmp_path, monkeypatch, name, sheet, label):
    monkeypatch.chdir(public_folder / "files")
    flags = (["--samples", sheet] if sheet else []) + (["--label", label] if label else [])
    assert_same_answer(tmp_path, adalda.read_study(name, label, sheet), [name, *flags])


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--method adam --no-log", {"method": "adam", "log": False}),
        ("--max-features all --priors equal", {"max_features": None, "priors": "equal"}),
        ("--reference m9 m10 --forced m7", {"reference": ["m9", "m10"], "forced": ["m7"]}),
        ("--batch plate --normalize median", {"batch": "plate", "normalize": "median"}),
        ("--positive tumor --specificity 0.8", {"positive": "tumor", "specificity": 0.8}),
    ],
)
def test_flags_are_keywords(tmp_path, flags, options):
    make_study(60).assign(plate=["a", "b"] * 30).to_csv(path := tmp_path / "study.csv")
    study = adalda.read_study(path, "Class")
    assert_same_answer(tmp_path, study, [path, "--label", "Class", *flags.split()], **options)


def test_replicated_noise_is_chance_in_both(tmp_path):
    random, donors = np.random.default_rng(0), np.arange(20).repeat(4)
    X = random.normal(size=(20, 200))[donors] + random.normal(0, 0.2, (80, 200))
    frame = pd.DataFrame(X).add_prefix("g").assign(Class=donors % 2, Donor=donors)
    frame.to_csv(path := tmp_path / "study.csv")
    study = adalda.read_study(path, "Class")
    result = assert_same_answer(tmp_path, study, [path, "--label", "Class"])
    assert result.setting.n_groups == 20
    assert result.error.value > 0.3


def test_a_model_from_python_remembers_its_layer(public_folder):
    files = public_folder / "files"
    data, sheet = files / "proteus_proteinGroups.txt.gz", files / "proteus_metadata.txt"
    study = adalda.read_study(data, "condition", sheet, layer="Intensity")
    workflow = adalda.Workflow(adalda.Preparer(), adalda.ADAM())
    for model in adalda.fit(study), workflow.fit(study).to_model():
        assert adalda.read_table(data, model=model).layer == "Intensity"
    with pytest.warns(UserWarning, match="does not record which quantity"):
        adalda.read_table(data, model=workflow.fit(study.X, study.y).to_model(study.features))


def test_no_option_is_silently_ignored():
    study = adalda.Study.from_arrays(np.eye(8), [0, 1] * 4)
    for options, message in [
        ({"folds": 3}, "`folds=` needs"),
        ({"max_feature": 3}, "no option 'max_feature'"),
        ({"method": "adalda", "forced": [0]}, "`forced=` does not apply"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            adalda.fit(study, **options)


def test_the_library_names_no_flag():
    package = Path(adalda.__file__).parent
    for path in package.rglob("*.py"):
        if "cli" not in path.relative_to(package).parts:
            assert not re.findall(r"(?<!-)--[a-z].*", path.read_text("utf-8")), path
