"""How much a point's repeats vary."""

import statistics

from paretopack.report import table
from paretopack.submission.summary import PointSummary, Summary

HEADING = "Repeats: the mean, and the standard deviation between runs. The curve shows each point's first run."


def columns(summary: Summary) -> list[str]:
    if summary.sample:
        return ["Load", "Runs", "Samples/s", "Latency P50 (ms)", "Latency P90 (ms)"]
    return ["Load", "Runs", "Tokens/s", "Tokens/s per user", "TTFT P90 (ms)"]


def rows(summary: Summary) -> list[list[str]]:
    found = []
    for point in summary.points:
        runs = [point, *(one for one in summary.repeats or [] if one.repeat_of == point.id)]
        if runs[1:]:
            load = "Offline" if point.kind == "offline" else table.point_load(point)
            figures = zip(*(_figures(run, summary.agentic) for run in runs), strict=True)
            found.append([load, str(len(runs)), *map(_spread, figures)])
    return found


def _figures(run: PointSummary, agentic: bool) -> list[float | None]:
    if run.kind == "offline":
        return [run.throughput, None, None]
    if run.samples:
        return [run.throughput, run.latency_ms.get("p50"), run.latency_ms.get("p90")]
    return [run.system_tps, run.e2e_avg_interactivity if agentic else run.tps_per_user, run.ttft_ms.get("p90")]


def _spread(values: tuple[float | None, ...]) -> str:
    if len(known := [value for value in values if value and value > 0]) < len(values):
        return "-"
    return f"{table.figure(mean := statistics.fmean(known))} +/- {statistics.stdev(known) / mean:.1%}"
