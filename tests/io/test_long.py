"""Tables with a row for each sample and feature."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import adalda
from adalda.data.gaps import Gap, has_reason, limits
from adalda.io import read_study, read_table
from tests.io.savings import WAYS, binary, plain
from tests.lab import make_study, measurements

STUDY = make_study()


def melted(sample="SampleID", feature="Assay", value="NPX"):
    wide = STUDY.rename_axis(sample).reset_index()
    return wide.melt([sample, "Class"], var_name=feature, value_name=value)


def assert_is_the_study(study, wide=STUDY):
    read = pd.DataFrame(study.X, study.samples, study.features)
    assert read.shape == measurements(wide).shape
    assert_allclose(read.loc[wide.index, wide.columns[1:]], measurements(wide))
    assert study.y.tolist() == wide["Class"][list(study.samples)].tolist()


@pytest.mark.parametrize(
    "way", ["plain", "French Excel", "all quoted", "title", "footer", "gzip", "Excel", "Parquet"]
)
@pytest.mark.parametrize(
    "names", [("SampleID", "Assay", "NPX"), ("sample", "variable", "value"), ("tube", "what", "x")]
)
def test_a_long_table_is_pivoted(write, names, way):
    long = melted(*names).sample(frac=1, random_state=0)
    study = read_study(write(WAYS[way](long.set_index(names[0]))), "Class")
    assert_is_the_study(study)
    assert study.layer == names[2]


def test_a_large_table_is_judged_by_a_part(write):
    wide = make_study(n=60, p=200)
    long = wide.reset_index().melt(["Sample ID", "Class"], var_name="Gene", value_name="level")
    assert_is_the_study(read_study(write(plain(long)), "Class"), wide)


def test_olink_controls_limits_and_assays_on_two_panels(write):
    long = melted().assign(LOD=0.5, SampleType="SAMPLE", Panel="one")
    again = long[long["Assay"] == "TP53"].assign(Panel="two", NPX=lambda x: x["NPX"] + 1)
    spike = again.assign(Assay="Incubation control 1")
    controls = long[long["SampleID"] < "S02"].assign(
        SampleID="NEG", SampleType="NEGATIVE_CONTROL", Class=""
    )
    study = read_study(
        write(plain(pd.concat([again, long, spike, controls]), index=False)), "Class"
    )
    assert study.features == ("TP53#2", "TP53#1", *STUDY.columns[2:])
    assert study.samples == tuple(STUDY.index)
    assert_array_equal(study.X, np.c_[STUDY["TP53"] + 1, measurements(STUDY)])


@pytest.mark.parametrize(
    ("run", "protein", "quantity", "precursor", "own"),
    [
        ("Run", "Protein.Group", "PG.MaxLFQ", "Precursor.Id", "Precursor.Quantity"),
        ("R.FileName", "PG.ProteinGroups", "PG.Quantity", "EG.PrecursorId", "FG.Quantity"),
    ],
)
def test_reports_of_precursors(write, run, protein, quantity, precursor, own):
    proteins = melted(run, protein, quantity).drop(columns="Class")
    report = pd.concat([proteins.assign(**{precursor: proteins[protein] + z}) for z in "23"])
    rng = np.random.default_rng(0)
    for name in (own, "Q.Value", "RT", "PEP", "CScore", "IM", "Evidence"):
        report[name] = rng.random(len(report))
    report["Genes"] = report[protein] + " gene"
    path, sheet = write(plain(report, sep="\t", index=False)), write(plain(STUDY["Class"]), "s")
    study = read_study(path, "Class", sheet)
    assert_is_the_study(study)
    assert study.zero_is_missing
    assert study.descriptions[0] == "TP53 gene"
    precursors = read_table(path, layer=own)
    assert precursors.X.shape == (40, 24)
    assert precursors.X[0, precursors.features.index("TP532")] == report[own].iloc[0]


QPCR = """* Block Type = 384-Well Block
* Experiment Name = a run, of two targets

[Amplification Data]
Well\tCycle\tTarget Name\tRn
{curves}
[Results]
Well\tOmit\tSample Name\tTarget Name\tTask\tCT\tCt Mean\tCt Threshold
1\tfalse\ta\tACTB\tUNKNOWN\t20.0\t20.5\t0.2
2\tfalse\ta\tACTB\tUNKNOWN\t21.0\t20.5\t0.2
3\tfalse\ta\tIL6\tUNKNOWN\tUndetermined\t\t0.2
4\tfalse\ta\tIL6\tUNKNOWN\tUndetermined\t\t0.2
5\tfalse\tb\tACTB\tUNKNOWN\t22.0\t22.0\t0.2
6\ttrue\tb\tACTB\tUNKNOWN\t9.0\t22.0\t0.2
7\tfalse\tb\tIL6\tUNKNOWN\t35.0\t35.0\t0.2
8\tfalse\tb\tIL6\tUNKNOWN\tUndetermined\t35.0\t0.2
9\tfalse\t\tIL6\tNTC\t39.0\t\t0.2

Analysis Type\tSingleplex
""".format(curves="".join(f"1\t{k}\tACTB\t0.{k}\n" for k in range(40)))


def test_qpcr_wells_are_averaged(write):
    table = read_table(write(QPCR))
    assert (table.samples, table.features) == (("a", "b"), ("ACTB", "IL6"))
    assert_array_equal(table.X, [[20.5, np.nan], [22, 35]])
    assert has_reason(table.X, Gap.ABOVE_LIMIT)[0, 1]


def test_a_gap_keeps_its_limit_and_an_absent_row_is_a_gap(write):
    long = melted().astype(object)
    long.loc[1, "NPX"] = "<0.5"
    study = read_study(write(plain(long.drop(index=42), index=False)), "Class")
    assert np.argwhere(np.isnan(study.X)).tolist() == [[1, 0], [2, 1]]
    assert limits(study.X[1, :1]) == 0.5


def test_a_doubtful_column_of_values_is_asked_for_and_remembered(write):
    long = melted("Sample", "Compound", "Area").assign(Height=lambda x: x["Area"] / 2)
    path = write(plain(long, index=False))
    with pytest.raises(ValueError, match="`layer=`: 'Area', 'Height'"):
        read_study(path, "Class")
    study = read_study(path, "Class", layer="height")
    assert_array_equal(study.X, measurements(STUDY) / 2)
    model = adalda.fit(study)
    assert_array_equal(read_table(path, model=model).X, study.X)
    one = write(plain(long[long["Sample"] == "S07"], index=False))
    assert_array_equal(read_table(one, model=model).X, study.X[[7]])


def test_keys_that_nothing_names_are_asked_for(write):
    path = write(plain(melted("left", "right", "x").drop(columns="Class"), index=False))
    with pytest.raises(ValueError, match=r"each 'left' and each 'right'.*`id=`"):
        read_table(path)
    assert_array_equal(read_table(path, id="left").X, measurements(STUDY))
    assert_array_equal(read_table(path, feature_column="left").X, measurements(STUDY).T)


def test_two_values_or_two_labels_for_one_sample_are_refused(write):
    long = melted().assign(Visit="first")
    twice = write(plain(pd.concat([long, long[:1].assign(Visit="last", NPX=1.0)]), index=False))
    with pytest.raises(ValueError, match="2 values of 'TP53' for 'S00', in rows that differ in"):
        read_study(twice, "Class")
    assert len(read_study(twice, "Class", exclude=["S00"])) == 39
    with pytest.raises(ValueError, match="differ in 'Ct', 'Visit'"):
        read_study(write(twice.read_text().replace("NPX", "Ct")), "Class")
    long.loc[41, "Class"] = "tumor"
    with pytest.raises(ValueError, match="'Class' has several values for 'S01'"):
        read_study(write(binary(long.to_parquet)), "Class")


@pytest.mark.parametrize("p", [3, 30])
def test_repeated_visits_are_a_wide_table(write, p):
    frame = make_study(p=p).set_axis(np.repeat([f"P{i}" for i in range(10)], 4))
    frame = frame.rename_axis("Patient").assign(Compound=list("ABCD") * 10)
    assert read_study(write(plain(frame)), "Class").X.shape == (40, p)
