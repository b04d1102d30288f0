"""Adds to a point's scores their intervals, groups and gaps."""

from paretopack.analysis.figures import Score
from paretopack.analysis.groups.figures import ScoreGroup
from paretopack.analysis.groups.gaps import gap_between
from paretopack.analysis.groups.marked import Marked


def break_down(scores: list[Score], graded: list[Marked]) -> None:
    """Only those of `graded` datasets that have groups, ids, a judge or `twin_of`."""
    marked = {one.dataset.name: one for one in graded}
    for score in scores:
        if not (one := marked.get(score.dataset)):
            continue
        dataset = one.dataset
        if dataset.group_by or dataset.judge or dataset.twin_of or dataset.id:
            score.interval_of, score.interval = one.metric, one.estimate(one.everything)[1]
        if dataset.group_by:
            score.groups = [_group(one, c, *group) for c in dataset.group_by for group in one.groups(c).items()]
        if dataset.twin_of in marked:
            score.gap = gap_between(marked[dataset.twin_of], one)


def _group(marked: Marked, column: str, value: str, places: list[int]) -> ScoreGroup:
    unanswered = sum(marked.cases[place].output is None for place in places)
    return ScoreGroup(column, value, marked.samples(places), unanswered, *marked.estimate(places))
