"""The frame that all commands share."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from adalda import cli
from adalda.cli import fit
from tests.lab import make_study, run_cli

MODEL = Path(__file__).parents[1] / "model" / "version_1" / "by_hand.json"


def imports_of(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "adalda", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return set(re.findall(r"^import time:.*\| +([\w.]+)", result.stderr, re.MULTILINE))


def test_help_loads_no_numerical_library():
    assert "adalda" in (loaded := imports_of("--help"))
    assert "numpy" not in loaded


def test_predict_loads_numpy_alone(tmp_path):
    (data := tmp_path / "new.csv").write_text("id,a,b,ref,age\nx,16,40,4,60\n")
    assert "numpy" in (loaded := imports_of("predict", MODEL, data))
    assert not loaded & {"sklearn", "numba", "scipy", "pandas", "matplotlib"}


@pytest.mark.parametrize("command", ["fit", "fit --method adam", "markers"])
def test_one_fit_loads_no_library_that_it_does_not_need(tmp_path, command):
    make_study().to_csv(data := tmp_path / "study.csv")
    loaded = imports_of(*command.split(), data, "--label", "Class", "-o", tmp_path / "result")
    assert {"numba", "scipy.linalg"} <= loaded
    assert not loaded & {"sklearn", "pandas", "scipy.stats", "scipy.optimize", "joblib"}


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["-o", "study.csv"], "would overwrite study.csv"),
        (["-o", "link"], "would overwrite study.csv"),
        (["--panel", "./sub/../study.csv"], "would overwrite study.csv"),
        (["-o", "both", "--panel", "both"], "would overwrite both"),
        (["-o", "sub"], "is a folder"),
        (["-o", "nowhere/model.json"], "folder is missing"),
        (["--samples", "absent.csv"], "absent.csv: No such file"),
    ],
)
def test_files_are_checked_before_any_work(tmp_path, monkeypatch, outputs, message):
    monkeypatch.chdir(tmp_path)
    make_study().to_csv("study.csv")
    before = Path("study.csv").read_bytes()
    Path("link").symlink_to("study.csv")
    Path("sub").mkdir()
    result = run_cli("fit", "study.csv", "--label", "Class", *outputs)
    assert message in result.error
    assert "Read " not in result.err
    assert Path("study.csv").read_bytes() == before


@pytest.mark.parametrize("command", ["demo", "simulate", "plan", "fit", "evaluate", "compare"])
def test_every_command_refuses_a_bad_seed_alike(command):
    data = [cli.__file__] if command in ("fit", "evaluate", "compare") else []
    message = run_cli(command, *data, "--seed", -1).error
    assert message == "--seed must be a whole number, 0 or more, not -1.\n"


def test_arguments_in_the_wrong_order(tmp_path):
    make_study().to_csv(data := tmp_path / "study.csv")
    assert "study.csv is not a model file" in run_cli("predict", data, MODEL).error


@pytest.mark.parametrize("compiled", [True, False])
def test_the_first_run_says_that_it_compiles(tmp_path, monkeypatch, compiled):
    monkeypatch.setattr("adalda.storage.is_compiled", lambda: compiled)
    make_study().to_csv(data := tmp_path / "study.csv")
    assert ("Compiling" in run_cli("fit", data, "--label", "Class").err) != compiled


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [(KeyboardInterrupt(), 130, "Interrupted"), (KeyError("x"), 1, "ADALDA_DEBUG")],
)
def test_no_traceback(monkeypatch, error, status, message):
    def fail(_):
        raise error

    monkeypatch.setattr(fit, "run", fail)
    result = run_cli("fit", cli.__file__)
    assert result.status == status
    assert message in result.err


def test_fit_runs_without_the_compiler(tmp_path):
    make_study().to_csv(data := tmp_path / "study.csv")
    command = [sys.executable, "-m", "adalda", "fit", data, "--label", "Class"]
    result = subprocess.run(
        command, capture_output=True, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}
    )
    assert b"TP53" in result.stdout, result.stderr


def test_the_demo_nears_the_bayes_error():
    result = run_cli("demo")
    found, true = map(int, re.search(r"Found (\d+) of the (\d+)", result.out).groups())
    error, bayes = map(float, re.findall(r"([\d.]+)%", result.out))
    assert found >= true - 2
    assert bayes == 4.0  # Phi(-3.5 / 2)
    assert bayes <= error < 2.5 * bayes


def test_an_option_given_again_adds_to_its_values_and_replaces_its_default():
    parser = cli.build_parser()
    args = parser.parse_args(["simulate", "-n", "20", "-n", "40", "60", "--methods", "lpd"])
    assert (args.n, args.methods) == ([20, 40, 60], ["lpd"])
    assert parser.parse_args(["simulate"]).n == [100, 200, 400]


def test_groups_and_no_groups_exclude_each_other(capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["fit", "study.csv", "--groups", "donor", "--no-groups"])
    assert "not allowed with" in capsys.readouterr().err
