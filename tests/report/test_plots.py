import io
from itertools import combinations

import numpy as np
import pytest
from colorspacious import cspace_convert, deltaE
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy.special import expit

from adalda import report
from adalda.report import style
from adalda.report.labels import label, labels

PLOTS = [getattr(report, name) for name in report.__all__ if name.startswith("plot_")]
pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


def drawn(plot, result):
    return plot(result, Figure().add_subplot())


@pytest.mark.parametrize("name", ["names", "constant"])
def test_every_plot_draws_on_the_given_axes(results, name):
    figure = Figure((20, 8), dpi=30)
    for plot, ax in zip(PLOTS, figure.subplots(2, 7).flat, strict=True):
        assert plot(results(name), ax) is ax
        assert ax.has_data() or ax.texts
    figure.savefig(io.BytesIO(), format="png")


def test_the_scores_are_the_held_out_ones(results):
    two = results("two")
    points = np.vstack(
        [dots.get_offsets().data for dots in drawn(report.plot_scores, two).collections]
    )
    expected = np.clip(two.held_out.probabilities[:, :, 0].mean(axis=0), 0.001, 0.999)
    assert np.sort(expit(points[:, 0])) == pytest.approx(np.sort(expected))


def test_the_area_under_each_curve_is_its_auc(results):
    eight = results("eight")
    for k, curve in enumerate(drawn(report.plot_roc, eight).lines[:8]):
        x, y = curve.get_data()
        area = np.diff(x) @ (y[1:] + y[:-1]) / 2
        assert area == pytest.approx(eight.held_out.class_auc(k), abs=0.01)


def test_the_gap_map_shows_every_gap(results):
    gaps = results("gaps")
    shown = sum(image.get_array().sum() for image in drawn(report.plot_gaps, gaps).images)
    assert shown == round(60 * gaps.overview.feature_gaps.sum()) > 0


def test_the_leading_features_show_each_value_and_each_gap(results):
    gaps = results("gaps")
    lines, values = drawn(report.plot_features, gaps).lines, gaps.panel.prepared[:, :8]
    crosses = np.hstack([line.get_ydata() for line in lines if line.get_marker() == "x"])
    dots = np.hstack([line.get_ydata() for line in lines if line.get_marker() != "x"])
    assert len(crosses) == np.isnan(values).sum() > 0
    assert np.isfinite(dots).sum() == np.isfinite(values).sum()
    assert crosses.max() < np.nanmin(dots)


def test_the_volcano_names_both_of_two_classes(results):
    assert "Subtype 1 less Subtype 2" in drawn(report.plot_volcano, results("two")).get_xlabel()


@given(st.text(st.sampled_from("$\\_^{}a \n\x00肝"), max_size=60), st.booleans())
def test_no_name_is_read_as_mathematics(name, wrap):
    for line in label(name, wrap=wrap).split("\n"):
        text, is_math = Text()._preprocess_math(line)
        assert not is_math
        assert len(text) <= 24


def test_long_names_keep_both_ends_and_stay_apart():
    assert label("Hepatocellular carcinoma of stage IV") == "Hepatocellular…stage IV"
    assert len(label("肝" * 30)) <= 12
    assert len(set(labels(["a" * 30 + middle + "z" * 30 for middle in "xy"]))) == 2


@pytest.mark.parametrize("kind", ["protanomaly", "deuteranomaly", "tritanomaly"])
def test_colours_stay_apart_for_colour_blind_readers(kind):
    def distance(*pair):
        eye = {"name": "sRGB1+CVD", "cvd_type": kind, "severity": 100}
        return deltaE(*(np.clip(cspace_convert(to_rgb(c), eye, "sRGB1"), 0, 1) for c in pair))

    looks = [(color, style.DASHES[k % len(style.DASHES)]) for k, color in enumerate(style.COLORS)]
    for (one, dashes), (other, other_dashes) in combinations(looks, 2):
        assert distance(one, other) > 20 or dashes != other_dashes
    assert distance(*style.COLORS[:2]) > 40
    assert all(distance(*pair) > 15 for pair in combinations([*style.LOW_TO_HIGH, style.GAP], 2))
