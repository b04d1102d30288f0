"""The noise of a score that is no mean, such as mAP, from scoring again with each part of the questions left out."""

from collections.abc import Callable
from statistics import fmean

from paretopack.scorers import Case, NotGraded

_PARTS = 20


def pseudo_marks(cases: list[Case], score_of: Callable[[list[Case]], float | None]) -> list[float] | None:
    """Values whose mean is the score, and whose standard error is the score's. None where a part has no score."""
    if (parts := min(len({case.sample for case in cases}), _PARTS)) < 2:
        return None
    try:
        whole = score_of(cases)
        without = [score_of([case for case in cases if case.sample % parts != part]) for part in range(parts)]
    except NotGraded:
        return None
    if whole is None or len(known := [score for score in without if score is not None]) < parts:
        return None
    return [whole + (parts - 1) * (fmean(known) - score) for score in known]
