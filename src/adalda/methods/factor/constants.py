"""Every constant of FactorAdaLDA that was chosen by experiment. docs/method.md has the formulas."""

# Factors

BULK_EDGE = 2.0
"""An eigenvalue above this many medians is a factor. Noise stays below it once p exceeds 6 n."""

FACTOR_STEEPNESS = 3
"""A factor at twice the edge is seven eighths removed. A hard edge would make the fit jump."""

# Candidates

RIDGE_PENALTIES = (0.03, 0.3, 3.0)
"""In mean eigenvalues. They span the rules from nearly interpolating to nearly diagonal."""

PROGRAM_BOUND = 0.5
"""As a share of the largest correlation that chance gives. The stack shrinks what is left."""

PROGRAM_SHRINKAGES = (0.02, 0.5)
"""The first keeps features that cancel noise. The second keeps groups of correlated markers."""

# Stack and calibration

STACK_PRIOR_SAMPLES = 20
"""Equal weights count as this many samples, since held-out scores of a small study are noisy."""

COVARIANCE_PRIOR_SAMPLES = 4
"""For each contrast, this many samples are taken to say that the contrasts are uncorrelated."""

SEVERAL_CLASS_TEMPERATURE = 1.3
"""Three or more classes seldom share one covariance, which makes Fisher's rule overconfident."""

# Panel

RELIABLE_EIGENVALUE = 4.0
"""A component of this many mean eigenvalues counts half. Weaker ones change with the sample."""

MINOR_COMPONENT_SHARE = 0.05
"""The weakest components still count this much, for the correlations among a few neighbours."""

GREED = 0.1
"""From least angle regression (0), which is steady, to forward selection (1), which is short."""

FEATURE_PRICE = 0.00045
"""The error rate that one more feature must save. Twenty features then cost about one point."""

SIZE_SOFTNESS = 0.0015
"""Sizes whose priced errors differ by this much are averaged, so the size moves smoothly."""

# Limits of work and memory, which the answer hardly depends on

MOST_FACTORS = 100
BAYES_POOL = 1000
PANEL_POOL = 600
POOL_CELLS = 1 << 24
"""With many samples a pool shrinks until it has this many values."""
