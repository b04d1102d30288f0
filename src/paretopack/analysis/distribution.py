"""Exact percentiles of more values than memory should hold."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from paretopack.analysis.figures import Distribution

Values = NDArray[np.float64]
Source = Callable[[], Iterable[Values]]  # gives all the values, in pieces, each time that it is called

PERCENTILES = ("99.9", "99.0", "97.0", "95.0", "90.0", "80.0", "75.0", "50.0", "25.0", "10.0", "5.0", "1.0")
_SORT_UP_TO = 1 << 17
_DIGIT_BITS = 16


def describe(source: Source, sort_up_to: int = _SORT_UP_TO) -> Distribution | None:
    """None for no values. They must be finite and not negative."""
    count, total = 0, 0.0
    for values in source():
        count, total = count + len(values), total + float(values.sum())
    if not count:
        return None
    mean = total / count
    variance = sum(float(np.square(values - mean).sum()) for values in source()) / count
    # As the reference client: sorted[floor(p * (n - 1))], with no interpolation.
    ranks = [0, count - 1, *(math.floor(Fraction(p) / 100 * (count - 1)) for p in PERCENTILES)]
    if count <= sort_up_to:
        found = np.sort(np.concatenate(list(source())))[ranks].tolist()
    else:
        found = _select(source, ranks)
    lowest, highest, *percentiles = found
    return Distribution(
        count, total, lowest, highest, mean, math.sqrt(variance), dict(zip(PERCENTILES, percentiles, strict=True))
    )


def _select(source: Source, ranks: list[int]) -> list[float]:
    """Radix selection: such floats sort as their bits do, so each pass settles 16 bits of every answer."""
    prefixes, remaining = [0] * len(ranks), list(ranks)
    for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
        counts = {prefix: np.zeros(1 << _DIGIT_BITS, np.int64) for prefix in prefixes}
        for values in source():
            bits = np.abs(values).view(np.int64) >> shift  # abs: -0.0 has the sign bit
            known = bits >> _DIGIT_BITS
            for prefix, histogram in counts.items():
                np.add.at(histogram, bits[known == prefix] & ((1 << _DIGIT_BITS) - 1), 1)
        for index, prefix in enumerate(prefixes):
            below = np.cumsum(counts[prefix])
            digit = int(np.searchsorted(below, remaining[index], side="right"))
            remaining[index] -= int(below[digit - 1]) if digit else 0
            prefixes[index] = prefix << _DIGIT_BITS | digit
    return [float(value) for value in np.array(prefixes, np.int64).view(np.float64)]
