"""Simulated inputs of any size, and the public data sets under ADALDA_DATA."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.signal import lfilter

from adalda import Study

ASSAYS = """cervical_mirna alzheimer_mirna platelets tb_india aml_resistance crc_cohorts cirrhosis
crohn_ileum covid_olink cptac_msi crc_metabolome covid_metabolome chemo_timepoint cervix_methylation
surgery_infection breast_multiomics ibd_multiomics""".split()  # noqa: SIM905


def autoregressive(n, p, classes=2, dtype=np.float64, seed=0):
    """AR(0.5) features. Each class but the first has ten of them shifted by one."""
    rng, X, y = np.random.default_rng(seed), np.empty((n, p), dtype), np.arange(n) % classes
    for row, label in zip(X, y, strict=True):
        row[:] = lfilter([0.75**0.5], [1, -0.5], rng.standard_normal(p))
        row[max(10 * label - 10, 0) : 10 * label] += 1
    return X, y


def with_gaps(X, share, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def sparse_counts(n, p, density, seed=0):
    """Logged counts in CSR. In class 1, fifty features are present twice as often."""
    rng, y, blocks = np.random.default_rng(seed), np.arange(n) % 2, []
    for labels in np.array_split(y, -(-n // 1000)):
        chance = rng.random((len(labels), p), np.float32)
        chance[labels == 1, :50] /= 2
        block = sparse.csr_matrix(chance < density, dtype=np.float64)
        block.data = np.log1p(1 + rng.poisson(1, block.nnz))
        blocks.append(block)
    return sparse.vstack(blocks, format="csr"), y


def public_paths():
    """Return the file of each public set, by its name."""
    if "ADALDA_DATA" not in os.environ:
        raise SystemExit("Set ADALDA_DATA to the folder of public data. See docs/data.md.")
    root = Path(os.environ["ADALDA_DATA"])
    paths = (path for folder in ("assays", "data") for path in sorted(root.glob(f"{folder}/*.npz")))
    return {path.stem: path for path in paths}


def public(name):
    """Return a public set as a study, with its subjects and assays, and numbers for its classes."""
    data = np.load(public_paths()[name])
    y, groups = np.unique(data["y"], return_inverse=True)[1], data.get("group", False)
    columns = {"cohort": data["cohort"]} if "cohort" in data else None
    X, assays = data["X"].astype(float), data.get("block")
    return Study.from_arrays(X, y, groups=groups, assays=assays, covariates=columns)


def write_study(path, n, p, classes=2, gaps=0.0):
    X, y = autoregressive(n, p, classes)
    frame = pd.DataFrame(with_gaps(X, gaps).round(4), [f"s{i}" for i in range(n)]).add_prefix("g")
    frame.insert(0, "status", [f"c{k}" for k in y])
    frame.to_csv(path, index_label="sample")
