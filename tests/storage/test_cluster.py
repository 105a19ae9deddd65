import os
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

from adalda import AdaLDA, FactorAdaLDA


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as connected:
        yield connected


def study():
    y = np.arange(60) % 2
    X = np.random.default_rng(0).standard_normal((60, 600))
    X[y == 1, :5] += 1.5
    return X, y


@pytest.mark.parametrize(("estimator", "most_passes"), [(AdaLDA, 8), (FactorAdaLDA, 16)])
@pytest.mark.parametrize("chunks", [(20, 600), (60, 200)])
def test_workers_give_the_answer_in_few_passes(client, estimator, most_passes, chunks):
    X, y = study()
    here = os.getpid()

    def elsewhere(block):
        assert os.getpid() != here
        return block

    model = estimator().fit(da.from_array(X, chunks).map_blocks(elsewhere, meta=X), y)
    np.testing.assert_allclose(model.predict_proba(X), estimator().fit(X, y).predict_proba(X))
    assert model.n_passes_ <= most_passes


def test_a_fit_survives_the_death_of_a_worker(client, tmp_path):
    X, y = study()

    def die_in_the_second_pass(block, folder):
        if len(list(Path(folder).glob("read*"))) >= 8 and not Path(folder, "died").exists():
            Path(folder, "died").touch()
            os._exit(1)
        Path(folder, f"read{len(list(Path(folder).glob('read*')))}").touch()
        return block

    stored = da.from_array(X, (60, 100)).map_blocks(die_in_the_second_pass, str(tmp_path), meta=X)
    model = AdaLDA().fit(stored, y)
    assert (tmp_path / "died").exists()
    np.testing.assert_allclose(model.coef_, AdaLDA().fit(X, y).coef_, atol=1e-9)


def test_workers_too_small_to_finish_are_refused_at_once():
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "500MB"}
    X, y = da.zeros((500, 1_000_000), chunks=(500, 10_000)), np.arange(500) % 2
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        Client(cluster),
        pytest.raises(MemoryError, match="may use 500 MB, and needs 800 MB"),
    ):
        AdaLDA().fit(X, y)
