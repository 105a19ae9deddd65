"""The steps that each kind of values gets, and how a user's choices change them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from adalda.catalog import Kind
from adalda.data import Study
from adalda.data.features import Features
from adalda.prepare.censoring import Censoring, CodeAsGaps, ZerosAsGaps
from adalda.prepare.kinds import recognise
from adalda.prepare.normalization import Method, Normalization
from adalda.prepare.preparation import Preparation
from adalda.prepare.rarity import Omission, rare_features
from adalda.prepare.reference import short_reference
from adalda.prepare.step import Step
from adalda.prepare.survey import Survey
from adalda.prepare.transforms import FlooredLogarithm, Logarithm

# Estimates of abundance can be as small as 1e-300. Below one in a million they are noise.
_LEAST_SHARE = 1e-6
# With fewer zeros than this, depth leaves no trace once the total is divided out.
_MANY_ZEROS = 0.05


@dataclass(frozen=True)
class Choices:
    """What a user has settled for one assay. None leaves a matter to the data.

    `normalize` is a method, "none", or the positions of reference features.
    """

    kind: Kind | None = None
    log: bool | None = None
    zero_is_missing: bool | None = None
    normalize: str | Sequence[int] | None = None
    max_reference: int | None = None


@dataclass(frozen=True, eq=False)
class Recipe:
    """The steps for one assay.

    Attributes
    ----------
    kind : Kind
    steps : tuple of Step
    sizes : ndarray of shape (n,), optional
        The training samples' sizes, if a default normalisation removes them.
    depths : ndarray of shape (n,), optional
        Then also their numbers of reads, if they are counts with many zeros.
    off_scale : ndarray of bool, shape (n,)
        The training samples that cannot be prepared as the others are.
    """

    kind: Kind
    steps: tuple[Step, ...]
    sizes: NDArray | None
    depths: NDArray | None
    off_scale: NDArray


def learn_recipe(assay: Study, choices: Choices) -> Recipe:
    """Learn the steps from a study of one assay's features."""
    steps: list[Step] = []
    survey = Survey(assay.X)
    if survey.missing_code is not None:
        steps.append(CodeAsGaps(survey.missing_code))
        assay = replace(assay, X=Preparation(tuple(steps)).apply(assay.X))
        survey = Survey(assay.X)
    kind, census = _kind(survey, choices), survey.census

    is_default = choices.normalize is None and choices.zero_is_missing is None
    if is_default and (kind.is_raw or kind == Kind.GENOTYPES) and not census.is_censored:
        steps.append(Omission(rare_features(assay.X, census, assay.y).astype(float)))
    if census.is_censored or kind == Kind.CT:
        lowest = census.least_nonzero if kind.is_raw else census.lowest
        reading = {"is_raw": kind.is_raw, "blank_is_above": kind == Kind.CT}
        steps.append(Censoring.beside(lowest, census.highest, **reading))
    if choices.zero_is_missing:
        steps.append(ZerosAsGaps())

    normalization = _normalization(assay, survey, kind, choices)
    sizes = normalization.size_factors(assay) if normalization and kind.is_raw else None
    steps += [normalization] if normalization else []
    steps += [_logarithm(survey, kind, choices, sizes)] if kind.is_raw else []

    off_scale = survey.off_scale & (not kind.is_relative)
    if kind.is_relative and assay.assays is None:  # Among several, an empty assay is an absent one.
        off_scale = (survey.row_sizes[0] == 0) & ~np.isnan(survey.sample).all(axis=1)
    steps = [step for step in steps if not step.is_idle]
    sizes, depths = sizes if choices.normalize is None else None, None
    if sizes is not None and kind == Kind.COUNTS and np.mean(survey.values == 0) > _MANY_ZEROS:
        totals, least = survey.row_sizes
        depths = totals / np.maximum(least, 1)
    return Recipe(kind, tuple(steps), sizes, depths, off_scale)


def _kind(survey: Survey, choices: Choices) -> Kind:
    kind = recognise(survey) if choices.kind is None else choices.kind
    if choices.log not in (None, kind.is_raw):
        if choices.kind is not None:
            raise ValueError(f"`log={choices.log}` contradicts `values={kind.value!r}`. Give one.")
        kind = Kind.INTENSITIES if choices.log else Kind.LOGGED
    if choices.zero_is_missing and kind.is_relative and choices.kind is None:
        kind = Kind.INTENSITIES
    if kind.is_raw and survey.has_negatives:
        raise ValueError(
            "Negative values have no logarithm. If the values are already logged or scaled, "
            "leave the log transform off."
        )
    return kind


def _normalization(
    assay: Study, survey: Survey, kind: Kind, choices: Choices
) -> Normalization | None:
    wanted = choices.normalize
    if wanted == "none" or (wanted is None and not kind.is_relative):
        return None
    methods: dict[object, Method] = {None: "total", "median": "median", "cpm": "cpm"}
    method = methods[wanted] if wanted is None or isinstance(wanted, str) else "reference"
    if method == "cpm" and not kind.is_raw:
        raise ValueError(
            "Counts per million need raw counts, and these values look logged or scaled. "
            "Normalise by the median, or ask for the log transform if they are raw."
        )
    positions = np.array(wanted) if method == "reference" else np.arange(assay.X.shape[1])
    step = Normalization.learn(
        assay, positions, method, not kind.is_raw, bool(choices.zero_is_missing)
    )
    if choices.max_reference is None or len(positions) <= choices.max_reference:
        return step
    if not kind.is_raw or method == "reference":
        raise ValueError(
            "`max_reference=` chooses among all features of raw values. Name fewer features in "
            "`reference=` instead."
        )
    sizes = step.size_factors(assay)
    chosen, weights = short_reference(assay.X, survey.census, sizes, choices.max_reference)
    reference = Features.at(chosen, assay.feature_names)
    levels = np.nanmean(reference.gather(assay.X, chosen) / sizes[:, None], axis=0)
    return replace(step, method="total", reference=reference, levels=levels / 1e6, weights=weights)


def _logarithm(survey: Survey, kind: Kind, choices: Choices, sizes: NDArray | None) -> Step:
    if choices.zero_is_missing:
        return Logarithm(0.0)
    if kind == Kind.INTENSITIES:
        if not survey.has_zeros:
            return Logarithm(0.0)
        if choices.zero_is_missing is False:
            return Logarithm(1.0)
        least = np.maximum(survey.census.least_nonzero, _LEAST_SHARE * survey.census.highest)
        usual = np.median(sizes[sizes > 0]) if sizes is not None else 1.0
        return FlooredLogarithm(np.nan_to_num(least, nan=np.fmin.reduce(least)) / usual / 2)
    if kind == Kind.FPKM or (kind == Kind.COUNTS and choices.normalize is not None):
        return Logarithm(1.0)
    # The pseudocount is what one read, or the least share, comes to in a typical sample.
    totals, least = survey.row_sizes
    least = np.maximum(least, 1 if kind == Kind.COUNTS else _LEAST_SHARE * totals)
    least = (least if sizes is None else least / sizes)[totals > 0]
    return Logarithm(float(np.nanmedian(least)) if len(least) else 1.0)
