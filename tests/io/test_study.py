"""Sample sheets, labels and groups."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from adalda.io import read_study
from tests.io.savings import WAYS, plain
from tests.lab import make_study, measurements

STUDY = make_study()
SHEET = STUDY[["Class"]].assign(age=np.arange(40) * 1.5 + 20).sample(frac=1, random_state=0)


@pytest.fixture
def with_sheet(write):
    def read(sheet, data=STUDY, turn=True, **options):
        values = measurements(data)
        content = sheet if isinstance(sheet, bytes) else plain(sheet)
        path = write(plain(values.T if turn else values))
        return read_study(path, "Class", write(content, "sheet"), **options)

    return read


@pytest.fixture
def with_labels(write):
    def read(labels, **options):
        return read_study(
            write(plain(STUDY.assign(Class=np.resize(labels, 40)))), "Class", **options
        )

    return read


@pytest.mark.parametrize(
    "way", sorted(WAYS.keys() - {"transposed with counters", "transposed, names last"})
)
def test_every_way_of_saving_a_sheet(with_sheet, way):
    study = with_sheet(WAYS[way](SHEET))
    assert study.y.tolist() == STUDY["Class"].tolist()
    assert_array_equal(study.X, measurements(STUDY))
    assert_array_equal(study.table.covariates(["age"])["age"], SHEET["age"].sort_index())


@pytest.mark.parametrize("turn", [True, False])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("S{}", "s{} "),
        ("X{}.a", "{}-a"),
        ("{:03}", "{}"),
        ("{}", "{:02}"),
        ("{}", "{}"),
        ("D:\\raw\\s{}.mzML", "s{}"),
        ("[1] s{}.raw.PG.Quantity", "s{}"),
    ],
)
def test_ids_match_through_what_software_does_to_them(with_sheet, ours, theirs, turn):
    data = STUDY.rename(index=lambda name: ours.format(int(name[1:]) + 1))
    sheet = SHEET.rename(index=lambda name: theirs.format(int(name[1:]) + 1)).reset_index()
    study = with_sheet(sheet.set_axis(range(1, 41)), data, turn)
    assert study.y.tolist() == STUDY["Class"].tolist()
    assert study.samples == tuple(data.index)


@pytest.mark.parametrize("rename", ["{}_b".format, "other {}".format, lambda name: name[1:]])
def test_ids_that_do_not_match_are_shown(with_sheet, rename):
    with pytest.raises(ValueError, match=r"IDs do not match: 0 in common\. .* has 'S00'"):
        with_sheet(SHEET.rename(index=rename), turn=False)


def test_one_of_several_quantities_for_each_sample(with_sheet):
    both = pd.concat([STUDY.add_suffix(" Intensity", 0), STUDY.add_suffix(" MaxLFQ Intensity", 0)])
    assert with_sheet(SHEET, both).samples == tuple(both.index[40:])
    assert with_sheet(SHEET, both, exclude=["*LFQ*"]).samples == tuple(both.index[:40])


def test_a_sheet_of_labels_alone_matches_by_position(with_sheet):
    study = with_sheet(plain(STUDY[["Class"]], index=False), exclude=["S00"])
    assert study.y.tolist() == STUDY["Class"][1:].tolist()
    assert "matched by position" in study.summary()


def test_the_sheets_key_can_be_named(with_sheet):
    swapped = SHEET.assign(partner=[f"S{(int(name[1:]) + 20) % 40:02}" for name in SHEET.index])
    assert with_sheet(swapped).y.tolist() == STUDY["Class"].tolist()
    assert with_sheet(swapped, id="partner").y.tolist() == STUDY["Class"][::-1].tolist()


def test_row_counters_never_stand_in_for_ids(write):
    data = write(plain(measurements(STUDY).reset_index()))
    sheet = write(plain(SHEET.rename(index="x{}x".format).reset_index()), "sheet")
    with pytest.raises(ValueError, match="IDs do not match"):
        read_study(data, "Class", sheet)


def test_samples_on_one_side_only_are_named(with_sheet):
    study = with_sheet(SHEET.rename(index={"S03": "S3"}))
    assert "S03" not in study.samples
    assert "does not list: 'S03'" in study.summary()
    assert "sheet: 'S3'" in study.summary()


def test_a_sheet_may_repeat_a_row_but_not_contradict_it(with_sheet):
    assert len(with_sheet(pd.concat([SHEET, SHEET[:1]])).y) == 40
    with pytest.raises(ValueError, match="twice, with different entries"):
        with_sheet(pd.concat([SHEET, SHEET[:1].assign(Class="other")]))


def test_spellings_of_one_class(with_labels):
    labels = ["Tumor", "Tumor", "tumor ", "TUMOR", "Tumor.", "Bénin", "Bénin", "Be\u0301nin"]
    study = with_labels(labels)
    assert study.classes == ["Bénin", "Tumor"]
    assert "as 'Tumor'" in study.summary()
    assert with_labels(["AA", "Aa", "aa"], exact_labels=True).classes == ["AA", "Aa", "aa"]


@pytest.mark.parametrize(
    ("labels", "options", "classes", "note"),
    [
        (["a", "b", "", "a"], {}, "a b", "10 samples with no label: 'S02'"),
        (["a", "b", "NA", "a"], {}, "a b", "labelled 'NA', read as missing"),
        (["EU", "NA"], {}, "EU NA", "Read 'NA' as a class"),
        (["EU", "NA", "AS"], {"classes": ["eu", "NA", "AS"]}, "AS EU NA", "NA (13)"),
        (["None", "mild", "severe"], {}, "None mild severe", "Read 'None' as a class"),
        (["+", "-"], {}, "+ -", "+ (20)"),
        (["a", "b", "QC", "Blank", "pooled QC"], {}, "a b", "24 samples for quality control"),
        (["a", "b", "c", "d"], {"classes": ["d", "a"]}, "a d", "20 samples of other classes"),
        (["0", "1", "1", "1.0"], {}, "0 1", "Read '1.0' as '1'"),
    ],
)
def test_what_counts_as_a_class(with_labels, labels, options, classes, note):
    study = with_labels(labels, **options)
    assert study.classes == classes.split()
    assert note in study.summary()


def test_one_class_is_too_few(with_labels):
    with pytest.raises(ValueError, match=r"only the class 'a'.* quality control"):
        with_labels(["a", "QC"])


def test_subjects_that_repeat_are_grouped_by_default(write):
    subjects = np.arange(40) // 2 + 100
    path = write(plain(STUDY.assign(Patient=subjects)))
    study = read_study(path, "Class")
    assert study.groups.tolist() == list(map(str, subjects))
    assert "Patient" not in study.features
    assert read_study(path, "Class", groups=False).groups is None
    repeated_ids = write(plain(STUDY.set_axis(subjects).rename_axis("ID").reset_index()))
    assert read_study(repeated_ids, "Class").groups.tolist() == study.groups.tolist()


def test_groups_from_part_of_the_id(write):
    path = write(plain(STUDY))
    assert read_study(path, "Class", group_pattern=r"S(\d)").groups.tolist() == sorted("0123" * 10)
    with pytest.raises(ValueError, match="finds nothing in 'S10'"):
        read_study(path, "Class", group_pattern="S0")


def test_exact_copies_are_named_and_share_a_group(write):
    frame = STUDY.copy()
    frame.loc["S09"] = frame.loc["S01"]
    study = read_study(write(plain(frame)), "Class")
    assert "'S01 = S09'" in study.summary()
    assert study.groups[1] == study.groups[9]
    assert len(set(study.groups)) == 39
