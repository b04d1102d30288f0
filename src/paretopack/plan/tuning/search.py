"""Which trials come next.

In this order: a screen and a trial of the setting that the others are held against, the screen of a setting that has
entered the curve, whatever a whole curve still needs once the budget has little else left, repeats of near ties towards
the end, and otherwise the trial that promises the most area.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from paretopack.base.text import duration
from paretopack.plan.regions import FEWEST_POINTS, curve_gaps
from paretopack.plan.tuning.area import Floats
from paretopack.plan.tuning.choice import best_curve, near_ties
from paretopack.plan.tuning.knowledge import Knowledge, figures
from paretopack.plan.tuning.problem import Candidate, History, Instance, Problem, Promise, Step
from paretopack.plan.tuning.prospects import Prospects
from paretopack.plan.tuning.selection import has_dominated, shapes, whole_curve
from paretopack.plan.tuning.space import Space
from paretopack.plan.tuning.spending import Purse

_MOST_TRIALS_OF_ONE = 3
_SCREENED_AT = 16
_HOPELESS = 0.05  # a chance of working
_FOR_TIES = 0.25  # the last share of the budget, in which near ties go first
_PRICE_OF_A_TRIAL = 0.05  # in shares of the area, when completing a curve
_CLEARLY = 0.2  # a running trial's figures are rough, so it must be behind by this share and by the noise


def next_steps(
    problem: Problem, history: History, *, live: Collection[Instance] = (), servers: int = 1, loads: int = 1
) -> list[Step]:
    """Up to `loads` steps on each of up to `servers` instances, each instance's together. None once it has ended.

    `live` names the instances that are up, and so need no start.
    """
    if not problem.candidates:
        return []
    turn = _Turn(problem, history, live, servers, loads)
    while len(turn.steps) < servers * loads and (step := turn.next_step()):
        turn.steps.append(step)
    order = list(dict.fromkeys(step.candidate.instance for step in turn.steps))
    return sorted(turn.steps, key=lambda step: order.index(step.candidate.instance))


class _Turn:
    def __init__(self, problem: Problem, history: History, live: Collection[Instance], servers: int, loads: int):
        self.problem, self.live, self.servers, self.loads = problem, live, servers, loads
        self.space, self.known, self.purse = (
            Space(problem.candidates),
            Knowledge(problem, history),
            Purse(problem, history),
        )
        self.curve = best_curve(self.known, self.known.usable)
        self.prospects = Prospects(self.space, self.known, self.curve)
        self.steps: list[Step] = []

    def next_step(self) -> Step | None:
        if step := self._first([*self._of_reference(), *self._screens()]):
            return step
        self.prospects.pending = [self.space.place[s.candidate] for s in self.steps if not s.is_screen and not s.repeat]
        explore, ties = self._explore(), self._repeats()
        is_late = bool((self._left() < _FOR_TIES * self.purse.whole).any())
        wanted = self._first([*ties, *explore] if is_late or self._ties_need_the_rest(ties) else [*explore, *ties])
        if needed := self._needed(wanted):
            return self._first(needed) or (None if self.steps else wanted)
        return wanted

    def _left(self) -> Floats:
        return np.asarray(self.purse.left - self.purse.cost(self.steps, self.live))

    def _up(self) -> set[Instance]:
        return {*self.live, *(step.candidate.instance for step in self.steps)}

    def _has_room(self, instance: Instance) -> bool:
        busy = [step.candidate.instance for step in self.steps]
        return busy.count(instance) < self.loads if instance in busy else len(set(busy)) < self.servers

    def _with_screens(self, steps: list[Step]) -> list[Step]:
        """A trial is of no use unless its setting can be screened too."""
        asked = {step.candidate.setting for step in steps if step.is_screen}
        lacking = {s.candidate.setting: s.candidate for s in steps if not self.known.is_cleared(s.candidate.setting)}
        return [*steps, *(Step(candidate, True) for setting, candidate in lacking.items() if setting not in asked)]

    def _fits(self, step: Step) -> bool:
        cost = self.purse.cost(self._with_screens([*self.steps, step]), self.live)
        return step not in self.steps and self._has_room(step.candidate.instance) and self.purse.affords(cost)

    def _first(self, steps: list[Step]) -> Step | None:
        return next((step for step in steps if self._fits(step)), None)

    def _trial(self, candidate: Candidate) -> Step:
        return Step(candidate, repeat=len(self.known.trials.get(candidate, ())))

    def _reference(self) -> list[int]:
        """The places of the setting that the others are held against: the baseline, or the next that should work."""
        if self.problem.baseline is None:
            return []
        chance = self.prospects.chance
        is_baseline = np.array([c.setting.name == self.problem.baseline for c in self.space.candidates])
        if not (sound := is_baseline & (chance > _HOPELESS)).any():
            sound = chance > max(chance.max() / 2, _HOPELESS)
        return [int(n) for n in np.flatnonzero(sound & (self.space.setting == self.space.setting[sound.argmax()]))]

    def _of_reference(self) -> list[Step]:
        """Its screen gives the score, and its trial the length of the answers, that a faster setting must match."""
        if not (places := self._reference()):
            return []
        own, known = [self.space.candidates[place] for place in places], self.known
        setting = own[0].setting
        if any(step.candidate.setting == setting for step in self.steps):
            return []
        if not known.is_cleared(setting):
            level = 1 if known.screens[setting] else _SCREENED_AT  # its first screen may have broken under the load
            return [self._screen(min(own, key=lambda candidate: abs(math.log(candidate.concurrency / level))))]
        if any(promise.candidate.setting == setting for promise in known.measured):
            return []
        among = np.intersect1d(places, self.prospects.open)
        best = [self.prospects.best(among, self._up(), self.purse.start_in_trials, 1)] if len(among) else []
        return [self._trial(candidate) for candidate in best]

    def _screen(self, candidate: Candidate) -> Step:
        return Step(candidate, True, self.known.screens[candidate.setting])

    def _screens(self) -> list[Step]:
        """As early as possible: the server is still up, and a fast, wrong setting would draw every trial to itself.

        The highest load is the quickest, and shows the faults of a large batch. A second attempt takes the lowest.
        """
        known, up = self.known, self._up()
        asked = {step.candidate.setting for step in self.steps if step.is_screen}
        wanted = [p.candidate for p in self.curve if not known.is_cleared(p.candidate.setting)]
        wanted.sort(key=lambda c: (c.instance not in up, c.concurrency * (1 if known.screens[c.setting] else -1)))
        return [self._screen(candidate) for candidate in wanted if candidate.setting not in asked]

    def _repeats(self) -> list[Step]:
        """A second trial of each, and a third where they are still too close to call."""
        ties = near_ties(self.known, self.curve, self.known.usable)
        tied = [promise.candidate for tie in ties for promise in tie]
        steps = [self._trial(c) for c in dict.fromkeys(tied) if self.prospects.chance[self.space.place[c]] > 0]
        steps = [step for step in steps if step.repeat < _MOST_TRIALS_OF_ONE and step not in self.steps]
        if steps and (rest := [s for s in steps if s.candidate.instance in self._up() and s.repeat <= steps[0].repeat]):
            steps = [*rest, *(step for step in steps if step not in rest)]
        return sorted(steps, key=lambda step: step.repeat)

    def _ties_need_the_rest(self, ties: list[Step]) -> bool:
        return bool(ties) and not self.purse.affords(self.purse.cost([*self.steps, *ties[:2]], self.live) + self._one())

    def _one(self) -> Floats:
        return self.purse.cost([Step(self.space.candidates[0])], ())

    def _explore(self) -> list[Step]:
        fits: dict[Instance, bool] = {}
        among = []
        for place in self.prospects.open:
            candidate = self.space.candidates[place]
            if place not in self.prospects.pending:
                if candidate.instance not in fits:
                    fits[candidate.instance] = self._fits(self._trial(candidate))
                if fits[candidate.instance]:
                    among.append(place)
        if not among:
            return []
        each = np.array([1, self.purse.trial_s, self.purse.trial_s * self.space.nodes.min()])
        trials_left = int(min((self._left() / each).min(), len(among)))
        return [self._trial(self.prospects.best(np.array(among), self._up(), self.purse.start_in_trials, trials_left))]

    def _needed(self, wanted: Step | None) -> list[Step]:
        """The trials that complete the curve, once the budget would not cover them and one mishap after `wanted`."""
        problem, purse = self.problem, self.purse
        if wanted is None or not (problem.legal or problem.points):
            return []
        after = purse.cost(self._with_screens([*self.steps, wanted]), self.live) + self._one()
        worst = self._one() + np.array([0, 1, self.space.nodes.max()]) * purse.screen_s
        if purse.affords(after + worst * (len(problem.points) or FEWEST_POINTS)) or _is_whole(problem, self.curve):
            return []
        for price in (_PRICE_OF_A_TRIAL, 100 * _PRICE_OF_A_TRIAL):  # a good curve, or else the cheapest
            needed = self._completion(price)
            if purse.affords(purse.cost(self._with_screens([*self.steps, *needed]), self.live)):
                break
        if wanted in needed:
            return [wanted, *needed]
        later = purse.cost(self._with_screens(needed), [wanted.candidate.instance])
        return [] if purse.affords(after + later) else needed

    def _completion(self, price: float) -> list[Step]:
        """The untried points of the best whole curve, at what they are expected to measure."""
        prospects, up = self.prospects, self._up()
        ranked = prospects.open[np.argsort(-prospects.gain[prospects.open], kind="stable")]
        places = list(prospects.pending)
        for level in np.unique(self.space.concurrency[ranked]):
            here = ranked[self.space.concurrency[ranked] == level]
            places += [*here[:2], *(place for place in here if self.space.candidates[place].instance in up)]
            places += [place for place in here if self.known.is_cleared(self.space.candidates[place].setting)][:1]
            places += [place for place in here if self.space.instance[place] == self.space.instance[ranked[0]]]
        places, tried = list(dict.fromkeys(places)), self.known.usable
        untried = [prospects.expected(place) for place in places]
        prices = [0 if place in prospects.pending else price / prospects.chance[place] for place in places]
        starts = [0 if p.candidate.instance in up else price * self.purse.start_in_trials for p in untried]
        free = [0.0] * len(tried)
        curve = whole_curve(self.problem, [*tried, *untried], free + prices, free + starts)
        missing = [point.candidate for point in curve or [] if not point.trials]
        missing.sort(key=lambda c: (c.instance not in up, -prospects.gain[self.space.place[c]]))
        return [step for step in map(self._trial, missing) if step not in self.steps]


def _is_whole(problem: Problem, curve: list[Promise]) -> bool:
    levels = [point.candidate.concurrency for point in curve]
    if not levels or has_dominated(curve):
        return False
    if problem.points:
        return set(levels) == set(problem.points)
    return not curve_gaps(levels, problem.c_max or max(levels), problem.c_min_override)


def cut_short_if(problem: Problem, history: History, candidate: Candidate) -> Callable[[float, float], bool]:
    """Whether a running trial can stop, given its interactivity and its system's throughput so far.

    Only a screened point can beat it. While the curve may need a point here, only one at this concurrency can.
    """
    known = Knowledge(problem, history)
    rivals = [promise for promise in known.usable if known.is_cleared(promise.candidate.setting)]
    if any(promise.candidate == candidate for promise in known.measured):
        rivals = []  # a repeat is wanted whole
    elif problem.points or not _is_whole(problem, best_curve(known, rivals)):
        rivals = [promise for promise in rivals if promise.candidate.concurrency == candidate.concurrency]
    (x, y), margin = figures(rivals), 1 + _CLEARLY + 2 * known.noise

    def is_dominated(interactivity: float, system_tps: float) -> bool:
        beaten = (x > margin * interactivity) & (y > margin * system_tps / candidate.setting.accelerators)
        return min(interactivity, system_tps) > 0 and bool(beaten.any())

    return is_dominated


def shortfall(problem: Problem) -> str | None:
    """Why no legal curve can come of this, where that is known before any trial."""
    levels = sorted({candidate.concurrency for candidate in problem.candidates})
    if not levels:
        return "There is no setting to try."
    if missing := [str(level) for level in problem.points if level not in levels]:
        return f"No setting can be tried at concurrency {', '.join(missing)}, which `sweep.points` lists."
    if problem.legal and not problem.points and not shapes(replace(problem, c_max=None), levels):
        gaps = curve_gaps(levels, problem.c_max or levels[-1], problem.c_min_override)
        return (
            f"The concurrencies to try ({', '.join(map(str, levels))}) hold no legal curve. {' '.join(gaps)} "
            "Raise `sweep.max_concurrency`, or list `sweep.points` to tune for those."
        )
    needed = len(problem.points) or (FEWEST_POINTS if problem.legal else 1)
    budget = problem.budget
    if budget.trials is not None and budget.trials < needed:
        return f"A curve of {needed} points needs at least {needed} trials. Raise `tune.budget.trials`."
    least_s = needed * problem.trial_s  # a start and a screen come on top, but their times are only guessed
    nodes = min(candidate.setting.nodes for candidate in problem.candidates)
    for key, limit, factor in (("hours", budget.hours, 1), ("node_hours", budget.node_hours, nodes)):
        if limit is not None and limit * 3600 < least_s * factor:
            return (
                f"A curve of {needed} points needs at least {duration(least_s)} of trials, and a server's start. "
                f"Raise `tune.budget.{key}`."
            )
    return None
