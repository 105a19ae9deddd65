"""Holding new data against the columns that an estimator was fitted on."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data


def check_columns(estimator: Any, names: tuple[str, ...] | None, count: int) -> None:
    """Let scikit-learn warn of, or refuse, any difference.

    It sees the names of few kinds of table, so it is shown them on an empty pandas frame.
    """
    known = getattr(estimator, "feature_names_in_", None)
    if (names, count) == (None if known is None else tuple(known), estimator.n_features_in_):
        return
    header = np.empty((0, count))
    header = header if names is None else pd.DataFrame(header, columns=np.array(names, object))
    validate_data(estimator, header, reset=False, skip_check_array=True)
