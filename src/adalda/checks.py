"""Checks on parameters, with messages that name them."""

import math
from numbers import Integral, Real


def check_count(name: str, value: object, least: int = 1) -> None:
    """Require a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def check_seed(seed: object) -> None:
    check_count("`seed=`", seed, 0)


def check_between(
    name: str, value: object, low: float, high: float = math.inf, *, from_low: bool = False
) -> None:
    """Require low < value < high. With `from_low`, the value may also equal `low`."""
    if isinstance(value, Real) and (low < float(value) < high or (from_low and value == low)):
        return
    lower = f"at least {low:g}" if from_low else f"above {low:g}"
    upper = "finite" if high == math.inf else f"below {high:g}"
    raise ValueError(f"{name} must be {lower} and {upper}, not {value!r}.")
