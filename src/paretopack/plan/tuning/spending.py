"""What is left of the budget, and what steps cost."""

import math
import statistics
from collections.abc import Collection, Iterable

import numpy as np

from paretopack.plan.tuning.area import Floats
from paretopack.plan.tuning.problem import History, Instance, Outcome, Problem, Step


def spent(history: History) -> Floats:
    """Trials, seconds and node-seconds, as is every amount here."""
    amounts = [(not r.step.is_screen, r.seconds, r.seconds * r.candidate.setting.nodes) for r in history]
    return np.asarray(np.array(amounts, dtype=float).reshape(-1, 3).sum(0))


class Purse:
    def __init__(self, problem: Problem, history: History) -> None:
        budget, listed = problem.budget, set(problem.candidates)
        limits = [(budget.trials, 1), (budget.hours, 3600), (budget.node_hours, 3600)]
        self.whole = np.array([math.inf if limit is None else limit * unit for limit, unit in limits], dtype=float)
        counted = [result for result in history if result.step.is_screen or result.candidate in listed]
        self.left = np.maximum(self.whole - spent(counted), 0)  # too many trials must not stop a screen, which is none
        ended = [r for r in history if r.seconds and not r.broke and r.outcome is not Outcome.CUT_SHORT]

        def usual_s(is_screen: bool, guess_s: float) -> float:
            return statistics.fmean(
                [r.seconds - (r.start_s or 0) for r in ended if r.step.is_screen == is_screen] or [guess_s]
            )

        self.trial_s, self.screen_s = max(usual_s(False, problem.trial_s), 1e-3), usual_s(True, problem.screen_s)
        self.start_s = statistics.fmean([r.start_s for r in ended if r.start_s is not None] or [problem.start_s])
        self.is_timed = budget.hours is not None or budget.node_hours is not None

    def cost(self, steps: Iterable[Step], live: Collection[Instance]) -> Floats:
        """Each instance that is not live is started once."""
        total, up = np.zeros(3), set(live)
        for step in steps:
            seconds = self.screen_s if step.is_screen else self.trial_s
            seconds += 0 if step.candidate.instance in up else self.start_s
            up.add(step.candidate.instance)
            total += (not step.is_screen, seconds, seconds * step.candidate.setting.nodes)
        return total

    def affords(self, cost: Floats) -> bool:
        return bool((cost <= self.left + 1e-9).all())

    @property
    def start_in_trials(self) -> float:
        """Where only trials are counted, a start still takes the user's time, and weighs half a trial at most."""
        ratio = self.start_s / self.trial_s
        return ratio if self.is_timed else min(ratio, 1) / 2
