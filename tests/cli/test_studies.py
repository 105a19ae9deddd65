import subprocess
import sys
import time
from signal import SIGINT, SIGKILL

import pandas as pd
import pytest

from adalda import studies, theory
from adalda.cli import options, studying
from tests.lab import make_study, run_cli

SMALL = ("-p", 40, "-s", 3, "--jobs", 1)


def test_help_lists_what_there_is():
    assert studying.names([options.METHODS]) == list(studies.METHODS)
    assert studying.names([options.STRUCTURES]) == list(theory.STRUCTURES)


def test_simulate_writes_what_the_function_returns(tmp_path):
    table, runs, plot = (tmp_path / name for name in ("table.csv", "runs.csv", "plot.png"))
    outcome = run_cli(
        *("simulate", *SMALL, "--methods", "AdaLDA,plug-in", "-n", 30, 60, "--delta", 2, 3),
        *("--replicates", 2, "-o", table, "--runs", runs, "--plot", plot),
    )
    assert outcome.status == 0
    assert "failed in 2" in outcome.out
    assert "plug-in failed in 4 of 8 fits" in outcome.err
    expected = studies.simulate("adalda", theory.sparse_model(40, 3), [60], replicates=2, n_jobs=1)
    written = pd.read_csv(table).set_index(["model", "n", "method"])["risk"]
    assert written["autoregressive delta=3", 60, "adalda"] == pytest.approx(
        expected.summary.risk[0]
    )
    assert len(pd.read_csv(runs)) == 16
    assert plot.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("signal", [SIGINT, SIGKILL])
def test_a_stopped_simulation_leaves_its_rows(tmp_path, signal):
    runs = tmp_path / "runs.csv"
    code = (
        "import signal, sys; from adalda.cli import main, studying; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); "
        "studying._SECONDS_BETWEEN_SAVES = 0.2; sys.exit(main())"
    )
    arguments = ["simulate", *SMALL, "--methods", "adalda", "--replicates", 9999, "--runs", runs]
    command = [sys.executable, "-c", code, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while not runs.exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal)
        out, _ = process.communicate()
    assert pd.read_csv(runs)["risk"].between(0, 1).all()
    assert (process.returncode, "adalda" in out) == (
        (130, True) if signal == SIGINT else (-9, False)
    )


def test_compare_prints_a_verdict_for_each_method(tmp_path):
    make_study(p=60).to_csv(tmp_path / "study.csv")
    outcome = run_cli(
        *("compare", tmp_path / "study.csv", "--label", "Class", "--jobs", 1),
        *("--methods", "adalda", "lasso", "plug-in"),
        *("-o", tmp_path / "table.csv", "--plot", tmp_path / "plot.svg"),
    )
    assert outcome.status == 0, outcome.err
    table = pd.read_csv(tmp_path / "table.csv")
    assert list(table["verdict"]) == ["reference", "within the noise"]
    assert table["error"][0] < 0.2
    assert "within the noise" in outcome.out
    assert "Left out plug-in" in outcome.err
    assert "<svg" in (tmp_path / "plot.svg").read_text()


def test_plan_prints_the_functions_answer(tmp_path):
    outcome = run_cli(
        "plan", *SMALL, "--error", 0.1, "--missing", 0.2, "--plot", tmp_path / "a.pdf"
    )
    expected = studies.plan(0.1, 40, 3, missing=0.2)
    assert f"10% needs {expected.n} samples" in outcome.out
    assert f"with {expected.n_low}, and nine in ten with {expected.n_high}." in outcome.out
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("plan", "--error", 0.01), "Bayes risk"),
        (("plan", "-p", 5), "s = 10"),
        (("plan", "--missing", 30), "share missing"),
        (("simulate", "--correlation", 1), "correlation must be"),
        (("simulate", "--covariance", "banded"), "no covariance 'banded'"),
        (("simulate", "--gaps", "blocks"), "--gaps needs"),
        (("simulate", "-p", 10**10), "GB for each fit"),
        (("plan", "-p", 10**10), "GB for each fit"),
    ],
)
def test_bad_input_is_named(arguments, message):
    assert message in run_cli(*arguments).error
