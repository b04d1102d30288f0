"""What the server's own metrics said within a window."""

from collections import defaultdict

import numpy as np

from paretopack.analysis.sampled.figures import Level, ServerFigures
from paretopack.analysis.sampled.integral import Span
from paretopack.runs.readings import Readings, Track
from paretopack.runs.series import Signal


def server_figures(readings: Readings, span: Span) -> ServerFigures | None:
    of: defaultdict[Signal, list[Track]] = defaultdict(list)
    for track in readings.tracks():
        of[track.meaning.signal].append(track)

    def rise(signal: Signal) -> int | None:
        rises = [_rise(track, span, readings.heard[track.source]) for track in of[signal]]
        return round(sum(filter(None, rises))) if rises and None not in rises else None

    hits, queries = rise(Signal.PREFIX_HITS), rise(Signal.PREFIX_QUERIES)
    stated = _level(of[Signal.PREFIX_HIT_RATE], span, adds=False)
    found = ServerFigures(
        running=_level(of[Signal.RUNNING], span, adds=True),
        waiting=_level(of[Signal.WAITING], span, adds=True),
        kv_usage=_level(of[Signal.KV_USAGE], span, adds=False),
        preemptions=rise(Signal.PREEMPTIONS),
        prefix_hit_rate=hits / queries if queries and hits is not None else stated.mean if stated else None,
        requests=rise(Signal.REQUESTS),
        prompt_tokens=rise(Signal.PROMPT_TOKENS),
        output_tokens=rise(Signal.OUTPUT_TOKENS),
    )
    if found == ServerFigures():
        return None
    told = (Signal.RUNNING, Signal.WAITING, Signal.KV_USAGE, Signal.REQUESTS, Signal.OUTPUT_TOKENS)
    found.sources = sorted({track.source for signal in told for track in of[signal]})
    return found


def _level(tracks: list[Track], span: Span, *, adds: bool) -> Level | None:
    """Each reading stands for the time nearest to it. None where a replica was not heard for half of the window."""
    inside = []
    for track in tracks:
        at_s = np.asarray(track.at_s)
        if not (within := (at_s >= span.start_s) & (at_s <= span.end_s)).any():
            return None
        steps = np.diff(np.concatenate([[span.start_s], at_s[within], [span.end_s]]))
        if steps.max() > max(span.duration_s / 2, 3 * span.interval_s):
            return None
        inside.append((at_s[within], np.asarray(track.values)[within]))
    if not inside:
        return None
    times = np.unique(np.concatenate([[span.start_s, span.end_s], *(at_s for at_s, _ in inside)]))
    total = np.zeros(len(times))
    for at_s, values in inside:
        total += np.interp(times, at_s, values)
    mean = float(np.trapezoid(total, times)) / span.duration_s
    if adds:
        return Level(round(mean, 6), round(float(total.max()), 6))
    return Level(round(mean / len(inside), 6), max(float(values.max()) for _, values in inside))


def _rise(track: Track, span: Span, first_heard_s: float) -> float | None:
    """From the last reading before the window to the first after it. A counter that falls has begun again at 0."""
    at_s, values = np.asarray(track.at_s), np.asarray(track.values)
    if first_heard_s > span.start_s or at_s[-1] < span.end_s:
        return None
    values = values[span.around(at_s)]
    if at_s[0] > span.start_s:  # a server lists some counters only once they have counted something
        values = np.append(0, values) if at_s[0] <= span.end_s + span.interval_s else values[:0]
    return float(np.where(np.diff(values) < 0, values[1:], np.diff(values)).sum())
