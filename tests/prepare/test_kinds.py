"""Each kind of values is recognised, and gets what its field would do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import adalda
from adalda import ADAM, FactorAdaLDA, Preparer, Study
from adalda.data.gaps import Gap
from tests.lab import run_cli

RNG = np.random.default_rng(0)
Y = np.arange(80) % 2
LOGS = RNG.normal(0, 2, 600) + RNG.normal(0, 0.5, (80, 600))
LOGS[:, :6] = 2 + RNG.normal(0, 0.5, (80, 6)) + Y[:, None]
COUNTS = RNG.poisson(np.exp(LOGS + 1) * RNG.lognormal(0, 0.3, (80, 1))).astype(float)
SHARES = COUNTS / COUNTS.sum(axis=1, keepdims=True)
INTENSITIES = np.exp(LOGS + 14)
NAMES = [f"g{j}" for j in range(600)]

MADE = {
    "counts": [COUNTS, 10 * COUNTS, COUNTS * np.where(RNG.random(600) < 0.5, 1, 0.93)],
    "shares": [SHARES, 100 * SHARES, SHARES[:, :550]],
    "tpm": [1e6 * SHARES],
    "intensities": [INTENSITIES, INTENSITIES.round(), np.where(LOGS < -2, 0, INTENSITIES.round())],
    "logged": [LOGS, LOGS + 25, np.log2(1 + COUNTS), INTENSITIES - 1e5],
    "beta": [RNG.beta(0.4, 0.4, (80, 600))],
    "genotypes": [RNG.binomial(2, 0.2, (80, 600)), RNG.random((80, 600)) < 0.1],
    "ct": [np.minimum(32 - 1.5 * LOGS, 40), np.where(LOGS < -2, np.nan, 32 - 1.5 * LOGS)],
}
PUBLIC = {
    "counts": "cervical_mirna alzheimer_mirna platelets tb_india crohn_ileum feature-table.tsv",
    "shares": "crc_cohorts cirrhosis",
    "fpkm": "counts.rpkm",
    "beta": "stemcells",
    "intensities": "crc_metabolome covid_metabolome chemo_timepoint mtbls79 alzheimer_csf arcene "
    "colon gastric_nmr proteus_lfq tox171 human_cachexia.csv GastricCancer_NMR.xlsx "
    "proteus_proteinGroups.txt.gz combined_protein.tsv.gz example_data10.adat.gz "
    "mutation_data_MxP_Quant_500_XL.xlsx silac_proteinGroups.txt.gz",
    "logged": "aml_resistance breast_multiomics cervix_methylation covid_olink cptac_msi "
    "ibd_multiomics prostate_cohorts surgery_infection arrhythmia dlbcl_missing gravier khan "
    "leukemia lung mice_protein pomeroy prostate prostate_split shipp sorlie all_aml_train.gct "
    "sacurine_dataMatrix.tsv GSE51280_series_matrix.txt.gz 10x_pbmc68k_reduced.h5ad "
    "npx_data1.xlsx serum_npx_level.csv.gz",
}


@pytest.mark.parametrize(("kind", "X"), [(kind, X) for kind in MADE for X in MADE[kind]])
def test_made_values(kind, X):
    assert Preparer().fit(1.0 * X).kinds_ == {None: kind}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("kind", "name"), [(k, n) for k in PUBLIC for n in PUBLIC[k].split()])
def test_public_values(public_folder, kind, name):
    if "." in name:
        study = adalda.read_table(public_folder / "files" / name)
    else:
        data = np.load(next(public_folder.glob(f"*/{name}.npz")))
        study = Study.from_arrays(data["X"], assays=data.get("block"))
    assert set(Preparer().fit(study).kinds_.values()) == {kind}


def test_one_option_overrides_the_kind():
    assert Preparer(values="logged").fit(COUNTS).preparation_.steps == ()
    assert "--values" in run_cli_on(COUNTS).err
    with pytest.raises(ValueError, match="contradicts"):
        Preparer(values="counts", log=False).fit(COUNTS)


def run_cli_on(X):
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        pd.DataFrame(X, columns=NAMES).assign(y=Y).to_csv(f"{folder}/x.csv", index=False)
        return run_cli("fit", f"{folder}/x.csv", "--label", "y")


@pytest.mark.filterwarnings("ignore:The samples' totals")
def test_depth_and_unit_change_neither_the_fit_nor_the_call():
    model = adalda.fit(Study.from_arrays(COUNTS, Y))
    expected = model.predict_proba(COUNTS)
    for other in 10 * COUNTS, COUNTS / 3, 100 * SHARES:
        assert_allclose(model.predict_proba(other), expected, atol=1e-9)
    for other in COUNTS * (1 + 4 * Y[:, None]), SHARES:
        assert_allclose(
            adalda.fit(Study.from_arrays(other, Y)).predict_proba(COUNTS), expected, atol=1e-6
        )


@pytest.mark.filterwarnings("ignore:The samples' totals", "ignore:No signal")
def test_shallower_sequencing_of_one_class_is_no_signal():
    rng = np.random.default_rng(1)
    X = rng.poisson(np.exp(LOGS[:, 6:] + 1) * np.where(Y, 1, 1 / 3)[:, None])
    assert not adalda.fit(Study.from_arrays(X, Y)).has_evidence


@pytest.mark.filterwarnings("ignore:No signal")
def test_a_small_panel_that_moves_one_way_is_warned_of():
    X = RNG.poisson(
        RNG.lognormal(6, 1, 20)
        * RNG.lognormal(0, 0.3, (80, 20))
        * (1 + 2 * np.outer(Y, np.arange(20) < 15))
    )
    with pytest.warns(UserWarning, match="times as high in '1'.*normalize='none'"):
        adalda.fit(Study.from_arrays(X, Y))


def test_a_rare_feature_is_left_out_unless_it_marks_a_class():
    X, y = np.tile(COUNTS, (3, 1)), np.arange(240) < 6
    X[:, :2] = 0
    X[:5, 0] = X[10:15, 1] = 50
    omitted = Preparer().fit(X, y).preparation_.omitted()
    assert (0 in omitted, 1 in omitted) == (False, True)


def test_another_gene_list_and_a_short_reference():
    frame = pd.DataFrame(COUNTS, columns=NAMES)
    model = adalda.fit(Study.from_arrays(frame, Y))
    kept = sorted({*model.panel.names, *NAMES[::2]})
    with pytest.warns(UserWarning, match="lacks"):
        assert np.abs(model.predict_proba(frame[kept]) - model.predict_proba(frame)).mean() < 0.02
    short = adalda.fit(Study.from_arrays(frame, Y), max_reference=10)
    panel, reference, _, _ = short.features_read
    assert len(reference) <= 10
    assert np.mean(short.predict(7 * frame[sorted({*panel.names, *reference.names})]) == Y) > 0.9


@pytest.mark.parametrize("side", [Gap.BELOW_LIMIT, Gap.ABOVE_LIMIT])
@pytest.mark.parametrize("method", ["factor", "adam"])
def test_a_censored_marker_survives_beside_ordinary_gaps(tmp_path, side, method):
    rng, sign = np.random.default_rng(0), 1 if side == Gap.ABOVE_LIMIT else -1
    X = rng.normal(20, 1, (80, 40))
    X[:, 1:][rng.random((80, 39)) < 0.1] = np.nan
    X[Y == 0, 0] = side.cell(20 + 3 * sign)
    adalda.fit(Study.from_arrays(X, Y), method=method).save(tmp_path / "model.json")
    bare = (FactorAdaLDA if method == "factor" else ADAM)().fit(X, Y)
    for model in adalda.load(tmp_path / "model.json"), bare:
        assert np.mean(model.predict(X) == Y) > 0.9


def test_an_unlogged_sample_and_a_code_for_gaps_cannot_spoil_the_fit():
    X = LOGS + 12
    clean = adalda.fit(Study.from_arrays(X[1:], Y[1:])).predict_proba(X)
    with pytest.warns(UserWarning, match="Left 1 sample out of the fit.*'0'"):
        model = adalda.fit(Study.from_arrays(np.r_[np.exp2(X[:1]), X[1:]], Y))
    assert_allclose(model.predict_proba(X), clean)
    is_lost = RNG.random(X.shape) < 0.02
    coded, gappy = (
        adalda.fit(Study.from_arrays(np.where(is_lost, code, X), Y)) for code in (-999, np.nan)
    )
    assert "-999 as a gap" in repr(coded)
    assert_allclose(coded.predict_proba(X), gappy.predict_proba(X))


def test_each_assay_gets_its_own_steps_and_may_be_absent(tmp_path):
    small = RNG.normal(size=(80, 8)) + np.outer(Y, np.arange(8) < 3) * 1.5
    frame = pd.DataFrame(np.c_[COUNTS, small], columns=[*NAMES, *"abcdefgh"])
    frame.iloc[:4, 600:] = Gap.NOT_MEASURED.cell()
    study = Study.from_arrays(frame, Y, assays=["rna"] * 600 + ["protein"] * 8)
    assert Preparer().fit(study).kinds_ == {"protein": "logged", "rna": "counts"}
    adalda.fit(study).save(tmp_path / "model.json")
    model = adalda.load(tmp_path / "model.json")
    assert set(model.preparation.assays) == {"rna", "protein"}
    for part in frame.iloc[4:, :600], frame.iloc[4:, 600:]:
        with pytest.warns(UserWarning, match="lacks"):
            assert np.mean(model.predict(part) == Y[4:]) > 0.8
    gains = adalda.evaluate(study, repeats=1, each_assay=True).assays
    assert gains["rna"].gain.value > 0
