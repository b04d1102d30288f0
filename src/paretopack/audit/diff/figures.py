"""The figures that are compared, and how each is read from a run."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import asdict, replace

from paretopack.audit.diff.statistics import Noise
from paretopack.report import spend
from paretopack.submission.summary import PointSummary, Summary

Signal = Literal["tokens", "requests", "tpot", "turns", "ttft", "latency"]  # what its noise within a run is taken from
_P90_IN_SIGMAS = 1.2816
_P90_ERROR = 1.71  # the standard error of a normal sample's P90, over that of its mean
_UNKNOWN_SPREAD = 0.5


@dataclass(frozen=True)
class Unseen:
    """Standard deviations that an alarm takes for granted, since no result can show them."""

    run_to_run: float  # where there is one run a side
    session: float  # of all a result's repeats together


_OF_A_RATE, _OF_A_TAIL = Unseen(0.03, 0.005), Unseen(0.08, 0.02)


@dataclass(frozen=True)
class Figure:
    name: str
    unit: str
    higher_is_better: bool
    signal: Signal
    unseen: Unseen
    of: Callable[[Summary, PointSummary], float | None]
    basis: Callable[[Summary, PointSummary], object] = lambda summary, point: None  # must be alike on both sides


def _metered(summary: Summary, point: PointSummary) -> object:
    return point.energy and sorted({one.meter for one in point.energy.meters if one.counted})


def _energy(summary: Summary, point: PointSummary) -> float | None:
    return (point.energy.joules_per_sample or point.energy.joules_per_output_token) if point.energy else None


def _currency(summary: Summary, point: PointSummary) -> object:
    return summary.cost and summary.cost.currency


THROUGHPUT = Figure("throughput", "tokens/s", True, "tokens", _OF_A_RATE, lambda _, point: point.system_tps)
_REQUESTS = Figure("throughput", "requests/s", True, "requests", _OF_A_RATE, lambda _, point: point.qps)
INTERACTIVITY = Figure(
    "interactivity", "tokens/s per user", True, "tpot", _OF_A_RATE, lambda _, point: point.tps_per_user
)
_TURNS = Figure("interactivity", "end-to-end tokens/s", True, "turns", _OF_A_RATE, lambda _, p: p.e2e_avg_interactivity)
TTFT = Figure("ttft", "ms at P90", False, "ttft", _OF_A_TAIL, lambda _, point: point.ttft_ms.get("p90"))
_LATENCY = Figure("latency", "ms at P90", False, "latency", _OF_A_TAIL, lambda _, point: point.latency_ms.get("p90"))
_ENERGY = Figure("energy", "J per output token", False, "tokens", _OF_A_RATE, _energy, _metered)
_COST = Figure("cost", "per million output tokens", False, "tokens", _OF_A_RATE, spend.cost_per_million, _currency)
_SAMPLES = Figure("throughput", "samples/s", True, "requests", _OF_A_RATE, lambda _, point: point.throughput)
_SAMPLES_ENERGY = Figure("energy", "J per sample", False, "requests", _OF_A_RATE, _energy, _metered)
_SAMPLES_COST = Figure("cost", "per million samples", False, "requests", _OF_A_RATE, spend.cost_per_million, _currency)


def figures_at(runs: list[PointSummary], agentic: bool) -> list[Figure]:
    """`runs` are those of both results at one point. Latency stands in where a reply is not streamed."""
    if any(run.samples for run in runs):
        return [_SAMPLES, *([] if runs[0].kind == "offline" else [_LATENCY]), _SAMPLES_ENERGY, _SAMPLES_COST]
    chosen = [THROUGHPUT if any(run.system_tps for run in runs) else _REQUESTS]
    if runs[0].kind != "offline":  # where each request waits its turn
        chosen += [_TURNS if agentic else INTERACTIVITY, TTFT]
        chosen += [] if all(run.ttft_ms.get("p90") for run in runs) else [_LATENCY]
    return [*chosen, _ENERGY, _COST]


def as_whole_run(point: PointSummary) -> PointSummary:
    """In place of its steady window. No summary has the whole run's end-to-end interactivity then."""
    if point.basis == "total" or not point.total:
        return point
    energy = point.energy and point.energy.total and replace(point.energy, **asdict(point.energy.total))
    return replace(point, **asdict(point.total), basis="total", energy=energy, e2e_avg_interactivity=None)


def guessed_noise(point: PointSummary, signal: Signal) -> Noise:
    """From the percentiles alone, with the requests that were in flight together counted as one."""
    times = {"ttft": point.ttft_ms, "latency": point.latency_ms}.get(
        signal, point.latency_ms if point.samples else point.tpot_ms
    )
    low, high = times.get("p50"), times.get("p90")
    spread = math.log(high / low) / _P90_IN_SIGMAS if low and high and 0 < low <= high else _UNKNOWN_SPREAD
    waves = max(point.requests.succeeded / max(point.concurrency or point.mean_in_flight or 1, 1), 1)
    return Noise((spread * (_P90_ERROR if signal in ("tpot", "ttft", "latency") else 1)) ** 2 / waves)
