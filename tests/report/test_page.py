import matplotlib
import numpy as np
import pytest
import sklearn
from sklearn.naive_bayes import GaussianNB

import adalda
from adalda.report import render_report, write_report


def test_the_page_has_every_part_in_order(results):
    page = render_report(results("two"))
    parts = ["The model beats chance", "Balanced error", "Held-out scores.", "ROC curve."]
    parts += ["Confusion matrix.", "Calibration.", "Error against panel size.", "Sensitivity</td>"]
    parts += ["Clinical variables: age", "Stability</th>", "Heat map.", "No value is missing"]
    parts += ["always misclassified", "Signs of confounding", "a sparse linear discriminant rule"]
    parts += [f"adalda {adalda.__version__}", f"scikit-learn {sklearn.__version__}"]
    places = [page.index(part) for part in parts]
    assert places == sorted(places)
    assert f"{results('two').error:.1%}" in page
    assert "no better than chance" not in page
    assert "://" not in page


@pytest.mark.parametrize("name", ["noise", "constant"])
def test_the_page_opens_with_chance_where_that_is_so(results, name):
    page = render_report(results(name))
    assert page.index("no better than chance") < page.index("<table")


@pytest.mark.parametrize(("name", "is_wide"), [("two", True), ("names", False)])
def test_the_methods_claim_moderation_and_controls_only_with_enough_features(
    results, name, is_wide
):
    page = render_report(results(name))
    assert "F statistics" in page
    assert ("Smyth, G. K." in page) == ("Gagnon-Bartsch, J. A." in page) == is_wide


def test_the_page_does_not_depend_on_the_users_plot_settings(results):
    plain = render_report(results("constant"))
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert render_report(results("constant")) == plain
        assert matplotlib.rcParams["text.usetex"]


def test_a_large_study_of_another_packages_classifier_stays_small(tmp_path):
    y = np.arange(20_000) % 2
    X = np.random.default_rng(0).normal(size=(20_000, 3)) + y[:, None]
    write_report(adalda.evaluate(GaussianNB(), X, y), tmp_path / "report.html")
    assert 20_000 < (tmp_path / "report.html").stat().st_size < 1_000_000
