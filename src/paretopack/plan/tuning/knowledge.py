"""What the trials have shown, taken together."""

import math
import statistics
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from paretopack.plan.tuning.area import Floats
from paretopack.plan.tuning.problem import Candidate, History, Outcome, Problem, Promise, Result, Setting

MOST_ATTEMPTS = 2  # at a screen that gives no verdict, or at starting a server that has run before
_DISQUALIFYING = (Outcome.WRONG, Outcome.SHORTENED)
_SHORTER = 0.95  # below this share of the usual length, less what chance explains, answers count as shortened
_SPREAD_OF_LENGTHS = 0.5  # of single answers, as a share of their mean


def has_figures(result: Result) -> bool:
    figures = (result.interactivity, result.system_tps)
    return not result.step.is_screen and not result.broke and all(v and 0 < v < math.inf for v in figures)


def figures(promises: list[Promise]) -> tuple[Floats, Floats]:
    """As they count towards the area."""
    x, y = [p.interactivity * p.credit for p in promises], [p.tps_per_accelerator * p.credit for p in promises]
    return np.array(x, dtype=float), np.array(y, dtype=float)


class Knowledge:
    def __init__(self, problem: Problem, history: History) -> None:
        listed = set(problem.candidates)
        settings = {candidate.setting for candidate in listed}
        self.problem = problem
        self.results = [
            r for r in history if r.candidate in listed or (r.step.is_screen and r.candidate.setting in settings)
        ]
        self.trials: dict[Candidate, list[Result]] = defaultdict(list)
        for result in self.results:
            if not result.step.is_screen:
                self.trials[result.candidate].append(result)
        self.trials = dict(self.trials)
        screens = [result for result in self.results if result.step.is_screen]
        self.screens = Counter(result.candidate.setting for result in screens)
        self.wrong = {r.candidate.setting: r for r in self.results if r.outcome in _DISQUALIFYING}
        self.passed = {r.candidate.setting for r in screens if r.outcome is Outcome.OK} - set(self.wrong)
        self.barred = {*self.wrong, *(s for s, n in self.screens.items() if n >= MOST_ATTEMPTS)} - self.passed
        self.credit = self._credits()
        promises = (self._promise(candidate, trials) for candidate, trials in self.trials.items())
        self.measured = [promise for promise in promises if promise]  # also those that cannot be chosen
        self.usable = [promise for promise in self.measured if self._is_usable(promise.candidate)]
        self.noise = self._noise()

    def is_cleared(self, setting: Setting) -> bool:
        return not self.problem.screens or setting in self.passed

    def was_cut_in_vain(self, candidate: Candidate) -> bool:
        """What dominated it has since been rejected."""
        if [result.outcome for result in self.trials[candidate]] != [Outcome.CUT_SHORT]:
            return False
        (x, y), (own_x, own_y) = figures(self.usable), figures([p for p in self.measured if p.candidate == candidate])
        return len(own_x) == 1 and not ((x > own_x) & (y > own_y)).any()

    def _is_usable(self, candidate: Candidate) -> bool:
        """A candidate that broke or missed the SLO once would do so in a run that is many times as long."""
        trials = [result for result in self.trials[candidate] if not result.at_start]
        return (
            candidate.setting not in self.barred
            and (not self.problem.points or candidate.concurrency in self.problem.points)
            and any(result.outcome is Outcome.OK and has_figures(result) for result in trials)
            and all(result.outcome in (Outcome.OK, Outcome.CUT_SHORT) for result in trials)
        )

    def _promise(self, candidate: Candidate, trials: list[Result]) -> Promise | None:
        """The median, so that one lucky trial in three does not count."""
        if not (measured := [result for result in trials if has_figures(result)]):
            return None
        interactivity = statistics.median(result.interactivity or 0 for result in measured)
        promise = Promise(candidate, interactivity, statistics.median(r.system_tps or 0 for r in measured))
        return replace(promise, trials=len(measured), credit=self.credit.get(candidate.setting, 1))

    def _noise(self) -> float:
        """The problem's guess counts as two repeats."""
        squares, count = 2 * self.problem.noise**2, 2
        for trials in self.trials.values():
            if len(whole := [r for r in trials if r.outcome is Outcome.OK and has_figures(r)]) > 1:
                logs = np.log(np.array([(r.interactivity, r.system_tps) for r in whole], dtype=float))
                squares, count = squares + float(logs.var(0).mean()) * len(whole), count + len(whole) - 1
        return math.sqrt(squares / count) if self.problem.noise else 0

    def _credits(self) -> dict[Setting, float]:
        """The length of each setting's answers as a share of the usual, where it is clearly less.

        A higher concurrency gets through more of the prompts, so lengths are fitted as setting x concurrency.
        """
        seen = [
            r
            for r in self.results
            if has_figures(r) and r.outcome is not Outcome.CUT_SHORT and r.candidate.setting not in self.barred
            if r.answer_tokens and 0 < r.answer_tokens < math.inf
        ]
        settings = list(dict.fromkeys(result.candidate.setting for result in seen))
        if len(settings) < 2:
            return {}
        lengths = np.array([result.answer_tokens for result in seen], dtype=float)
        answers = np.array([result.system_tps for result in seen], dtype=float) * self.problem.trial_s / lengths
        answers = np.maximum(answers, [result.candidate.concurrency for result in seen])
        levels = np.array([result.candidate.concurrency for result in seen])
        of = np.array([[result.candidate.setting == setting for setting in settings] for result in seen], dtype=float)
        chance = (levels[:, None] == levels) * (0.02**2 + _SPREAD_OF_LENGTHS**2 / np.sqrt(np.outer(answers, answers)))
        weights = np.linalg.inv(chance + np.diag(0.01**2 + (_SPREAD_OF_LENGTHS / 3) ** 2 / answers))
        covariance = np.linalg.inv(of.T @ weights @ of)
        logs = covariance @ of.T @ weights @ np.log(lengths)
        # Not the longest of many, which may ramble.
        usual = int(np.argsort(logs)[math.ceil(0.75 * (len(logs) - 1))])
        for place, setting in enumerate(settings):
            if setting.name == self.problem.baseline and logs[place] > logs[usual]:
                usual = place
        doubt = np.sqrt(np.maximum(np.diag(covariance) + covariance[usual, usual] - 2 * covariance[usual], 0))
        shares = np.exp(logs - logs[usual])
        return {s: float(shares[n]) for n, s in enumerate(settings) if shares[n] * math.exp(2 * doubt[n]) < _SHORTER}
