"""A result without tokens, as text: its curve of samples a second against latency, and its scenarios."""

from collections.abc import Iterator, Sequence

from msgspec import UNSET

from paretopack.loadgen.terms.model import money
from paretopack.report import spend, table
from paretopack.submission.summary import PointSummary, Summary

SCENARIO_NAMES = {"single_stream": "SingleStream", "server": "Server", "offline": "Offline"}
_PERCENTILES = ("p50", "p90", "p99")


def are_samples(points: Sequence[PointSummary]) -> bool:
    return any(point.samples_per_s is not UNSET for point in points)


def rate(value: float | None) -> str:
    """A video may take minutes."""
    return f"{value:.3g}" if value and value < 1 else table.figure(value)


def curve_table(points: Sequence[PointSummary]) -> tuple[list[str], list[list[str]]]:
    columns, rows = _speeds(points)
    for cells, point in zip(rows, points, strict=True):
        cells += [f"{point.requests.issued:,}", f"{point.requests.failed:,}", table.scores(point.accuracy) or "-"]
    return [*columns, "Requests", "Failed", "Accuracy"], rows


def _speeds(points: Sequence[PointSummary]) -> tuple[list[str], list[list[str]]]:
    """Every Offline request waits its turn, so its latencies say nothing."""
    audio = ["Audio s/s"] if any(point.audio_s_per_s for point in points) else []
    rows = [
        [
            "Offline" if point.kind == "offline" else table.point_load(point),
            rate(point.throughput),
            *(rate(point.audio_s_per_s or None) for _ in audio),
            *(table.figure(None if point.kind == "offline" else point.latency_ms.get(p)) for p in _PERCENTILES),
        ]
        for point in points
    ]
    return ["Load", "Samples/s", *audio, *(f"Latency {p.upper()} (ms)" for p in _PERCENTILES)], rows


def scenario_points(summary: Summary) -> dict[str, PointSummary]:
    by_id = {point.id: point for point in summary.every_point}
    found = {name: getattr(summary.scenarios, key, None) for key, name in SCENARIO_NAMES.items()}
    return {name: by_id[one.point_id] for name, one in found.items() if one and one.point_id in by_id}


def scenario_table(summary: Summary) -> tuple[list[str], list[list[str]]]:
    points = scenario_points(summary)
    columns, rows = _speeds(list(points.values()))
    if summary.cost:
        columns.append("Per million samples")
        for cells, point in zip(rows, points.values(), strict=True):
            amount = spend.cost_per_million(summary, point)
            cells.append("-" if amount is None else money(amount, summary.cost.currency))
    return ["Scenario", *columns], [[name, *cells] for name, cells in zip(points, rows, strict=True)]


def remarks(summary: Summary) -> Iterator[str]:
    yield f"A sample is one {summary.sample}."
    if (server := scenario_points(summary).get("Server")) and server.rate and (server.qps or 0) > 1.05 * server.rate:
        yield (
            f"By chance, Server's requests came at {rate(server.qps)} a second, and not {rate(server.rate)}. "
            "So its throughput reads high, and its cost low. Raise min_duration_s."
        )
    for point in (point for point in summary.points if point.polling):
        yield f"At {'Offline' if point.kind == 'offline' else table.point_load(point)}, {point.polling}."
