"""The figures of a short trial, which is stopped with its slots still full.

The first wave of requests meets an idle server all at once, so it is left out. The window then spans whole waves, since
requests of one length move in step, and a window that cut a wave would count its prefill or its decoding alone.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paretopack.analysis.tokens import TokenCounter
from paretopack.config.slo import Slo
from paretopack.loadgen.records import Record

STOPPED = ("abandoned", "lost")  # what the stop does to the requests in flight

Column = NDArray[np.float64]


@dataclass(frozen=True)
class TrialFigures:
    system_tps: float
    tps_per_user: float
    end_to_end: float  # the same over whole requests, which is what a curve of conversations shows
    lengths: list[int]  # of the answers, in the order of issue, up to the first that did not end
    missed: str | None  # the limit of the SLO, in words


def trial_figures(records: list[Record], counter: TokenCounter, slots: int, slo: Slo | None) -> TrialFigures | None:
    """None where no answer came far enough to show a speed."""
    records = sorted((one for one in records if one.failure in (None, *STOPPED)), key=lambda one: one.index)
    tokens, later = (np.array(counts, float) for counts in counter.count_records(records))
    issued, end = (np.array([getattr(one, name) for one in records], float) / 1e9 for name in ("issued_ns", "end_ns"))
    first = np.array([one.end_ns if one.first_ns is None else one.first_ns for one in records], float) / 1e9
    ended = np.array([one.failure is None for one in records], bool)
    timed = (later > 0) & (end > first)
    if not timed.any():
        return None
    after_ramp = np.array([one.index >= slots for one in records])
    counted = next(rows for rows in (timed & ended & after_ramp, timed & ended, timed) if rows.any())
    tpot = (end - first) / np.maximum(later, 1)
    from_s, to_s = _window(np.sort(end[ended]), slots, first[timed], issued.min(), end.max())
    within = np.clip(np.minimum(end, to_s) - np.maximum(first, from_s), 0, None) / np.maximum(end - first, 1e-12)
    within = np.where(end > first, within, (from_s < end) & (end <= to_s))
    judged = after_ramp if (after_ramp & ended).any() else np.ones_like(ended)
    waited = {"ttft": first - issued, "latency": end - issued, "tpot": np.where(counted, tpot, 0)}
    return TrialFigures(
        system_tps=float((tokens * within).sum() / (to_s - from_s)),
        tps_per_user=float(1 / np.percentile(tpot[counted], 90)),
        end_to_end=float(tokens[counted].sum() / (end - issued)[counted].sum()),
        lengths=[int(count) for count in tokens[: len(ended) if ended.all() else int(ended.argmin())]],
        missed=_missed(slo, waited, judged, ended | counted) if slo else None,
    )


def _window(ends: Column, slots: int, firsts: Column, began_s: float, stopped_s: float) -> tuple[float, float]:
    waves = len(ends) // slots
    if waves >= 2 and ends[waves * slots - 1] > ends[slots - 1]:
        return ends[slots - 1], ends[waves * slots - 1]
    return (began_s, ends[slots - 1]) if waves else (float(np.median(firsts)), stopped_s)


def _missed(slo: Slo, waited: dict[str, Column], judged: NDArray[np.bool_], whole: NDArray[np.bool_]) -> str | None:
    """A request that was still in flight counts only where it was late already."""
    for name, limit_s in slo.limits_s.items():
        seconds = waited[name][judged & (whole | (waited[name] > limit_s))]
        if (seconds <= limit_s).mean() < slo.percentile / 100 - 1e-12:
            worst_s = np.percentile(seconds, slo.percentile, method="inverted_cdf")
            return f"{name}_s is {worst_s:.3g} at P{slo.percentile:g}, and the limit is {limit_s:g}"
    return None
