"""Things other than the biology that differ between the classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import chi2, kruskal
from scipy.stats.contingency import expected_freq

from adalda.data import Study
from adalda.data.vocabulary import BATCHES, CLINICAL_CODES
from adalda.evaluation.overview import Overview
from adalda.names import folded
from adalda.prepare import Normalization, Preparation

Kind = Literal["total signal", "gaps", "covariate"]

# A sign must be both unlikely by chance and large enough to matter.
_SIGNIFICANT = 0.01
_NOTABLE = 0.06
_PERFECT = 0.999  # A strength of 1, up to rounding
_MOST_CODES = 12
# A few true markers move the median feature, or a sample's share of gaps, by less than these.
_LEAST_SHIFT = 0.15
_LEAST_GAP_SHIFT = 0.005
# A column spells the classes if more than this share of its cells do, as "tumor_2" does "tumor".
_SPELT_SHARE = 0.3


@dataclass(frozen=True)
class Association:
    """How closely something tracks the class.

    Attributes
    ----------
    name : str
    kind : {"total signal", "gaps", "covariate"}
    strength : float
        From 0 to 1: the share of rank variance that the class explains or, for categories,
        the square of Cramér's V.
    p_value : float
        From the Kruskal-Wallis or the chi-squared test.
    suspect : bool
    adjusted : bool
        Whether the preparation adjusts or normalises for it.
    restates_label : bool
        Whether it is a column that only says the class again, such as a diagnosis or a stage.
    """

    name: str
    kind: Kind
    strength: float
    p_value: float
    suspect: bool
    adjusted: bool = False
    restates_label: bool = False


def find_associations(
    overview: Overview, study: Study, preparation: Preparation
) -> tuple[Association, ...]:
    """Test the total signal, the share of gaps and each covariate of the overview's samples."""
    found = []
    for name, kind, column, is_large in _candidates(overview, study):
        if result := _test(column, kind == "covariate", overview.truth, study.units):
            strength, p_value = result
            # A small study cannot reach significance, even where a batch is the class.
            is_clear = p_value < _SIGNIFICANT or strength > _PERFECT
            suspect = bool(is_clear and is_large and strength >= _NOTABLE)
            is_adjusted = (kind == "covariate" and name in preparation.covariates) or (
                kind == "total signal" and bool(preparation.of_kind(Normalization))
            )
            restates = kind == "covariate" and strength > _PERFECT and not is_adjusted
            restates = restates and _restates(name, column, study)
            found.append(Association(name, kind, strength, p_value, suspect, is_adjusted, restates))
    return tuple(sorted(found, key=lambda each: (not each.suspect, each.p_value)))


def _restates(name: str, column: NDArray, study: Study) -> bool:
    """A batch can be the class too. So the column must be a clinical one, or spell the classes."""
    if name == study.batch or name in BATCHES:
        return False
    cells, labels = [folded(str(cell)) for cell in column], [folded(str(y)) for y in study.y]
    pairs = zip(cells, labels, strict=True)
    matches = [y in x or x in y for x, y in pairs if min(len(x), len(y)) > 2]
    return name in CLINICAL_CODES or bool(matches and np.mean(matches) > _SPELT_SHARE)


def _candidates(overview: Overview, study: Study) -> Iterator[tuple[str, Kind, NDArray, bool]]:
    """Yield each thing to test, and whether its class means are far enough apart to matter."""
    gaps = pd.Series(overview.sample_gaps).groupby(overview.truth).mean()
    yield "Total signal", "total signal", overview.level, np.ptp(overview.shifts) > _LEAST_SHIFT
    yield "Share of missing values", "gaps", overview.sample_gaps, np.ptp(gaps) > _LEAST_GAP_SHIFT
    for name in study.columns:
        if name != study.label:
            column = study.covariate(name, lenient=True)
            yield name, "covariate", pd.Series(column).replace("", None).to_numpy(), True


def _test(
    column: NDArray, may_be_code: bool, truth: NDArray, units: NDArray
) -> tuple[float, float] | None:
    """Return strength and p-value, counting a subject once in each class that it has."""
    samples = pd.DataFrame({"value": column, "truth": truth, "unit": units}).dropna()
    if samples["value"].nunique() < 2 or samples["truth"].nunique() < 2:
        return None
    # A few numbers that recur are codes, such as batches, and have no order.
    is_code = samples["value"].nunique() <= min(_MOST_CODES, len(samples) / 4)
    if column.dtype.kind in "iuf" and not (may_be_code and is_code):
        means = samples.groupby(["truth", "unit"])["value"].mean()
        if means.nunique() < 2:
            return None
        statistic, p_value = kruskal(*(values for _, values in means.groupby("truth")))
        return float(statistic / (len(means) - 1)), float(p_value)

    shares = 1 / samples.groupby(["truth", "unit"])["value"].transform("size")
    table = shares.groupby([samples["value"].astype(str), samples["truth"]]).sum()
    counts = table.unstack(fill_value=0).to_numpy()
    if 2 * len(counts) > counts.sum():  # An identifier or free text
        return None
    expected = expected_freq(counts)
    statistic = ((counts - expected) ** 2 / expected).sum()
    freedom = np.subtract(counts.shape, 1)
    strength = statistic / counts.sum() / freedom.min()
    return float(strength), float(chi2.sf(statistic, freedom.prod()))
