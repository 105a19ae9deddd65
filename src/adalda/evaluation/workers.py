"""How many fits can run at once."""

from joblib import cpu_count

BYTES_PER_VALUE = 24  # The samples, and up to two working copies.
_MOST_BYTES = 8 * 10**9


def jobs_that_fit(n_jobs: int | None, n_values: int) -> int | None:
    """Use fewer than all cores where each fit holds a matrix of so many values."""
    room = max(_MOST_BYTES // (BYTES_PER_VALUE * max(n_values, 1)), 1)
    return room if n_jobs == -1 and room < cpu_count() else n_jobs
