"""Groups, gaps and judges as tables, for the terminal and the page."""

from collections.abc import Iterator
from dataclasses import dataclass

from paretopack.analysis.figures import Judged, Score
from paretopack.analysis.groups.figures import Difference, Gap, Interval, Pace, Tasks
from paretopack.report import table
from paretopack.submission.summary import PointSummary, Summary

LEFT = ("Group", "Against")
_ALL = "all"
_AGAINST = {"pairs": "the same ids", "group": "the same group", "all": "the whole set"}


@dataclass(frozen=True)
class Breakdown:
    """Of one point."""

    subject: str
    point: str
    columns: tuple[str, ...]
    rows: list[list[str]]
    note: str


def breakdowns(summary: Summary) -> list[list[Breakdown]]:
    """For each subject, the points that have it."""
    found: dict[str, list[Breakdown]] = {}
    for point in summary.points:
        for one in _of_point(summary, point):
            found.setdefault(one.subject, []).append(one)
    return list(found.values())


def _of_point(summary: Summary, point: PointSummary) -> Iterator[Breakdown]:
    where = "Offline" if point.kind == "offline" else table.point_load(point)
    where = f"concurrency {where}" if point.kind == "concurrency" else where
    where += " (simulated)" if summary.simulated else ""
    for tasks in point.groups or []:
        yield (_latencies if summary.sample else _tasks)(summary.dataset, where, tasks)
    for score in point.accuracy:
        if score.interval_of:
            yield _scores(where, score)
        if score.gap:
            yield _gaps(where, score, score.gap)


def _tasks(dataset: str, where: str, tasks: Tasks) -> Breakdown:
    def pace(one: Pace) -> list[str]:
        return [table.figure(value) for value in (one.ttft_ms, one.tokens_per_s, one.latency_ms)]

    columns = ("Group", "Requests", "Failed", "Output tokens", "TTFT (ms)", "Tokens/s", "Latency (ms)")
    rows = [
        [one.value or "(none)", f"{one.requests:,}", f"{one.failed:,}", table.figure(one.output_tokens), *pace(one)]
        for one in tasks.values
    ]
    rows.append(["Geometric mean", "", "", "", *pace(tasks.geometric_mean)])
    note = "Each figure is a mean over the group's prompts. Tokens/s is of one request, after its first token."
    return Breakdown(f"Speed on {dataset} by {tasks.column}", where, columns, rows, note)


def _latencies(dataset: str, where: str, tasks: Tasks) -> Breakdown:
    """Where there are no tokens."""
    rows = [
        [one.value or "(none)", f"{one.requests:,}", f"{one.failed:,}", table.figure(one.latency_ms)]
        for one in tasks.values
    ]
    rows.append(["Geometric mean", "", "", table.figure(tasks.geometric_mean.latency_ms)])
    columns, note = ("Group", "Requests", "Failed", "Latency (ms)"), "Each latency is a mean over the group's rows."
    return Breakdown(f"Speed on {dataset} by {tasks.column}", where, columns, rows, note)


def _scores(where: str, score: Score) -> Breakdown:
    def row(name: str, samples: int, failed: int, value: float | None, interval: Interval | None) -> list[str]:
        return [name, f"{samples:,}", f"{failed:,}", _value(score, value), _interval(score, interval)]

    whole = score.value(metric := str(score.interval_of))
    rows = [row(_ALL, score.samples, score.unanswered or 0, whole, score.interval or None)]
    rows += [
        row(_name(one.column, one.value), one.samples, one.unanswered, one.score, one.interval)
        for one in score.groups or []
    ]
    columns = ("Group", "Questions", "Failed requests", "Score" if metric == "score" else metric, "95% interval")
    return Breakdown(f"Score on {score.dataset}", where, columns, rows, _judge(score.judge) if score.judge else "")


def _gaps(where: str, score: Score, gap: Gap) -> Breakdown:
    def row(name: str, one: Difference) -> list[str]:
        scores = [_value(score, one.plain), _value(score, one.twin), _value(score, one.gap, "+")]
        return [name, _AGAINST[one.against], f"{one.twin_samples:,}", *scores, _interval(score, one.interval, "+")]

    columns = ("Group", "Against", "Questions", "Plain", "Twin", "Gap", "95% interval")
    rows = [row(_ALL, gap), *(row(_name(one.column, one.value), one) for one in gap.groups)]
    note = f"The gap is the score on {gap.twin_of} less that on {score.dataset}."
    if gap.unpaired:
        note += f" It leaves out {gap.unpaired:,} of the twin's questions, whose ids {gap.twin_of} lacks."
    return Breakdown(f"Gap from {gap.twin_of} to {score.dataset}", where, columns, rows, note)


def _judge(judge: Judged) -> str:
    ungraded = f", and gave no verdict on {judge.ungraded:,}, which count as failing" if judge.ungraded else ""
    return (
        f"The {'SIMULATED ' if judge.simulated else ''}judge {judge.model} passed {judge.passed:,} and failed "
        f"{judge.failed:,} of the answers{ungraded}. The interval leaves out the judge's own errors."
    )


def _name(column: str, value: str) -> str:
    return f"{column}: {value or '(none)'}"


def _value(score: Score, value: float | None, sign: str = "") -> str:
    if value is None:
        return "-"
    if score.interval_of != "score":
        return f"{value:{sign}.4g}"
    return f"{100 * value:+.1f} pt" if sign else f"{value:.1%}"


def _interval(score: Score, interval: Interval | None, sign: str = "") -> str:
    return " to ".join(_value(score, end, sign) for end in interval) if interval else "-"
