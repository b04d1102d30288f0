"""The stage that scores a run's answers, and gates on the targets."""

import msgspec

from paretopack import console, files
from paretopack.analysis.accuracy import score_answers
from paretopack.datasets.prompts import saved_answers
from paretopack.errors import ParetopackError
from paretopack.measure.validity import answers_in
from paretopack.pipeline.job import Job
from paretopack.pipeline.results import simulated_mark, stored_run


def score_accuracy(job: Job) -> None:
    plan, point = job.plan, job.point
    stored = stored_run(job.paths, point)
    scores, missed = [], []
    for index, dataset in enumerate(plan.config.benchmark.accuracy):
        phase = answers_in(stored.run, plan, index)
        assert phase, "a run serves a point with accuracy only if it holds the answers"
        answers = saved_answers(job.paths.datasets[index + 1])
        score, wrong = score_answers(dataset, answers, stored.checked(phase.file), phase.outcome.duration_s)
        scores.append(score)
        said = f"accuracy on {dataset.name}{simulated_mark(plan, stored)} is {score.score:.4g}"
        said += (
            f" ({score.correct} of {score.samples}{f', with {score.unanswered} failed' if score.unanswered else ''})"
        )
        if score.passed is False:
            missed.append("\n    ".join([f"{said}, below the target of {dataset.target:g}.", *wrong]))
        elif not point.run:
            console.say(f"{point.label}: {said}.")
    if missed:
        remedy = "\n  The answers are kept. After mending the server, raise `attempt`, in the point or under `sweep`."
        raise ParetopackError("\n  ".join(missed) + remedy)
    files.write_bytes(job.paths.scores(point.receipt), msgspec.json.encode(scores))
