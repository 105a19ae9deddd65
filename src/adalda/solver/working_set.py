"""Solve on a few features, check the answer on all of them, and add those that object."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from adalda.solver.basis import Basis
from adalda.solver.program import Covariance, Program, Solution, Status

_FIRST_SIZE = 64
_WHOLE_UP_TO = 256
_LARGEST_SIZE = 8000
_VIOLATED = 1e-9


def solve(
    covariance: Covariance, programs: Sequence[Program], starts: Sequence[Solution] = ()
) -> list[Solution]:
    """Solve programs that share a covariance, and so share each product with it.

    `starts` are solutions of similar programs, whose working sets are taken over.
    """
    sets = [_WorkingSet(program, start) for program, start in zip_longest(programs, starts)]
    return _solve_together(covariance, sets)


def solve_path(
    covariance: Covariance, programs: Sequence[Program], factors: Sequence[float]
) -> Iterator[list[Solution]]:
    """Yield the solutions with t times each factor. Each starts from the one before."""
    sets = [_WorkingSet(program, None) for program in programs]
    for factor in factors:
        for working_set, program in zip(sets, programs, strict=True):
            working_set.program = replace(program, t=program.t * factor)
        yield _solve_together(covariance, sets)


def _solve_together(covariance: Covariance, sets: list["_WorkingSet"]) -> list[Solution]:
    solutions: dict[_WorkingSet, Solution | None] = {}
    pending = sets
    while pending:
        answers = [working_set.optimize(covariance) for working_set in pending]
        support = np.unique(np.concatenate([features for features, _ in answers]))
        vectors = np.zeros((len(pending), 2, len(support)))
        for pair, (features, values) in zip(vectors, answers, strict=True):
            pair[:, np.searchsorted(support, features)] = values
        products = covariance.product(support, vectors.reshape(2 * len(pending), -1))
        for index, working_set in enumerate(pending):
            solutions[working_set] = working_set.check(*products[2 * index : 2 * index + 2])
        pending = [working_set for working_set in pending if solutions[working_set] is None]
    return [solution for solution in solutions.values() if solution]


class _WorkingSet:
    """The features on which one program is being solved."""

    def __init__(self, program: Program, start: Solution | None) -> None:
        self.program = program
        excess = np.abs(program.d) - program.t * program.u
        if len(excess) <= _WHOLE_UP_TO:
            self.features = np.arange(len(excess))
        elif start is None:
            self.features = _largest(excess, _FIRST_SIZE)
        else:
            count = min(np.count_nonzero(excess > 0) or 1, 3 * len(start.features))
            self.features = np.union1d(start.features, _largest(excess, int(count)))
        self._basis = Basis()
        self._block = np.empty((0, 0))
        # The dual tolerance is relative to a typical weight.
        self._unit = float(program.w[self.features].mean()) or 1.0

    def optimize(self, covariance: Covariance) -> tuple[NDArray, NDArray]:
        """Return the features where beta or its dual is not zero, and the two on those."""
        program, features = self.program, self.features
        if len(self._block) < len(features):
            self._block = np.ascontiguousarray(covariance.block(features))
            d, u, w, g = (v[features] for v in (program.d, program.u, program.w, program.g))
            self._vectors = np.array([d, u, w / self._unit, g])
        self._status = self._basis.optimize(self._block, self._vectors, float(program.t))
        self._beta, self._dual, self._dual_size = self._basis.solution()
        used = (self._beta != 0) | (self._dual != 0)
        return features[used], np.array([self._beta[used], self._dual[used]])

    def check(self, S_beta: NDArray, S_dual: NDArray) -> Solution | None:
        """Return the solution if it holds on every feature. Otherwise grow, and return None."""
        program, status = self.program, self._status
        d, u, w, g = self._vectors
        mass = u @ self._dual_size
        primal = np.abs(S_beta - program.d) - program.u * (program.t + g @ self._beta)
        dual = np.abs(S_dual + program.g * mass)
        if status == Status.INFEASIBLE:  # The ray is a proof if no other feature can block it.
            violation = dual / self._dual_size.max()
        else:
            dual -= program.w / self._unit
            violation = np.maximum(primal, dual)
        violation[self.features] = -np.inf

        n_violated = int(np.count_nonzero(violation > _VIOLATED))
        if n_violated and status != Status.LIMIT_REACHED:
            if len(self.features) < _LARGEST_SIZE:
                # Near misses come along, since they are the likeliest to object next.
                count = min(2 * n_violated + 16, max(len(self.features), 2 * _FIRST_SIZE))
                count = min(count, len(violation) - len(self.features))
                self.features = np.concatenate([self.features, _largest(violation, count)])
                return None
            status = Status.LIMIT_REACHED

        objective = w @ np.abs(self._beta)
        return Solution(
            status=status,
            features=self.features,
            beta=self._beta,
            dual=self._dual * self._unit,
            objective=float(objective * self._unit),
            primal_residual=float(max(primal.max(), 0.0)),
            dual_residual=float(max(dual.max(), 0.0) * self._unit),
            gap=float((objective - d @ self._dual + program.t * mass) * self._unit),
            n_pivots=self._basis.n_pivots,
        )


def _largest(values: NDArray, count: int) -> NDArray:
    if count >= len(values):
        return np.arange(len(values))
    return np.sort(np.argpartition(values, -count)[-count:])
