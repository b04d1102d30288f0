"""How likely each candidate is to fail, from the failures so far.

A failure has some cause: a value, or two together, perhaps only from its concurrency up. Causes that a success rules
out are dropped. Of the rest, simple ones and those that explain several failures are believed most.
"""

import itertools
from collections import Counter

import numpy as np

from paretopack.plan.tuning.area import Bools, Floats
from paretopack.plan.tuning.knowledge import MOST_ATTEMPTS, Knowledge, has_figures
from paretopack.plan.tuning.problem import Outcome
from paretopack.plan.tuning.space import Space


def chances(space: Space, known: Knowledge) -> Floats:
    """That a trial gives a point which can be chosen. 0 where none should be made."""
    results = [(space.place[r.candidate], r) for r in known.results if r.candidate in space.place]
    worked = [at for at, r in results if not r.broke and (r.step.is_screen or has_figures(r))]
    started = {space.instance[at] for at, r in results if not r.at_start and r.outcome is not Outcome.NEVER_READY}
    no_start = [at for at, r in results if r.broke and (r.at_start or r.outcome is Outcome.NEVER_READY)]
    under_load = [at for at, r in results if r.broke and at not in no_start and not r.step.is_screen]
    slow = [at for at, r in results if r.outcome is Outcome.MISSED_SLO]
    met = [at for at, r in results if r.outcome is Outcome.OK and has_figures(r)]

    chance = _spared(space, no_start, worked, by_load=False) * _spared(space, under_load, worked, by_load=True)
    chance *= _spared(space, slow, met, by_load=True)
    if known.wrong:
        right = known.passed if known.problem.screens else {promise.candidate.setting for promise in known.usable}
        first = {candidate.setting: at for at, candidate in enumerate(space.candidates)}
        chance *= _spared(space, [first[s] for s in known.wrong], [first[s] for s in right], by_load=False)
    chance = np.maximum(chance, 0.01)
    for instance, failures in Counter(space.instance[no_start]).items():
        if instance not in started or failures >= MOST_ATTEMPTS:
            chance[space.instance == instance] = 0
    for at, result in results:
        if result.outcome is Outcome.OUT_OF_MEMORY and not result.step.is_screen and not result.at_start:
            chance[(space.setting == space.setting[at]) & (space.concurrency >= space.concurrency[at])] = 0
    return np.where([candidate.setting in known.barred for candidate in space.candidates], 0, chance)


def _spared(space: Space, failed: list[int], worked: list[int], by_load: bool) -> Floats:
    spared = np.ones(len(space.candidates))
    for at in dict.fromkeys(failed):
        causes, odds = _causes(space, at, by_load)
        odds = odds * ~causes[:, worked].any(1) * 4.0 ** np.minimum(causes[:, failed].sum(1) - 1, 20)
        spared = np.minimum(spared, 1 - odds @ causes / (odds.sum() + 0.05))  # the rest is bad luck
    return spared


def _causes(space: Space, at: int, by_load: bool) -> tuple[Bools, Floats]:
    """Which candidates each cause would hit, and its odds."""
    single = [space.accelerators <= space.accelerators[at]]
    for variable in space.variables:
        codes = variable.codes
        single += [codes == codes[at]] if variable.numbers is None else [codes >= codes[at], codes <= codes[at]]
    single = [cause for cause in single if not cause.all()]
    pairs = [one & other for one, other in itertools.combinations(single, 2)]
    causes = np.array([space.setting == space.setting[at], *single, *pairs])
    odds = np.array([1, *(1 / len(single) for _ in single), *(0.5 / len(pairs) for _ in pairs)])
    if not by_load:
        return causes, odds
    higher = space.concurrency >= space.concurrency[at]
    return np.vstack([causes & higher, causes, higher]), np.concatenate([odds, odds / 4, [0.2]])
