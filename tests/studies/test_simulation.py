import numpy as np
import pandas as pd
import pytest
from joblib import effective_n_jobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from adalda import ADAM, AdaLDA, simulate, theory
from adalda.baselines import FisherRule
from adalda.resampling.runner import jobs_that_fit
from adalda.studies import METHODS

MODEL = theory.sparse_model(30, 3)


class Flaky(AdaLDA):
    def fit(self, X, y):
        if X[0, 0] > 0:
            raise RuntimeError("out of luck")
        return super().fit(X, y)


def test_rows_are_the_exact_risks_of_fits_on_the_stated_draws():
    gaps = theory.RandomGaps(0.2)
    methods = {"ours": "adam", "known": make_pipeline(ADAM())}
    result = simulate(methods, MODEL, [40, 80], gaps, replicates=3, seed=5, n_jobs=1)
    fits = [ADAM().fit(*MODEL.sample(80, (5, 80, k), gaps)) for k in range(3)]
    risks = [theory.risk(MODEL, fit.coef_, fit.intercept_) for fit in fits]
    summary = result.summary.set_index(["n", "method"])
    assert len(result.runs) == 12
    assert summary.loc[(80, "ours"), "risk"] == pytest.approx(np.mean(risks))
    assert summary.loc[(80, "known"), "risk_se"] == pytest.approx(np.std(risks, ddof=1) / 3**0.5)


def test_every_named_method_runs_on_gaps_and_learns():
    result = simulate(list(METHODS), MODEL, [200], theory.BlockGaps(0.1), replicates=1, n_jobs=1)
    assert list(result.runs["failure"]) == [""] * len(METHODS)
    assert (result.runs["excess_risk"] < 0.06).all()


def test_fishers_rule_has_no_excess():
    runs = simulate({"Fisher": FisherRule.of(MODEL)}, MODEL, [10], replicates=1, n_jobs=1).runs
    np.testing.assert_allclose(runs[["excess_risk", "disagreement", "l2_error"]], 0, atol=1e-7)


def test_results_do_not_depend_on_the_workers_or_on_the_rest_of_the_grid():
    model = theory.sparse_model(30, 3, covariance="sparse-precision")
    alone = simulate("adalda", model, [60], replicates=4, n_jobs=1).runs
    among = simulate(["independence", "adalda"], model, [30, 60], replicates=4, n_jobs=2).runs
    among = among.query("n == 60 and method == 'adalda'").reset_index(drop=True)
    pd.testing.assert_frame_equal(alone.drop(columns="seconds"), among.drop(columns="seconds"))


def test_large_fits_take_fewer_cores_unless_told_otherwise():
    assert [jobs_that_fit(-1, 100), jobs_that_fit(4, 10**9)] == [-1, 4]
    assert effective_n_jobs(jobs_that_fit(-1, 10**9)) == 1


def test_a_failure_is_never_averaged_away():
    result = simulate({"flaky": Flaky(), "sound": "adalda"}, MODEL, [40], replicates=8, n_jobs=1)
    flaky, sound = result.summary.itertuples()
    assert 0 < flaky.failed < flaky.replicates == 8
    assert np.isnan([flaky.risk, flaky.risk_se, flaky.panel]).all()
    assert sound.risk > 0
    assert set(result.runs["failure"]) == {"", "out of luck"}


def test_coefficients_in_other_units_are_refused():
    model = theory.sparse_model(10, 5, scale_ratio=1000)
    scaled = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis())
    [failure] = simulate({"m": scaled}, model, [100], replicates=1, n_jobs=1).runs["failure"]
    assert "in X's units" in failure


def test_an_interrupted_study_keeps_its_rows():
    def interrupt(rows, total):
        if len(rows) == 3:
            raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="Stopped after 3 of 10"):
        result = simulate("adalda", MODEL, [20, 40], replicates=5, n_jobs=1, progress=interrupt)
    assert result.interrupted
    assert list(result.summary["replicates"]) == [2, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": ["adlda"]}, "Did you mean 'adalda'"),
        ({"methods": [AdaLDA()]}, "as a mapping"),
        ({"sizes": [3]}, "sample size n must be a whole number, 4 or more"),
        ({"sizes": [10**9]}, "GB for each fit"),
        ({"replicates": 0}, "replicates must be"),
        ({"replicates": 10**9}, "Use fewer replicates"),
    ],
)
def test_bad_parameters_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        simulate(**{"methods": "adalda", "models": MODEL, "sizes": [20]} | arguments)
