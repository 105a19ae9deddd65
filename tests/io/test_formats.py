import anndata
import numpy as np
import pandas as pd
import pytest
import zarr
from numpy.testing import assert_array_equal
from scipy import sparse

from adalda.io import read_study, read_table
from tests.io.savings import binary
from tests.lab import make_study, measurements

GCT = """#1.2
3\t4
Name\tDescription\tw\tx\ty\tz
101\tACTB\t1\t2\t3\t4
102\tna\t-5\t\t7\t8
103\tTP53\t9\t1\t2\t3
"""
CLS = "4 2 1\n# ALL AML\n0 0 1 1\n"
GCT_13 = """#1.3
2\t4\t2\t1
id\tlength\tgene_symbol\tw\tx\ty\tz
tissue\tna\tna\tlung\tskin\tlung\tskin
p1\t50\tACTB\t1\t2\t3\t4
p2\t60\tTP53\t5\t6\t7\t8
"""
GEO = """!Series_title\t"A study, with commas; and more"

!Sample_title\t"p1/a"\t"p1/b"\t"p2/a"\t"p3/a"
!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
!Sample_characteristics_ch1\t"age: 50"\t"disease: no"\t"age: 61"\t"age: 7"
!Sample_characteristics_ch1\t"disease: yes"\t""\t"disease: yes"\t"disease: no"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
1\t0.5\t1.5\tnull\t3.5
2\t4.5\t5.5\t6.5\t
!series_matrix_table_end
"""
_QUANTITIES = [f"{kind} {name}" for kind in ("Intensity", "LFQ intensity") for name in "wxyz"]
MAXQUANT = "\n".join(
    "\t".join(row)
    for row in [
        ["Protein IDs", "Fasta headers", "Intensity", *_QUANTITIES, "Reverse", "Contaminant"],
        ["P1;P2", ">sp|P1 Actin GN=ACTB PE=1", "10", *"12340678", "", ""],
        ["REV__P3", "", "4", *"11111111", "+", ""],
        ["CON__P4", "", "4", *"11111111", "", "+"],
        ["P5", ";", "8", *"22229990", "", ""],
    ]
)
MAXQUANT_SHEET = "sample,group\nz,b\ny,b\nx,a\nw,a\n"


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ("0 0 1 1", "ALL ALL AML AML"),
        ("1\t1\t0\t0\t\t", "AML AML ALL ALL"),
        ("AML ALL\nAML ALL", "AML ALL AML ALL"),
        ("b a a b", "ALL AML AML ALL"),
    ],
)
def test_gct_with_cls(write, labels, classes):
    study = read_study(write(GCT), samples=write(CLS.replace("0 0 1 1", labels), "labels"))
    assert study.y.tolist() == classes.split()
    assert study.features == ("101", "102", "103")
    assert study.table.descriptions == ("ACTB", "", "TP53")
    assert_array_equal(study.X, [[1, -5, 9], [2, np.nan, 1], [3, 7, 2], [4, 8, 3]])


def test_gct_13_holds_its_own_labels(write):
    study = read_study(write(GCT_13), "tissue")
    assert study.y.tolist() == ["lung", "skin", "lung", "skin"]
    assert study.table.descriptions == ("ACTB", "TP53")
    assert_array_equal(study.X.T, [[1, 2, 3, 4], [5, 6, 7, 8]])


@pytest.mark.parametrize(
    ("gct", "cls", "message"),
    [
        (GCT.rpartition("103")[0], CLS, "line 2 promises 3 features and 4 samples"),
        (GCT, CLS[:-3], "promises 4 samples of 2 classes, but has 3"),
        (GCT, "3 2 1\n# a b\n0 1 1", "lists 3 samples and .* holds 4"),
        (GCT, "#numeric\n#age\n1 2 3 4", "continuous"),
    ],
)
def test_gct_and_cls_must_keep_their_counts(write, gct, cls, message):
    with pytest.raises(ValueError, match=message):
        read_study(write(gct), samples=write(cls, "labels"))


def test_geo_finds_characteristics_by_key_and_not_by_line(write):
    study = read_study(write(GEO), "disease", groups="Sample_title", group_pattern="^[^/]+")
    assert study.y.tolist() == ["yes", "no", "yes", "no"]
    assert study.groups.tolist() == ["p1", "p1", "p2", "p3"]
    assert study.features == ("1", "2")
    assert_array_equal(study.X.T, [[0.5, 1.5, np.nan, 3.5], [4.5, 5.5, 6.5, np.nan]])
    assert_array_equal(study.table.covariates(["age"])["age"], [50, np.nan, 61, 7])


def test_geo_without_values_serves_as_a_sample_sheet(write):
    series = write(GEO[: GEO.index("1\t0.5")] + "!series_matrix_table_end\n", "series.txt")
    with pytest.raises(ValueError, match="this file as `samples=`"):
        read_study(series, "disease")
    counts = write("gene,p3/a,p2/a,p1/b,p1/a\nACTB,5,2,7,1\nTP53,0,3,9,4\n")
    assert read_study(counts, "disease", series).y.tolist() == ["no", "yes", "no", "yes"]


def test_geo_cut_short(write):
    with pytest.raises(ValueError, match="table_end, so it is cut short"):
        read_table(write(GEO[:-30]))


@pytest.mark.parametrize("space", [" ", "."])
def test_maxquant(write, space):
    header, _, rows = MAXQUANT.partition("\n")
    path = write(f"{header.replace(' ', space)}\n{rows}")
    study = read_study(path, "group", write(MAXQUANT_SHEET, "sheet.csv"))
    assert study.features == ("P1;P2", "P5")
    assert study.table.descriptions == ("ACTB", "")
    assert study.y.tolist() == list("aabb")
    assert study.table.zero_is_missing
    assert "2 gaps" in study.summary()
    assert_array_equal(study.X.T, [[0, 6, 7, 8], [9, 9, 9, 0]])
    assert_array_equal(read_table(path, layer="intensity").values.T, [[1, 2, 3, 4], [2, 2, 2, 2]])


def test_parquet_keeps_float32_and_typed_labels(write):
    frame = measurements(make_study()).astype("float32")
    frame["sick"] = pd.array([True, False] * 19 + [None] * 2, dtype="boolean")
    frame["stage"] = [1.0, 2.0] * 20
    path = write(binary(frame.drop(columns="stage").to_parquet))
    study = read_study(path, "sick")
    assert study.X.dtype == np.float32
    assert (study.classes, len(study.y)) == (["False", "True"], 38)
    assert read_study(write(binary(frame.to_parquet)), "stage").classes == ["1", "2"]


@pytest.fixture
def cells():
    counts = np.random.default_rng(0).poisson(0.5, (40, 9)).astype("float32")
    data = anndata.AnnData(sparse.csc_matrix(counts), obs=make_study()[["Class"]])
    data.var["gene_symbols"] = list("ABCDEFGHI")
    data.raw = data
    data = data[:, :6].copy()
    data.layers["doubled"] = 2 * counts[:, :6]
    return data, counts


@pytest.mark.filterwarnings("ignore:Writing zarr")
@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_anndata_layers(tmp_path, cells, kind):
    data, counts = cells
    getattr(data, f"write_{kind}")(path := tmp_path / "cells")

    def values(layer):
        X = read_study(path, "Class", layer=layer).X
        assert hasattr(X, "dask") == (kind == "zarr")
        return X.compute() if kind == "zarr" else X

    assert sparse.issparse(values(None))
    assert values(None).dtype == np.float32
    assert_array_equal(values(None).toarray(), counts[:, :6])
    assert_array_equal(values("raw").toarray(), counts)
    assert_array_equal(values("doubled"), 2 * counts[:, :6])
    assert read_table(path, layer="raw").descriptions == tuple("ABCDEFGHI")
    with pytest.raises(ValueError, match="Did you mean 'doubled'"):
        values("double")


@pytest.mark.parametrize("save", [np.save, zarr.save])
@pytest.mark.parametrize("turn", [False, True])
def test_a_bare_array_matches_its_sheet_by_position(tmp_path, write, save, turn):
    study = make_study()
    X = measurements(study).to_numpy("float32")
    save(path := tmp_path / "array.npy", X.T if turn else X)
    read = read_study(path, "Class", write(study[["Class"]].to_csv()))
    assert_array_equal(np.asarray(read.X), X, strict=True)
    assert read.samples == tuple(study.index)
    with pytest.raises(ValueError, match="lists 39 samples"):
        read_study(path, "Class", write(study[["Class"]][1:].to_csv()))
