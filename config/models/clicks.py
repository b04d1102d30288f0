"""A small model of clicks. It is paretopack's own and is not DLRMv3: only its inputs and outputs are of that kind."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Weights = Mapping[str, NDArray[np.float64]]


def predict(weights: Weights, history: NDArray[np.int64], candidates: NDArray[np.int64]) -> NDArray[np.float32]:
    """A user's taste is the mean vector of the items in the history. Gives each candidate's chance of a click."""
    taste = weights["seen"][history].sum(axis=0) / max(len(history), 1)
    logits = weights["offered"][candidates] @ taste + weights["bias"][candidates]
    return (1 / (1 + np.exp(-logits))).astype(np.float32)
