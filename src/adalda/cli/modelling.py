"""The options that choose the preparation and the classifier, and the objects that they make."""

import argparse
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from adalda.cli.arguments import Column, count
from adalda.cli.console import note
from adalda.cli.reading import MANY

if TYPE_CHECKING:
    from adalda.io import Study
    from adalda.prepare import Covariates, Preparer
    from adalda.workflow import Workflow

METHODS = {"factor": "FactorAdaLDA", "adalda": "AdaLDA", "adam": "ADAM", "lpd": "LPDCV"}
_UNCAPPED = "all"


def add_preparation_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("preparation (learned from training samples only)")
    add, switch = group.add_argument, argparse.BooleanOptionalAction
    add("--log", action=switch, help="take logarithms (default: if the values look raw)")
    add("--zero-is-missing", action=switch, help="read 0 as not detected (default: for MaxQuant)")
    either = group.add_mutually_exclusive_group().add_argument
    either("--normalize", choices=("median", "cpm"), help="even out the size of the samples")
    either("--reference", metavar="FEATURE", **MANY, help="normalise to these features instead")
    add("--batch", metavar="COLUMN", type=Column, help="adjust for this batch")
    add("--covariates", metavar="COLUMN", type=Column, **MANY, help="adjust for these, such as age")


def add_classifier_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("classifier").add_argument
    add(
        "--method",
        choices=METHODS,
        type=str.lower,
        default="factor",
        help="FactorAdaLDA (the default), AdaLDA, ADAM, or LPD tuned by cross-validation",
    )
    add("--max-features", metavar="N", type=cap, help="the largest panel, or 'all' (default: 100)")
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
        help="never compress heavy-tailed features",
    )


def add_cluster_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="work on this Dask cluster")


def cap(text: str) -> int | str:
    return _UNCAPPED if text.lower() in (_UNCAPPED, "none") else count(text)


def cluster(args: argparse.Namespace) -> AbstractContextManager:
    """Return a context in which Dask and joblib work on the cluster, if one was named."""
    from adalda.cluster import connect

    return connect(args.scheduler) if args.scheduler else nullcontext()


def announce_compiling() -> None:
    from adalda.storage import is_compiled

    if not is_compiled():
        note("Compiling the solver. This happens once, and takes some seconds.")


def build_workflow(args: argparse.Namespace, study: "Study") -> "Workflow":
    """Return the unfitted preparation and classifier. Fit it with `covariates_of` and groups."""
    from adalda.workflow import Workflow

    return Workflow(build_preparer(args, study), build_classifier(args, study))


def build_preparer(args: argparse.Namespace, study: "Study") -> "Preparer":
    from adalda.names import locate
    from adalda.prepare import Preparer

    reference = args.reference and locate(args.reference, study.features, "feature")
    return Preparer(
        log="auto" if args.log is None else args.log,
        zero_is_missing=_zero_is_missing(args, study),
        normalize=reference or args.normalize,
        batch=args.batch and str(args.batch),
        covariates=tuple(map(str, args.covariates or ())),
    )


def covariates_of(args: argparse.Namespace, study: "Study") -> "Covariates":
    """Return the columns that the preparation adjusts for. There may be none."""
    return study.table.covariates(args.covariates or (), [args.batch] if args.batch else ())


def build_classifier(args: argparse.Namespace, study: "Study") -> Any:
    import adalda
    from adalda.names import locate

    classifier = getattr(adalda, METHODS[args.method])()
    known = classifier.get_params()
    settings = {
        "max_features": args.max_features,
        "priors": args.priors and _priors(args.priors, study.classes),
        "forced": args.forced and locate(args.forced, study.features, "feature"),
        "missing": args.missing,
        "compress": args.compress,
    }
    settings = {name: value for name, value in settings.items() if value is not None}
    if foreign := [name for name in settings if name not in known]:
        flag = foreign[0].replace("_", "-").replace("compress", "no-compress")
        raise ValueError(f"--{flag} does not apply to --method {args.method}. Leave one out.")
    if args.max_features == _UNCAPPED:
        settings["max_features"] = None
    if "missing" in known and _zero_is_missing(args, study):
        settings.setdefault("missing", "censored")
    return classifier.set_params(**settings)


def _zero_is_missing(args: argparse.Namespace, study: "Study") -> bool:
    return study.table.zero_is_missing if args.zero_is_missing is None else args.zero_is_missing


def _priors(words: list[str], classes: list[str]) -> list[float]:
    from adalda.names import listing, locate

    if words == ["equal"]:
        return [1 / len(classes)] * len(classes)
    advice = f"--priors takes 'equal', or CLASS=SHARE above 0 for each of {listing(classes)}."
    names, _, texts = zip(*(word.rpartition("=") for word in words), strict=True)
    try:
        shares = [float(text) for text in texts]
    except ValueError:
        raise ValueError(advice) from None
    if len(names) != len(classes) or not all(names) or not all(0 < s < sys.maxsize for s in shares):
        raise ValueError(advice)
    by_class = dict(zip(locate(names, classes, "class"), shares, strict=True))
    if len(by_class) != len(classes):
        raise ValueError(advice)
    return [by_class[k] / sum(shares) for k in range(len(classes))]
