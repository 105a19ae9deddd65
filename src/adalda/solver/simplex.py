"""The parametric self-dual simplex method on a dense block of m features.

In standard form the program is: minimise c'x subject to A x - s = b, with x, s >= 0. Index 2j
stands for feature j with a plus sign and 2j + 1 with a minus sign, in rows and columns alike:

    A[(j, sigma), (i, tau)] = tau (sigma S[j, i] + u[j] g[i])      b[j, sigma] = sigma d[j] - t u[j]

A basis is k tight `rows` and k non-zero `columns`, with the explicit `inverse` of that block of A.
The vectors primal = [x, s] and dual = [z, y] have length 4m and are complementary entry by entry.

Any basis is optimal once a large enough multiple theta of a positive drift is added to both. Each
pivot lowers theta, until it reaches zero. The drift is irregular, so ties cannot cause cycling.
"""

import numpy as np
from numpy.typing import NDArray

from adalda.jit import kernel

OPTIMAL, INFEASIBLE, UNFINISHED = 0, 1, 2
FEASIBLE_WITHIN = 1e-10
_SMALLEST_PIVOT = 1e-9
_GOLDEN_RATIO = 0.6180339887498949


@kernel
def _sign(index: int) -> float:
    return 1.0 - 2.0 * (index & 1)


@kernel
def _signed_sum(S: NDArray, indices: NDArray, k: int, x: NDArray, out: NDArray) -> None:
    """Set out to the sum of x[i] sign(i) S[feature of i], over the first k indices."""
    out[:] = 0.0
    for a in range(0, k - 1, 2):
        first, second = indices[a], indices[a + 1]
        row, next_row = S[first >> 1], S[second >> 1]
        weight, next_weight = _sign(first) * x[first], _sign(second) * x[second]
        for j in range(len(out)):
            out[j] += weight * row[j] + next_weight * next_row[j]
    if k & 1:
        last = indices[k - 1]
        row, weight = S[last >> 1], _sign(last) * x[last]
        for j in range(len(out)):
            out[j] += weight * row[j]


@kernel
def _fill_slacks(
    S: NDArray, u: NDArray, g: NDArray, columns: NDArray, k: int, primal: NDArray, work: NDArray
) -> None:
    """Set s = A x."""
    x, s = primal[: 2 * len(u)], primal[2 * len(u) :]
    _signed_sum(S, columns, k, x, work)
    widening = 0.0
    for a in range(k):
        widening += _sign(columns[a]) * x[columns[a]] * g[columns[a] >> 1]
    for j in range(len(u)):
        s[2 * j] = u[j] * widening + work[j]
        s[2 * j + 1] = u[j] * widening - work[j]


@kernel
def _fill_costs(
    S: NDArray, u: NDArray, g: NDArray, rows: NDArray, k: int, dual: NDArray, work: NDArray
) -> None:
    """Set z = -A'y."""
    z, y = dual[: 2 * len(u)], dual[2 * len(u) :]
    _signed_sum(S, rows, k, y, work)
    mass = 0.0
    for b in range(k):
        mass += y[rows[b]] * u[rows[b] >> 1]
    for j in range(len(u)):
        z[2 * j + 1] = work[j] + g[j] * mass
        z[2 * j] = -z[2 * j + 1]


@kernel
def _entry(S: NDArray, u: NDArray, g: NDArray, row: int, column: int) -> float:
    j, i = row >> 1, column >> 1
    return _sign(column) * (_sign(row) * S[j, i] + u[j] * g[i])


@kernel
def _solve_block(inverse: NDArray, k: int, right: NDArray, columns: NDArray, x: NDArray) -> None:
    """Subtract inverse @ right from x[columns]."""
    for a in range(k):
        total, row = 0.0, inverse[a]
        for b in range(k):
            total += row[b] * right[b]
        x[columns[a]] -= total


@kernel
def _solve_transposed(
    inverse: NDArray, k: int, left: NDArray, rows: NDArray, y: NDArray, work: NDArray
) -> None:
    """Add left @ inverse to y[rows]."""
    work[:k] = 0.0
    for a in range(k):
        weight, row = left[a], inverse[a]
        if weight != 0.0:
            for b in range(k):
                work[b] += weight * row[b]
    for b in range(k):
        y[rows[b]] += work[b]


@kernel
def evaluate(
    S: NDArray,
    vectors: NDArray,
    t: float,
    basis: NDArray,
    k: int,
    inverse: NDArray,
    values: NDArray,
) -> float:
    """Compute the basis's primal and dual values afresh, and return the inverse's error.

    The first round solves the block's equations, and the second refines that solution.
    """
    d, u, w, g = vectors[0], vectors[1], vectors[2], vectors[3]
    rows, columns, primal, dual = basis[0], basis[1], values[0], values[1]
    m = len(d)
    z, y, s = dual[: 2 * m], dual[2 * m :], primal[2 * m :]
    work, defect, spare = np.empty(m), np.empty(k), np.empty(k)
    values[:] = 0.0
    error = 0.0
    for refinement in range(3):
        _fill_slacks(S, u, g, columns, k if refinement else 0, primal, work)
        _fill_costs(S, u, g, rows, k if refinement else 0, dual, work)
        for i in range(2 * m):
            s[i] += t * u[i >> 1] - _sign(i) * d[i >> 1]
            z[i] += w[i >> 1]
        if refinement == 2:
            break
        error = 0.0
        for b in range(k):
            defect[b] = s[rows[b]]
            error += abs(defect[b])
        _solve_block(inverse, k, defect, columns, primal)
        for a in range(k):
            defect[a] = z[columns[a]]
        _solve_transposed(inverse, k, defect, rows, y, spare)
    for a in range(k):
        s[rows[a]] = z[columns[a]] = 0.0
    return error


@kernel
def _first_to_fail(value: NDArray, drift: NDArray) -> tuple[int, float]:
    """Return the variable that turns negative first as theta falls, and that theta."""
    first, theta = -1, 0.0
    for i in range(len(value)):
        if value[i] < -FEASIBLE_WITHIN and -value[i] > theta * drift[i]:
            first, theta = i, -value[i] / max(drift[i], 1e-300)
    return first, theta


@kernel
def _ratio_test(value: NDArray, drift: NDArray, theta: float, step: NDArray) -> int:
    """Return the variable that reaches zero first along step. A near tie goes to a large pivot."""
    first, pivot, room = -1, 0.0, 1.0
    for i in range(len(value)):
        own_room = max(value[i] + theta * drift[i], 0.0) + FEASIBLE_WITHIN / 10
        if -step[i] * room > pivot * own_room and -step[i] > _SMALLEST_PIVOT:
            first, pivot, room = i, -step[i], own_room
    return first


@kernel
def _advance(value: NDArray, drift: NDArray, step: NDArray, leaving: int) -> None:
    length, drift_length = -value[leaving] / step[leaving], -drift[leaving] / step[leaving]
    for i in range(len(value)):
        value[i] += length * step[i]
        drift[i] += drift_length * step[i]
    value[leaving] = drift[leaving] = 0.0


@kernel
def _exchange(
    basis: NDArray, k: int, inverse: NDArray, steps: NDArray, entering: int, leaving: int
) -> int:
    """Update the basis and its inverse, and return its new size.

    The block gains a column if an x enters, and a row if a slack leaves. One rank-one update
    serves all four cases, and zeroes the row or column of the inverse that then has to go.
    """
    rows, columns, half = basis[0], basis[1], steps.shape[1] // 2
    n_columns, n_rows = k + (entering < half), k + (leaving >= half)
    scaled = np.empty(n_rows)
    for b in range(n_rows):
        scaled[b] = steps[1, half + rows[b]] / steps[0, leaving]
    for a in range(k + 1):
        inverse[a, k] = inverse[k, a] = 0.0
    for a in range(n_columns):
        weight, row = steps[0, columns[a]], inverse[a]
        for b in range(n_rows):
            row[b] += weight * scaled[b]
    for a in range(k):
        if columns[a] == leaving:
            n_columns -= 1
            columns[a] = columns[n_columns]
            for b in range(n_rows):
                inverse[a, b] = inverse[n_columns, b]
            break
    for b in range(k):
        if half + rows[b] == entering:
            n_rows -= 1
            rows[b] = rows[n_rows]
            for a in range(n_columns):
                inverse[a, b] = inverse[a, n_rows]
            break
    return n_rows


@kernel
def _primal_step(
    S: NDArray,
    vectors: NDArray,
    basis: NDArray,
    k: int,
    inverse: NDArray,
    entering: int,
    step: NDArray,
    work: NDArray,
) -> None:
    """Find how the primal values move as the entering variable grows by one."""
    u, g, rows, columns, half = vectors[1], vectors[3], basis[0], basis[1], len(step) // 2
    step[:half] = 0.0
    for b in range(k):
        if entering < half:
            work[0, b] = _entry(S, u, g, rows[b], entering)
        else:
            work[0, b] = -1.0 * (half + rows[b] == entering)
    _solve_block(inverse, k, work[0], columns, step)
    columns[k], step[entering] = entering, 1.0
    _fill_slacks(S, u, g, columns, k + (entering < half), step, work[0, : len(u)])
    for b in range(k):
        step[half + rows[b]] = 0.0
    step[entering] = 1.0


@kernel
def _dual_step(
    S: NDArray,
    vectors: NDArray,
    basis: NDArray,
    k: int,
    inverse: NDArray,
    leaving: int,
    step: NDArray,
    work: NDArray,
) -> None:
    """Find how the dual values move as the leaving variable's complement grows by one."""
    u, g, rows, columns, half = vectors[1], vectors[3], basis[0], basis[1], len(step) // 2
    step[half:] = 0.0
    for a in range(k):
        if leaving >= half:
            work[0, a] = -_entry(S, u, g, leaving - half, columns[a])
        else:
            work[0, a] = -1.0 * (columns[a] == leaving)
    _solve_transposed(inverse, k, work[0], rows, step[half:], work[1])
    rows[k], step[leaving] = leaving - half, 1.0
    _fill_costs(S, u, g, rows, k + (leaving >= half), step, work[0, : len(u)])
    for a in range(k):
        step[columns[a]] = 0.0
    step[leaving] = 1.0


@kernel
def pivot(
    S: NDArray,
    vectors: NDArray,
    basis: NDArray,
    k: int,
    inverse: NDArray,
    values: NDArray,
    most_pivots: int,
) -> tuple[int, int, int]:
    """Pivot from evaluated values toward the optimum, and return the outcome, k and the count.

    `vectors` holds d, u, w and g. If the program is infeasible, the dual values become a ray.
    """
    size = values.shape[1]
    half = size // 2
    drifts, steps, work = np.zeros((2, size)), np.empty((2, size)), np.empty((2, half))
    for i in range(half):
        drifts[0, half + i] = 1.0 + 0.01 * (i * _GOLDEN_RATIO % 1.0)
        drifts[1, i] = 1.0 + 0.01 * ((half + i) * _GOLDEN_RATIO % 1.0)
    for a in range(k):
        row, column = half + basis[0, a], basis[1, a]
        drifts[0, column], drifts[1, row] = drifts[0, row], drifts[1, column]
        drifts[0, row] = drifts[1, column] = 0.0

    for count in range(most_pivots):
        leaving, theta = _first_to_fail(values[0], drifts[0])
        entering, dual_theta = _first_to_fail(values[1], drifts[1])
        if leaving < 0 and entering < 0:
            return OPTIMAL, k, count
        if theta >= dual_theta:
            _dual_step(S, vectors, basis, k, inverse, leaving, steps[1], work)
            entering = _ratio_test(values[1], drifts[1], theta, steps[1])
            if entering < 0:
                for i in range(size):
                    values[1, i] = steps[1, i]
                return INFEASIBLE, k, count
            _primal_step(S, vectors, basis, k, inverse, entering, steps[0], work)
        else:
            _primal_step(S, vectors, basis, k, inverse, entering, steps[0], work)
            leaving = _ratio_test(values[0], drifts[0], dual_theta, steps[0])
            if leaving < 0:  # Costs are non-negative, so only rounding can look unbounded.
                values[1, entering] = 0.0
                continue
            _dual_step(S, vectors, basis, k, inverse, leaving, steps[1], work)
        _advance(values[0], drifts[0], steps[0], leaving)
        _advance(values[1], drifts[1], steps[1], entering)
        k = _exchange(basis, k, inverse, steps, entering, leaving)
    return UNFINISHED, k, most_pivots
