"""The methods paragraph, ready to adapt for a paper."""

import platform
from collections.abc import Iterator
from importlib.metadata import version

from adalda import __version__
from adalda.evaluation import Evaluation
from adalda.names import counted

_LIBRARIES = {"NumPy": "numpy", "SciPy": "scipy", "scikit-learn": "scikit-learn", "Numba": "numba"}
_MECHANISMS: dict[str | None, str] = {
    "random": "missing at random",
    "censored": "lying below a detection limit",
}


def methods_paragraph(result: Evaluation) -> str:
    return " ".join([*_data_and_model(result), *_assessment(result), _software()])


def _data_and_model(result: Evaluation) -> Iterator[str]:
    setting = result.setting
    sizes = "; ".join(f"{name}, n = {size:,}" for name, size in setting.class_sizes.items())
    groups = f" in {setting.n_groups:,} groups" if setting.n_groups else ""
    yield (
        f"We analysed {counted(setting.n_features, 'feature')} of "
        f"{counted(setting.n_samples, 'sample')}{groups} ({sizes})."
    )
    prepared = setting.preparation != "as given"
    yield f"Values were {'prepared as follows: ' if prepared else 'used '}{setting.preparation}."
    if setting.missing in _MECHANISMS and result.overview.feature_gaps.any():
        yield f"Missing values were modelled as {_MECHANISMS[setting.missing]}."
    parameters = ", ".join(f"{name}={value}" for name, value in setting.parameters.items())
    yield f"The classifier was {setting.classifier}({parameters})."
    if result.panel:
        yield (
            "It is a sparse linear discriminant rule that builds on Cai and Zhang (2019), and "
            f"fitted on these samples it uses {counted(len(result.panel.features), 'feature')}."
        )


def _assessment(result: Evaluation) -> Iterator[str]:
    setting = result.setting
    yield f"Performance was estimated with {setting.scheme} (seed {setting.seed})."
    if setting.is_separate_test:
        yield "The test set took no part in preparation, selection or fitting."
    else:
        yield "Preparation, selection and fitting were all repeated within each training fold."
    if (point := result.operating_point) and point.wanted_specificity:
        yield (
            f"The threshold for a specificity of {100 * point.wanted_specificity:g}% was learned "
            "by cross-validation within the training samples."
        )
    if result.clinical:
        yield (
            "Clinical variables entered a ridge logistic regression, alone and with the panel's "
            "score, which was pre-validated within the training samples."
        )
    unit = "groups" if setting.n_groups else "samples"
    doubled = (
        "" if setting.is_separate_test else ", with the variance doubled for overlapping folds"
    )
    yield (
        "The 95% intervals (Wilson's for rates, a score interval for the AUC, and Student's for "
        f"the log loss) rest on the number of {unit}{doubled}."
    )
    if test := result.permutation:
        shuffles = counted(len(test.shuffled_aucs), "permutation")
        yield f"The AUC was tested against {shuffles} of the labels."
    if result.panel:
        yield f"Stability is the share of {setting.n_fits} training folds that selected a feature."


def _software() -> str:
    libraries = ", ".join(f"{name} {version(package)}" for name, package in _LIBRARIES.items())
    return f"Software: adalda {__version__}, Python {platform.python_version()}, {libraries}."
