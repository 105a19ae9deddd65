import numpy as np
import pytest

from adalda import ADAM, plan, theory


def fresh_risks(n, missing, count=80):
    models = [theory.sparse_model(200, 5, seed=1000 + k) for k in range(count)]
    gaps = theory.RandomGaps(missing)
    fits = [ADAM().fit(*model.sample(n, 2000 + k, gaps)) for k, model in enumerate(models)]
    return np.array(
        [theory.risk(m, f.coef_, f.intercept_) for m, f in zip(models, fits, strict=True)]
    )


@pytest.mark.filterwarnings("ignore:No signal")
@pytest.mark.parametrize(("error", "missing"), [(0.09, 0.0), (0.1, 0.3)])
def test_fresh_studies_bear_the_plan_out(error, missing):
    result = plan(error, 200, 5, missing=missing, method="adam")
    assert result.n_low < result.n < result.n_high
    assert error - 0.01 < fresh_risks(result.n, missing).mean() <= error
    assert np.mean(fresh_risks(result.n_low, missing) <= error) < 0.3
    assert np.mean(fresh_risks(result.n_high, missing) <= error) > 0.75
    assert result.error_with_gaps > error if missing else result.error_with_gaps is None


def test_a_size_beyond_the_simulation_is_only_extrapolated():
    result = plan(0.0675, 100, 5, max_n=60, method="adam")
    assert (result.n, result.n_high, result.curve["n"].max()) == (None, None, 60)
    assert result.n_extrapolated > 1000


def test_an_easy_problem_needs_the_smallest_size():
    assert plan(0.3, 20, 2, 8.0, method="adam").n == 20


def test_an_interrupted_plan_keeps_its_curve_and_gives_no_answer():
    def interrupt(rows, total):
        if len(rows) == 9:
            raise KeyboardInterrupt

    with pytest.warns(UserWarning, match="Stopped after 9"):
        result = plan(0.07, 100, method="adam", n_jobs=1, progress=interrupt)
    assert list(result.curve["replicates"]) == [4, 4, 1]
    assert result.interrupted
    assert result.n is result.n_extrapolated is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"error": 0.05}, r"not above the Bayes risk, which is 6\.68%.*Delta above 3\.29"),
        ({"error": 10}, "wanted error must be above 0 and below 0.5"),
        ({"p": 5, "s": 6}, "s = 6"),
        ({"missing": 1.5}, "share missing"),
        ({"covariance": "equicorrelated", "correlation": -0.5}, "correlation must be"),
        ({"p": 2, "s": 1, "covariance": [[1, 2], [2, 1]]}, "covariance must be positive definite"),
        ({"method": "plug-in"}, "failed at n = 20: p = 1,000"),
    ],
)
def test_bad_parameters_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        plan(**arguments)
