"""The live line during a step."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Protocol

from paretopack.base import console, text
from paretopack.measure.monitor import Monitor, Pulse, Step

_WINDOW_S = 10.0
_REDRAW_S = 0.2


@dataclass(frozen=True)
class Pace:
    """Over the last seconds."""

    requests_per_s: float
    tokens_per_s: float | None
    ttft_ms: float | None


class Sweep(Protocol):
    """What knows of the other points."""

    place: str  # such as "point 3 of 7"

    def report(self, pulse: Pulse, pace: Pace) -> str | None:
        """Return the time left in all, in words."""


class Progress(Monitor):
    def __init__(self, label: str, sweep: Sweep | None = None) -> None:
        self._label, self._sweep = f"{label}, {sweep.place}" if sweep else label, sweep

    def begin(self, step: Step) -> None:
        self._recent = deque([Pulse(step, 0.0, 0, 0)])
        self._line = console.ProgressLine()

    def observe(self, pulse: Pulse) -> None:
        if pulse.elapsed_s - self._recent[-1].elapsed_s >= _REDRAW_S:
            self._line.show(self.describe(pulse))

    def end(self, step: Step) -> None:
        console.clear_progress()

    def describe(self, pulse: Pulse) -> str:
        pace = self._pace(pulse)
        parts = [f"{pace.requests_per_s:,.2f} req/s"]
        if pace.tokens_per_s is not None:
            parts.insert(0, f"{'about ' if pulse.output_tokens is None else ''}{pace.tokens_per_s:,.0f} tokens/s")
        if pace.ttft_ms is not None:
            parts.append(f"TTFT {pace.ttft_ms:,.0f} ms")
        parts += [f"{pulse.failed:,} failed", f"{pulse.succeeded:,} ok"]
        if pulse.left_s is not None:
            parts.append(f"{text.duration(pulse.left_s)} left")
        elif pulse.least_left_s > 1:
            parts.append(f"over {text.duration(pulse.least_left_s)} left")
        if self._sweep and (in_all := self._sweep.report(pulse, pace)):
            parts.append(f"{in_all} left in all")
        return f"{self._label}, {pulse.doing}: {', '.join(parts)}"

    def _pace(self, pulse: Pulse) -> Pace:
        recent, start_s = self._recent, pulse.elapsed_s - _WINDOW_S
        # Slow requests stretch the window, so that it always holds one.
        while len(recent) > 1 and recent[1].elapsed_s < start_s and recent[1].succeeded < pulse.succeeded:
            recent.popleft()
        before = recent[0]
        recent.append(replace(pulse, answers=()))
        succeeded, span_s = max(pulse.succeeded - before.succeeded, 0), pulse.elapsed_s - before.elapsed_s
        if pulse.output_tokens is None:
            tokens = succeeded * (pulse.likely_tokens_each or 0)
        else:
            tokens = pulse.output_tokens - (before.output_tokens or 0)
        ttft_ms = (pulse.ttft_s - (before.ttft_s or 0)) / succeeded * 1e3 if succeeded and pulse.ttft_s else None
        return Pace(succeeded / span_s, tokens / span_s or None, ttft_ms)


def progress_alone(label: str) -> list[Monitor]:
    return [Progress(label)]
