"""The options that choose the preparation and the classifier."""

import argparse
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from adalda.catalog import OWN_METHODS
from adalda.cli.arguments import Column, count, fraction, keywords
from adalda.cli.console import note
from adalda.cli.reading import MANY

# Those of `Kind`, which is not imported so that --help needs no NumPy.
_KINDS = ("counts", "shares", "tpm", "fpkm", "intensities", "logged", "beta", "genotypes", "ct")
_POOL_HELP = "pool the samples of each subject in this column, and call subjects"


def add_preparation_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("preparation (learned from training samples only)")
    add, switch = group.add_argument, argparse.BooleanOptionalAction
    add(
        "--values",
        metavar="KIND",
        **MANY,
        help=f"{', '.join(_KINDS)}; or ASSAY=KIND for each (default: recognised)",
    )
    add("--log", action=switch, help="take logarithms (default: if the values look raw)")
    add("--zero-is-missing", action=switch, help="read 0 as not detected (default: for MaxQuant)")
    either = group.add_mutually_exclusive_group().add_argument
    either(
        "--normalize",
        choices=("none", "median", "cpm"),
        type=str.lower,
        help="even out the size of the samples (default: the totals of counts and shares)",
    )
    either("--reference", metavar="FEATURE", **MANY, help="normalise to these features instead")
    add("--max-reference", metavar="N", type=count, help="normalise on at most N chosen features")
    add("--pool", metavar="COLUMN", type=Column, nargs="?", const=True, help=_POOL_HELP)
    add("--batch", metavar="COLUMN", type=Column, help="adjust for this batch")
    add("--covariates", metavar="COLUMN", type=Column, **MANY, help="adjust for these, such as age")


def add_classifier_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("classifier").add_argument
    add(
        "--method",
        choices=OWN_METHODS,
        type=str.lower,
        default="factor",
        help="FactorAdaLDA (the default), AdaLDA, ADAM, or LPD tuned by cross-validation",
    )
    add(
        "--max-features",
        metavar="N",
        type=cap,
        help="the largest panel, or 'all' (default: 100, or 5 for each class)",
    )
    add("--max-q", metavar="Q", type=fraction, help="take only features that pass at this FDR")
    add("--priors", metavar="CLASS=SHARE", **MANY, help="or 'equal' (default: as in the data)")
    add("--forced", metavar="FEATURE", **MANY, help="features that must be in the panel")
    add(
        "--missing",
        choices=("random", "censored"),
        help="gaps are at random, or below a detection limit (default: judged from the data)",
    )
    add(
        "--no-compress",
        dest="compress",
        action="store_const",
        const=False,
        help="never turn heavy-tailed features into ranks",
    )


def add_cohort_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--expected-shares", metavar="CLASS=SHARE", **MANY, help="the new cohort's mix of classes")
    add("--pool", metavar="COLUMN", type=Column, help=_POOL_HELP)


def cohort(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords of `Model.assess` and `Model.moved` that describe new samples."""
    shares = args.expected_shares and _shares(args.expected_shares, "--expected-shares takes")
    return keywords(args, "pool") | ({"expected_shares": shares} if shares else {})


def add_cluster_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="work on this Dask cluster")


def cap(text: str) -> int | str:
    return "all" if text.lower() in ("all", "none") else count(text)


def cluster(args: argparse.Namespace) -> AbstractContextManager:
    """Return a context in which Dask and joblib work on the cluster, if one was named."""
    from adalda.cluster import connect

    return connect(args.scheduler) if args.scheduler else nullcontext()


def announce_compiling() -> None:
    from adalda.storage import is_compiled

    if not is_compiled():
        note("Compiling the solver. This happens once, and takes some seconds.")


def preparation(args: argparse.Namespace) -> dict[str, Any]:
    names = "log", "zero_is_missing", "normalize", "reference", "max_reference", "batch", "pool"
    kinds = {"values": _kinds(args.values)} if args.values else {}
    return keywords(args, *names, "covariates") | kinds


def options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords of `adalda.fit` that choose the preparation and the classifier."""
    chosen = keywords(args, "method", "max_features", "forced", "missing", "compress", "max_q")
    return preparation(args) | chosen | ({"priors": _priors(args.priors)} if args.priors else {})


def _kinds(words: list[str]) -> str | dict[str, str]:
    pairs = [word.rpartition("=") for word in words]
    if len(words) == 1 and "=" not in words[0]:
        return words[0].lower()
    if not all(assay for assay, _, _ in pairs):
        raise ValueError("--values takes one KIND, or ASSAY=KIND for each assay.")
    return {assay: kind.lower() for assay, _, kind in pairs}


def _priors(words: list[str]) -> str | dict[str, float]:
    if words == ["equal"]:
        return "equal"
    return _shares(words, "--priors takes 'equal', or")


def _shares(words: list[str], usage: str) -> dict[str, float]:
    pairs = [word.rpartition("=") for word in words]
    try:
        shares = {name: float(share) for name, _, share in pairs if name}
    except ValueError:
        shares = {}
    if len(shares) < len(words):
        raise ValueError(f"{usage} one CLASS=SHARE for each class.")
    return shares
