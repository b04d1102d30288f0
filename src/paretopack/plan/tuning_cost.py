"""What tuning will take."""

import math
from dataclasses import dataclass
from statistics import median

from paretopack.plan import allocation
from paretopack.plan.model import Plan
from paretopack.plan.pace import Pace
from paretopack.plan.tuning.problem import Step
from paretopack.plan.tuning_space import Space

_SLACK_S = 3600
_LONGEST_JOB_S = 24 * 3600  # where nothing says otherwise. A job that is cut off loses one trial


@dataclass(frozen=True)
class TuningCost:
    """What the budget still allows. The search may end sooner."""

    settings: int
    candidates: int  # each is a setting at one concurrency
    stored_trials: int
    trials: int
    starts: int
    trial_s: float
    start_s: float | None  # None until one has been timed
    screen_s: float | None
    hours: float  # less what has not been timed
    node_hours: float


def tuning_cost(space: Space) -> TuningCost:
    problem, stored = space.problem, space.stored()
    budget, done = problem.budget, sum(not one.note.is_screen for one in stored)
    nodes = max(candidate.setting.nodes for candidate in problem.candidates)
    start_s = Pace(space.plan).start_s(space.spec(Step(problem.candidates[0])))
    screens = [one.note.seconds for one in stored if one.note.is_screen]
    screen_s = max(screens, default=None) if problem.screens else 0.0
    left_s = [budget.hours * 3600 - sum(one.note.seconds for one in stored)] if budget.hours else []
    if budget.node_hours:
        spent = sum(one.note.seconds * one.step.candidate.setting.nodes for one in stored)
        left_s.append((budget.node_hours * 3600 - spent) / min(one.setting.nodes for one in problem.candidates))
    took_s = [one.note.seconds for one in stored if not one.note.is_screen and not one.stored.run.error]
    each_s = max(median(took_s or [0]), problem.trial_s)
    limits = [budget.trials - done] if budget.trials else []
    trials = max(min([*limits, *(math.floor(seconds / each_s) for seconds in left_s)]), 0)
    starts = min(trials, len({candidate.instance for candidate in problem.candidates}))
    unscreened = min(trials, max(len(space.combinations) - len(screens), 0))
    seconds = max(min([trials * each_s + starts * (start_s or 0) + unscreened * (screen_s or 0), *left_s]), 0)
    return TuningCost(
        settings=len(space.combinations),
        candidates=len(problem.candidates),
        stored_trials=done,
        trials=trials,
        starts=starts,
        trial_s=problem.trial_s,
        start_s=start_s,
        screen_s=screen_s,
        hours=seconds / 3600,
        node_hours=min(seconds * nodes / 3600, budget.node_hours or math.inf),
    )


def lanes(plan: Plan, *, on_cluster: bool) -> int:
    """Trials run side by side only where each job has a server to itself."""
    tune = plan.config.tune
    if not (tune and on_cluster and allocation.has_own_servers(plan.config)):
        return 1
    return min(tune.jobs, len(list(tune.combinations(plan.config.deployment))))


def lane_nodes(plan: Plan) -> int:
    """A lane may try any setting."""
    return max(one.setting.nodes for one in Space(plan).problem.candidates) if plan.config.tune else 1


def lane_limit_min(plan: Plan) -> int:
    tune, server = plan.config.tune, plan.config.server
    if not (tune and server):
        return 1
    hours = tune.budget.hours or tune.budget.node_hours
    guess_s = hours * 3600 + server.ready_timeout_s + _SLACK_S if hours else _LONGEST_JOB_S
    if tune.budget.trials:
        guess_s = min(guess_s, tune.budget.trials * (2 * tune.trial_s + server.ready_timeout_s) + _SLACK_S)
    return math.ceil((plan.config.sweep.time_limit_s or guess_s) / 60)
