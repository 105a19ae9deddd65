"""Regenerate the tables and plots of docs/theory.md, or those of the named sections.

python -m benchmarks.theory [SECTION ...]
"""

import sys

from matplotlib import style
from threadpoolctl import threadpool_limits

from benchmarks.pages import run_sections
from benchmarks.theory import coverage, gaps, lower_bound, planning, rates, variances

SECTIONS = {
    "rates": rates.slopes,
    "collapse": rates.collapse,
    "min-pair": gaps.min_pair,
    "imputation": gaps.imputation,
    "coverage": coverage.run,
    "variances": variances.run,
    "lower-bound": lower_bound.run,
    "planning": planning.run,
}

with threadpool_limits(1), style.context(["default", {"font.size": 9}]):
    run_sections(SECTIONS, sys.argv[1:])
