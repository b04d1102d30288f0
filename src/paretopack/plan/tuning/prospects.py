"""What a trial of each open candidate is expected to add to the curve."""

from collections.abc import Collection

import numpy as np

from paretopack.plan.tuning.area import Floats, Ints, area, gains
from paretopack.plan.tuning.knowledge import Knowledge, figures
from paretopack.plan.tuning.problem import Candidate, Instance, Outcome, Promise
from paretopack.plan.tuning.risks import chances
from paretopack.plan.tuning.space import Space
from paretopack.plan.tuning.surrogate import Observed, Surrogate

_SHORTLIST = 48
_LOOK_AHEAD = 8  # trials
_CHUNK = 512  # candidates, to bound the memory
_DISPLACED = 0.25  # what counts of a gain that needs the point at its concurrency to move elsewhere


class Prospects:
    def __init__(self, space: Space, known: Knowledge, curve: list[Promise]) -> None:
        """`curve` is the best so far."""
        self.space, self.known, self.curve = space, known, curve
        problem, seen = known.problem, known.measured
        self.chance = chances(space, known)
        loaded = {c for c, trials in known.trials.items() if not all(result.at_start for result in trials)}
        loaded = {candidate for candidate in loaded if not known.was_cut_in_vain(candidate)}
        is_open = [c not in loaded and c.concurrency in (problem.points or [c.concurrency]) for c in space.candidates]
        self.open = np.flatnonzero(np.array(is_open) & (self.chance > 0))
        self.pending: list[int] = []  # the places of candidates that are about to be tried
        self.credit = np.array([known.credit.get(candidate.setting, 1) for candidate in space.candidates])
        x, y = np.array([p.interactivity for p in seen]), np.array([p.tps_per_accelerator for p in seen])
        at = np.array([space.place[promise.candidate] for promise in seen], dtype=np.intp)
        self.model = Surrogate(space, Observed(at, x, y, known.noise / np.sqrt([p.trials for p in seen])))
        # A trial that missed the SLO, and was slower than all that met it, tells of a limit on interactivity.
        slowest = min((promise.interactivity for promise in known.usable), default=0)
        missed = [r.interactivity or 0 for r in known.results if r.outcome is Outcome.MISSED_SLO]
        self.floor = max((value for value in missed if value < slowest), default=0)

        self.x, self.y, self.gain = np.zeros((3, len(space.candidates)))
        for start in range(0, len(self.open), _CHUNK):
            at = self.open[start : start + _CHUNK]
            x, y = self.model.draws(at, jointly=False)
            self.x[at], self.y[at] = np.exp(np.log(x).mean(0)), np.exp(np.log(y).mean(0))
            self.chance[at] *= np.maximum((x > self.floor).mean(0), 0.01)
            self.gain[at] = self._gains(at, x * self.credit[at], y * self.credit[at], [])

    def expected(self, place: int) -> Promise:
        candidate = self.space.candidates[place]
        system_tps = float(self.y[place] * self.space.accelerators[place])
        return Promise(candidate, float(self.x[place]), system_tps, 0, float(self.credit[place]))

    def _gains(self, at: Ints, x: Floats, y: Floats, planned: list[int]) -> Floats:
        """Beside the curve and the planned columns. A curve has one point at a concurrency, so another replaces it."""
        known_x, known_y = (np.tile(values, (len(x), 1)) for values in figures(self.curve))
        old_x, old_y = np.hstack([known_x, x[:, planned]]), np.hstack([known_y, y[:, planned]])
        gain = gains(old_x, old_y, x, y)
        if self.known.problem.legal or self.known.problem.points:
            levels = self.space.concurrency[at]
            taken, whole = (
                np.array([*(p.candidate.concurrency for p in self.curve), *levels[planned]]),
                area(old_x, old_y),
            )
            for level in set(taken) & set(levels):
                rest, here = (old_x[:, taken != level], old_y[:, taken != level]), levels == level
                instead = gains(*rest, x[:, here], y[:, here]) - (whole - area(*rest))[:, None]
                gain[:, here] = np.maximum(instead, _DISPLACED * gain[:, here])
        # Where nothing is likely to gain, the candidate that comes nearest is still the best guess.
        return np.asarray((gain + 1e-6 * x * y).mean(0) * self.chance[at])

    def best(self, among: Ints, live: Collection[Instance], start_in_trials: float, trials_left: int) -> Candidate:
        """Plans the next few trials as a set, so that an early one does not take the place of two better ones.

        A start makes a trial dearer. Of that plan it takes the trial that the others can least replace, and first those
        on a server that is up.
        """
        space = self.space
        ranked = among[np.argsort(-self.gain[among], kind="stable")]
        is_live = np.array([space.candidates[place].instance in live for place in ranked])
        best_of_level = ranked[np.unique(space.concurrency[ranked], return_index=True)[1]]
        listed = [*self.pending, *ranked[:_SHORTLIST], *best_of_level[:_SHORTLIST], *ranked[is_live][:_SHORTLIST]]
        at = np.array(list(dict.fromkeys(listed)))
        x, y = (values * self.credit[at] for values in self.model.draws(at, jointly=True))
        fixed = list(range(len(self.pending)))
        up = np.array([space.candidates[place].instance in live for place in at])
        ahead = max(min(trials_left, _LOOK_AHEAD, len(at) - len(fixed)), 1)

        def addition(planned: list[int]) -> int:
            shares = (space.instance[at][:, None] == space.instance[at[planned]]).sum(1)
            sharing = np.minimum(np.bincount(space.instance[at])[space.instance[at]], min(ahead, 3))
            gain = self._gains(at, x, y, fixed + planned) / np.where(
                up | (shares > 0), 1, 1 + start_in_trials / sharing
            )
            gain[fixed + planned] = -1
            return int(gain.argmax())

        plan: list[int] = []
        for _ in range(2 * ahead):  # each is chosen, and then chosen again in view of all the others
            plan = plan[len(plan) == ahead :]
            plan.append(addition(plan))
        gain = {one: self._gains(at, x, y, fixed + [other for other in plan if other != one])[one] for one in plan}
        if start_in_trials:
            plan = [column for column in plan if up[column]] or plan
        return space.candidates[int(at[max(plan, key=lambda column: gain[column])])]
