"""One exact solver for: minimise w'|beta| subject to |S beta - d| <= u (t + g'beta)."""

from adalda.solver.program import Covariance, Program, Solution, SolverError, Status
from adalda.solver.working_set import solve, solve_path

__all__ = ["Covariance", "Program", "Solution", "SolverError", "Status", "solve", "solve_path"]
