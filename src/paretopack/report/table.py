"""Tables of points, as text."""

from collections.abc import Mapping, Sequence

from paretopack.analysis.figures import Score
from paretopack.loadgen.loads import Load
from paretopack.plan.spec import Role
from paretopack.submission.findings import Finding
from paretopack.submission.summary import Limits, PointSummary, SearchSummary

_FIGURES = ("Tokens/s", "Tokens/s per user", "TTFT P90 (ms)", "TPOT P90 (ms)")
COLUMNS = ("Concurrency", "Region", *_FIGURES, "Requests", "Failed", "Accuracy")


STEADY_MARK = "*"
STEADY_LEGEND = (
    f"{STEADY_MARK} This row's rates and percentiles are of the steady window. The others' are of the whole run."
)


def legend(points: Sequence[PointSummary]) -> str:
    return STEADY_LEGEND if any(point.basis == "steady_state" for point in points) else ""


def figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 1000 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def load(concurrency: int | None, rate: float | None) -> str:
    return f"{rate:g}/s" if rate else f"{concurrency:,}" if concurrency else "-"


def point_load(point: PointSummary) -> str:
    name = _uneven(load(point.concurrency, point.rate), point.speed or None, point.gap_cv or None)
    return f"{name} (repeat {point.repeat})" if point.repeat else name


def planned_load(planned: Load) -> str:
    return _uneven(load(planned.held, planned.rate), planned.speed, planned.gap_cv)


def _uneven(steady: str, speed: float | None, gap_cv: float | None) -> str:
    return f"x{speed:g}" if speed else f"{steady} CV {gap_cv:g}" if gap_cv else steady


def slo_columns(percentile: int) -> list[str]:
    latencies = [f"{name} P{percentile} (ms)" for name in ("TTFT", "TPOT", "Latency")]
    return ["Load", "Requests/s", *latencies, "Goodput (requests/s)", "Good", "SLO"]


def slo_row(point: PointSummary, percentile: int) -> list[str]:
    total, goodput = point.total or point, point.goodput
    return [
        point_load(point) + " (trial)" * (point.role is Role.TRIAL),
        figure(total.qps),
        *(figure(times[f"p{percentile}"]) for times in (total.ttft_ms, total.tpot_ms, total.latency_ms)),
        *([figure(goodput.qps), f"{goodput.share:.1%}", slo_outcome(point)] if goodput else "---"),
    ]


def slo_outcome(point: PointSummary) -> str:
    if not point.goodput:
        return "-"
    return "met" if point.goodput.met else "missed, after waiting" if point.waiting else "missed"


def slo_in_words(slo: Limits) -> str:
    limits = {"TTFT": slo.ttft_s, "TPOT": slo.tpot_s, "latency": slo.latency_s}
    return f"P{slo.percentile:g} " + " and ".join(f"{name} within {s:g} s" for name, s in limits.items() if s)


def search_in_words(search: SearchSummary) -> str:
    over, best, missed = search.over, search.best, search.missed
    unit, unended = " requests/s" * (over == "rate"), " The search did not end." * (not search.complete)
    if best is None:
        return f"No {over} that was tried meets the SLO, down to {missed or 0:g}{unit}.{unended}"
    above = f"{missed:g} does not" if missed else "none higher was tried"
    return f"The highest {over} that meets the SLO is {best:g}{unit}; {above}.{unended}"


def place(role: Role, region: str | None, kind: str = "rate") -> str:
    return {Role.CURVE: region or "-", Role.EXTRA: kind}.get(role, role)


def row(point: PointSummary) -> list[str]:
    return [
        point_load(point),
        place(point.role, point.region, point.kind),
        figure(point.system_tps) + STEADY_MARK * (point.basis == "steady_state"),
        # Every Offline request waits its turn, so its latencies say nothing.
        *(
            figure(None if point.kind == "offline" else value)
            for value in (point.tps_per_user, point.ttft_ms.get("p90"), point.tpot_ms.get("p90"))
        ),
        f"{point.requests.issued:,}",
        f"{point.requests.failed:,}",
        scores(point.accuracy) or "-",
    ]


def gaps(points: Sequence[PointSummary]) -> list[str]:
    """A line for each score that has outputs with no answer, or outputs that were cut off."""
    return [
        f"Outputs on {entry.dataset} at {point_load(point)}: {entry.gaps}."
        for point in points
        for entry in point.accuracy
        if entry.no_answer or entry.cut_off
    ]


def scores(entries: list[Score]) -> str:
    return "; ".join(f"{entry.dataset}: " * (len(entries) > 1) + score(entry) for entry in entries)


def score(entry: Score) -> str:
    """Ours are fractions. Another's is shown on its own scale."""
    if entry.not_graded:
        return "not graded"
    if entry.scorer and entry.score is not None:
        # Under the heading Accuracy, another figure must not pass for the scorer's own metric of that name.
        same = (name for name, value in entry.metrics.items() if value == entry.score)
        return f"{entry.score:.1%}" + (f" ({next(same, 'score')})" if "accuracy" in entry.metrics else "")
    values: Mapping[str, float | None] = entry.metrics or {"": entry.score}
    return ", ".join(f"{name} {'-' if value is None else f'{value:.4g}'}".strip() for name, value in values.items())


def where(finding: Finding) -> str:
    return f"concurrency {', '.join(map(str, finding.points))}" if finding.points else ""
