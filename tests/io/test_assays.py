"""Gaps that keep their reason, and several files joined by sample ID."""

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import adalda
from adalda.data.gaps import Gap, has_reason, limits, reasons
from adalda.data.matrix import dense, is_lazy, is_sparse
from adalda.io import read_study, read_table
from tests.io.savings import WAYS, plain
from tests.io.test_formats import MAXQUANT
from tests.lab import make_study, measurements, run_cli

STUDY = make_study()
RNA = STUDY.iloc[:, :7]
PROTEIN = measurements(make_study(seed=1))[["TP53", "m8", "m9"]][:1:-1]
BELOW, ABOVE = Gap.BELOW_LIMIT, Gap.ABOVE_LIMIT


@pytest.mark.parametrize("way", ["plain", "transposed", "Excel"])
@pytest.mark.parametrize(
    ("cell", "reason", "limit"),
    [
        ("<0.5", BELOW, 0.5),
        ("≤ 25e-2", BELOW, 0.25),
        ("<LOD (0.5)", BELOW, 0.5),
        ("< LLOQ", BELOW, np.nan),
        ("n.d.", BELOW, np.nan),
        ("BDL", BELOW, np.nan),
        (">40", ABOVE, 40),
        (">ULOQ", ABOVE, np.nan),
        ("Undetermined", ABOVE, np.nan),
        ("No Ct", ABOVE, np.nan),
        ("NA", Gap.UNEXPLAINED, np.nan),
    ],
)
def test_a_gap_keeps_its_reason(write, way, cell, reason, limit):
    frame = STUDY.astype(object)
    frame.loc["S04", "m3"] = cell
    study = read_study(write(WAYS[way](frame)), "Class")
    gaps = study.X[np.isnan(study.X)]
    assert_array_equal([reasons(gaps), limits(gaps)], [[reason], [limit]])
    assert ("1 of them" in study.summary()) == bool(reason)


def test_a_limit_has_the_files_decimal_mark(write):
    assert limits(read_table(write("id;a;b\nx;<0,5;1,5\ny;2,25;3,5\n")).X[0, :1]) == 0.5


def test_ranges_are_categories(write):
    study = read_study(write(plain(STUDY.assign(age=["<50", ">=50"] * 20))), "Class")
    assert "age" not in study.features
    assert study.covariate("age")[:2].tolist() == ["<50", ">=50"]


def test_a_library_of_zeros_is_set_aside(write, tmp_path):
    frame = STUDY.copy()
    frame.iloc[4, 1:] = 0
    cells = anndata.AnnData(sparse.csr_matrix(measurements(frame)), obs=frame[["Class"]])
    cells.write_h5ad(tmp_path / "cells.h5ad")
    for path in (write(plain(frame)), tmp_path / "cells.h5ad"):
        study = read_study(path, "Class")
        assert study.samples == tuple(frame.index.drop("S04"))
        assert "all zero: 'S04'" in study.summary()


def test_a_sample_without_any_of_a_few_mutations_stays(write):
    flags = (measurements(STUDY) > 1500).astype(int).assign(Class=STUDY["Class"])
    assert not measurements(flags).any(axis=1).all()
    assert len(read_study(write(plain(flags)), "Class")) == 40


def assert_is_joined(study):
    assert study.features == ("rna:TP53", *RNA.columns[2:], "protein:TP53", "m8", "m9")
    assert study.assays == ("rna",) * 6 + ("protein",) * 3
    assert study.y.tolist() == STUDY["Class"].tolist()
    X = dense(study.X)
    assert_array_equal(X, measurements(RNA).join(PROTEIN, rsuffix="_"))
    assert_array_equal(has_reason(X, Gap.NOT_MEASURED), np.isnan(X))


@pytest.mark.parametrize("turn", [False, True])
def test_files_are_joined_by_sample_id(write, turn):
    protein = PROTEIN.rename(index="{}.raw".format).rename_axis(None)
    files = [write(plain(RNA), "rna.csv"), write(plain(protein.T if turn else protein), "protein")]
    assert_is_joined(read_study(files, "Class"))


def test_a_sheet_may_hold_each_assays_own_ids(write):
    sheet = STUDY[["Class"]].assign(tube=[f"T{99 - i}" for i in range(40)])
    protein = PROTEIN.rename(index=sheet["tube"])
    files = {"rna": write(plain(measurements(RNA)), "a"), "protein": write(plain(protein.T), "b")}
    assert_is_joined(read_study(files, "Class", write(plain(sheet))))


@pytest.mark.filterwarnings("ignore:Writing zarr")
@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_joining_keeps_the_storage(write, tmp_path, kind):
    cells = anndata.AnnData(PROTEIN)
    cells.X = sparse.csr_matrix(cells.X)
    getattr(cells, f"write_{kind}")(path := tmp_path / f"protein.{kind}")
    study = read_study([write(plain(RNA), "rna.csv"), path], "Class")
    assert is_lazy(study.X) == (kind == "zarr")
    assert is_sparse(study.X.compute() if kind == "zarr" else study.X)
    assert_is_joined(study)


def test_undetected_zeros_become_gaps_when_joined(write):
    other = write("id,a,b\nw,0,1.5\nx,2.5,3\ny,1,1\nz,4,5\n", "other.csv")
    table = read_table([write(MAXQUANT), other])
    assert not table.zero_is_missing
    assert np.argwhere(has_reason(table.X, BELOW)).tolist() == [[0, 0], [3, 1]]
    assert table.X[0, 2] == 0


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        (PROTEIN.assign(Class="tumor"), {}, "disagree on 'Class' for 'S02'"),
        (PROTEIN.rename(index="other {}".format), {}, "shares no sample"),
        (pd.concat([PROTEIN, PROTEIN[:1] * 2]), {}, "'S39' more than once"),
        (PROTEIN, {"keep": ["m77"]}, "no column 'm77'"),
        (PROTEIN, {"exclude": ["m77"]}, "no feature, sample or column 'm77'"),
        (PROTEIN, {"layer": "raw"}, "one matrix only"),
    ],
)
def test_files_that_cannot_be_joined(write, second, options, message):
    with pytest.raises(ValueError, match=message):
        read_study([write(plain(RNA), "a"), write(plain(second), "b")], "Class", **options)


def test_new_files_are_told_apart_by_their_features(write):
    rna, protein = write(plain(RNA), "first.csv"), write(plain(PROTEIN.T), "second.csv")
    study = read_study({"rna": rna, "protein": protein}, "Class")
    again = read_study([protein, rna], "Class", model=study)
    assert again.features == study.features[6:] + study.features[:6]
    assert read_table(protein, model=study).features == study.features[6:]

    shared_only = study.with_features([0, 6])
    with pytest.raises(ValueError, match=r"may be 'rna', 'protein' .* NAME=FILE"):
        read_table(protein, model=shared_only)
    assert read_table({"protein": protein}, model=shared_only).features[0] == "protein:TP53"


@pytest.mark.filterwarnings("error")
def test_names_that_carry_their_assay_need_no_matching(write):
    def saved(assay, frame):
        return write(plain(frame.add_prefix(f"{assay}:")), assay)

    files = [saved("rna", measurements(RNA)), saved("protein", PROTEIN)]
    study = read_study(files, "Class", write(plain(STUDY["Class"])))
    assert read_table(files, model=study).features == study.features


def test_the_commands_take_several_files(write, tmp_path):
    rna, protein = write(plain(RNA), "a.csv"), write(plain(PROTEIN), "b.csv")
    files, saved = [f"rna={rna}", f"protein={protein}"], tmp_path / "model.json"
    assert run_cli("fit", *files, "--label", "Class", "-o", saved).status == 0
    study = read_study({"rna": rna, "protein": protein}, "Class")
    scored = run_cli("predict", saved, *files)
    assert scored.probabilities == pytest.approx(adalda.fit(study).predict_proba(study), abs=1e-3)
