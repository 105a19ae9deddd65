"""How often shuffled labels score as well as the true ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adalda.evaluation.design import Design
from adalda.evaluation.heldout import HeldOut
from adalda.evaluation.trials import Tally, Task
from adalda.resampling.schemes import CrossValidation


@dataclass(frozen=True)
class PermutationTest:
    """The AUC of one repeat, with the true labels and with each shuffle."""

    p_value: float
    observed_auc: float
    shuffled_aucs: tuple[float, ...]

    @classmethod
    def of(cls, held_out: HeldOut, shuffled: Sequence[float]) -> Self:
        probabilities, priors = held_out.probabilities[:1], held_out.priors[:1]
        observed = replace(held_out, probabilities=probabilities, priors=priors).auc()
        # A test set of one class has no AUC, and then no shuffle does worse.
        as_good = len(shuffled) - sum(auc < observed - 1e-12 for auc in shuffled)
        return cls((1 + as_good) / (1 + len(shuffled)), observed, tuple(shuffled))


def shuffled_tasks(design: Design, count: int) -> list[list[Task]]:
    """Return one repeat of the scheme for each shuffle. A test set needs no refit."""
    if count < 0:
        raise ValueError("The number of permutations cannot be negative.")
    scheme = design.scheme
    if isinstance(scheme, CrossValidation):
        scheme = replace(scheme, repeats=1)
    random, batches, shuffles = np.random.default_rng(design.seed), design.batches, []
    for _ in range(0 if design.test else count):
        labels = shuffle_labels(design.study.y, design.study.units, batches, random)
        splits = scheme.splits(replace(design.study, y=labels), design.seed)
        shuffles.append([Task(split, labels) for split in splits])
    return shuffles


def refitted_aucs(design: Design, shuffles: list[list[Task]], tally: Tally) -> list[float]:
    trials = iter(tally.run([task for tasks in shuffles for task in tasks]))
    return [
        HeldOut.of(list(islice(trials, len(tasks))), replace(design.study, y=tasks[0].labels)).auc()
        for tasks in shuffles
    ]


def rescored_aucs(held_out: HeldOut, count: int, seed: int) -> list[float]:
    """Shuffle labels that the model never saw, against its fixed predictions."""
    random = np.random.default_rng(seed)
    shuffles = (shuffle_labels(held_out.truth, held_out.units, None, random) for _ in range(count))
    return [replace(held_out, truth=truth).auc() for truth in shuffles]


def shuffle_labels(
    y: NDArray, units: NDArray, strata: NDArray | None, random: np.random.Generator
) -> NDArray:
    """Shuffle labels in a way that keeps the design of the study.

    Units with one label trade it with each other, and a unit with several shuffles its own.
    Labels stay within their stratum, and a unit that spans strata trades with its like.
    """
    codes = 0 if strata is None else pd.factorize(strata)[0]
    samples = pd.DataFrame({"y": y, "unit": units, "stratum": codes})
    shuffled = y.copy()
    pure = samples.groupby("unit")["y"].transform("nunique") == 1
    for _, members in samples[~pure].groupby(["unit", "stratum"]):
        shuffled[members.index] = random.permutation(y[members.index])

    traders = samples[pure]
    spans = traders.groupby("unit")["stratum"]
    for _, members in traders.groupby([spans.transform("min"), spans.transform("max")]):
        _, first, unit = np.unique(members["unit"], return_index=True, return_inverse=True)
        shuffled[members.index] = random.permutation(y[members.index[first]])[unit]
    return shuffled
