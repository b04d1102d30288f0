"""A trace's replays beside the steady points, and the bursts in which the SLO broke, in words and tables."""

from collections.abc import Iterator

from paretopack.base.text import count, duration
from paretopack.report import table
from paretopack.submission.summary import PointSummary, Summary

COLUMNS = (
    "Load",
    "Sent (requests/s)",
    "Goodput (requests/s)",
    "Goodput (tokens/s)",
    "Of steady",
    "SLO",
    "Cached",
    "Late P99 (ms)",
)
BURST_COLUMNS = ("Load", "From", "To", "Requests/s", "Peak over the mean", "Requests", "Missed")


def uneven(summary: Summary) -> list[PointSummary]:
    """One run may serve both a point and a search's trial, and is listed once."""
    points = {point.run or point.id: point for point in reversed(summary.every_point) if point.arrivals}.values()
    return sorted(points, key=lambda point: (point.speed or 0, point.rate or 0))


def sentences(summary: Summary) -> Iterator[str]:
    if not (traffic := summary.traffic):
        return
    means = [f"{tokens / max(traffic.requests, 1):,.0f}" for tokens in (traffic.input_tokens, traffic.output_tokens)]
    lengths = f"{means[0]} tokens in" + (f" and {means[1]} out" if traffic.output_tokens else "")
    reuse = f" {traffic.prefix_reuse:.1%} of the input repeats an earlier prefix." if traffic.prefix_reuse else ""
    size = f"{count(traffic.requests, 'request')} in {duration(traffic.span_s)}"
    yield f"The trace has {size}, with on average {lengths}.{reuse}"
    if not traffic.replays:
        yield "The config has no `slo`, so there is no goodput to compare."
        return
    by_id, steady = {point.id: point for point in summary.every_point}, traffic.steady
    if best := max((one for one in traffic.replays if one.met), key=lambda one: one.system_tps, default=None):
        share = f", which is {best.share_of_steady:.0%} of the best steady goodput" if best.share_of_steady else ""
        yield f"Within the SLO it reached {table.figure(best.system_tps)} tokens/s, at {_name(by_id, best.id)}{share}."
        if best is traffic.replays[-1]:
            yield "No higher speed was tried, so the system may carry more."
    else:
        yield "No speed that was tried meets the SLO."
    if not steady:
        yield "No steady point meets the SLO, or none was measured, so there is nothing to compare with."
    elif all(point.goodput.met for point in summary.every_point if point.goodput and not point.arrivals):
        yield "Every steady point meets the SLO, so the best steady goodput may be higher."


def _name(by_id: dict[str, PointSummary], name: str) -> str:
    return table.point_load(by_id[name]) if name in by_id else name


def rows(summary: Summary) -> list[list[str]]:
    if not (traffic := summary.traffic):
        return []
    shares = {one.id: one.share_of_steady for one in traffic.replays}
    steady = [point for point in summary.every_point if traffic.steady and point.id == traffic.steady.id]
    found = []
    for point in (*steady, *(point for point in uneven(summary) if point.speed)):
        good, came, share = point.goodput, point.arrivals, shares.get(point.id) if point.speed else 1.0
        found.append(
            [
                table.point_load(point) if point.speed else f"steady, at {table.point_load(point)}",
                table.figure(came.qps if came else point.rate),
                *([table.figure(good.qps), table.figure(good.system_tps)] if good else "--"),
                "-" if share is None else f"{share:.0%}",
                table.slo_outcome(point),
                f"{came.cached_share:.1%}" if came and came.cached_share is not None else "-",
                table.figure(came.late_ms.get("p99") if came else None),
            ]
        )
    return found


def burst_rows(summary: Summary, point: PointSummary, most: int | None = None) -> list[list[str]]:
    """Times count from the first request of the file, as a window does."""
    if not (came := point.arrivals):
        return []
    start_s, worst = offset_s(summary, point), sorted(came.bursts, key=lambda burst: -burst.missed)[:most]
    return [
        [
            table.point_load(point),
            *(f"{start_s + at_s:,.3f}".rstrip("0").rstrip(".") + " s" for at_s in (burst.from_s, burst.to_s)),
            table.figure(burst.qps),
            f"{burst.peak:.1f}",
            f"{burst.requests:,}",
            f"{burst.missed:,}",
        ]
        for burst in came.bursts
        if burst in worst
    ]


def offset_s(summary: Summary, point: PointSummary) -> float:
    return summary.traffic.from_s if summary.traffic and point.speed else 0.0


def first_to_break(summary: Summary) -> PointSummary | None:
    """The lightest load that misses the SLO, or else the heaviest with a burst that does."""
    broken = [point for point in uneven(summary) if point.arrivals and point.arrivals.bursts]
    return next((point for point in broken if point.goodput and not point.goodput.met), broken[-1] if broken else None)


def burst_heading(point: PointSummary, shown: int) -> str:
    total = len(point.arrivals.bursts) + point.arrivals.other_bursts if point.arrivals else 0
    if not total:
        return f"At {table.point_load(point)}, the SLO held throughout."
    worst = f" These {shown} had the most misses." if shown < total else ""
    clock = " Times are the trace's own, and rates are as sent." if point.speed else ""
    return f"At {table.point_load(point)}, the SLO broke in {count(total, 'burst')}.{worst}{clock}"
