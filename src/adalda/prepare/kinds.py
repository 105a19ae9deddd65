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
_WHOLES = (1, 100, 1e6)  # Shares, percentages, and TPM or CPM
# Rounding lifts a total a little, and dropping rare features lowers it. Any other must be constant.
_ROUNDED, _NEARLY_ALL, _SAME_TOTAL = 1.01, 0.9, 1.001
_SPREAD_OF_AMOUNTS = 3  # The 99% point over the median. Whole scores and cycles vary less.
_LARGEST_LOG, _LARGEST_PERCENTAGE = 40, 100  # No instrument counts to 2**40.
_LEVEL_SPREAD = 1.5  # The 90% point over the 10%. Large values that vary less need no logarithm.
# Division by length leaves next to no whole numbers, and many values well below one read.
_FEW_WHOLE, _PART_OF_A_READ, _MANY_PARTS = 0.05, 0.3, 0.15
# Most imputed dosages are nearly certain, and some are near 2, which no beta value is.
_NEAR_WHOLE, _MOSTLY, _NEAR_TWO = 0.1, 0.7, 1.5
_FEW_READS = 20  # Where some counts are zero or missing, the least of the others are below this.
_MANY_READS = 500  # Among counts, some features fall below this and some rise above it.
# Where this share is zero, counts have a long tail or are mostly small.
_MANY_ZEROS, _SMALL_COUNT = 0.2, 10
_WITH_ZEROS = 20  # Among estimated counts, at least one feature in this many has a zero.
_A_READ_OR_TWO = 2.5  # Such a feature's least other value is mostly no more than this.
_MANY_WHOLE = 0.2  # Reads that fit one gene alone leave at least this share of whole numbers.
_TRANSCRIPTOME = 2000  # Few other assays with such small values have this many features.
# qPCR runs end at one of these cycles, and cross the threshold later than logs of expression lie.
_LAST_CYCLES, _CYCLES, _USUAL_CT = (35, 40, 45, 50), (5, 50), 15
_PILED_UP = 0.005  # Few continuous values would tie at the last cycle by chance.
_LEAST_CORRELATION, _STANDARD_ERRORS = 0.25, 3  # Of blanks with level: notable, and beyond chance


def recognise(survey: Survey) -> Kind:
    positive, census = survey.values[survey.values > 0], survey.census
    if survey.has_negatives or not positive.size:
        return Kind.LOGGED
    low, middle, high, top = np.quantile(positive, [0.1, 0.5, 0.9, 0.99])
    whole_share, highest = np.mean(positive == np.round(positive)), np.nanmax(census.highest)
    is_library = len(census.total) >= _FEWEST_IN_A_LIBRARY
    if highest <= 2 and _are_near_whole(positive, highest):
        return Kind.GENOTYPES
    is_whole = whole_share == 1  # Rarefied counts have one total too, but are no shares.
    if is_library and not is_whole and top > _LONG_TAIL * middle and (total := _total(survey)):
        return Kind.TPM if total == 1e6 else Kind.SHARES
    is_spread = top >= _SPREAD_OF_AMOUNTS * middle
    could_be_reads = is_whole and is_library and (is_spread or top > _CYCLES[1])
    if could_be_reads and _are_counted(survey, middle, high, top):
        return Kind.COUNTS
    if is_whole and is_spread:
        return Kind.INTENSITIES
    is_large = high > _LARGEST_LOG and top > _LARGEST_PERCENTAGE and high > _LEVEL_SPREAD * low
    if is_large or (top > _LONG_TAIL * high and high > _LONG_TAIL * middle):
        if not (is_library and _are_from_reads(survey, whole_share)):
            return Kind.INTENSITIES
        has_parts = np.mean(positive < _PART_OF_A_READ) > _MANY_PARTS
        return Kind.FPKM if has_parts and whole_share < _FEW_WHOLE else Kind.COUNTS
    if highest <= 1:
        return Kind.BETA
    is_in_cycles = _CYCLES[0] < positive.min() and positive.max() <= _CYCLES[1]
    return Kind.CT if is_in_cycles and middle > _USUAL_CT and _end_above(survey) else Kind.LOGGED


def _are_near_whole(positive: np.ndarray, highest: float) -> bool:
    """Imputed genotypes are dosages, which lie near 0, 1 and 2."""
    distances = np.abs(positive - np.round(positive))
    are_dosages = highest > _NEAR_TWO and np.mean(distances < _NEAR_WHOLE) > _MOSTLY
    return bool(are_dosages or distances.max() == 0)


def _total(survey: Survey) -> float | None:
    """Return what each sample adds up to, or would if some features had not been dropped."""
    totals = survey.row_sizes[0]
    low, middle, high = np.quantile(totals[totals > 0], [0.05, 0.5, 0.95])
    for whole in _WHOLES:
        is_within = whole / 2 <= middle and high <= _ROUNDED * whole
        if is_within and (high > _NEARLY_ALL * whole or survey.has_zeros):
            return whole
    return float(middle) if high < _SAME_TOTAL * low else None


def _are_counted(survey: Survey, middle: float, high: float, top: float) -> bool:
    """Tell reads from intensities that are whole numbers.

    Counts run down to a few reads, and have no gaps. A detector has a floor, below which it
    writes a zero or a gap, and a ceiling.
    """
    least, zeros = np.nanquantile(survey.census.least_nonzero, 0.05), np.mean(survey.values == 0)
    has_gaps = survey.census.gaps[: Gap.NOT_MEASURED].any()
    if least > _MANY_READS or (least > _FEW_READS and (zeros > 0 or has_gaps)):
        return False
    return not (zeros > _MANY_ZEROS and top < _LONG_TAIL * high and middle > _SMALL_COUNT)


def _are_from_reads(survey: Survey, whole_share: float) -> bool:
    """Salmon, RSEM and kallisto share reads among genes. What is next to zero is still a read."""
    census = survey.census
    least = census.least_nonzero[(census.lowest == 0) & (census.n_nonzero > 0)]
    has_zeros = len(least) >= max(_FEWEST_IN_A_LIBRARY, len(census.total) / _WITH_ZEROS)
    if not has_zeros or np.nanmax(census.highest) < _MANY_READS:
        return False
    lower, upper = np.quantile(least, [0.25, 0.75])
    is_like_reads = whole_share >= _MANY_WHOLE or lower >= _PART_OF_A_READ
    return bool(upper <= _A_READ_OR_TWO and (is_like_reads or len(census.total) >= _TRANSCRIPTOME))


def _end_above(survey: Survey) -> bool:
    """In qPCR the high values fail: they are marked, piled up at the last cycle, or blank."""
    census = survey.census
    if census.gaps[Gap.ABOVE_LIMIT].any():
        return True
    last = survey.values.max()
    if last in _LAST_CYCLES and np.mean(survey.values == last) > _PILED_UP:
        return True
    is_seen = census.n_seen > 0
    blanks = census.gaps[Gap.UNEXPLAINED, is_seen]
    means = census.total[is_seen] / census.n_seen[is_seen]
    if len(means) < _FEWEST_IN_A_LIBRARY or not np.ptp(blanks) or not np.ptp(means):
        return False
    least = max(_LEAST_CORRELATION, _STANDARD_ERRORS / np.sqrt(len(means)))
    return bool(np.corrcoef(means, blanks)[0, 1] > least)
