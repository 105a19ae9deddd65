"""The kernels as guests of a process: Ctrl-C, threads, and an installation that is read-only."""

import signal
import subprocess
import sys

import numba
import pytest

from adalda.jit import kernel
from adalda.solver import simplex

ENDLESS = """
import numpy as np
from adalda.moments import Explicit
from adalda.solver import Program, solve
rng, ones = np.random.default_rng(0), np.ones(3000)
Z = rng.standard_normal((3100, 3000))
covariance, d = Explicit(Z.T @ Z / 3100, ones), rng.standard_normal(3000)
solve(covariance, [Program(d, ones, 3.0, ones, 0 * d)])
print("ready", flush=True)
solve(covariance, [Program(d, ones, 0.01, ones, 0 * d)])
"""


def test_ctrl_c_stops_a_long_solve():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    prelude = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with subprocess.Popen([sys.executable, "-c", prelude + ENDLESS], **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.5)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].endswith("KeyboardInterrupt\n")


def test_kernels_release_the_gil_and_are_cached():
    assert simplex.pivot.targetoptions["nogil"]
    assert simplex.pivot.stats.cache_path


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    def refuse(self):
        raise OSError("read-only file system")

    def double(x):
        return 2 * x

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)
    compiled = kernel(double)
    assert compiled.stats.cache_path is None
    assert compiled(21) == 42
