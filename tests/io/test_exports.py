"""What instruments and databases export. Each sample file is written after the format's rules."""

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import adalda
from adalda.data.gaps import limits
from adalda.io import read_study, read_table
from tests.io.savings import binary, plain
from tests.io.test_formats import GCT, GCT_13, GEO, MAXQUANT
from tests.lab import make_study, measurements, run_cli

VALUES = [[1.5, 2.5], [3.5, 4.5], [5.5, 6.5], [7.5, 8.5]]
EXPORTS = {
    "adat": """^HEADER
!Version|1.2
^COL_DATA
!Name|SeqId|Target|Type
^ROW_DATA
!Name|PlateId|SampleId|SampleType|NormScale_20|group
^TABLE_BEGIN
|||||SeqId|1001-1|1002-2
|||||Target|IL6|HCE
|||||Type|Protein|Spuriomer
PlateId|SampleId|SampleType|NormScale_20|group|||
p|w|Sample|0.91|a||1.5|2.5
p|x|Sample|1.02|a||3.5|4.5
p|170|Calibrator|1.00|a||9.5|9.5
p|y|Sample|0.97|b||5.5|6.5
p|z|Sample|1.13|b||7.5|8.5
""",
    "olink": """project|NPX Manager
NPX data
Panel|INF|INF|INF|INF|INF|
Assay|IL6|IL8|Inc Ctrl 1|Plate ID|QC Deviation from median|group
Uniprot ID|P05231|P10145|-||Det Ctrl|
OlinkID|OID1|OID2||||
||||||
w|1.5|2.5|0.1|p|0.02|a
x|3.5|4.5|0.2|p|0.03|a
y|5.5|6.5|0.1|p|0.01|b
z|7.5|8.5|0.3|p|0.04|b
||||||
LOD|0.5|0.7||||
Missing Data freq.|0%|0%||||
""",
    "biocrates": """MetIDQ export||||||
Sample Bar Code|Sample Type|Sample Identification|group|Volume|C0|C2
||||Class|Acylcarnitines|Acylcarnitines
Purple|below the limit||||HMDB01|HMDB02
||||LOD (calc.) 1|0.5|0.25
901|Sample|w|a|10|1.5|2.5
905|Sample|x|a|10|3.5|4.5
907|QC Level 2|q|a|10|9.5|9.5
903|Sample|y|b|20|5.5|6.5
902|Sample|z|b|10|7.5|8.5
""",
    "perseus": """w|x|y|z|Reverse|Score|Gene names|Protein IDs
#!{Type}E|E|E|E|C|N|T|T
#!{C:group}a|a|b|b||||
#!{N:age}50|60|70|80||||
1.5|3.5|5.5|7.5||20|IL6|P1
9|9|9|9|+|1||REV__P3
2.5|4.5|6.5|8.5||30|IL8|P2
""",
    "mwtab": """#METABOLOMICS WORKBENCH STUDY_ID:ST1
#PROJECT
PR:PROJECT_SUMMARY|Prose, with commas; and more
SUBJECT_SAMPLE_FACTORS|s1|z|group:b ¦ sex:f|age=8; site=x
SUBJECT_SAMPLE_FACTORS|s2|y|group:b ¦ sex:m|
SUBJECT_SAMPLE_FACTORS|s3|x|group:a ¦ sex:f|
SUBJECT_SAMPLE_FACTORS|s4|w|group:a ¦ sex:m|
MS_METABOLITE_DATA_START
Samples|w|x|y|z
Factors|group:a|group:a|group:b|group:b
1,6-glucose|1.5|3.5|5.5|7.5
urea|2.5|4.5|6.5|8.5
MS_METABOLITE_DATA_END
METABOLITES_START
metabolite_name|ri
urea|12
METABOLITES_END
""",
    "fragpipe": """Protein|Protein ID|Gene|Combined Spectral Count|{counts}|{intensities}
sp¦P1|P1|IL6|4|1|1|1|1|1.5|3.5|5.5|7.5
contam_sp¦P3|P3|KRT1|4|1|1|1|1|9|9|9|9
sp¦P2|P2|IL8|8|2|2|2|2|2.5|4.5|6.5|8.5
""".format(
        counts="|".join(f"{x} Spectral Count" for x in "wxyz"),
        intensities="|".join(f"{x} MaxLFQ Intensity" for x in "wxyz"),
    ),
    "cbioportal": """Hugo_Symbol|Entrez_Gene_Id|w|x|y|z
IL6|3569|1.5|3.5|5.5|7.5
|100133|2.5|4.5|6.5|8.5
""",
    "rows over the names": """||group|a|a|b|b
||Injection order|4|2|3|1
Alignment ID|Metabolite name|Adduct|w|x|y|z
0|IL6|M+H|1.5|3.5|5.5|7.5
1|IL8|M+H|2.5|4.5|6.5|8.5
""",
    "rows under the names": """Sample|group|IL6|IL8
||pg/mL|ng/mL
LOD||0.5|0.25
w|a|1.5|2.5
x|a|3.5|4.5
y|b|5.5|6.5
z|b|7.5|8.5
""",
}
EXPORTS = {name: text.replace("|", "\t").replace("¦", "|") for name, text in EXPORTS.items()}
FEATURES = {
    "adat": ("1001-1", "1002-2"),
    "biocrates": ("C0", "C2"),
    "perseus": ("P1", "P2"),
    "mwtab": ("1,6-glucose", "urea"),
    "fragpipe": ("sp|P1", "sp|P2"),
    "cbioportal": ("IL6", "100133"),
}
CLINICAL = """#Patient Identifier\tSample Identifier\tGroup
#Identifier of a patient.\tIdentifier of a sample.\tThe group, as found.
#STRING\tSTRING\tSTRING
#1\t1\t1
PATIENT_ID\tSAMPLE_ID\tGROUP
p4\tz\tb
p3\ty\tb
p2\tx\ta
p1\tw\ta
"""


def through_excel(text):
    return pd.DataFrame(line.split("\t") for line in text.splitlines())


SAVINGS = {
    "as it is": str,
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "CSV": lambda text: plain(through_excel(text), header=False, index=False),
    "Excel": lambda text: binary(
        lambda to: through_excel(text).to_excel(to, header=False, index=False)
    ),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_gives_its_study(write, kind, saving):
    sheet = write(CLINICAL, "clinical.txt") if kind in ("fragpipe", "cbioportal") else None
    study = read_study(write(SAVINGS[saving](EXPORTS[kind])), "group", sheet)
    assert study.samples == tuple("wxyz")
    assert study.features == FEATURES.get(kind, ("IL6", "IL8"))
    assert study.y.tolist() == list("aabb")
    assert_array_equal(study.X, VALUES)


@pytest.mark.parametrize("kind", ["biocrates", "olink", "rows under the names"])
def test_a_row_of_limits_gives_a_censored_cell_its_limit(write, kind):
    assert limits(read_study(write(EXPORTS[kind].replace("3.5", "< LOD")), "group").X[1, :1]) == 0.5


def test_a_limit_in_another_unit_is_not_used(write):
    text = EXPORTS["biocrates"].replace("3.5", "< LOD").replace("\t0.5", "\t500")
    assert np.isnan(limits(read_study(write(text), "group").X[1, :1]))


def test_what_else_the_formats_say(write):
    assert read_table(write(EXPORTS["adat"])).descriptions == ("IL6", "HCE (Spuriomer)")
    assert read_table(write(EXPORTS["perseus"])).covariate("age").tolist() == [50, 60, 70, 80]
    workbench = read_table(write(EXPORTS["mwtab"]))
    assert workbench.column("Subject").tolist() == ["s4", "s3", "s2", "s1"]
    assert workbench.column("site").tolist() == ["", "", "", "x"]
    results = write(EXPORTS["cbioportal"], "results.txt")
    assert read_study(results, "sex", write(EXPORTS["mwtab"])).y.tolist() == list("mfmf")


def test_fragpipes_quantities(write):
    path = write(EXPORTS["fragpipe"])
    assert read_table(path).zero_is_missing
    for options in ({"layer": "spectral count"}, {"exclude": ["*LFQ*"]}):
        counts = read_table(path, **options)
        assert (counts.X[0].tolist(), counts.zero_is_missing) == ([1, 2], False)


@pytest.mark.parametrize("kind", ["adat", "mwtab", "perseus", "olink", "biocrates"])
def test_an_export_that_is_cut_short_is_refused(write, kind):
    text = EXPORTS[kind]
    with pytest.raises(ValueError, match="cut short"):
        read_table(write(text[: text.index("\t4.5")]))


def test_plink(write):
    rows = ["f 1 0 0 1 1 0 2", "f 2 0 0 2 2 1 NA", "g 1 0 0 0 -9 2 0", "g 2 0 0 1 0 1 1"]
    path = write("\n".join(["FID IID PAT MAT SEX PHENOTYPE rs1_A rs2_C", *rows, "g 3 0 0 1 2 0 0"]))
    study = read_study(path)
    assert (study.samples, study.y.tolist()) == (("f_1", "f_2", "g_3"), ["1", "2", "2"])
    assert_array_equal(study.X, [[0, 2], [1, np.nan], [0, 0]])


def test_silac_sums_and_decoys_are_left_out(write):
    names = ["L", "H", "one", "L one", "H one", "two", "L two", "H two"]
    header = ["Protein IDs", *(f"Intensity {name}" for name in names), "Decoy"]
    rows = [header, ["P1", *"46312734", ""], ["REV__P1", *"22211211", "+"]]
    table = read_table(write("\n".join(map("\t".join, rows))))
    assert table.samples == ("L one", "H one", "L two", "H two")
    assert_array_equal(table.X.T, [[1, 2, 3, 4]])


def test_gct_nulls_and_quotes(write):
    assert read_study(
        write(GCT_13.replace("\tlung\tskin\n", "\t-666\tskin\n")), "tissue"
    ).samples == tuple("wxz")
    table = read_table(write(GCT.replace("ACTB", '"beta actin').replace("\tna\t", '\t"odd\t')))
    assert table.descriptions == ('"beta actin', '"odd', "TP53")


@pytest.mark.parametrize("null", ["-666.0", "\uff0d666", "-6.66E+02", "(666)", "(666,00)", "666-"])
def test_a_gct_null_in_a_spreadsheets_format(write, null):
    text = GCT_13.replace("\tlung\tskin\n", f"\t{null}\t666\n").replace("ACTB", null)
    table = read_table(write(text))
    assert table.column("tissue").tolist() == ["lung", "skin", "", "666"]
    assert table.descriptions == ("", "TP53")


def test_geos_channels_stay_apart(write):
    second = '!Sample_characteristics_ch2\t"age: 1"\t"age: 2"\t"age: 3"\t"age: 4"\n!series_m'
    table = read_table(write(GEO.replace("!series_m", second, 1)))
    assert table.column("age").tolist() == ["50", "", "61", "7"]
    assert table.column("age:ch2").tolist() == list("1234")


def test_anndata_with_no_x_and_two_raws(tmp_path):
    values = measurements(make_study())
    cells = anndata.AnnData(values, obs=make_study()[["Class"]].assign(tube=list(range(40))))
    cells.raw, cells.layers["raw"] = cells, 2 * cells.X
    cells.X = None
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    for layer, message in [(None, "has no X"), ("raw", "a layer 'raw' and .raw")]:
        with pytest.raises(ValueError, match=message):
            read_table(path, layer=layer)
    assert_array_equal(read_table(path, layer="raw/X").X, values)
    table = read_table(path, layer="layers/raw", id="tube")
    assert_array_equal(table.X, 2 * values)
    assert table.samples[:2] == ("0", "1")
    with pytest.raises(ValueError, match="has no X"):
        adalda.Study.from_arrays(cells)


def test_parquets_index_and_large_ids_are_no_features(write):
    frame = make_study()
    ids = pd.array([2**60 + i for i in range(39)] + [None], dtype="Int64")
    indexed = frame.reset_index(drop=True).assign(barcode=ids, dose=[0.5, 2.5] * 20)
    study = read_study(write(binary(indexed.set_index(["dose", "barcode"]).to_parquet)), "Class")
    assert_array_equal(study.X, measurements(frame))
    assert study.samples[:39] == tuple(map(str, ids[:39]))


def workbook(change):
    book = openpyxl.Workbook()
    for row in [["id", "a", "b"], ["x", 1.5, 2.5], ["y", 3.5, 4.5]]:
        book.active.append(row)
    change(book)
    return binary(book.save)


def test_a_hidden_worksheet_is_read_only_by_name(write):
    def hide(book):
        (old := book.copy_worksheet(book.active)).append(["z", 5.5, 6.5])
        old.title, old.sheet_state = "old", "hidden"

    path = write(workbook(hide))
    assert (len(read_table(path)), len(read_table(path, worksheet="old"))) == (2, 3)


@pytest.mark.parametrize(
    ("cell", "value", "message"),
    [("B3", "#REF!", "row 3, column 'a': '#REF!'"), ("XFD99999", 1, "100 million cells.*stray")],
)
def test_faults_in_a_workbook(write, cell, value, message):
    with pytest.raises(ValueError, match=message):
        read_table(write(workbook(lambda book: book.active.__setitem__(cell, value))))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (MAXQUANT, {"worksheet": "one"}),
        (MAXQUANT, {"samples_in": "rows"}),
        (MAXQUANT, {"feature_column": "nothing"}),
        (MAXQUANT, {"keep": ["nothing"]}),
        (GCT, {"id": "nothing"}),
        (binary(make_study().to_parquet), {"decimal": ","}),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_an_option_is_never_ignored(write, content, options):
    with pytest.raises(ValueError, match=f"`{next(iter(options))}=`|no column 'nothing'"):
        read_table(write(content), **options)


@pytest.mark.parametrize(
    ("name", "label", "sheet", "shape", "n_groups"),
    [
        ("serum_npx_level.csv.gz", "Case_Control", "serum_sample_level.csv", (63, 436), 57),
        ("npx_data1.xlsx", "Treatment", "npx_data1_meta.csv", (156, 184), 52),
        ("example_data10.adat.gz", "Sex", None, (9, 5284), 9),
        ("combined_protein.tsv.gz", "groups", "combined_protein_design.txt", (20, 1707), 20),
        ("feature-table.tsv", "body-site", "sample-metadata.tsv", (34, 770), 34),
        ("mutation_data_MxP_Quant_500_XL.xlsx", "Sample Description", None, (18, 1019), 18),
        # Fifteen patients came twice, as NETL_022_V1 and NETL_022_V2 did.
        ("human_cachexia.csv", "Muscle loss", None, (77, 63), 62),
    ],
)
def test_public_exports(public_folder, tmp_path, name, label, sheet, shape, n_groups):
    path, sheet = public_folder / "files" / name, sheet and public_folder / "files" / sheet
    study = read_study(path, label, sheet)
    assert (study.X.shape, study.units.max() + 1) == (shape, n_groups)
    adalda.fit(study).save(tmp_path / "model.json")
    assert set(study.samples) <= set(
        run_cli("predict", tmp_path / "model.json", path).table["sample"]
    )
