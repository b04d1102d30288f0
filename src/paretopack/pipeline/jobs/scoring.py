"""The stage that scores a run's answers, and gates on the targets."""

import msgspec

from paretopack.analysis.figures import Score
from paretopack.analysis.point import scores_of
from paretopack.analysis.scoring import targets
from paretopack.base import console, files
from paretopack.base.errors import ParetopackError
from paretopack.datasets.prompts import saved_samples
from paretopack.pipeline.gates import REMEDY
from paretopack.pipeline.job import Job
from paretopack.pipeline.jobs.judges import asking_judges
from paretopack.pipeline.jobs.partial import after_point
from paretopack.pipeline.jobs.results import simulated_mark, stored_run
from paretopack.plan.spec import Decision


def score_accuracy(job: Job, point: Decision | None = None) -> None:
    plan, paths, point = job.plan, job.paths, point or job.point
    stored = stored_run(job, point)
    needed = [point.spec.is_agentic, *[point.accuracy] * len(plan.accuracy)]
    samples = [saved_samples(folder) if need else None for folder, need in zip(paths.datasets, needed, strict=True)]
    with asking_judges(job) as verdicts:
        scores, examples = scores_of(plan, point, stored, samples, paths.tokenizer, graders=True, verdicts=verdicts)
    if any(score.judge and score.judge.no_reply for score in scores):
        files.write_bytes(paths.not_graded / plan.invocation, b"")
    mark, gated = simulated_mark(plan, stored), {n for t in plan.config.benchmark.all_targets for n in t.datasets}
    for score in (score for score in scores if score.not_graded):
        said = f"{score.dataset} was not graded: {score.not_graded}."
        if score.scorer not in ("command", "judge"):  # it would say the same again, and the findings tell it
            if score.dataset in gated and plan.config.work:
                raise ParetopackError(f"{said}\n  The outputs are kept. Change the dataset's keys, and run again.")
            continue
        again = "The answers are kept, and the same command grades them again."
        if score.judge:
            again = "The answers and the judge's replies are kept. The same command asks only for those that it lacks."
            if score.judge.unreadable:
                again += (
                    " An unreadable reply is not asked for again. Change the judge's settings, or raise max_ungraded."
                )
        if score.dataset in gated:
            raise ParetopackError(f"{said}\n  {again}")
        files.write_bytes(paths.not_graded / plan.invocation, b"")
        console.say(f"{point.spec.label}: warning: {said} {again}")
    if missed := [gate for gate in targets.judge(scores, plan.config.benchmark.all_targets) if not gate.passed]:
        files.write_bytes(paths.missed_scores(point.receipt), msgspec.json.encode(scores))
        after_point(job, point)
        remedy = f"\n  {REMEDY}"
        gaps = [f"Outputs on {score.dataset}: {score.gaps}." for score in scores if score.no_answer or score.cut_off]
        raise ParetopackError("\n    ".join([*(f"{gate}{mark}." for gate in missed), *gaps, *examples]) + remedy)
    for score in [] if point.run else scores:
        console.say(f"{point.spec.label}: accuracy on {score.dataset}{mark} is {_in_words(score)}.")
    files.write_bytes(job.paths.scores(point.receipt), msgspec.json.encode(scores))
    if not point.run:
        after_point(job, point)


def _in_words(score: Score) -> str:
    values = ["not graded"] * bool(score.not_graded) if score.score is None else [f"{score.score:.4g}"]
    values += [f"{name} {value:.6g}" for name, value in score.metrics.items()]
    counts = [] if score.correct is None else [f"{score.correct} of {score.samples * score.repeats}"]
    counts += [f"with {score.unanswered} failed"] if score.unanswered else []
    counts += [score.gaps] if score.no_answer or score.cut_off else []
    return (", ".join(values) or "not graded") + (f" ({', '.join(counts)})" if counts else "")
