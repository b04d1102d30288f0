"""The job of points that share one start of the server. It analyzes and scores each, so results show as they come."""

from collections.abc import Sequence

from paretopack.base import files
from paretopack.base.errors import Interrupted, ParetopackError
from paretopack.measure.lender import Lender
from paretopack.pipeline.derived import seal_written
from paretopack.pipeline.job import Job
from paretopack.pipeline.jobs.analyzing import analyze_point
from paretopack.pipeline.jobs.measuring import lending, measure_point
from paretopack.pipeline.jobs.scoring import score_accuracy
from paretopack.plan.sharing import group_of
from paretopack.plan.spec import Decision


def measure_group(job: Job) -> None:
    group = group_of(job.plan, job.wildcards["group"])
    with lending(job) as lender:
        complete_points(job, group, lender, then_stop=True)
    files.write_json(job.paths.group(job.wildcards["group"]), [point.receipt for point in group])


def complete_points(job: Job, points: Sequence[Decision], lender: Lender, *, then_stop: bool = False) -> None:
    """A point that fails makes the job fail, but only after the others have had their turn."""
    for point in points:
        with files.recording() as written:
            try:
                measure_point(job, point, lender)
                if then_stop and point is points[-1]:
                    with job.orderly():
                        lender.close()
                if point in job.plan.results:
                    analyze_point(job, point)
                if point.is_scored:
                    score_accuracy(job, point)
            except Interrupted:
                raise
            except (ParetopackError, OSError) as error:
                job.fail(error, point.spec.label)
        seal_written(job.paths, written)
