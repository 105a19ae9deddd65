"""Evening out the depth of sequencing between classes, in the training samples.

Dividing by the total leaves a trace of depth: shallow samples have more zeros. Where one class was
sequenced deeper, a rule would learn that. Dropping reads at random removes it exactly.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from adalda.data.matrix import dense, is_sparse


def thinned(X: Any, columns: NDArray, kept_shares: NDArray) -> Any:
    """Return a copy of X in which each read in these columns survives with its row's chance."""
    X = X.tocsr().astype(float) if is_sparse(X) else dense(X).copy()
    if is_sparse(X):
        X.sum_duplicates()
    values = X.data if is_sparse(X) else X.reshape(-1)
    at = np.flatnonzero(values >= 1)
    rows, own = (X.tocoo().row[at], X.indices[at]) if is_sparse(X) else divmod(at, X.shape[1])
    is_chosen = np.isin(own, columns)
    at, rows, own = at[is_chosen], rows[is_chosen], own[is_chosen]

    # The draws follow the values, and not the order of the rows and columns.
    by_row = np.bincount(rows, values[at] ** 1.5).astype(np.float32)
    by_column = np.bincount(own, values[at] * by_row[rows]).astype(np.float32)
    order = np.lexsort((by_column[own], by_row[rows]))
    at, shares = at[order], kept_shares[rows[order]]
    reads = np.floor(values[at])
    survivors = np.random.default_rng(0).binomial(reads.astype(np.int64), shares)
    values[at] = survivors + shares * (values[at] - reads)
    return X
