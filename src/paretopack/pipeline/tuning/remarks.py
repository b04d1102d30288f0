"""What the user should know of a search, beyond what the strategy can tell: how it bears on their own config."""

from collections.abc import Iterator

from paretopack.base.text import count
from paretopack.config.tune import spelled
from paretopack.pipeline.tuning.history import Trials
from paretopack.plan.tuning.problem import Choice
from paretopack.plan.tuning_space import Space


def warnings(space: Space, choice: Choice) -> Iterator[str]:
    problem, levels = space.problem, [point.candidate.concurrency for point in choice.points]
    if levels and not (problem.points or problem.c_max) and levels[-1] < space.plan.c_max:
        yield f"Within the SLO the curve ends at concurrency {levels[-1]}, and not at {space.plan.c_max}."
    given = {point.concurrency: point.vars for point in space.plan.config.sweep.points}
    for point, level in zip(choice.points, levels, strict=True):
        for name, value in space.combinations[point.candidate.setting.name].vars_at(level).items():
            if (own := given.get(level, {}).get(name, value)) != value:
                yield (
                    f"At concurrency {level}, the tuned file has `{name}: {spelled(value)}` in place of your "
                    f"{spelled(own)}. Only the values under `tune` are tried."
                )


def notes(trials: Trials) -> Iterator[str]:
    space = trials.space
    for dataset, questions in zip(space.plan.config.benchmark.accuracy, trials.questions, strict=True):
        if not questions.scored_as and questions.numbers:
            yield f"The screen cannot score {dataset.name}, and compares only the length of its answers."
        elif not questions.scored_as:
            yield f"The screen cannot ask {dataset.name}."
    stored = space.stored()
    failed = {one.step.candidate.setting for one in stored if one.failed_to_start}
    if failed and not all(one.stored.run.error for one in stored):  # or else the next command starts afresh
        yield (
            f"{count(len(failed), 'setting')} failed to start, and that is remembered. After you fix the cause, "
            f"set `tune.start_attempt: {space.tune.start_attempt + 1}`."
        )
