"""A run's course over time and its histograms, in a size that does not grow with the run."""

import numpy as np
from msgspec import UNSET

from paretopack.analysis.distribution import Values
from paretopack.analysis.figures import Distribution, Figures, Histogram, Timeline
from paretopack.analysis.table import Table

_STEPS = 80
_BARS = 24
_SHORTEST_S = 1e-6


def histogram(table: Table, column: str, known: Distribution) -> Histogram:
    """The bars widen by a constant factor, since latencies have long tails."""
    if known.min == known.max:
        return Histogram([known.min, known.max], [known.count])
    edges = (np.geomspace if known.min > 0 else np.linspace)(known.min, known.max, _BARS + 1)
    edges = np.maximum.accumulate(np.minimum(edges, known.max))  # which rounding can upset
    if column == "output_tokens":  # whole numbers, of which each bar must hold at least one
        edges = np.unique(np.ceil(np.append(edges[:-1].round(6), known.max + 1)))
    counts = np.sum([np.histogram(values, edges)[0] for values in table.values(column)], axis=0)
    return Histogram(edges.tolist(), counts.tolist())


def timeline(table: Table, figures: Figures) -> Timeline:
    """A request's tokens are spread evenly from its first fragment to its end."""
    first_ns, last_issue_ns = _span(table, "issued_ns")
    duration_s = max((_span(table, "end_ns")[1] - first_ns) / 1e9, _SHORTEST_S)
    edges = np.linspace(0, duration_s, _STEPS + 1)
    unit = "samples" if figures.worked else "output_tokens"
    tokens, in_flight, failed = np.zeros((3, _STEPS))
    for *times, output, latency in table.columns("issued_ns", "first_ns", "end_ns", unit, "latency_ns"):
        issued, first, end = ((ns - first_ns) / 1e9 for ns in times)
        began = np.clip(np.where(np.isnan(first), issued, first), None, end - _SHORTEST_S)
        tokens += _by_step(edges, began, end, np.nan_to_num(output) / (end - began))
        in_flight += _by_step(edges, issued, end, np.ones(len(end)))
        failed += np.histogram(end[np.isnan(latency)], edges)[0]

    window_s, steady = None, figures.steady_state
    if steady and steady.window and steady.status == "windowable":
        size = steady.window.super_pass_size
        rows = range(steady.window.super_pass_start * size, (steady.window.super_pass_end + 1) * size)
        opens_ns, closes_ns = _span(table, "issued_ns", rows)
        window_s = (opens_ns - first_ns) / 1e9, (closes_ns - first_ns) / 1e9
    return Timeline(
        duration_s,
        (last_issue_ns - first_ns) / 1e9,
        window_s,
        None if figures.counted_by_client or figures.worked else _rounded(tokens),
        _rounded(in_flight),
        failed.astype(int).tolist(),
        samples_per_s=_rounded(tokens) if figures.worked else UNSET,
    )


def _span(table: Table, column: str, rows: range = range(1 << 62)) -> tuple[float, float]:
    chosen = (values[(index >= rows.start) & (index < rows.stop)] for index, values in table.columns("index", column))
    lows, highs = zip(*((values.min(), values.max()) for values in chosen if len(values)), strict=True)
    return float(min(lows)), float(max(highs))


def _by_step(edges: Values, starts: Values, ends: Values, rates: Values) -> Values:
    """The mean, in each step, of the summed rates that each hold from a start to an end."""

    def integral_from(times: Values) -> Values:
        places = np.searchsorted(edges, times)
        slope, offset = (np.bincount(places, w, len(edges) + 1)[:-1].cumsum() for w in (rates, rates * times))
        return np.asarray(slope * edges - offset)

    return np.diff(integral_from(starts) - integral_from(ends)) / np.diff(edges)


def _rounded(values: Values) -> list[float]:
    """Differences of large sums leave a little noise where there is nothing."""
    return [float(f"{value:.4g}") for value in np.where(values > values.max() * 1e-5, values, 0)]
