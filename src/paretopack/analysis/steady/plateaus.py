"""The steady state of a run, from one value of each metric for each pass. `docs/metrics.md` gives the method."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from paretopack.analysis.distribution import Values
from paretopack.analysis.figures import Drift, Shift, SteadyState, Window
from paretopack.analysis.steady import series
from paretopack.plan.passes import STEADY_PASSES

GATING = ("tpot_p50", "tpot_p90")
_SIGNIFICANT = 0.05
_BAND = 0.05  # a smaller change of level, or drift from end to end, is noise
_MOST_VARIATION = 0.08
State = Literal["Plateau", "Drifting Up", "Drifting Down"]


@dataclass(frozen=True)
class Passes:
    """The whole passes of a run, in order of issue."""

    size: int
    metrics_ms: dict[str, Values]  # NaN where a pass has no value
    first_issue_s: Values
    last_issue_s: Values
    succeeded: Values
    draining: int = 0  # how many of the last passes ended mostly under a falling load
    latency_s: float = 0.0  # the mean. A shorter plateau holds requests that were sent together, and is no window

    def __len__(self) -> int:
        return len(self.first_issue_s)

    def span_s(self, window: range) -> float:
        return float(self.last_issue_s[window[-1]] - self.first_issue_s[window[0]])

    def of(self, metric: str, window: range) -> Values:
        return self.metrics_ms[metric][window.start : window.stop]


def detect(passes: Passes, min_duration_s: float) -> SteadyState:
    if not len(passes):
        return SteadyState("partial_dataset", "not found", min_duration_s)
    start = _after_ramp(passes)
    shortest_s = min(passes.latency_s, min_duration_s)
    found = [plateau for plateau in _plateaus(passes, start) if passes.span_s(plateau) >= shortest_s]
    long_enough = [plateau for plateau in found if passes.span_s(plateau) >= min_duration_s]
    window = long_enough[0] if long_enough else max(found, key=passes.span_s, default=None)
    onwards = range(window.start if window else start, max(len(passes) - passes.draining, window.stop if window else 0))
    shift = _shift(passes, window, found, onwards) if window else None
    # What follows a shift is no drift.
    judged = range(onwards.start, shift.super_pass) if shift else onwards
    drifts = {name: drift for name in passes.metrics_ms if (drift := _drift(passes.of(name, judged)))}
    gated = [drifts[name].state for name in GATING if name in drifts]
    if window is None:
        states = {name: drifts[name].state for name in GATING if name in drifts}
        return SteadyState("insufficient_passes", "not found", min_duration_s, state=states, drift=drifts)
    if not long_enough:
        verdict = "not found"
    elif shift:
        verdict = "anomaly"
    else:
        verdict = "drifting_up" if "Drifting Up" in gated else "drifting_down" if gated else "STEADY STATE"
    extent = Window(
        window[0], window[-1], passes.size, int(passes.succeeded[window].sum()), round(passes.span_s(window), 6)
    )
    status = "windowable" if long_enough else "insufficient_duration"
    return SteadyState(status, verdict, min_duration_s, extent, dict.fromkeys(GATING, "Plateau"), drifts, shift)


def _state(values: Values) -> State:
    if len(values) < STEADY_PASSES or np.isnan(values).any() or not np.median(values):
        return "Plateau"
    change = series.drift(values)
    if abs(change) < _BAND or series.trend_p(values) >= _SIGNIFICANT:
        return "Plateau"
    return "Drifting Up" if change > 0 else "Drifting Down"


def _drift(values: Values) -> Drift | None:
    if (state := _state(values)) == "Plateau":
        return None
    return Drift(state, float(values.min()), float(values.max()), series.slope(values))


def _is_plateau(passes: Passes, window: range) -> bool:
    values = [passes.of(name, window) for name in GATING]
    return all(series.variation(one) <= _MOST_VARIATION and _state(one) == "Plateau" for one in values)


def _near(value: float, level: float) -> bool:
    return bool(abs(value - level) <= _BAND * level)


def _after_ramp(passes: Passes) -> int:
    """The ramp lasts until TPOT is near its level in the second half, and at most half of the run."""
    tpot, half = passes.metrics_ms[GATING[0]], len(passes) // 2
    level = float(np.median(tpot[half:]))
    end = next((index for index in range(half) if _near(tpot[index], level)), half)
    # A flat stretch is no ramp, though the level changes after it.
    for plateau in _plateaus(passes, 0)[:1] if end else []:
        cropped = tpot[plateau.start : min(plateau.stop, end)]
        if len(cropped) >= STEADY_PASSES and abs(series.drift(cropped)) < _BAND / 2:
            return plateau.start
    return end


def _plateaus(passes: Passes, start: int) -> list[range]:
    found = []
    while start + STEADY_PASSES <= len(passes):
        stop = start + STEADY_PASSES
        if not _is_plateau(passes, range(start, stop)):
            start += 1
            continue
        while stop < len(passes) and _is_plateau(passes, range(start, stop + 1)):
            stop += 1
        found.append(_trimmed(passes, range(start, stop)))
        start = found[-1].stop
    return found


def _trimmed(passes: Passes, window: range) -> range:
    """A test notices a change only some passes after it began. Those passes are given back."""
    tpot = passes.metrics_ms[GATING[0]]
    level, start, stop = float(np.median(tpot[window])), window.start, window.stop
    scatter = float(np.median(np.abs(tpot[window] - level)))

    def strays(index: int) -> bool:
        return stop - start > STEADY_PASSES and abs(tpot[index] - level) > max(_BAND * level, 4 * scatter)

    while strays(stop - 1):
        stop -= 1
    while strays(start):
        start += 1
    return range(start, stop) if _is_plateau(passes, range(start, stop)) else window


def _shift(passes: Passes, window: range, found: list[range], onwards: range) -> Shift | None:
    """A later plateau at another level, where Pettitt's test agrees and a steady drift does not explain it."""
    tpot = passes.metrics_ms[GATING[0]]
    before = float(tpot[window].mean())
    for other in found:
        if not window.stop <= other.start < onwards.stop or _near(after := float(tpot[other].mean()), before):
            continue
        # Pettitt's own place for the change leans towards the middle of the series, so the plateaus give it.
        both, around = tpot[window.start : other.stop], tpot[other.start - STEADY_PASSES : other.start + STEADY_PASSES]
        if np.isnan(both).any() or not series.is_step(around, STEADY_PASSES):
            return None
        if (p := series.pettitt(both)[1]) < _SIGNIFICANT:
            return Shift(other.start, "up" if after > before else "down", before, after, after / before - 1, p)
    return None
