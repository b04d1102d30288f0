"""A run against an SLO, and whether its queue grew. Both cover the whole run."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from msgspec import UNSET
from numpy.typing import NDArray

from paretopack.analysis.distribution import Values
from paretopack.analysis.figures import Figures, Goodput
from paretopack.analysis.table import Table
from paretopack.config.slo import Slo

_FEWEST_FOR_A_TREND = 20


def goodput(table: Table, figures: Figures, slo: Slo, max_error_rate: float) -> Goodput:
    """A failed request misses every limit. An answer of one token has no TPOT, and so cannot miss that."""
    limits, good, units = slo.limits_s, 0, 0.0
    within = dict.fromkeys(limits, 0)
    for output, kept in kept_to(table, slo, "samples" if figures.worked else "output_tokens"):
        for name, rows in zip(limits, kept, strict=True):
            within[name] += int(rows.sum())
        every = np.logical_and.reduce(kept)
        good, units = good + int(every.sum()), units + float(output[every].sum())
    issued = figures.issued
    return Goodput(
        met=min(within.values()) >= needed(slo, issued) and (issued - figures.succeeded) / issued <= max_error_rate,
        share=good / issued,
        qps=good / figures.duration_s,
        system_tps=None if figures.worked else units / figures.duration_s,
        samples_per_s=units / figures.duration_s if figures.worked else UNSET,
        within={name: count / issued for name, count in within.items()},
    )


def kept_to(table: Table, slo: Slo, column: str) -> Iterator[tuple[Values, list[NDArray[np.bool_]]]]:
    """Pieces of a column, each with the requests that kept to each limit."""
    limits = slo.limits_s
    for latency, values, *times in table.columns("latency_ns", column, *(f"{name}_ns" for name in limits)):
        yield values, [np.isfinite(latency) & ~(ns > s * 1e9) for ns, s in zip(times, limits.values(), strict=True)]


def needed(slo: Slo, requests: int) -> int:
    """Rounding down would flatter a short trial."""
    return math.ceil(Fraction(str(slo.percentile)) / 100 * requests)


def latency_growth(table: Table) -> float | None:
    """The mean latency of the last quarter of the requests, over that of the first."""
    quarter, sums = len(table) // 4, np.zeros((2, 2))
    for index, latency in table.columns("index", "latency_ns"):
        for side, rows in enumerate((index < quarter, index >= len(table) - quarter)):
            sums[side] += np.nansum(latency[rows]), np.isfinite(latency[rows]).sum()
    if len(table) < _FEWEST_FOR_A_TREND or not sums.all():
        return None
    first, last = sums[:, 0] / sums[:, 1]
    return float(last / first)
