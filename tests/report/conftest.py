import warnings
from functools import cache

import numpy as np
import pytest

from adalda import FactorAdaLDA, evaluate
from adalda.evaluation import Cohort, CrossValidation

AWKWARD = ["<b>x</b>", "_$a_b$", "肝細胞癌", r"$\frac{$", "</svg><script>alert(1)</script>"]
AWKWARD += ["P12345;" * 40, "{{ 1 + 1 }}", '"><img src=x>', "a\x00\nb"]


def _study(n_classes, size, p, shift, gaps=0.0, names=(), **options):
    random = np.random.default_rng(0)
    codes = np.arange(n_classes * size) % n_classes
    X = random.normal(size=(len(codes), p))
    X[:, : 3 * n_classes] += shift * np.eye(n_classes)[codes].repeat(3, axis=1)
    X[random.random(X.shape) < gaps] = np.nan
    y = np.array(names or [f"Subtype {k + 1}" for k in range(n_classes)])[codes]
    y[0] = y[1]
    cohort = Cohort.of(
        X,
        y,
        covariates={names[0] if names else "age": codes + random.normal(size=len(codes))},
        sample_names=[*names, *range(len(names), len(codes))],
        feature_names=[*names, *(f"gene{j}" for j in range(len(names), p))],
    )
    return evaluate(FactorAdaLDA(), cohort, scheme=CrossValidation(3, 2), **options)


WISHES = {"positive": "Subtype 1", "specificity": 0.9, "clinical": ["age"], "permutations": 2}
SHAPES = {
    "two": lambda: _study(2, 30, 40, 1.5, **WISHES),
    "eight": lambda: _study(8, 12, 40, 3),
    "gaps": lambda: _study(2, 30, 60, 2, gaps=0.4),
    "noise": lambda: _study(2, 20, 300, 0),
    "names": lambda: _study(3, 25, 12, 2, gaps=0.05, names=AWKWARD),
    "constant": lambda: evaluate(FactorAdaLDA(), np.ones((12, 5)), [0, 1] * 6),
}


@pytest.fixture(scope="session")
def results():
    """Return, by its name, an evaluation of each shape that the report must draw."""

    @cache
    def results(name):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return SHAPES[name]()

    return results


@pytest.fixture(params=SHAPES)
def result(request, results):
    return results(request.param)
