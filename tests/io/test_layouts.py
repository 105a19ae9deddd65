"""Tables as people and instruments lay them out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from adalda.data.gaps import Gap, limits, reasons
from adalda.io import read_study, read_table
from tests.io.savings import WAYS, binary, plain
from tests.lab import make_study, measurements

STUDY = make_study()
STUDY.iloc[3, 4] = STUDY.iloc[7, -1] = np.nan


def assert_is_the_study(study):
    assert study.features == tuple(STUDY.columns[1:])
    assert study.y.tolist() == STUDY["Class"].tolist()
    assert_array_equal(study.X, measurements(STUDY))


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_same_study(write, way):
    study = read_study(write(WAYS[way](STUDY), "study.dat"), "class")
    assert_is_the_study(study)
    assert study.samples == tuple(STUDY.index)
    assert study.groups is None


@pytest.mark.parametrize("name", ["ID", "patient_id", "SampleNo", "Proband", "MRN", ""])
def test_numeric_ids_name_the_samples_and_are_no_feature(write, name):
    ids = np.random.default_rng(0).permutation(900)[:40] + 1000 * (STUDY["Class"] == "tumor")
    study = read_study(write(plain(STUDY.set_axis(ids).rename_axis(name))), "Class")
    assert_is_the_study(study)
    assert study.samples == tuple(map(str, ids))


@pytest.mark.parametrize("ids", [["007", "1E5", "NA12878", "3-Mar", "NA"], ["1_2", "1.10", "1.1"]])
@pytest.mark.parametrize("turn", [False, True])
def test_ids_stay_verbatim(write, ids, turn):
    frame = STUDY.set_axis([*ids, *map(str, range(100, 140 - len(ids)))]).rename_axis("Sample")
    study = read_study(write(plain(frame.T if turn else frame)), "Class")
    assert_is_the_study(study)
    assert study.samples == tuple(frame.index)


def test_design_columns_are_no_features_unless_kept(write):
    path = write(plain(STUDY.assign(**{"Batch": [1, 2] * 20, "Injection order": range(80, 0, -2)})))
    assert_is_the_study(read_study(path, "Class"))
    assert read_study(path, "Class", keep=["batch"]).features[-1] == "Batch"


def test_whole_numbers_that_only_look_like_ids_stay_features(write):
    counts = np.random.default_rng(0).poisson(30, (40, 5))
    frame = pd.DataFrame(counts, STUDY.index, ["BID", "ID1", "ID2", "copy number", "MID"])
    assert read_study(write(plain(frame.assign(y=STUDY["Class"]))), "y").X.shape == (40, 5)


def test_a_table_without_ids_numbers_its_samples(write):
    study = read_study(write(plain(STUDY, index=False)), "Class")
    assert_is_the_study(study)
    assert study.samples[:2] == ("1", "2")


def test_feature_counts_output(write):
    frame = pd.DataFrame(np.random.default_rng(0).poisson(50, (30, 40)))
    frame.columns = [f"/data/run1/{name}.sorted.bam" for name in STUDY.index]
    facts = {"Geneid": [f"g{j}" for j in range(30)], "Chr": "chr1", "Start": 5, "Strand": "+"}
    table = pd.concat([pd.DataFrame(facts).assign(End=9, Length=4), frame], axis=1)
    path = write(
        b'# Program:featureCounts; Command:"-a" "x"\n' + plain(table, sep="\t", index=False)
    )
    assert_array_equal(read_table(path).values, frame.T)
    study = read_study(path, "Class", write(plain(STUDY[["Class"]][::-1]), "sheet.csv"))
    assert_array_equal(study.X, frame.T)
    assert study.y.tolist() == STUDY["Class"].tolist()


def test_aligners_summary_rows_are_no_genes(write):
    rows = ["N_unmapped", "a", "b", "c", "__no_feature", "__ambiguous"]
    frame = pd.DataFrame(np.arange(18).reshape(6, 3) ** 2, rows, list("xyz")).rename_axis("gene")
    assert read_table(write(plain(frame))).features == ("a", "b", "c")


def test_facts_about_features_are_no_samples(write):
    frame = measurements(STUDY).T.rename_axis("Compound ID").reset_index()
    frame.insert(1, "m/z", 100.5)
    frame.insert(0, "Metabolite name", "n/a")
    frame.loc[1, "Metabolite name"] = "glucose"
    table = read_table(write(plain(frame.assign(RT=2.5), index=False)))
    assert table.samples == tuple(STUDY.index)
    assert table.features == tuple(STUDY.columns[1:])
    assert table.descriptions[:3] == ("", "glucose", "")


def test_numbers_can_name_features(write):
    frame = STUDY.set_axis(["Class", *(f"{ppm:.2f}" for ppm in np.linspace(9, 1, 12))], axis=1)
    for laid_out in (frame, frame.T):
        study = read_study(write(plain(laid_out)), "Class")
        assert study.features == tuple(frame.columns[1:])
        assert_array_equal(study.X, measurements(STUDY))


@pytest.mark.parametrize("marks", [",-,-,-", ",NA,,n/a"])
@pytest.mark.parametrize("line", [1, 2, 4])
def test_a_row_with_no_id_and_only_gap_marks_is_skipped(write, marks, line):
    lines = ["id,a,b,c", "x,1.5,2.5,3.5", "y,4.5,5.5,6.5", "z,7.5,8.5,9.5"]
    lines.insert(line, marks)
    table = read_table(write("\n".join(lines)))
    assert table.samples == ("x", "y", "z")
    assert_array_equal(table.X, np.arange(1.5, 10).reshape(3, 3))


@pytest.mark.parametrize("units", [",-,-,-", ",NA,,n/a"])
def test_a_row_of_units_does_not_turn_the_table(write, units):
    rows = [f"{name},{k}.5,2.5,3.5" for k, name in enumerate("wxyz")]
    assert read_table(write("\n".join(["id,a,b,c", units, *rows]))).samples == tuple("wxyz")


def test_a_row_of_limits_is_found_under_a_row_of_gap_marks(write):
    table = read_table(write("sample,a,b\n,-,-\nLOD,0.5,0.5\nx,1.5,2.5\ny,4.5,5.5\n"))
    assert table.samples == ("x", "y")


@pytest.mark.parametrize(
    ("row", "sample"), [("NA,-,-", "NA"), (",-,0.5", "row 2"), (",<0.5,<0.5", "row 2")]
)
def test_a_row_with_an_id_or_a_measurement_is_a_sample(write, row, sample):
    table = read_table(write(f"id,a,b\nx,1.5,2.5\n{row}\ny,4.5,5.5\n"))
    assert table.samples == ("x", sample, "y")


def test_repeated_feature_names_are_numbered(write):
    table = read_table(write("id,a,b,a\nx,1.5,2,3\ny,4.5,5,6\n"))
    assert table.features == ("a#1", "b", "a#2")


def test_worksheets_hold_the_labels_and_names(write):
    def save(buffer):
        with pd.ExcelWriter(buffer) as book:
            pd.DataFrame({"Read me": ["Collected in spring"]}).to_excel(book, sheet_name="About")
            STUDY[["Class"]][::-1].to_excel(book, sheet_name="Samples")
            measurements(STUDY).to_excel(book, sheet_name="Raw")
            (measurements(STUDY).iloc[:, :9] * 2).to_excel(book, sheet_name="Scaled")
            names = {"Peak": STUDY.columns[1:], "Compound name": STUDY.columns[1:] + "!"}
            pd.DataFrame(names).to_excel(book, sheet_name="Peaks")

    path = write(binary(save), "book.xlsx")
    study = read_study(path, "Class")
    assert_is_the_study(study)
    assert study.table.descriptions[0] == "TP53!"
    assert_is_the_study(read_study(path, "Class", path))
    assert read_table(path, columns=["Class"]).column("Class").tolist() == study.y.tolist()
    assert_array_equal(read_study(path, "Class", worksheet="scaled").X, 2 * study.X[:, :9])


def test_labels_in_merged_cells(write):
    merged = STUDY.reset_index().set_index(["Class", "Sample ID"])
    assert_is_the_study(read_study(write(binary(merged.to_excel)), "Class"))


def test_flags_override_the_guesses(write):
    path = write("a~b~c\nx~y~z\nname~λ~β\nS1~1,234~-999\nS2~567~3\n".encode("cp1253"))
    layout = {"separator": "~", "header_line": 3, "encoding": "cp1253", "gaps": ["-999"]}
    table = read_table(path, decimal=".", samples_in="rows", **layout)
    assert table.features == ("λ", "β")
    assert_array_equal(table.values, [[1234, np.nan], [567, 3]])
    turned = read_table(path, decimal=",", samples_in="columns", **layout)
    assert_array_equal(turned.values, [[1.234, 567], [np.nan, 3]])


def test_exclusion_takes_wildcards_and_forgives_their_faults(write):
    frame = STUDY.astype({"m10": object})
    frame.loc["S05", "m10"] = "failed"
    study = read_study(write(plain(frame)), "Class", exclude=["m1*", "s00"])
    assert study.features == tuple(STUDY.columns[1:-2])
    assert study.samples == tuple(STUDY.index[1:])
    with pytest.raises(ValueError, match="Did you mean 'TP53'"):
        read_study(write(plain(STUDY)), "Class", exclude=["TP35"])


def test_annotations_and_a_list_of_features(write):
    names = write("ID\tlength\tGene Symbol\nm3\t5\tACTB\nm4\t7\t---\nm5\n", "names.tsv")
    study = read_study(
        write(plain(STUDY)), "Class", annotations=names, features=["ACTB", "M4", "z"]
    )
    assert study.features == ("m3", "m4")
    assert study.table.descriptions == ("ACTB", "")
    assert study.n_features_read == 12
    assert "not in the table: 'z'" in study.summary()


@pytest.mark.parametrize(
    "quality", ["{}.Detection Pval", "{}.Avg_NBEADS", "[1] {}.raw.PG.NrOfPrecursorsIdentified"]
)
def test_columns_of_quality_are_no_samples(write, quality):
    values = measurements(STUDY).T.rename_axis("ID_REF")
    facts = {quality.format(name): 3 for name in values} | {"MAPINFO": 10**6, "PG.Qvalue": 0.01}
    table = read_table(write(plain(values.assign(**facts))))
    assert table.samples == tuple(STUDY.index)


def test_spectronaut_genes_are_readable_names(write):
    values = measurements(STUDY).T.rename_axis("PG.ProteinGroups")
    genes = tuple(f"G{j}" for j in range(len(values)))
    values.insert(0, "PG.Genes", genes)
    assert read_table(write(plain(values)), samples_in="columns").descriptions == genes


def test_a_limit_in_words_may_end_in_its_number(write):
    table = read_table(write("sample,a,b\nx,below LOD 0.5,2.5\ny,4.5,above ULOQ 40\nz,1.5,3.5\n"))
    gaps = table.X[[0, 1], [0, 1]]
    assert reasons(gaps).tolist() == [Gap.BELOW_LIMIT, Gap.ABOVE_LIMIT]
    assert limits(gaps).tolist() == [0.5, 40]
