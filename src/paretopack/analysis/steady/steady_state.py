"""From a run's table to its passes, and from the steady window to its figures."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from paretopack.analysis.distribution import Values, describe
from paretopack.analysis.figures import SteadyState, Window, six_figures
from paretopack.analysis.steady import plateaus, series
from paretopack.analysis.steady.plateaus import Passes
from paretopack.analysis.table import Table
from paretopack.loadgen.loads import Load
from paretopack.plan.regions import rules_duration_s

_MOST_PASSES = 128  # beyond that, several passes over the dataset make one super-pass
_METRICS = {f"{name}_p{percentile}": (f"{name}_ns", percentile) for name in ("tpot", "ttft") for percentile in (50, 90)}


def steady_state(table: Table, samples: int, load: Load, *, bursts_count: bool = False) -> SteadyState:
    """`samples` is the number of requests in one pass. In the first release's trees, a burst could be a window."""
    size = samples * max(math.ceil(len(table) // samples / _MOST_PASSES), 1)
    passes = _passes(table, size, load.concurrency)
    if not bursts_count and (latency := describe(table.values("latency_ns"))):
        passes = replace(passes, latency_s=latency.avg / 1e9)
    found = plateaus.detect(passes, rules_duration_s(load))
    if found.window and found.window.duration_s:
        _add_figures(found, found.window, table, passes)
    return found


def _passes(table: Table, size: int, concurrency: int) -> Passes:
    """Requests are listed as they end, so each pass is held only until its last one has come."""
    count, names = len(table) // size, ("issued_ns", "latency_ns", "tpot_ns", "ttft_ns")
    metrics = {name: np.full(count, np.nan) for name in _METRICS}
    passes = Passes(size, metrics, np.zeros(count), np.zeros(count), np.zeros(count), round(concurrency / size))
    waiting: dict[int, list[Values]] = {}
    for index, *columns in table.columns("index", *names):
        rows, numbers = np.array(columns), (index // size).astype(int)
        for number in np.unique(numbers[numbers < count]).tolist():
            waiting.setdefault(number, []).append(rows[:, numbers == number])
            if sum(piece.shape[1] for piece in waiting[number]) == size:
                _sum_up(passes, number, dict(zip(names, np.hstack(waiting.pop(number)), strict=True)))
    return passes


def _sum_up(passes: Passes, number: int, columns: dict[str, Values]) -> None:
    passes.first_issue_s[number] = columns["issued_ns"].min() / 1e9
    passes.last_issue_s[number] = columns["issued_ns"].max() / 1e9
    passes.succeeded[number] = np.isfinite(columns["latency_ns"]).sum()
    for name, (column, percentile) in _METRICS.items():
        if len(values := np.sort(columns[column][np.isfinite(columns[column])])):
            passes.metrics_ms[name][number] = values[percentile * (len(values) - 1) // 100] / 1e6


def _add_figures(found: SteadyState, window: Window, table: Table, passes: Passes) -> None:
    numbers = range(window.super_pass_start, window.super_pass_end + 1)

    def values(name: str) -> Iterator[Values]:
        for index, column in table.columns("index", name):
            yield column[(index >= numbers.start * passes.size) & (index < numbers.stop * passes.size) & (column >= 0)]

    ttft, tpot, latency, tokens = (
        describe(values(name)) for name in ("ttft_ns", "tpot_ns", "latency_ns", "output_tokens")
    )
    assert latency
    assert tokens
    edges_s = np.linspace(
        passes.first_issue_s[numbers[0]], passes.last_issue_s[numbers[-1]], min(len(numbers), series.MOST_BATCHES) + 1
    )
    tps, qps = _rates(table, edges_s)
    found.metrics = metrics = six_figures(float(tps.mean()), float(qps.mean()), ttft, tpot, latency)
    found.tokens_over_issue_span = tokens.total / window.duration_s
    found.e2e_avg_interactivity = tokens.total / latency.total * 1e9

    def interval(centre: float | None, batches: Values) -> list[float]:
        assert centre is not None
        width = series.half_width(batches)
        return [max(centre - width, 0.0), centre + width]

    found.ci95 = {"system_tps": interval(metrics.system_tps, tps)}
    found.ci95["tps_per_user"] = interval(metrics.tps_per_user, 1000 / passes.of("tpot_p90", numbers))
    for name in _METRICS:
        what, percentile = name.split("_")
        found.ci95[f"{name}_ms"] = interval(getattr(metrics, f"{what}_ms")[percentile], passes.of(name, numbers))


def _rates(table: Table, edges_s: Values) -> tuple[Values, Values]:
    """Tokens and requests a second between each two edges. A request counts by the share of its life spent there.

    The window's tokens over its span would flatter: when the span opens with a burst of C requests, or requests
    come in waves, it holds the tokens of C requests that were served after it closed.
    """
    tokens, requests = np.zeros((2, len(edges_s)))
    for issued_ns, latency_ns, output in table.columns("issued_ns", "latency_ns", "output_tokens"):
        ok = np.isfinite(latency_ns)
        for place, edge_s in enumerate(edges_s):
            done = np.clip((edge_s * 1e9 - issued_ns[ok]) / np.maximum(latency_ns[ok], 1), 0, 1)
            tokens[place] += done @ output[ok]
            requests[place] += done.sum()
    return np.diff(tokens) / np.diff(edges_s), np.diff(requests) / np.diff(edges_s)
