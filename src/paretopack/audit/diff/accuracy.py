"""The rows of accuracy: question by question where both results hold their answers, and else by the scores."""

import statistics as plain
from collections.abc import Iterator

from paretopack.analysis.figures import Score
from paretopack.audit.diff import statistics
from paretopack.audit.diff.model import Row
from paretopack.audit.diff.sides import Measured, Pending, are_same_runs, label
from paretopack.audit.diff.statistics import Change, Noise
from paretopack.config.datasets import INLINE
from paretopack.submission.summary import PointSummary

Scored = tuple[PointSummary, Score]


def rows(a: Measured, b: Measured, notes: list[str]) -> Iterator[Pending]:
    """Where a dataset was asked at no shared point, each result's last point with it stands in."""
    ours, theirs = _scored(a), _scored(b)
    for dataset in {**ours, **theirs}:
        if dataset not in ours or dataset not in theirs:
            notes.append(f"Only {'A' if dataset in ours else 'B'} has accuracy on {dataset}, so it is not compared.")
            continue
        first, second = ours[dataset], theirs[dataset]
        shared = [(first[name], second[name]) for name in first if name in second]
        for pair in shared or [([*first.values()][-1], [*second.values()][-1])]:
            yield _row(a, b, *pair)


def _scored(side: Measured) -> dict[str, dict[str, Scored]]:
    found: dict[str, dict[str, Scored]] = {}
    for point in side.result.summary.points:
        for score in point.accuracy:
            found.setdefault(score.dataset, {})[point.id] = point, score
    return found


def _row(a: Measured, b: Measured, ours: Scored, theirs: Scored) -> Pending:
    (point, score), (other, its_score) = ours, theirs
    where = " / ".join(dict.fromkeys(map(label, (point, other))))
    row = Row(point_id=point.id, point=where, figure="accuracy", unit=score.dataset, a=score.score, b=its_score.score)
    if score.scorer and its_score.scorer and score.scorer != its_score.scorer:
        row.note = "the scorers differ"
        return Pending(row)
    if score.judge and its_score.judge and score.judge.rules_sha256 != its_score.judge.rules_sha256:
        row.note = "the judges differ"
        return Pending(row)
    if score.not_graded or its_score.not_graded:
        row.note = "it was not graded"
        return Pending(row)
    if are_same_runs([point], [other]) and (score.score, score.metrics) == (its_score.score, its_score.metrics):
        row.note = "the same runs"
        return Pending(row, True, Change(0.0, Noise(0.0)))
    first = None if score.dataset == INLINE else a.evidence.marks(point, score.dataset)
    second = first and b.evidence.marks(other, score.dataset)
    if first and second and first.questions == second.questions:
        row.a, row.b, row.noise = plain.fmean(first.values), plain.fmean(second.values), "paired questions"
        if first.are_parts and row.a:
            row.note = f"scored again without each of {len(first.values)} parts of the questions"
            return Pending(row, True, statistics.paired_parts(first.values, second.values))
        moved = [after - before for before, after in zip(first.values, second.values, strict=True)]
        row.note = (
            f"of {len(moved):,} questions, {sum(n < 0 for n in moved):,} lost and {sum(n > 0 for n in moved):,} won"
        )
        row.note += "; the mean of their marks" * bool(score.metrics)
        return _from_zero(row) if not row.a else Pending(row, True, statistics.paired(first.values, second.values))
    if (first and second) or score.samples != its_score.samples:
        row.note = "the questions or the scorer's options differ"
        return Pending(row)
    if score.samples > 0 and row.a is not None and row.b is not None and _are_shares(row.a, row.b):
        row.noise = "unpaired questions"
        change = statistics.unpaired(row.a, score.samples, row.b, score.samples) if row.a else None
        return Pending(row, True, change) if change else _from_zero(row)
    row.note = "its noise is not known"
    if row.a is None and (metric := next((name for name in score.metrics if name in its_score.metrics), None)):
        row.unit, row.a, row.b = f"{score.dataset}, {metric}", score.metrics[metric], its_score.metrics[metric]
    return Pending(row)


def _are_shares(*values: float) -> bool:
    return all(0 <= value <= 1 for value in values)


def _from_zero(row: Row) -> Pending:
    row.note = "; ".join(filter(None, [row.note, "A scores 0, so no change is a share of it"]))
    return Pending(row)
