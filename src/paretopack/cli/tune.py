"""`paretopack tune`, and what `plan` tells of it."""

from dataclasses import replace

from paretopack.base import text
from paretopack.base.errors import InputError
from paretopack.cli.run import check_surroundings, hand_to_snakemake
from paretopack.config.layers import Layers
from paretopack.pipeline.startup import plan_to_run
from paretopack.plan.model import Plan
from paretopack.plan.tuning.search import shortfall
from paretopack.plan.tuning_cost import TuningCost, tuning_cost
from paretopack.plan.tuning_space import Space, as_tuning
from paretopack.report import terminal
from paretopack.report.estimates import duration, node_hours


def tune(config: Layers, arguments: list[str], *, slurm: bool, as_json: bool) -> None:
    check_surroundings(arguments, slurm=slurm)
    plan = plan_to_run(config)
    if problem := shortfall(Space(as_tuning(plan)).problem):
        raise InputError(problem)
    assert plan.tuning
    plan = replace(plan, tuning=replace(plan.tuning, as_json=as_json))
    hand_to_snakemake(plan, ["tune", *(word for word in arguments if word != "tune")], slurm=slurm)


def cost_of(plan: Plan) -> TuningCost | None:
    return tuning_cost(Space(plan)) if plan.config.tune and not plan.config.tuned else None


def show_cost(plan: Plan, cost: TuningCost) -> None:
    untimed = [name for name, known in (("starts", cost.start_s), ("accuracy screens", cost.screen_s)) if known is None]
    said = [f"Tuning: {text.count(cost.settings, 'setting')}, and {cost.candidates:,} trials to try them all."]
    said += [f"The store holds {text.count(cost.stored_trials, 'trial')}."] if cost.stored_trials else []
    if problem := shortfall(Space(plan).problem):
        said.append(problem)
    elif not cost.trials:
        said.append("The budget is spent. Raise `tune.budget` to try more.")
    else:
        said.append(
            f"`paretopack tune` runs up to {text.count(cost.trials, 'trial')} of {text.duration(cost.trial_s)}, with "
            f"about {text.count(cost.starts, 'start')}: some {duration(cost.hours * 3600)}, and "
            f"{node_hours(cost.node_hours * 3600)} node-hours."
        )
        said += ["Near ties are tried again."] if cost.trials > cost.candidates else []
        said += [f"That leaves out {' and '.join(untimed)}, which have not been timed."] if untimed else []
    terminal.print_item(" ".join(said), "")
