"""The reference pages' examples run, and the options are all there."""

import argparse
import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

from tests.lab import run_cli

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("page", ["cli.md", "formats.md", "api.md", "studies.md"])
def test_examples(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    text = (DOCS / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            result = run_cli(*shlex.split(line, comments=True)[1:])
            assert result.status == 0, f"{line}\n{result.err}"


@pytest.mark.parametrize("command", ["demo", "fit", "predict", "compare", "simulate", "plan"])
def test_every_option_is_documented(command):
    parser = argparse.ArgumentParser(add_help=False)
    import_module(f"adalda.cli.{command}").add_arguments(parser)
    text = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    flag = r"--[a-z][a-z-]*[a-z]"
    assert set(re.findall(flag, parser.format_usage())) <= set(re.findall(flag, text))
