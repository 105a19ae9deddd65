"""Each public name has an example, and it runs."""

import doctest

import numpy as np
import pandas as pd
import pytest

import adalda


@pytest.mark.parametrize("name", adalda.__all__)
def test_examples(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    y = np.resize(["control", "disease"], 60)
    X = np.random.default_rng(0).normal(size=(60, 50))
    X[y == "disease", :3] += 2
    frame = pd.DataFrame(X).add_prefix("gene")
    frame.assign(status=y).to_csv("study.csv", index_label="sample")
    names = {"adalda": adalda, "np": np, "Study": adalda.Study}
    names["study"] = adalda.Study.from_arrays(X, y, frame.columns)

    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(getattr(adalda, name), globs=names):
        runner.run(test)
    assert runner.tries
    assert not runner.failures
