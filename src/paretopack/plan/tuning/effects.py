"""What each value of each variable did, by the trials alone."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from paretopack.plan.tuning.area import Floats
from paretopack.plan.tuning.choice import area_of
from paretopack.plan.tuning.knowledge import Knowledge
from paretopack.plan.tuning.problem import Choice, History, Outcome, Problem, Promise

Values = Mapping[str, Mapping[str, str]]  # each setting's listed values, by its name
_WIDEST_GAP = 2  # between two concurrencies, as a ratio


@dataclass(frozen=True, kw_only=True)
class Effect:
    variable: str
    value: str
    trials: int
    failed: int  # trials and screens that broke, missed the SLO, or gave wrong or short answers
    points: int  # on the curve
    area_share: float | None  # of the frontier of all usable trials, by those with this value
    against: str | None = None  # the value with which it is compared
    pairs: int = 0  # how many comparisons the changes rest on
    tps_change: float | None = None  # per accelerator, as a share
    tps_per_user_change: float | None = None


def effects(problem: Problem, history: History, choice: Choice, values: Values) -> list[Effect]:
    """A value is held against the first that was measured, in settings that differ in nothing else."""
    known, found = Knowledge(problem, history), []
    lines: dict[str, list[Promise]] = defaultdict(list)
    sound = [promise for promise in known.measured if promise.candidate.setting not in known.wrong]
    for promise in sorted(sound, key=lambda promise: promise.candidate.concurrency):
        lines[promise.candidate.setting.name].append(promise)
    tried = Counter(r.candidate.setting.name for r in known.results if not r.step.is_screen)
    failed = Counter(
        r.candidate.setting.name for r in known.results if r.outcome not in (Outcome.OK, Outcome.CUT_SHORT)
    )
    for variable in dict.fromkeys(name for own in values.values() for name in own):
        having: dict[str, set[str]] = defaultdict(set)
        for setting, own in values.items():
            having[own[variable]].add(setting)
        first = next((value for value, settings in having.items() if settings & lines.keys()), None)
        for value, settings in having.items() if len(having) > 1 else ():
            usable = [promise for promise in known.usable if promise.candidate.setting.name in settings]
            changes = [
                change
                for one in (lines.keys() & settings if first not in (None, value) else ())
                for other in lines
                if values[other] == {**values[one], variable: first}
                for change in _changes(lines[one], lines[other])
            ]
            speed, tps = (
                float(np.expm1(statistics.median(c[n] for c in changes))) if changes else None for n in (0, 1)
            )
            found.append(
                Effect(
                    variable=variable,
                    value=value,
                    trials=sum(tried[setting] for setting in settings),
                    failed=sum(failed[setting] for setting in settings),
                    points=sum(point.candidate.setting.name in settings for point in choice.points),
                    area_share=area_of(usable) / area_of(known.usable) if usable else None,
                    against=first if changes else None,
                    pairs=len(changes),
                    tps_change=tps,
                    tps_per_user_change=speed,
                )
            )
    return found


def _changes(line: list[Promise], other: list[Promise]) -> list[Floats]:
    """As logarithms, at each concurrency that one has tried and the other has tried or closely straddles."""
    ours, theirs = (
        np.log([(p.candidate.concurrency, p.interactivity, p.tps_per_accelerator) for p in one]).T
        for one in (line, other)
    )
    return [
        np.array([np.interp(at, ours[0], ours[n]) - np.interp(at, theirs[0], theirs[n]) for n in (1, 2)])
        for at in {*ours[0], *theirs[0]}
        if _is_known_at(ours[0], at) and _is_known_at(theirs[0], at)
    ]


def _is_known_at(tried: Floats, at: float) -> bool:
    """A curve bends where the server fills up, so a line across a wide gap can be far off."""
    below, above = tried[tried <= at], tried[tried >= at]
    return bool(len(below) and len(above) and above[0] - below[-1] <= np.log(_WIDEST_GAP) + 1e-9)
