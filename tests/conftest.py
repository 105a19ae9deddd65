import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_folder():
    """The folder of public data, with `data/NAME.npz` and `files/`."""
    folder = Path(os.environ.get("ADALDA_DATA", ""))
    if "ADALDA_DATA" not in os.environ or not folder.is_dir():
        pytest.skip("ADALDA_DATA does not name a folder of public data")
    return folder.resolve()


@pytest.fixture(scope="session")
def public_set(public_folder):
    return lambda name: dict(np.load(public_folder / "data" / f"{name}.npz"))
