"""The result so far. It is written after each point, removed once there is a whole one, and never signed."""

import msgspec

from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.analysis.figures import Score
from paretopack.base import console, files
from paretopack.base.errors import Interrupted, ParetopackError, in_words
from paretopack.base.flock import file_lock
from paretopack.base.secret_scan import masked
from paretopack.datasets.tokenizer import describe_tokenizer
from paretopack.pipeline.job import Job
from paretopack.pipeline.jobs.results import load_figures, stored_run
from paretopack.plan.config_secrets import scanner_for
from paretopack.plan.model import Plan
from paretopack.plan.spec import Decision
from paretopack.report import exports, html
from paretopack.submission.details import details_bytes
from paretopack.submission.summary import Summary


def after_point(job: Job, point: Decision) -> None:
    """The jobs that analyze and score a point end in any order, and the later one writes."""
    if point in job.plan.results and _is_done(job, point):
        write_partial(job, job.plan)


def write_partial(job: Job, plan: Plan) -> None:
    """Of those of the plan's points that are done. A failure here must not cost the next measurement."""
    try:
        with file_lock(job.paths.work / "partial.lock"):
            done = [_measured(job, point) for point in plan.results if _is_done(job, point)]
            _write(job, Curve(plan, done, describe_tokenizer(job.paths.tokenizer)))
    except Interrupted:
        raise
    except (ParetopackError, OSError) as error:
        console.say(f"Warning: the partial report was not written: {in_words(error)}")


def _is_done(job: Job, point: Decision) -> bool:
    paths, name = job.paths, point.receipt
    scored = paths.scores(name).exists() or paths.missed_scores(name).exists()
    return paths.figures(name).exists() and (scored or not point.is_scored)


def _measured(job: Job, point: Decision) -> MeasuredPoint:
    places = [job.paths.scores(point.receipt), job.paths.missed_scores(point.receipt)] if point.is_scored else []
    scores = next((msgspec.json.decode(path.read_bytes(), type=list[Score]) for path in places if path.exists()), [])
    return MeasuredPoint(point, stored_run(job, point), load_figures(job, point), scores)


def _write(job: Job, curve: Curve) -> None:
    from paretopack.submission.judgement import judge_partial  # slow to import

    paths, scanner = job.paths, scanner_for(job.plan.config)
    texts = (files.json_bytes(msgspec.to_builtins(judge_partial(curve))).decode(), details_bytes(curve, []).decode())
    summary, details = (masked(text, scanner.in_text(text)).encode() for text in texts)
    shown = msgspec.json.decode(summary, type=Summary)
    with files.staged(paths.partial) as folder:
        files.write_bytes(folder / paths.summary.name, summary)
        files.write_bytes(folder / paths.details.name, details)
        files.write_bytes(folder / paths.report.name, html.render_report(summary, details))
        exports.write_points(shown, folder / paths.points_csv.name)
        tables = [paths.table(measured.point.receipt) for measured in curve.results]
        exports.write_requests(shown, tables, folder / paths.requests.name)
