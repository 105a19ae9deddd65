"""Working on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from adalda.extras import require


@contextmanager
def connect(address: str, timeout: float = 4.0) -> Iterator[Any]:
    """Send Dask arrays' work, and joblib's, to the scheduler at this address.

    Yields the `distributed.Client`. Raises ConnectionError if, within `timeout` seconds, the
    scheduler does not answer or has no worker.
    """
    from joblib import parallel_config

    distributed = require("distributed", "dask", "A cluster")
    try:
        client = distributed.Client(address, timeout=timeout)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {address}. Check that it is running, and that the "
            "address has the form tcp://HOST:PORT."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=timeout)
        except TimeoutError as error:
            raise ConnectionError(
                f"The scheduler at {address} has no workers. Start one: dask worker {address}"
            ) from error
        with parallel_config(backend="dask", n_jobs=-1):
            yield client
