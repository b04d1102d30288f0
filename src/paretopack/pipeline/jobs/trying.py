"""The jobs of `run --quick`, and the last one of `run --points`."""

import functools
from dataclasses import replace
from pathlib import Path

import msgspec

from paretopack.analysis.scoring.accuracy import score_answers
from paretopack.base import console, files, text
from paretopack.base.errors import Interrupted, ParetopackError, in_words
from paretopack.datasets.prompts import Samples
from paretopack.loadgen.records import Record
from paretopack.measure import quick
from paretopack.pipeline.job import Job
from paretopack.pipeline.jobs.measuring import supplies_for
from paretopack.plan.config_secrets import without_secrets
from paretopack.plan.cost import estimates
from paretopack.plan.make import decided
from paretopack.plan.model import Plan
from paretopack.plan.quick import quick_starts
from paretopack.plan.selection import name_of, resumed
from paretopack.report import table, terminal
from paretopack.report.estimates import total_in_words


class Tried(msgspec.Struct):
    found: quick.Found
    failure: str | None


def try_start(job: Job) -> None:
    """A start that fails is this job's result, so that the others are tried too."""
    plan, spec, found, failure = job.plan, job.point.spec, quick.Found(), None
    points = next(start for start in quick_starts(plan) if start[0].receipt == job.point.receipt)
    folder = job.paths.work / "logs" / "quick" / spec.id
    with job.orderly() as should_stop:
        supplies = replace(supplies_for(job, spec, should_stop), server_log=job.paths.log(f"server-quick-{spec.id}"))
        console.say(f"{spec.label}: trying {'its start command' if spec.server else 'the endpoint'}.")
        try:
            quick.try_start(plan, points, supplies, folder, functools.partial(_grade, plan), found)
        except (ParetopackError, OSError) as error:
            if should_stop():
                raise Interrupted from None
            console.say(f"Error: {found.at}: {in_words(error)}")
            failure = text.one_line(without_secrets(getattr(error, "message", in_words(error)), plan.config), 200)
    files.write_bytes(job.paths.tried(job.point.receipt), msgspec.json.encode(Tried(found, failure)))


def _grade(plan: Plan, index: int, few: Samples, records: list[Record], folder: Path) -> str:
    dataset, asked = plan.config.benchmark.accuracy[index], len(records)
    cut = sum(record.finish_reason == "length" for record in records)
    said = f"{sum(not record.failure for record in records)} of {asked} answered, not scored"
    if not (dataset.client_scores or dataset.command or dataset.judge):
        score, _ = score_answers(
            dataset.model_copy(update={"repeats": 1}), few, [records], 0.0, file_named=folder.joinpath
        )
        if score.not_graded:
            raise ParetopackError(f"{dataset.name} was not graded: {score.not_graded}.")
        if score.correct is not None:
            said = f"{score.correct} of {asked} right"
        elif values := score.metrics if score.score is None else {"score": score.score}:
            said = "{} {:.2g} over {}".format(*next(iter(values.items())), asked)
        if dataset.target and score.score is not None and score.score < dataset.target:
            said += f", below the target of {dataset.target:.4g}"
    return said + (f", {cut} cut off by max_tokens" if cut else "")


def show_quick(job: Job) -> None:
    plan, rows, failures, answers = job.plan, [], [], []
    starts = quick_starts(plan)
    for points in starts:
        tried = msgspec.json.decode(job.paths.tried(points[0].receipt).read_bytes(), type=Tried)
        found, runs = tried.found, {run.key: run for run in tried.found.runs}
        answers += [f"At {points[0].spec.label}, {said}." for said in found.answers]
        failures += [f"{found.at}: {tried.failure}"] if tried.failure else []
        for point in points:
            spec, run = point.spec, runs.get(point.spec.key)
            start = text.duration(found.start_s) if found.start_s and point is points[0] else "-"
            pace = ["-", "-"]
            if run and (replies := run.performance):
                per_s = replies.concurrency * (1 if plan.config.work else replies.output_tokens) / replies.latency_s
                pace = [table.figure(per_s), f"{replies.latency_s:.3g}"]
            result = "FAILED" if tried.failure and found.at == spec.label else "ok" if run else "not tried"
            result += " (simulated)" if run and run.simulated else ""
            rows.append([table.planned_load(spec.load), start, *pace, result])
    if not starts:
        print("Nothing to try: every point was made by hand.")
        return
    whole = decided(plan)
    for line in answers:
        terminal.print_item(line, "")
    if whole.to_measure and not failures:
        terminal.print_item(f"{whole.work_in_words} to measure: {total_in_words(whole, estimates(whole))}", "")
    print("Quick run. These figures are rough, serve no point, and nothing was signed.")
    terminal.print_table(
        ["Load", "Start", "Requests/s" if plan.config.work else "Tokens/s", "Latency (s)", "Result"], rows, ["Result"]
    )
    files.write_bytes(job.paths.tried("table"), b"")
    if failures:
        raise ParetopackError(f"the quick run failed at {'; at '.join(failures)}")


def show_rest(job: Job) -> None:
    rest = resumed(job.plan)
    names = ",".join(name_of(rest, point) for point in rest.to_measure)
    terminal.print_item(f"Left to measure: {', '.join(point.spec.label for point in rest.to_measure)}.", "")
    terminal.print_item(f"That takes {total_in_words(rest, estimates(rest))}", "")
    if (report := job.paths.partial / job.paths.report.name).exists():
        print(console.printable(f"The result so far: {report}"))
    going_on = f"Go on with `paretopack run`, without --points or with --points {names}"
    terminal.print_item(f"Nothing is signed until every point is measured. {going_on}", "")
