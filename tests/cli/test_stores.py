"""AnnData, Zarr and a cluster give the model that a plain table gives."""

import socket

import anndata
import numpy as np
import pandas as pd
import pytest
import zarr
from distributed import LocalCluster
from joblib import Parallel, delayed
from numpy.testing import assert_allclose
from scipy import sparse

from adalda.cluster import connect
from tests.lab import run_cli

pytestmark = pytest.mark.filterwarnings("ignore:Writing zarr")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    rng = np.random.default_rng(0)
    rates = np.exp(rng.normal(0, 1.5, 40)) * np.ones((90, 1))
    rates[45:, :4] *= 3
    counts = (
        pd.DataFrame(rng.poisson(rates), dtype="float32").add_prefix("x").rename(index="c{}".format)
    )
    sheet = pd.DataFrame({"kind": ["B"] * 45 + ["T"] * 45}, counts.index)
    sheet.to_csv(folder / "sheet.csv")
    counts.to_csv(folder / "table.csv")
    zarr.create_array(folder / "array.zarr", data=counts.to_numpy(), chunks=(30, 15))
    cells = anndata.AnnData(counts * 0, layers={"counts": sparse.csr_matrix(counts)})
    cells.write_h5ad(folder / "cells.h5ad")
    cells.write_zarr(folder / "cells.zarr")
    return folder


@pytest.fixture(scope="module")
def scheduler():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        yield cluster.scheduler_address


def probabilities(folder, name, *options):
    layer = ["--layer", "counts"] if "cells" in name else []
    study = [folder / name, "--samples", folder / "sheet.csv", "--label", "kind", *layer]
    fitted = run_cli("fit", *study, "--normalize", "cpm", "-o", folder / "model.json", *options)
    assert fitted.status == 0, fitted.err
    return run_cli("predict", folder / "model.json", folder / name).probabilities


@pytest.mark.parametrize("name", ["cells.h5ad", "cells.zarr", "array.zarr"])
def test_a_store_gives_the_tables_probabilities(folder, name):
    expected = probabilities(folder, "table.csv")
    assert expected[45:, 1].mean() > 0.7
    assert_allclose(probabilities(folder, name), expected, atol=1e-4)


def test_an_array_without_names_must_be_as_wide_as_in_training(folder):
    probabilities(folder, "array.zarr")
    np.save(folder / "narrow.npy", np.ones((3, 39)))
    assert "needs all 40" in run_cli("predict", folder / "model.json", folder / "narrow.npy").error


def test_on_a_cluster(folder, scheduler):
    remote = probabilities(folder, "cells.zarr", "--scheduler", scheduler)
    assert_allclose(remote, probabilities(folder, "table.csv"), atol=1e-4)


def test_joblib_works_on_the_cluster(scheduler):
    from distributed import get_worker

    with connect(scheduler) as client:
        places = Parallel()(delayed(lambda _: get_worker().address)(i) for i in range(4))
        assert set(places) <= set(client.nthreads())


def test_a_scheduler_that_does_not_answer():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=f"answers at {address}"), connect(address, 0.5):
            pass
