"""A trace's goodput, beside that of steady load with the same lengths."""

from msgspec import UNSET, UnsetType

from paretopack.analysis.traffic import Carried, Traffic
from paretopack.datasets.facts import TraceFacts
from paretopack.submission.summary import PointSummary


def traffic_of(trace: TraceFacts | None, points: list[PointSummary]) -> Traffic | UnsetType:
    """`points` include a search's trials."""
    replays = sorted((point for point in points if point.speed), key=lambda point: point.speed or 0)
    if not (trace and replays):
        return UNSET
    meeting = [one for one in _carried([p for p in points if not (p.speed or p.gap_cv)]) if one.met]
    steady, carried = max(meeting, key=lambda one: one.system_tps, default=None), _carried(replays)
    for one in carried:
        one.share_of_steady = one.system_tps / steady.system_tps if steady and steady.system_tps else None
    return Traffic(
        trace.requests,
        trace.from_s,
        trace.span_s,
        trace.input_tokens,
        trace.output_tokens,
        trace.prefix_reuse,
        steady,
        carried,
    )


def _carried(points: list[PointSummary]) -> list[Carried]:
    return [Carried(point.id, good.met, good.qps, good.system_tps or 0) for point in points if (good := point.goodput)]
