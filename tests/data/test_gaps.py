import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from adalda.data.gaps import Gap, limits, reasons
from adalda.data.matrix import dense

CELLS = np.array([[Gap.BELOW_LIMIT.cell(-0.5), Gap.ABOVE_LIMIT.cell(), np.nan, -np.nan]])


@pytest.mark.parametrize(
    "carry",
    [np.asfortranarray, pd.DataFrame, sparse.csr_array, lambda x: pickle.loads(pickle.dumps(x))],
)
def test_a_gap_keeps_its_reason_and_limit_wherever_it_goes(carry):
    [cells] = dense(carry(CELLS))
    assert np.isnan(cells).all()
    assert reasons(cells).tolist() == [Gap.BELOW_LIMIT, Gap.ABOVE_LIMIT, 0, 0]
    np.testing.assert_array_equal(limits(cells), [-0.5, np.nan, np.nan, np.nan])


def test_single_precision_keeps_the_reason_and_invents_no_limit():
    [cells] = CELLS.astype(np.float32)
    assert reasons(cells).tolist() == [Gap.BELOW_LIMIT, Gap.ABOVE_LIMIT, 0, 0]
    assert np.isnan(limits(cells)).all()
