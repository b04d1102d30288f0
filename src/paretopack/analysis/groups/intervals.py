"""95% intervals. Each counts questions and not answers, since the repeats of one question are not independent.

Nothing is drawn at random, so `verify` finds the same interval.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

from paretopack.analysis.groups.figures import Interval

_Z = NormalDist().inv_cdf(0.975)
_ADDED = _Z**2  # the observations that Wilson's interval in effect adds


def of_marks(questions: Sequence[Sequence[float]]) -> Interval:
    """Of the mean of all marks, which come by question.

    Where each question is right or wrong, it is Wilson's. Otherwise it is Agresti and Coull's, with the spread that
    the questions' means have. Questions with unequal numbers of marks count as Kish's effective number.
    """
    total = sum(map(len, questions))
    weights, means = [len(marks) / total for marks in questions], [fmean(marks) for marks in questions]
    mean, size = fmean(means, weights), 1 / math.fsum(weight**2 for weight in weights)
    if set(means) <= {0, 1} and len(set(weights)) == 1:
        return _wilson(mean, len(questions))
    squares = math.fsum((size * weight * (one - mean)) ** 2 for weight, one in zip(weights, means, strict=True))
    return _adjusted(mean, squares, size, lowest=0, added=_ADDED)


def of_pairs(differences: Sequence[float]) -> Interval:
    """Of the mean of differences between marks. For right and wrong, this is Bonett and Price's."""
    mean = fmean(differences)
    return _adjusted(mean, math.fsum((one - mean) ** 2 for one in differences), len(differences), lowest=-1, added=2)


def of_difference(first: float, around_first: Interval, second: float, around_second: Interval) -> Interval:
    """Of `first - second`, for different questions. This is Newcombe's."""
    below = math.hypot(first - around_first[0], around_second[1] - second)
    above = math.hypot(around_first[1] - first, second - around_second[0])
    return first - second - below, first - second + above


def jackknife(value: float, without_each: Sequence[float], questions: int, bounds: Interval | None) -> Interval | None:
    """From the values that are found with each block of questions left out in turn.

    Blocks that all agree do not show that no question differs. So a value with `bounds` gets at least the room that
    Wilson's interval gives to a result that is all right or all wrong. Any other then gets no interval.
    """
    from scipy.special import stdtrit  # slow to import

    blocks, mean = len(without_each), fmean(without_each)
    error = math.sqrt((blocks - 1) / blocks * math.fsum((one - mean) ** 2 for one in without_each))
    half = float(stdtrit(blocks - 1, 0.975)) * error
    if bounds is None or not bounds[0] <= value <= bounds[1]:
        return (value - half, value + half) if len(set(without_each)) > 1 else None
    (lowest, highest), unseen = bounds, _ADDED / (questions + _ADDED)
    low, high = value - max(half, unseen * (value - lowest)), value + max(half, unseen * (highest - value))
    return max(low, lowest), min(high, highest)


def _wilson(share: float, size: int) -> Interval:
    centre = (size * share + _ADDED / 2) / (size + _ADDED)
    half = _Z * math.sqrt(size * share * (1 - share) + _ADDED / 4) / (size + _ADDED)
    return 0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half


def _adjusted(mean: float, squares: float, size: float, *, lowest: float, added: float) -> Interval:
    """A normal interval, after observations are added at both ends of the range. So it never has a width of 0."""
    whole = size + added
    centre = (size * mean + added * (lowest + 1) / 2) / whole
    squares += size * (mean - centre) ** 2 + added * ((lowest - centre) ** 2 + (1 - centre) ** 2) / 2
    half = _Z * math.sqrt(squares) / whole
    return max(centre - half, float(lowest)), min(centre + half, 1.0)
