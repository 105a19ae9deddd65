"""Regenerate the tables and plots of docs/theory.md, or those of the named sections.

python -m benchmarks.theory [SECTION ...]
"""

import sys
import time

from matplotlib import style
from threadpoolctl import threadpool_limits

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

names = sys.argv[1:] or SECTIONS
if set(names) - set(SECTIONS):
    sys.exit(f"The sections are {', '.join(SECTIONS)}.")
with threadpool_limits(1), style.context(["default", {"font.size": 9}]):
    for name in names:
        start = time.process_time()
        SECTIONS[name]()
        print(f"{name}: {time.process_time() - start:.0f} s", file=sys.stderr)
