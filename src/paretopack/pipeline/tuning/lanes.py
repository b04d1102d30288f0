"""Jobs that try settings side by side. Each asks the strategy for itself, and tells the others what it has taken.

A lane holds a lock for as long as it lives, so what a dead one had taken is free again.
"""

import contextlib
import fcntl
import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from paretopack.base import files
from paretopack.base.flock import file_lock, try_lock
from paretopack.plan.tuning.problem import History, Instance, Problem, Step
from paretopack.plan.tuning.search import next_steps


@dataclass(frozen=True)
class Claim:
    instance: Instance | None = None  # the one that is up, or is being started
    step: Step | None = None  # None while the lane waits


class Lane:
    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._own = folder, folder / f"{name}.claim"
        self.claim = Claim()

    @contextlib.contextmanager
    def alive(self) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._own.with_suffix(".lock").open("wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def deciding(self) -> contextlib.AbstractContextManager[None]:
        return file_lock(self._folder / "deciding")

    def take(self, problem: Problem, history: History) -> tuple[Step | None, bool]:
        """While deciding: the next step, and whether another lane is at work, whose result may lead to one."""
        others, done = list(self._others()), {result.step for result in history}
        running = [claim.step for claim in others if claim.step and claim.step not in done]
        taken = {claim.instance for claim in others if claim.instance}
        live = [one for one in (self.claim.instance, *taken) if one]
        steps = next_steps(_less(problem, running), history, live=live, servers=1 + len(taken))
        free = [step for step in steps if step.candidate.instance not in taken]
        if steps and not free:  # all that it asks for is on another lane's server
            tried = {result.candidate for result in history}
            rest = tuple(one for one in problem.candidates if one in tried or one.instance not in taken)
            more = next_steps(replace(_less(problem, running), candidates=rest), history, live=live) if rest else []
            free = [step for step in more if step.candidate.instance not in taken]
        step = min(free, key=lambda step: step.candidate.instance != self.claim.instance, default=None)
        self.claim = Claim(step.candidate.instance if step else self.claim.instance, step)
        files.write_bytes(self._own, pickle.dumps(self.claim))
        return step, bool(running or steps)

    def _others(self) -> Iterator[Claim]:
        for path in self._folder.glob("*.claim"):
            if path != self._own:
                with path.with_suffix(".lock").open("r+b") as file:
                    if not try_lock(file.fileno()):
                        yield pickle.loads(path.read_bytes())


def _less(problem: Problem, running: list[Step]) -> Problem:
    """With the budget that the running steps will leave."""
    budget = problem.budget
    hours = [(problem.screen_s if step.is_screen else problem.trial_s) / 3600 for step in running]
    node_hours = sum(h * step.candidate.setting.nodes for h, step in zip(hours, running, strict=True))
    left = replace(
        budget,
        trials=budget.trials and max(budget.trials - sum(not step.is_screen for step in running), 0),
        hours=budget.hours and max(budget.hours - sum(hours), 1e-9),
        node_hours=budget.node_hours and max(budget.node_hours - node_hours, 1e-9),
    )
    return replace(problem, budget=left)
