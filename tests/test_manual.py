"""The reference pages' examples run, and the options are all there."""

import argparse
import re
import shlex
import shutil
from pathlib import Path

import pytest

from adalda.cli import COMMANDS
from tests.lab import run_cli

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize(
    "page",
    ["cli.md", "outputs.md", "api.md", "studies.md", "evaluation.md", "cohorts.md", "markers.md"],
)
def test_examples(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    run_examples(page)


def test_tutorial(tmp_path, monkeypatch, public_folder):
    monkeypatch.chdir(tmp_path)
    shutil.copy(public_folder / "files" / "GastricCancer_NMR.xlsx", tmp_path)
    said = run_examples("tutorial.md")
    [quoted] = re.findall(r"```console\n(.*?)```", (DOCS / "tutorial.md").read_text("utf-8"), re.S)
    assert set(quoted.splitlines()) <= set(said.splitlines())
    assert "The model beats chance" in said


def test_worked_examples(tmp_path, monkeypatch, public_folder):
    monkeypatch.setenv("ADALDA_DATA", str(public_folder))
    monkeypatch.chdir(tmp_path)
    said = run_examples("examples.md")
    assert "read counts" in said
    assert len((tmp_path / "panel.csv").read_text("utf-8").splitlines()) == 1 + 10 + 5


def run_examples(page):
    """Run a page's blocks in order, and return what its commands wrote to standard error."""
    text = (DOCS / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    names, said = {}, ""
    for language, code in blocks:
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            result = run_cli(*shlex.split(line, comments=True)[1:])
            assert result.status == 0, f"{line}\n{result.err}"
            said += result.err
    return said


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_documented(command):
    parser = argparse.ArgumentParser(add_help=False)
    COMMANDS[command].add_to(parser)
    text = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    flag = r"--[a-z][a-z-]*[a-z]"
    assert set(re.findall(flag, parser.format_usage())) <= set(re.findall(flag, text))
