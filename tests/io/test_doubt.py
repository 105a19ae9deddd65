"""A guess needs evidence. The reader returns the true study or refuses, and never another."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import adalda
from adalda.io import read_study, read_table
from tests.io.savings import plain
from tests.lab import make_study, measurements, run_cli

STUDY = make_study()
PARTNERS = np.roll(STUDY.index, 20)
LIKE_HEADERS = ["IDS", "CAGE", "PAT", "MRN", "NO", "X1", "ID_7", "AGER", "SET", "MAX", "NAME1"]


def random_study(rng):
    n, p = rng.choice([12, 20, 31]), rng.choice([8, 20, 45])
    form = rng.choice(["S{}", "{}", "{:03}", "TB-{}-a"])
    ids = [form.format(i + 1) for i in rng.permutation(n)]
    names = [*rng.choice(LIKE_HEADERS, 3, replace=False), *(f"g{j}" for j in range(3, p))]
    names = names if rng.random() < 0.5 else list(rng.permutation(names))
    values = rng.lognormal(rng.normal(6, 1, p), 0.6, (n, p)).round(rng.choice([0, 3]))
    return pd.DataFrame(values, ids, names), pd.Series(np.resize(["ill", "well"], n), ids)


def with_distractions(columns, ids, rng):
    """Add IDs, a partner's IDs and counters to a frame, in a random order."""
    own = rng.choice(["sample", "Sample ID", "ID", "tube"])
    extra = {own: ids}
    if rng.random() < 0.6:
        extra[rng.choice(["matched_sample", "partner_id", "control", "ref"])] = np.roll(ids, 1)
    if rng.random() < 0.4:
        extra[rng.choice(["position", "No.", "index"])] = rng.permutation(len(ids)) + 1
    order = rng.permutation(list(extra))
    return pd.concat([pd.DataFrame(extra, columns.index)[order], columns], axis=1)


def write_randomly(write, values, labels, rng):
    ids, has_counter = values.index.to_numpy(), rng.random() < 0.3
    table, sheet = values, None
    if rng.random() < 0.7:
        about = with_distractions(labels.to_frame("status"), ids, rng).sample(
            frac=1, random_state=rng
        )
        sheet = write(plain(about.reset_index(drop=True), index=rng.random() < 0.3), "sheet.csv")
    else:
        table = pd.concat([labels.rename("status"), values], axis=1)
    layout = rng.choice(["rows", "columns", "long"])
    if layout == "rows":
        table = with_distractions(table, ids, rng)
    elif layout == "columns":
        table = table.T.rename_axis(rng.choice(["gene", "ID", "what"])).reset_index()
    else:
        kept = ["sample", *["status"] * (sheet is None)]
        table = table.rename_axis("sample").reset_index().melt(kept, var_name="gene")
    return write(plain(table.reset_index(drop=True), index=has_counter)), sheet


def test_the_true_study_or_a_refusal(write):
    n_read, n_studies = 0, 400
    for seed in range(n_studies):
        rng = np.random.default_rng(seed)
        values, labels = random_study(rng)
        path, sheet = write_randomly(write, values, labels, rng)
        try:
            study = read_study(path, "status", sheet)
        except ValueError:
            continue
        n_read += 1
        assert (study.samples, study.features) == (tuple(values.index), tuple(values)), seed
        assert study.y.tolist() == labels.tolist(), seed
        assert_allclose(study.X, values, err_msg=str(seed))
    assert n_read > 0.75 * n_studies


def test_a_typing_error_does_not_hand_the_join_to_the_partner(write):
    sheet = STUDY[["Class"]].assign(matched_sample=PARTNERS).rename(index={"S04": "S4x"})
    study = read_study(write(plain(measurements(STUDY))), "Class", write(plain(sheet), "sheet"))
    assert study.y.tolist() == STUDY["Class"].drop("S04").tolist()


def test_two_keys_that_names_do_not_settle_are_both_shown(write):
    sheet = write(plain(STUDY[["Class"]].assign(right=PARTNERS).rename_axis("left")), "sheet")
    data = write(plain(measurements(STUDY).T))
    with pytest.raises(ValueError, match=r"two ways: 'left' .*'normal'.* 'right' .*'tumor'.*`id=`"):
        read_study(data, "Class", sheet)
    assert read_study(data, "Class", sheet, id="left").y.tolist() == STUDY["Class"].tolist()


def test_a_position_does_not_stand_in_for_ids_that_fail_to_match(write):
    sheet = STUDY[["Class"]].assign(slot=np.random.default_rng(0).permutation(40) + 101)
    data = measurements(STUDY).set_axis(range(101, 141)).T
    with pytest.raises(ValueError, match=r"do not match.*Only 'slot' matches"):
        read_study(write(plain(data)), "Class", write(plain(sheet), "sheet"))


def test_a_table_that_fits_either_way_is_refused(write):
    square = measurements(make_study(n=12)).set_axis(range(1, 13)).set_axis(range(1, 13), axis=1)
    sheet = write("sample,y\n" + "".join(f"{i + 1},{'ab'[i % 2]}\n" for i in range(12)), "sheet")
    with pytest.raises(
        ValueError, match=r"either way.*`samples_in='rows'`.*`samples_in='columns'`"
    ):
        read_study(write(plain(square)), "y", sheet)
    assert_array_equal(read_study(write(plain(square.rename_axis("gene"))), "y", sheet).X, square.T)
    with pytest.raises(ValueError, match="shape and its values"):
        read_table(write(plain(measurements(STUDY).rename_axis(None))))


def test_a_class_of_lipids_is_not_the_label(write):
    lipids = measurements(STUDY).T.assign(Class=["PC", "TG"] * 6)
    study = read_study(write(plain(lipids)), "Class", write(plain(STUDY["Class"]), "sheet"))
    assert_array_equal(study.X, measurements(STUDY))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (plain(measurements(STUDY), header=False), "no header"),
        ("id;a;b;c\nx;1,5;2,5;0.5\ny;3,25;4,5;0.75\n", "another decimal mark"),
    ],
    ids=["header", "marks"],
)
def test_numbers_are_not_lost_in_silence(write, text, message):
    with pytest.raises(ValueError, match=message):
        read_table(write(text))


def test_most_numbers_cannot_go_unread(write):
    frame = STUDY.set_axis(["Class", "a", "b", *[""] * 10], axis=1).assign(last=1.5)
    with pytest.raises(ValueError, match="Most numbers"):
        read_study(write(plain(frame)), "Class", header_line=1)


@pytest.mark.parametrize("word", ["[Not Available]", "missing: not collected", "not applicable"])
def test_words_for_no_value_are_no_class(write, word):
    study = read_study(write(plain(STUDY.assign(Class=np.resize(["a", "b", word], 40)))), "Class")
    assert study.classes == ["a", "b"]
    assert repr(word) in study.summary()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_valid_unicode_is_read_as_such(write, encoding):
    labels = ["A\u03b2+", "A\u03b2\u2212"]
    text = STUDY.assign(Class=labels * 20).to_csv().encode(encoding)
    assert read_study(write(text), "Class").classes == labels


@pytest.mark.parametrize("theirs", ["TCGA-AA-{:04}", "TCGA-AA-{:04}-01", "TCGA.AA.{:04}.01B"])
def test_tcga_barcodes(write, theirs):
    data = measurements(STUDY).set_axis([f"TCGA-AA-{i:04}-01A-11R-A00Z-07" for i in range(40)])
    sheet = STUDY["Class"].set_axis([theirs.format(i) for i in range(40)])[::-1]
    study = read_study(write(plain(data.T)), "Class", write(plain(sheet), "sheet"))
    assert study.y.tolist() == STUDY["Class"].tolist()
    assert "written otherwise" in study.summary()


def test_a_patients_id_matches_neither_of_two_samples(write):
    data = measurements(STUDY).set_axis([f"P{i}-01" for i in range(39)] + ["P0-11"])
    sheet = STUDY["Class"].set_axis([f"P{i}" for i in range(40)])
    study = read_study(write(plain(data.T)), "Class", write(plain(sheet), "sheet"))
    assert study.samples == tuple(data.index[1:39])


@pytest.mark.filterwarnings("ignore:Took names", "ignore:Matched features")
def test_a_model_finds_its_features_under_other_names(write):
    def saved(**names):
        rows = measurements(STUDY).T.reset_index(drop=True)
        return write(plain(pd.concat([pd.DataFrame(names), rows], axis=1), index=False))

    def ids(version):
        return [f"ENSG{j:011}{version}" for j in range(12)]

    symbols = [f"G{j}" for j in range(12)]
    sheet = write(plain(STUDY["Class"]), "sheet")
    study = read_study(saved(gene_id=ids(".4"), symbol=symbols), "Class", sheet)
    model = adalda.fit(study)
    for names in [
        {"gene_id": ids(".7")},
        {"symbol": symbols, "gene_id": ids("")},
        {"symbol": symbols},
    ]:
        table = read_table(saved(**names), model=model)
        assert_array_equal(model.predict_proba(table), model.predict_proba(study))


def test_a_model_remembers_its_quantity(write):
    values = measurements(STUDY).T
    both = write(plain(values.add_suffix(" counts").join((values / 2).add_suffix(" TPM"))))
    model = adalda.fit(read_study(both, "Class", write(plain(STUDY["Class"]), "s"), layer="TPM"))
    assert_array_equal(read_table(both, model=model).X, values.T / 2)


@pytest.mark.parametrize("turn", [False, True])
def test_predict_converts_only_what_the_model_reads(write, tmp_path, turn):
    values = measurements(make_study(p=3000))
    values = values[np.roll(values.columns, 1500)]
    model = adalda.fit(adalda.Study.from_arrays(values, STUDY["Class"]), max_features=3)
    path = write(plain(values.T if turn else values))
    part = read_table(path, model=model, only_expected=True)
    assert len(part.features) < 1500
    assert_array_equal(model.predict_proba(part), model.predict_proba(values))


def test_inspect_says_how_a_file_is_read(write):
    path = write(plain(STUDY.assign(Batch=[1, 2] * 20).T))
    said = run_cli("inspect", path, "--label", "Class").out
    for part in ("40 samples, 12 features", "columns (--samples-in)", "tumor (20)", "Values: "):
        assert part in said
    assert "'normal', 'tumor'" in run_cli("inspect", path).out
