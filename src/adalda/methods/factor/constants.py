"""Every constant of FactorAdaLDA that was chosen by experiment. docs/method.md has the formulas."""

# Factors

BULK_EDGE = 2.0
"""An eigenvalue above this many medians is a factor. Noise stays below it once p exceeds 6 n."""

FACTOR_STEEPNESS = 3
"""A factor at twice the edge is seven eighths removed. A hard edge would make the fit jump."""

# Candidates

RIDGE_PENALTIES = (0.03, 0.3, 3.0)
"""In mean eigenvalues. They span the rules from nearly interpolating to nearly diagonal."""

PROGRAM_BOUND = 0.6
"""As a share of the largest correlation that chance gives. The stack shrinks what is left."""

PROGRAM_SHRINKAGE = 0.05
"""Enough to make the program feasible. More would lose the features that cancel noise."""

NEIGHBOURHOOD_LEADERS = 30
NEIGHBOURHOOD_VARIANCE = 3.0
"""The prior variance of the score of all leaders with their neighbours, in residual variances."""

# Stack and calibration

STACK_PRIOR_SAMPLES = 20
"""Equal weights count as this many samples, since held-out scores of a small study are noisy."""

SEARCH_HANDICAP = 1.5
"""Standard errors by which a candidate must help if it chose its features by the labels."""

COVARIANCE_PRIOR_SAMPLES = 4
"""For each contrast, this many samples are taken to say that the contrasts are uncorrelated."""

TEMPERATURE = 1.15
"""Real classes are neither normal nor of one covariance, which makes Fisher's rule too sure."""

# Panel

RELIABLE_EIGENVALUE = 6.0
"""A component of this many mean eigenvalues counts half. Weaker ones change with the sample."""

LEAST_RELIABILITY = 0.05
"""Taken off every component's share, so that the bulk of the noise drops out altogether."""

DISAGREEMENT_WEIGHT = 10.0
"""A class effect that varies between batches counts as this many times as much noise."""

GREED = 0.06
"""From least angle regression (0), which is steady, to forward selection (1), which is short."""

TOLERATED_LOSS = 0.0104
"""A panel costs its size plus (error lost / this)^3: little below a point, much beyond three."""

PRICE_WITH_BATCHES = 0.25
"""Each feature errs in its own way in the next cohort, and a longer panel averages that out."""

SIZE_SOFTNESS = 4.0
"""Sizes whose costs differ by this much are averaged, so that the size moves smoothly."""

TAIL_ALLOWANCE = 0.8
"""Real scores err as often as normal ones whose classes lie this share as far apart."""

# Limits of work and memory, which the answer hardly depends on

MOST_FACTORS = 100
NEIGHBOURHOOD_POOL = 200
BAYES_POOL = 1000
PANEL_POOL = 600
POOL_CELLS = 1 << 23
"""With many samples a pool shrinks until it has this many values."""
