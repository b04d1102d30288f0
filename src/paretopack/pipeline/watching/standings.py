"""How long each point will still take."""

from dataclasses import dataclass

from paretopack.base import text
from paretopack.measure.monitor import Pulse, Step
from paretopack.plan.cost import estimate
from paretopack.plan.model import Plan
from paretopack.plan.pace import Pace
from paretopack.plan.sharing import groups
from paretopack.plan.spec import Decision
from paretopack.runs.live import Standing, State

SEARCH = "search"  # the id of a search that has not ended
_WIDE_RANGE = 1.25


@dataclass(frozen=True)
class Forecast:
    point: Decision
    whole_s: float
    measuring_s: float
    accuracy_s: float
    is_minimum: bool

    @classmethod
    def of(cls, plan: Plan, point: Decision, pace: Pace | None = None) -> "Forecast":
        if not point.needs_load or point.postponed:
            return cls(point, 0.0, 0.0, 0.0, False)
        starts = not any(point is later for group in groups(plan) for later in group[1:])
        found = estimate(plan, point, pace or Pace(plan), starts=starts)
        seconds, most_s = found.work.seconds, found.work.total_s
        if most_s > _WIDE_RANGE * found.least_s:  # only its shorter end is worth saying
            share = found.least_s / most_s
            return cls(point, found.least_s, share * seconds["performance"], share * seconds["accuracy"], True)
        return cls(point, most_s, seconds["performance"], seconds["accuracy"], not found.basis)

    def standing(self, state: State, doing: str | None = None) -> Standing:
        spec, left_s = self.point.spec, round(self.whole_s, 1)
        return Standing(
            id=spec.id, label=spec.label, state=state, doing=doing, left_s=left_s, left_is_minimum=self.is_minimum
        )

    def left(self, pulse: Pulse) -> tuple[float, bool]:
        """The present step at its own pace, and those after it as planned."""
        own_s = pulse.least_left_s if pulse.left_s is None else pulse.left_s
        if pulse.step is Step.ACCURACY:
            later_s, guessed = 0.0, False
        elif pulse.step is Step.PERFORMANCE:
            later_s, guessed = self.accuracy_s, self.is_minimum and self.point.accuracy
        else:
            later_s, guessed = self.measuring_s + self.accuracy_s, self.is_minimum
        return round(own_s + later_s, 1), guessed or pulse.left_s is None


def planned(plan: Plan) -> list[Standing]:
    """One for each of the plan's decisions, and then its search."""
    pace = Pace(plan)
    points = [
        Standing(id=point.spec.id, label=point.spec.label, state="done")
        if point.run
        else Forecast.of(plan, point, pace).standing("waiting")
        for point in plan.decisions
    ]
    if plan.search:  # nobody knows how many trials it will take
        left_s = 0.0 if plan.search.postponed else None
        points.append(Standing(id=SEARCH, label="the search", state="waiting", left_s=left_s))
    return points


def in_words_left(seconds: float, is_minimum: bool) -> str | None:
    return f"{'over' if is_minimum else 'about'} {text.duration(seconds)}" if seconds >= 1 else None
