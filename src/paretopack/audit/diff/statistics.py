"""From the runs of two results to intervals and verdicts. It reads no file, so the calibration runs this very code.

A figure is compared as the logarithm of B over A. Two intervals come of it. The plain one holds 95% of the time for
that figure alone, and shows `same`. The joint one holds for all figures at once, by Bonferroni, and raises alarms.
`same` needs no such allowance: the whole is the same only where every figure is.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy import special

ALPHA = 0.05
MOST_REPEATS = 30
_MOST_BORROWED_DF = 6
_SURE = float(special.ndtri(0.8))  # advice on repeats aims to settle it four times in five
Interval = tuple[float, float]


class Verdict(StrEnum):
    BETTER = "better"
    SAME = "same"
    WORSE = "worse"
    UNCLEAR = "unclear"


@dataclass(frozen=True)
class Noise:
    variance: float
    df: float = math.inf

    def __add__(self, other: "Noise") -> "Noise":
        """With Satterthwaite's degrees of freedom."""
        total, doubt = self.variance + other.variance, self.variance**2 / self.df + other.variance**2 / other.df
        return Noise(total, total**2 / doubt if doubt else math.inf)

    def half_width(self, alpha: float) -> float:
        return float(special.stdtrit(min(self.df, 1e6), 1 - alpha / 2)) * math.sqrt(self.variance)


@dataclass(frozen=True)
class Change:
    """Of one figure at one point."""

    value: float
    noise: Noise
    is_logarithm: bool = True  # or else a plain share of A
    # Two variances that the runs cannot show, and that an alarm must still outdo. Repeats remove only the first.
    of_runs: float = 0.0
    of_sessions: float = 0.0
    is_guess: bool = False  # the noise was not measured, so it cannot show `same`
    runs: float = 0.0  # on each side, as a harmonic mean. 0 where more runs would not help

    def share(self, value: float) -> float:
        return math.expm1(min(value, 700)) if self.is_logarithm else max(value, -1.0)

    def around(self, half_width: float) -> Interval:
        return self.share(self.value - half_width), self.share(self.value + half_width)


@dataclass(frozen=True)
class Judged:
    verdict: Verdict
    change: float
    interval: Interval | None
    joint_interval: Interval
    leans_worse: bool  # it would be `worse`, were it the only figure
    repeats_needed: int | None


def between_runs(points: Sequence[tuple[Sequence[float], Sequence[float]]], session: float = 0.0) -> list[Change]:
    """Of one figure. Each point has A's values and B's, and at least three in all.

    Three runs a side say little of their spread, so a point borrows some certainty from the typical other point.
    It never borrows a smaller spread than its own. `session` is how far all of a result's runs may be off together.
    """
    logs = [(np.log(a), np.log(b)) for a, b in points]
    own = [_pooled(a, b) for a, b in logs]
    # Each divided by the median of its own distribution, so that the median of them estimates the variance.
    centred = np.array([one.variance * one.df / special.chdtri(one.df, 0.5) for one in own])
    all_df, changes = sum(one.df for one in own), []
    for place, ((a, b), spread) in enumerate(zip(logs, own, strict=True)):
        variance, lent = spread.variance, min((all_df - spread.df) / 2, _MOST_BORROWED_DF)
        if lent:
            typical = float(np.median(np.delete(centred, place)))
            variance = max(variance, (spread.df * variance + lent * typical) / (spread.df + lent))
        weight = 1 / len(a) + 1 / len(b)
        noise = Noise(variance * weight, spread.df + lent)
        if len(a) != len(b) and min(len(a), len(b)) > 1:  # pooling misleads where the side with fewer varies more
            apart = _of_mean(a) + _of_mean(b)
            noise = max(noise, apart, key=lambda one: one.half_width(ALPHA))
        changes.append(Change(float(b.mean() - a.mean()), noise, of_sessions=2 * session**2, runs=2 / weight))
    return changes


def _pooled(a: np.ndarray, b: np.ndarray) -> Noise:
    df = len(a) + len(b) - 2
    return Noise(float(a.var() * len(a) + b.var() * len(b)) / df, df)


def _of_mean(values: np.ndarray) -> Noise:
    return Noise(float(values.var(ddof=1)) / len(values), len(values) - 1)


def within_run(batches: Sequence[float] | np.ndarray) -> Noise:
    """Of a run's figure, from its values in consecutive parts. Neighbours that are alike count for less."""
    values = np.asarray(batches) / np.mean(batches) - 1
    alike = float(values[1:] @ values[:-1] / (values @ values)) if values.any() else 0.0
    alike = min(max(alike + 1 / len(values), 0.0), 0.7)  # a short series understates it
    plain = _of_mean(values)
    return Noise(plain.variance * (1 + alike) / (1 - alike), plain.df)


def single_runs(a: float, b: float, noise: Noise, run_to_run: float, *, is_guess: bool = False) -> Change:
    """`run_to_run` is how much runs are taken to vary beyond `noise`, which one run a side cannot show."""
    return Change(math.log(b / a), noise, of_runs=2 * run_to_run**2, is_guess=is_guess, runs=1)


def paired(a: Sequence[float], b: Sequence[float]) -> Change:
    """Marks from 0 to 1 for the same questions, of which A got some right.

    The variance is McNemar's, with one more question that changed, so that agreement on a few proves little.
    """
    moved, base = np.subtract(b, a), float(np.sum(a))
    return Change(float(moved.sum()) / base, Noise((float(moved @ moved) + 1) / base**2), is_logarithm=False)


def paired_parts(a: Sequence[float], b: Sequence[float]) -> Change:
    """The jackknife's values for the same parts of the questions. Their number is the degrees of freedom, plus one."""
    moved, base = np.subtract(b, a), float(np.mean(a))
    noise = Noise(float(moved.var(ddof=1)) / len(moved) / base**2, len(moved) - 1)
    return Change(float(moved.mean()) / base, noise, is_logarithm=False)


def unpaired(a: float, a_count: int, b: float, b_count: int) -> Change:
    """Two shares, of which A's is above 0. No score from 0 to 1 varies more than this."""
    both = (a * a_count + b * b_count + 1) / (a_count + b_count + 2)
    return Change(b / a - 1, Noise(both * (1 - both) * (1 / a_count + 1 / b_count) / a**2), is_logarithm=False)


def judge(change: Change, higher_is_better: bool, margin: float, figures: int) -> Judged:
    """`figures` is how many are judged together."""
    size, wide = change.share(change.value), change.noise + Noise(change.of_runs + change.of_sessions)
    interval, joint = change.around(change.noise.half_width(ALPHA)), change.around(wide.half_width(ALPHA / figures))
    is_worse, matters = (size < 0) == higher_is_better, abs(size) > margin
    if matters and _excludes_zero(joint):
        verdict = Verdict.WORSE if is_worse else Verdict.BETTER
    else:
        verdict = Verdict.SAME if _within(interval, margin) and not change.is_guess else Verdict.UNCLEAR
    leans = is_worse and matters and _excludes_zero(change.around(wide.half_width(ALPHA)))
    needed = _repeats_needed(change, margin, figures) if verdict is Verdict.UNCLEAR else None
    return Judged(verdict, size, None if change.is_guess else interval, joint, leans, needed)


def _excludes_zero(interval: Interval) -> bool:
    return interval[0] > 0 or interval[1] < 0


def _within(interval: Interval, margin: float) -> bool:
    return -margin <= interval[0] and interval[1] <= margin


def _repeats_needed(change: Change, margin: float, figures: int) -> int | None:
    """On each side, if the change and the spread stay as they were seen."""
    if not change.runs:
        return None
    matters = abs(change.share(change.value)) > margin
    for runs in range(max(math.floor(change.runs) + 1, 2), MOST_REPEATS + 1):
        noise = Noise((change.noise.variance + change.of_runs) * change.runs / runs, 2 * runs - 2)
        reach = (noise + Noise(change.of_sessions)).half_width(ALPHA / figures) if matters else noise.half_width(ALPHA)
        interval = change.around(reach + _SURE * math.sqrt(noise.variance))
        if _excludes_zero(interval) if matters else _within(interval, margin):
            return runs
    return None


def overall(rows: Sequence[Judged]) -> Verdict:
    """One figure that is worse outweighs any that are better."""
    found = {row.verdict for row in rows}
    if Verdict.WORSE in found:
        return Verdict.WORSE
    if Verdict.BETTER in found and not any(row.leans_worse for row in rows):
        return Verdict.BETTER
    return Verdict.SAME if found == {Verdict.SAME} else Verdict.UNCLEAR
