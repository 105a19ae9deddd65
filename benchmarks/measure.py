"""Time, memory and losses."""

import time
import tracemalloc
import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score


def seconds(function, budget=0.6, warm_up=True):
    """Return the median of as many calls as fit in the budget, and at least one."""
    if warm_up:
        function()
    times = []
    while sum(times) < budget and len(times) < 200:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def peak_bytes(function):
    """Return the most that NumPy and Python had allocated at once during the call."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def one_pass(X):
    """The limit for any method: a one-thread column sum, accumulated in float64."""
    return seconds(lambda: X.sum(axis=0, dtype=np.float64), 0.3)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def duration(t):
    return f"{1e3 * t:.3g} ms" if t < 0.9995 else f"{t:.3g} s"


def in_parallel(function, tasks):
    """Return function(*task) for each task as an array, from all cores and without warnings."""

    def quietly(task):
        with warnings.catch_warnings(action="ignore"):
            return function(*task)

    return np.array(Parallel(n_jobs=-1)(delayed(quietly)(task) for task in tasks))


def losses(y, probabilities):
    """Return the error and 1 - AUC in percent, and the log loss."""
    aucs = [roc_auc_score(y == k, probabilities[:, k]) for k in np.unique(y)]
    right = np.maximum(probabilities[np.arange(len(y)), y], 1e-4)
    error = np.mean(probabilities.argmax(axis=1) != y)
    return [100 * error, 100 * (1 - np.mean(aucs)), -np.log(right).mean()]
