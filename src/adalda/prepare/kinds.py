"""Recognising what kind of values an assay holds, by properties that the kind has in general."""

import numpy as np

from adalda.catalog import Kind
from adalda.data.gaps import Gap
from adalda.prepare.survey import Survey

# A log-normal with a standard deviation of 0.8 has this ratio between its 99% and 90% points.
# Logged counts, which also pile up near zero, stay below 2.
_LONG_TAIL = 2.3
# Fewer features than this are separate measurements, whose total is no depth.
_FEWEST_IN_A_LIBRARY = 10
_WHOLES = (1, 100, 1e6)
_CYCLES = (5, 50)


def recognise(survey: Survey) -> Kind:
    positive, census = survey.values[survey.values > 0], survey.census
    if survey.has_negatives or not positive.size:
        return Kind.LOGGED
    low, middle, high, top = np.quantile(positive, [0.1, 0.5, 0.9, 0.99])
    whole_share, highest = np.mean(positive == np.round(positive)), np.nanmax(census.highest)
    is_library = len(census.total) >= _FEWEST_IN_A_LIBRARY
    if highest <= 2 and _are_near_whole(positive, highest):
        return Kind.GENOTYPES
    if is_library and top > _LONG_TAIL * middle and (whole := _whole(survey, whole_share == 1)):
        return Kind.TPM if whole == 1e6 else Kind.SHARES
    if whole_share == 1 and (top >= 3 * middle or top > _CYCLES[1]):
        if is_library and _are_counted(survey, low, middle, high, top):
            return Kind.COUNTS
        if top >= 3 * middle:
            return Kind.INTENSITIES
    # No logarithm reaches 40, and no percentage passes 100.
    is_large = high > 40 and top > 100 and high > 1.5 * low
    if is_large or (top > _LONG_TAIL * high and high > _LONG_TAIL * middle):
        if not (is_library and _are_from_reads(survey, whole_share)):
            return Kind.INTENSITIES
        is_per_length = whole_share < 0.05 and np.mean(positive < 0.3) > 0.15
        return Kind.FPKM if is_per_length else Kind.COUNTS
    if highest <= 1:
        return Kind.BETA
    is_in_cycles = _CYCLES[0] < positive.min() and positive.max() <= _CYCLES[1] and middle > 15
    return Kind.CT if is_in_cycles and _end_above(survey) else Kind.LOGGED


def _are_near_whole(positive: np.ndarray, highest: float) -> bool:
    """Imputed genotypes are dosages, which lie near 0, 1 and 2."""
    distances = np.abs(positive - np.round(positive))
    return bool(distances.max() == 0 or (highest > 1.5 and np.mean(distances < 0.1) > 0.7))


def _whole(survey: Survey, are_whole_numbers: bool) -> float | None:
    """Return what each sample adds up to, or would if some features had not been dropped."""
    totals = survey.row_sizes[0]
    low, middle, high = np.quantile(totals[totals > 0], [0.05, 0.5, 0.95])
    if are_whole_numbers:  # Rarefied counts have one total too.
        return None
    for whole in _WHOLES:
        if (
            whole / 2 <= middle
            and high <= 1.01 * whole
            and (high > 0.9 * whole or survey.has_zeros)
        ):
            return whole
    return float(middle) if high < 1.001 * low else None


def _are_counted(survey: Survey, low: float, middle: float, high: float, top: float) -> bool:
    """Tell reads from intensities that are whole numbers.

    Counts run down to a few reads, and have no gaps. A detector has a floor, below which it
    writes a zero or a gap, and a ceiling.
    """
    least, zeros = np.nanquantile(survey.census.least_nonzero, 0.05), np.mean(survey.values == 0)
    has_gaps = survey.census.gaps[: Gap.NOT_MEASURED].any()
    if least > 500 or (least > 20 and (zeros > 0 or has_gaps)):
        return False
    return not (zeros > 0.2 and top < _LONG_TAIL * high and middle > 10)


def _are_from_reads(survey: Survey, whole_share: float) -> bool:
    """Salmon, RSEM and kallisto share reads among genes. What is next to zero is still a read."""
    census = survey.census
    least = census.least_nonzero[(census.lowest == 0) & (census.n_nonzero > 0)]
    if (
        len(least) < max(_FEWEST_IN_A_LIBRARY, len(census.total) / 20)
        or np.nanmax(census.highest) < 500
    ):
        return False
    lower, upper = np.quantile(least, [0.25, 0.75])
    return bool(upper <= 2.5 and (len(census.total) >= 2000 or whole_share >= 0.2 or lower >= 0.3))


def _end_above(survey: Survey) -> bool:
    """In qPCR the high values fail: they are marked, piled up at the last cycle, or blank."""
    census = survey.census
    if census.gaps[Gap.ABOVE_LIMIT].any():
        return True
    last = survey.values.max()
    if last in (35, 40, 45, 50) and np.mean(survey.values == last) > 0.005:
        return True
    is_seen = census.n_seen > 0
    blanks = census.gaps[Gap.UNEXPLAINED, is_seen]
    means = census.total[is_seen] / census.n_seen[is_seen]
    if len(means) < _FEWEST_IN_A_LIBRARY or not np.ptp(blanks) or not np.ptp(means):
        return False
    return bool(np.corrcoef(means, blanks)[0, 1] > max(0.25, 3 / np.sqrt(len(means))))
