import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adalda.solver import Program, SolverError, Status, basis, solve, solve_path, working_set
from tests.oracle import generalised_moments, highs


@pytest.fixture(autouse=True, scope="module")
def small_working_sets():
    """Make the working set grow even on problems that HiGHS solves quickly."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(working_set, "_WHOLE_UP_TO", 10)
        patch.setattr(working_set, "_FIRST_SIZE", 8)
        yield


class Explicit:
    def __init__(self, S):
        self.S = S

    def block(self, features):
        return self.S[np.ix_(features, features)]

    def product(self, features, vectors):
        return vectors @ self.S[features]


def problem(seed, kind, n, p, adaptive=False):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    X = rng.standard_normal((n, p)) + rng.uniform() * rng.standard_normal((n, 1))
    X[y == 1, :5] += 1.2
    if kind == "ties":
        X = np.sign(X)
    if kind == "duplicates":
        X[:, p // 2 : p // 2 * 2] = X[:, : p // 2] * rng.choice([-1, 1], p // 2)
    if kind == "gaps":
        X[2:][rng.random((n - 2, p)) < 0.3] = np.nan
    S, d, _ = generalised_moments(X, y)
    w = rng.uniform(0.5, 2, p) if kind in ("plain", "gaps") else np.ones(p)
    u = np.ones(p)
    if kind == "free":
        w[:2] = u[:2] = 0
    t = rng.uniform(0.1, 1) * np.abs(d).max() / (1 + adaptive)
    return S, Program(d, u, t, w, d * adaptive)


def assert_matches_highs(S, program, solution, unique):
    d, u, t, w, g = program.d, program.u, program.t, program.w, program.g
    expected = highs(S, d, u, t, w, g)
    y = np.zeros(len(d))
    y[solution.features] = solution.dual
    if expected is None:
        assert solution.status == Status.INFEASIBLE
        assert d @ y - t * u @ abs(y) > 0
        assert np.abs(S @ y + g * (u @ abs(y))).max() < 1e-7 * np.abs(y).max()
        return
    beta = solution.expanded(len(d))
    assert solution.objective == pytest.approx(expected[1], rel=1e-7, abs=1e-9)
    assert (np.abs(S @ beta - d) <= u * (t + g @ beta) + 1e-8).all()
    assert (np.abs(S @ y + g * (u @ abs(y))) <= w + 1e-8).all()
    assert max(solution.primal_residual, solution.dual_residual) < 1e-8
    assert abs(solution.gap) < 1e-8 * (1 + solution.objective)
    if unique:
        np.testing.assert_allclose(beta, expected[0], atol=1e-6)


@settings(max_examples=200)
@given(
    seed=st.integers(0, 10**6),
    kind=st.sampled_from(["plain", "gaps", "ties", "duplicates", "free"]),
    n=st.sampled_from([6, 12, 30, 80]),
    p=st.sampled_from([2, 7, 40, 110]),
    adaptive=st.booleans(),
)
def test_random_programs(seed, kind, n, p, adaptive):
    S, program = problem(seed, kind, n, p, adaptive)
    [solution] = solve(Explicit(S), [program])
    assert_matches_highs(S, program, solution, unique=kind in ("plain", "gaps"))


@pytest.mark.parametrize("kind", ["plain", "gaps", "duplicates"])
def test_every_point_of_a_path_is_certified(kind):
    S, program = problem(1, kind, 30, 120)
    factors = np.array([1.1, 0.7, 0.5, 0.6, 0.35, 0.2]) * np.abs(program.d).max() / program.t
    for factor, [solution] in zip(
        factors, solve_path(Explicit(S), [program], factors), strict=True
    ):
        moved = Program(program.d, program.u, program.t * factor, program.w, program.g)
        assert_matches_highs(S, moved, solution, unique=kind != "duplicates")


def test_a_warm_start_needs_no_pivot_at_the_same_tolerance():
    S, program = problem(2, "plain", 40, 100)
    [first], [second] = solve_path(Explicit(S), [program], [1, 1])
    assert second.n_pivots == first.n_pivots > 0


def test_programs_solved_together_equal_those_solved_alone():
    S, first = problem(3, "plain", 60, 150)
    second = Program(first.d[::-1], first.u, first.t * 0.8, first.w, first.g)
    together = solve(Explicit(S), [first, second])
    for program, solution in zip([first, second], together, strict=True):
        assert_matches_highs(S, program, solution, unique=True)


def test_a_zero_tolerance_solves_the_linear_system():
    S, program = problem(4, "plain", 80, 20)
    [solution] = solve(Explicit(S), [Program(program.d, program.u, 0.0, program.w, program.g)])
    np.testing.assert_allclose(solution.expanded(20), np.linalg.solve(S, program.d), atol=1e-9)


def test_refactorising_at_every_call_changes_nothing(monkeypatch):
    monkeypatch.setattr(basis, "_INVERSE_ERROR", 0.0)
    monkeypatch.setattr(basis, "_WORK_PER_CALL", 1.0)
    S, program = problem(5, "gaps", 60, 100, adaptive=True)
    assert_matches_highs(S, program, solve(Explicit(S), [program])[0], unique=True)


def test_an_unfinished_program_gives_no_direction(monkeypatch):
    monkeypatch.setattr(working_set, "_LARGEST_SIZE", 10)
    ones = np.ones(200)
    [solution] = solve(Explicit(np.eye(200)), [Program(ones, ones, 0.5, ones, 0 * ones)])
    assert solution.status == Status.LIMIT_REACHED
    with pytest.raises(SolverError, match="limit"):
        solution.expanded(200)
