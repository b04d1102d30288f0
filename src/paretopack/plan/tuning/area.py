"""The area under a step curve: throughput per accelerator (y) over interactivity (x), from 0, on linear axes.

The last axis of an array runs over points. An axis before it runs over draws of what those points might measure.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


def _steps(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """From the right: where each step ends, and the heights before and after it."""
    order = np.argsort(-x, axis=-1, kind="stable")
    heights = np.maximum.accumulate(np.take_along_axis(y, order, -1), axis=-1)
    return np.take_along_axis(x, order, -1), np.concatenate([np.zeros((*x.shape[:-1], 1)), heights], axis=-1)


def area(x: Floats, y: Floats) -> Floats:
    ends, heights = _steps(x, y)
    return np.asarray((ends * np.diff(heights)).sum(-1))


def gains(x: Floats, y: Floats, new_x: Floats, new_y: Floats) -> Floats:
    """What each new point would add to the curve by itself."""
    ends, heights = _steps(x, y)
    rises = np.diff(np.minimum(heights[..., None, :], new_y[..., None]))
    covered = (np.minimum(ends[..., None, :], new_x[..., None]) * rises).sum(-1)
    return np.asarray(np.maximum(new_x * new_y - covered, 0))


def dominated(x: Floats, y: Floats) -> Bools:
    """Another point is as good in both figures, and better in one."""
    as_good = (x >= x[:, None]) & (y >= y[:, None])
    return np.asarray((as_good & ~as_good.T).any(1))
