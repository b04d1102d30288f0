"""The jobs of `tune`. Every trial is a stored run and the strategy is a pure function of those, so it resumes."""

import json
import shlex
import time
from dataclasses import replace

import msgspec

from paretopack.base import console, files
from paretopack.base.errors import InputError, ParetopackError
from paretopack.measure.trial import Material, run_trial, write_sample
from paretopack.pipeline.job import Job
from paretopack.pipeline.jobs.measuring import lending, supplies_for
from paretopack.pipeline.tuning import remarks
from paretopack.pipeline.tuning.history import Trials
from paretopack.pipeline.tuning.lanes import Lane
from paretopack.pipeline.tuning.tuned import record_of, tuned_path, write_tuned
from paretopack.plan.tuning.choice import choose
from paretopack.plan.tuning.problem import Outcome, Result, Step
from paretopack.plan.tuning.search import cut_short_if, shortfall
from paretopack.plan.tuning_space import Space, StoredTrial
from paretopack.report import tuning_page, tuning_tables
from paretopack.report.table import figure

_POLL_S = 0.5


def run_trials(job: Job) -> None:
    plan, name = job.plan, job.wildcards["lane"]
    trials = Trials(space := Space(replace(plan, decisions=[])), job.paths)
    if problem := shortfall(space.problem):
        raise InputError(problem)
    supplies = supplies_for(job, plan.decisions[0].spec, lambda: False)
    sample = write_sample(plan, supplies, job.paths.lane(name).with_suffix(".jsonl"))
    material = Material(sample, [(one.numbers, one.samples.prompts) for one in trials.questions])
    with (lane := Lane(job.paths.lane(name).parent, name)).alive(), lending(job, reuse=True) as lender:
        while step := _next_step(trials, lane):
            spec, before = space.spec(step), [result for _, result in trials.results()]
            dominated = cut_short_if(space.problem, before, step.candidate)
            with job.orderly() as should_stop:
                supplies = replace(supplies, should_stop=should_stop, server_log=job.paths.log(f"server-tune-{name}"))
                run_trial(space.plan, spec, supplies, lender, material, dominated)
            own = [pair for pair in trials.results() if pair[0].stored.run.key == spec.key]
            if len(own) <= sum(replace(one.step, repeat=0) == replace(step, repeat=0) for one in before):
                raise ParetopackError(f"{spec.label}: the server's files changed while it was tuned. Run again.")
            console.say(f"{spec.label}{_in_words(*own[-1], plan.config.system.simulated)}")
            if own[-1][1].broke:
                lane.claim = replace(lane.claim, instance=None)
    files.write_bytes(job.paths.lane(name), b"")


def _next_step(trials: Trials, lane: Lane) -> Step | None:
    """A lane waits for the others' results only as long as a new start would take."""
    problem, began = trials.space.problem, time.monotonic()
    while True:
        with lane.deciding():
            history = [result for _, result in trials.results()]
            step, may_come = lane.take(problem, history)
        start_s = max((result.start_s for result in history if result.start_s), default=problem.start_s)
        if step or not may_come or time.monotonic() - began > start_s + problem.screen_s:
            return step
        time.sleep(max(_POLL_S, problem.trial_s / 20))


def _in_words(one: StoredTrial, result: Result, simulated: bool | None) -> str:
    said = (
        [f"{figure(result.system_tps)} tokens/s, {figure(result.interactivity)} per user"] if result.system_tps else []
    )
    said += [] if result.score is None else [f"score {result.score:.3g}"]
    said += [] if result.outcome is Outcome.OK and said else [result.outcome.value]
    system = one.stored.run.system
    mark = " (simulated)" if simulated or (system and system.simulated) else ""
    return f"{mark}: {', '.join(said)}{result.detail and ': '}{result.detail}"


def finish_tuning(job: Job) -> None:
    plan = job.plan
    assert plan.tuning
    trials = Trials(space := Space(plan), job.paths)
    results = trials.results()
    choice = choose(space.problem, [result for _, result in results])
    record = record_of(space, results, choice)
    record.notes += remarks.notes(trials)
    record.warnings += remarks.warnings(space, choice)
    missing = sorted({*space.problem.points} - {point.concurrency for point in record.points})
    path = write_tuned(space, choice, record) if record.points and not missing else None
    report = job.paths.output / "tuning.html"
    files.write_bytes(report, tuning_page.render(record, plan.config.name))
    if plan.tuning.as_json:
        print(json.dumps(msgspec.to_builtins(record), indent=2), flush=True)
    else:
        tuning_tables.show(record)
        print(console.printable(f"Report: {report}"), flush=True)
    for warning in record.warnings:
        console.say(f"Warning: {warning}")
    gaps = " ".join(record.gaps)
    if not path:
        where = f"concurrency {', '.join(map(str, missing))}" if record.points else "any concurrency"
        if (earlier := tuned_path(plan.tuning.layers.files[0])).exists():
            gaps += f" {earlier.name} is from an earlier search."
        raise ParetopackError(f"no setting has passed at {where}, so no tuned file was written. {gaps}")
    if gaps and not space.problem.points:
        raise ParetopackError(f"the points in {path} are NOT A LEGAL CURVE. {gaps}")
    if gaps:
        console.say(f"Warning: `sweep.points` are kept, and are NOT A LEGAL CURVE. {gaps}")
    if not plan.tuning.as_json:
        print(console.printable(f"Measure it: {shlex.join(['paretopack', 'run', str(path)])}"))
