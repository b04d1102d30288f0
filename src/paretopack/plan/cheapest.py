"""The legal set of points that takes the least time. Whole passes make low points the dearest."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from paretopack.plan import sharing
from paretopack.plan.cost import estimate, example_latency_s, nodes_in_use, work_at
from paretopack.plan.model import Plan
from paretopack.plan.pace import Pace
from paretopack.plan.points import at_level
from paretopack.plan.regions import FEWEST_POINTS, REQUIRED, ULTRA_LOW_END, Regions, curve_gaps, regions_for
from paretopack.plan.spec import Decision, Role


@dataclass(frozen=True)
class Cheapest:
    levels: list[int]
    seconds: float  # still to measure on the curve, with these points
    planned_s: float  # and with the plan's
    saved_node_s: float
    is_example: bool  # no pace is known, so the times are those of an assumed one

    @property
    def saved_s(self) -> float:
        return self.planned_s - self.seconds


def cheapest(plan: Plan, pace: Pace) -> Cheapest | None:
    """Among the plan's own points and round numbers, with its C_max. A stored point costs nothing."""
    curve, override = plan.having(Role.CURVE), plan.config.sweep.c_min_override
    if not plan.regions or not any(point.needs_load for point in curve):
        return None
    listed = {point.spec.concurrency: point for point in curve}

    @functools.cache
    def cost(level: int, accuracy: bool) -> tuple[float, int]:
        """Seconds and nodes. A new point has the settings of the next higher one."""
        like = listed[min((known for known in listed if known >= level), default=max(listed))]
        if level in listed and not like.needs_load and (like.accuracy or not accuracy):
            return 0.0, 0
        point = Decision(like.spec if level in listed else at_level(plan.config, like.spec, level), accuracy)
        seconds = estimate(plan, point, pace, starts=not sharing.reuses(plan)).seconds
        if seconds is None:
            seconds = work_at(plan, point, example_latency_s(plan)).total_s
        if accuracy and plan.config.sweep.repeats > 1:
            seconds += (plan.config.sweep.repeats - 1) * cost(level, False)[0]
        else:
            seconds *= plan.config.sweep.repeats
        return seconds, nodes_in_use(plan, point.spec)

    def total(chosen: dict[int, bool]) -> tuple[float, float]:
        costs = [cost(level, accuracy) for level, accuracy in chosen.items()]
        return sum(seconds for seconds, _ in costs), sum(seconds * nodes for seconds, nodes in costs)

    rounds = {factor << power for factor in (1, 3) for power in range(plan.c_max.bit_length())}
    levels = sorted(level for level in {*rounds, *listed, plan.c_max} if level <= plan.c_max)
    choices = []
    for lowest in [override] if override else [level for level in levels if level <= ULTRA_LOW_END]:
        regions = regions_for([lowest], plan.c_max, override)
        assert regions
        chosen = _chosen(plan, regions, [level for level in levels if level >= lowest], lambda *of: cost(*of)[0])
        if not curve_gaps(sorted(chosen), plan.c_max, override):
            choices.append(chosen)
    if not choices:
        return None
    best = min(choices, key=total)
    (seconds, node_s), planned = total(best), total({level: point.accuracy for level, point in listed.items()})
    return Cheapest(sorted(best), seconds, planned[0], planned[1] - node_s, not pace.sightings)


def _chosen(plan: Plan, regions: Regions, levels: list[int], cost_s: Callable[[int, bool], float]) -> dict[int, bool]:
    """One point for each region, which carries the accuracy, and then the cheapest of the rest."""
    asks = bool(plan.accuracy)
    chosen = {levels[0]: asks, plan.c_max: asks}
    for region in REQUIRED[1:-1]:
        within = [level for level in levels if regions.of(level) == region] or [regions.ends[region]]
        chosen[min(reversed(within), key=lambda level: cost_s(level, asks))] = asks
    rest = sorted((level for level in reversed(levels) if level not in chosen), key=lambda level: cost_s(level, False))
    return chosen | dict.fromkeys(rest[: FEWEST_POINTS - len(chosen)], False)
