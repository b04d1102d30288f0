"""Seeded times of arrival. They draw on `random()` alone, which Python keeps from version to version."""

import math
import random
from collections.abc import Callable, Iterator


def arrival_times_s(rate: float, seed: str, gap_cv: float | None = None) -> Iterator[float]:
    """From 0. A Poisson process, or else gamma-distributed gaps with that coefficient of variation."""
    draw, at_s = random.Random(seed).random, 0.0
    while True:
        yield at_s
        if gap_cv:
            at_s += _gamma(gap_cv**-2, draw) * gap_cv**2 / rate
        else:
            at_s -= math.log(1 - draw()) / rate


def _gamma(shape: float, draw: Callable[[], float]) -> float:
    """Of scale 1, by the method of Marsaglia and Tsang. `random.gammavariate` may change with Python."""
    if shape < 1:
        return _gamma(shape + 1, draw) * math.pow(1 - draw(), 1 / shape)
    d = shape - 1 / 3
    while True:
        normal = math.sqrt(-2 * math.log(1 - draw())) * math.cos(math.tau * draw())
        v = (1 + normal / math.sqrt(9 * d)) ** 3
        if v > 0 and math.log(1 - draw()) < normal**2 / 2 + d * (1 - v + math.log(v)):
            return d * v
