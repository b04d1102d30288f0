"""What limited a stored run, and its series in a size that does not grow with the run."""

import math

import msgspec
import numpy as np

from paretopack.analysis.distribution import Values
from paretopack.analysis.figures import Figures, Timeline, Track
from paretopack.analysis.table import Table
from paretopack.base.errors import ParetopackError
from paretopack.plan.spec import PointSpec, Role
from paretopack.runs.diagnosis import diagnose
from paretopack.runs.diagnosis.evidence import SALTED_FILE, Salted, Slots, Traffic, without_mixed_sources
from paretopack.runs.readings import series_of
from paretopack.runs.series import Series, Signal
from paretopack.runs.stored import StoredRun

_MOST_REQUESTS = 200_000  # that are searched for a ceiling
_FEWEST_REQUESTS = 16
_SHORTEST_WAIT_NS = 50e6
_LEAST_TIME_FULL = 0.25
_MOST_TIME_ABOVE = 0.005
_DRAWN = (Signal.RUNNING, Signal.WAITING, Signal.KV_USAGE, Signal.PREEMPTIONS, Signal.PREFIX_HITS, Signal.UTILIZATION)
_DRAWN_TOO = (Signal.PREFIX_HIT_RATE, Signal.CLOCK, Signal.TEMPERATURE, Signal.POWER)


def add_limits(figures: Figures, spec: PointSpec, stored: StoredRun, table: Table) -> None:
    """Fills in the diagnoses, and the timeline's tracks."""
    timeline = figures.timeline
    assert timeline
    start_s, series = min(float(ns.min()) for ns in table.values("issued_ns") if len(ns)) / 1e9, series_of(stored)
    traffic = Traffic(
        start_s=start_s,
        loaded_s=start_s + max(timeline.last_issue_s, timeline.duration_s / 2),
        end_s=start_s + timeline.duration_s,
        ended=figures.issued + stored.tail,
        failed=figures.failed,
        in_flight=figures.issued if spec.role is Role.OFFLINE else spec.load.held,
        queues_by_design=spec.role is Role.OFFLINE,
        salted=_salted(stored),
        slots=slots(table, spec.load.held, figures) if spec.load.held and not spec.is_agentic else None,
        workers=stored.performance.outcome.workers,
    )
    figures.diagnoses = diagnose(series, traffic)
    timeline.tracks = tracks(without_mixed_sources(series), start_s, timeline)


def _salted(stored: StoredRun) -> Salted | None:
    try:
        known = SALTED_FILE in stored.run.files
        return msgspec.json.decode(stored.checked(SALTED_FILE).read_bytes(), type=Salted) if known else None
    except msgspec.MsgspecError as error:
        raise ParetopackError(f"{stored.folder / SALTED_FILE} cannot be read: {error}") from None


def slots(table: Table, concurrency: int, figures: Figures) -> Slots | None:
    """Without a queue, the number of streams scatters. With one, it keeps meeting a ceiling below the concurrency."""
    ttft, tpot = figures.ttft_ns, figures.tpot_ns
    if not (ttft and tpot) or ttft.count < max(_FEWEST_REQUESTS, 1.5 * concurrency):
        return None
    if ttft.avg < max(_SHORTEST_WAIT_NS, 5 * tpot.avg):
        return None
    early = [
        np.stack([issued, first, end])[:, (index < _MOST_REQUESTS) & (first < end)]
        for index, issued, first, end in table.columns("index", "issued_ns", "first_ns", "end_ns")
    ]
    issued, first, end = np.concatenate(early, axis=1)
    if not len(issued):
        return None
    order = np.argsort(times := np.concatenate([end, first]), kind="stable")
    streams = np.repeat([-1, 1], len(end))[order].cumsum()
    time_at = np.bincount(streams[:-1], np.diff(np.minimum(times[order], issued.max())))
    if not (total := time_at.sum()):
        return None
    ceiling = int(np.argmax(time_at.cumsum() >= (1 - _MOST_TIME_ABOVE) * total))
    share = float(time_at[ceiling] / total)
    return Slots(ceiling, share) if 0 < ceiling <= 0.9 * concurrency and share >= _LEAST_TIME_FULL else None


def tracks(series: list[Series], start_s: float, timeline: Timeline) -> list[Track]:
    """One for each signal, however many replicas or devices give it. A counter becomes its rate."""
    edges, found = start_s + np.linspace(0, timeline.duration_s, len(timeline.in_flight) + 1), []
    for signal in (*_DRAWN, *_DRAWN_TOO):
        parts = [_by_step(one, edges) for one in series if one.signal is signal]
        parts = [part for part in parts if not np.isnan(part).all()]
        if parts and (not signal.is_counter or np.nanmax(parts) > 0):
            stacked = np.ma.masked_invalid(parts)
            means, lows, highs = (_rounded(one) for one in (stacked.mean(0), stacked.min(0), stacked.max(0)))
            found.append(Track(signal, len(parts), means, *((lows, highs) if len(parts) > 1 else ())))
    return found


def _by_step(one: Series, edges: Values) -> Values:
    """The mean of the readings in each step. A step without one takes the last, unless that is long past."""
    at_s, values = np.array(one.at_s), np.array(one.values)
    if one.signal.is_counter:
        gains = np.diff(values)
        at_s, values = at_s[:-1], np.where(gains < 0, values[1:], gains) / np.maximum(np.diff(at_s), 1e-3)
    if len(at_s) < 2:
        return np.full(len(edges) - 1, np.nan)
    counts, sums = (np.histogram(at_s, edges, weights=weights)[0] for weights in (None, values))
    last = np.searchsorted(at_s, edges[:-1]) - 1
    fresh = (last >= 0) & (edges[:-1] - at_s[last] < 4 * np.median(np.diff(at_s)))
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.where(fresh, values[last], np.nan))


def _rounded(values: Values) -> list[float | None]:
    return [float(f"{value:.3g}") if math.isfinite(value) else None for value in np.ma.filled(values, np.nan)]
