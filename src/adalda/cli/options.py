"""Every command and its options. It needs no NumPy, so that help is quick."""

from argparse import BooleanOptionalAction
from typing import Any

from adalda import catalog
from adalda.cli.arguments import (
    Column,
    DataFile,
    InputFile,
    OutputFile,
    OutputFolder,
    cap,
    count,
    fraction,
    image,
)
from adalda.cli.usage import Command, Either, Option, Section

METHODS = ", ".join(catalog.METHODS)
STRUCTURES = "identity, autoregressive, equicorrelated, blocks, factors, sparse-precision"
_KINDS = ", ".join(catalog.Kind)
_POOLING = "pool the samples of each subject in this column, and call subjects"

_MODEL = Option("MODEL", "a model that 'adalda fit' saved", InputFile)
_FOLDS = Option("--folds K", "folds (default: 5, or fewer for a small class)", count)
_JOBS = Option("--jobs N", "fits to run at once (default: one for each core)", count)
_CLUSTER = Option("--scheduler ADDRESS", "work on this Dask cluster")
_RUNS = Option("--runs CSV", "write a row for each fit, as they go", OutputFile)

LAYOUT = Section(
    "layout of DATA (found from the file unless given)",
    Option("--format NAME", "such as text, gct or maxquant"),
    Option("--samples-in", "which way the table lies", choices=("rows", "columns")),
    Option("--id COLUMN", "the column of sample IDs"),
    Option("--header-line N", "the line that holds the column names", count),
    Option("--separator CHAR", "one character, 'tab' or 'space'"),
    Option("--decimal MARK", "'.' or ','", choices=(".", ",")),
    Option("--encoding NAME", "such as cp1250 or shift_jis"),
    Option("--gaps WORD...", "further cells that mean 'no value', such as -999"),
    Option("--worksheet NAME", "the worksheet of an Excel file"),
    Option("--layer NAME", "an AnnData layer, a quantity, or a long table's values"),
    Option("--feature-column COLUMN", "the column that names the features"),
    Option("--keep NAME...", "columns that were wrongly set aside"),
    Option("--exclude NAME...", "columns or rows to leave out; * is a wildcard"),
)
STUDY = Section(
    "study",
    Option("--classes CLASS...", "compare only these classes"),
    Option("--exact-labels", "keep labels apart that differ only in case"),
    Either(
        Option("--groups COLUMN", "the subject of each sample, where subjects repeat"),
        Option("--no-groups", "treat all samples as independent"),
    ),
    Option(
        "--group-pattern REGEX",
        "the part of --groups, or of the sample ID, that names the subject: '^[^_]+'",
    ),
    Option("--features FILE", "use only the features in this list", InputFile),
    Option("--annotations FILE", "a table of readable feature names", InputFile),
)
PREPARATION = Section(
    "preparation (learned from training samples only)",
    Option("--values KIND...", f"{_KINDS}; or ASSAY=KIND for each (default: recognised)"),
    Option(
        "--log", "take logarithms (default: if the values look raw)", action=BooleanOptionalAction
    ),
    Option(
        "--zero-is-missing",
        "read 0 as not detected (default: for MaxQuant)",
        action=BooleanOptionalAction,
    ),
    Either(
        Option(
            "--normalize",
            "even out the size of the samples (default: the totals of counts and shares)",
            str.lower,
            choices=("none", "median", "cpm"),
        ),
        Option("--reference FEATURE...", "normalise to these features instead"),
    ),
    Option("--max-reference N", "normalise on at most N chosen features", count),
    Option("--pool [COLUMN]", _POOLING, Column, const=True),
    Option("--batch COLUMN", "adjust for this batch", Column),
    Option("--covariates COLUMN...", "adjust for these, such as age", Column),
)
CLASSIFIER = Section(
    "classifier",
    Option(
        "--method",
        "FactorAdaLDA (the default), AdaLDA, ADAM, or LPD tuned by cross-validation",
        str.lower,
        choices=catalog.OWN_METHODS,
    ),
    Option(
        "--max-features N", "the largest panel, or 'all' (default: 100, or 5 for each class)", cap
    ),
    Option("--max-q Q", "take only features that pass at this FDR", fraction),
    Option("--priors CLASS=SHARE...", "or 'equal' (default: as in the data)"),
    Option("--forced FEATURE...", "features that must be in the panel"),
    Option(
        "--missing",
        "gaps are at random, or below a detection limit (default: judged from the data)",
        choices=("random", "censored"),
    ),
    Option("--no-compress", "never turn heavy-tailed features into ranks"),
)
OF_A_FIT = (*PREPARATION.names, *CLASSIFIER.names)

_TABLE = (
    Option(
        "DATA...", "the table of measurements, or one for each assay: FILE or NAME=FILE", DataFile
    ),
    Option("--samples SHEET", "a sample sheet, or a CLS file", InputFile),
    LAYOUT,
)
_LABELLED = (*_TABLE, Option("--label COLUMN", "the column that holds the classes"), STUDY)
_FITTING = (PREPARATION, CLASSIFIER, _CLUSTER)
_COHORT = (
    Option("--expected-shares CLASS=SHARE...", "the new cohort's mix of classes"),
    Option("--pool COLUMN", _POOLING, Column),
)
_EVALUATING = (
    Option("--report HTML", "write a report here", OutputFile),
    Option("--figures FOLDER", "write each figure as PDF, SVG and CSV here", OutputFolder),
    Section(
        "evaluation",
        _FOLDS,
        Option("--repeats R", "repeats of the folds (default: 3)", count),
        Either(
            Option("--leave-out COLUMN", "hold out each of these batches", Column),
            Option("--test DATA...", "score this separate test set", DataFile),
        ),
        Option("--test-samples SHEET", "the test set's sample sheet", InputFile),
        Option("--new-batch BATCH", "'center' puts the moved model's figures first"),
        Option("--permutations N", "test against N shuffles of the labels", count),
        Option("--positive CLASS", "give sensitivity and specificity for this class"),
        Option("--specificity P", "learn a threshold for this specificity", fraction),
        Option("--prevalence P", "the prevalence for predictive values", fraction),
        Option("--clinical COLUMN...", "compare with these variables", Column),
        Option("--each-assay", "say what each assay adds"),
        Option("--seed N", "fixes folds and shuffles", int, default=0),
        _JOBS,
    ),
)
_STUDYING = (
    Option("--plot IMAGE", "draw the result in this PNG, SVG or PDF", image),
    Option("--seed N", "fixes all draws", int, default=0),
    _JOBS,
    _CLUSTER,
)


def _gaussian(several: bool) -> list[Option]:
    """Return the Gaussian model's parameters. With `several`, each takes a list."""

    def parameter(usage: str, about: str, default: Any) -> Option:
        if several:
            return Option(f"{usage}...", about, type(default), default=[default])
        return Option(usage, about, type(default), default=default)

    return [
        parameter("-p --p --features N", "features in all", 1000),
        parameter("-s --s --sparsity N", "informative features", 10),
        parameter("--delta --distance X", "Mahalanobis distance between the classes", 3.0),
        parameter("--covariance NAME", f"one of {STRUCTURES}", "autoregressive"),
        parameter("--correlation X", "the strength of that structure", 0.5),
        parameter("--missing X", "share of the training values that are missing", 0.0),
        Option(
            "--sparse",
            "which is sparse: Fisher's direction (the default), or the difference of the means",
            choices=("beta", "delta"),
        ),
    ]


COMMANDS = {
    "demo": Command(
        "Simulate a study with gaps, fit it, and compare the result with the truth.",
        Option("--seed N", "draw another study", int, default=0),
        Option("--data CSV", "keep the simulated study here", OutputFile),
        Option("-o --output MODEL", "keep the model here", OutputFile),
        Option("--report HTML", "cross-validate, and write a report", OutputFile),
    ),
    "inspect": Command(
        "Say how a file would be read and prepared, and why, without fitting.", *_LABELLED
    ),
    "fit": Command(
        "Learn a panel of features from labelled samples, and save the model.",
        *_LABELLED,
        Option("-o --output MODEL", "save the model here, as JSON", OutputFile),
        Option("--panel CSV", "write the panel here too", OutputFile),
        *_EVALUATING,
        *_FITTING,
    ),
    "predict": Command(
        "Score new samples with a saved model.",
        _MODEL,
        *_TABLE,
        Option("-o --output CSV", "write here, not to the screen", OutputFile),
        Option("--min-confidence P", "make no call below this probability", fraction),
        Option(
            "--explain [N]",
            "name the N features that drove each call (3 if no N is given)",
            count,
            const=3,
        ),
        Option("--call-outliers", "call samples far outside the training data"),
        Option(
            "--new-batch BATCH",
            "'center' moves the model to these samples; or 'as-is', or a batch that is known",
        ),
        *_COHORT,
    ),
    "move": Command(
        "Move a saved model to a new cohort or platform, so that it scores their samples one by "
        "one.",
        _MODEL,
        *_TABLE,
        Option("-o --output MODEL", "save it here", OutputFile, required=True),
        Option("--label COLUMN", "recalibrate on the classes known here", Column),
        *_COHORT,
    ),
    "evaluate": Command(
        "Estimate the error on new samples, with all learning inside the folds.",
        *_LABELLED,
        Option("--json", "print all findings as one JSON object"),
        Option("--stability CSV", "write selection frequencies here", OutputFile),
        Option("--predictions CSV", "write held-out predictions here", OutputFile),
        *_EVALUATING,
        *_FITTING,
    ),
    "markers": Command(
        "Test every feature for a difference between the classes, with a false discovery rate.",
        *_LABELLED,
        Option("-o --output CSV", "write all features here", OutputFile),
        Option("--positive CLASS", "set this class against the others"),
        *_FITTING,
    ),
    "compare": Command(
        "Cross-validate our method and the usual alternatives on the same folds.",
        *_LABELLED,
        Option(
            "--methods NAME...", "or 'all'; the first is the reference", default=[*catalog.COMPARED]
        ),
        _FOLDS,
        Option("--repeats R", "repeats of the folds (default: 1)", count),
        Option("-o --output CSV", "write the table here", OutputFile),
        _RUNS,
        *_STUDYING,
        PREPARATION,
    ),
    "simulate": Command(
        "Measure the exact risk of methods on Gaussian models, at several sample sizes.",
        Option(
            "--methods NAME...",
            f"any of {METHODS}",
            default=["adam", "lpd", "thresholded", "independence"],
        ),
        Option(
            "-n --n --sizes N...",
            "training samples, in both classes together",
            int,
            default=[100, 200, 400],
        ),
        Option("--replicates R", "draws of each", count, default=10),
        Option("-o --output CSV", "write the means and standard errors here", OutputFile),
        _RUNS,
        *_STUDYING,
        Section(
            "model (every combination is run)",
            *_gaussian(several=True),
            Option(
                "--gaps",
                "how the values go missing (default: random)",
                choices=("random", "blocks", "censored"),
            ),
            Option(
                "--scale-ratio X",
                "the largest feature's standard deviation over the smallest's",
                float,
                default=1,
            ),
        ),
    ),
    "plan": Command(
        "Find how many samples a wanted error needs, by simulating studies.",
        Option("--error X", "the wanted error (default: Bayes risk + 0.05)", float),
        Option("--method NAME", METHODS, default="adam"),
        Option("--replicates R", "studies at a size", count, default=24),
        Option("--max-n N", "the largest study to simulate", count),
        Option("-o --output CSV", "write the error at each size here", OutputFile),
        *_STUDYING,
        Section("model", *_gaussian(several=False)),
    ),
}
