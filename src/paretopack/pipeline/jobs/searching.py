"""The job that measures the trials which a strategy asks for. Each is a stored run, so it resumes."""

import pickle
from dataclasses import replace

from paretopack.base import files
from paretopack.base.errors import Interrupted, ParetopackError
from paretopack.measure.lender import Lender
from paretopack.pipeline.job import Job
from paretopack.pipeline.jobs.analyzing import analyze_point
from paretopack.pipeline.jobs.measuring import lending, measure_point
from paretopack.pipeline.jobs.partial import write_partial
from paretopack.pipeline.jobs.preparing import write_warmup
from paretopack.pipeline.jobs.results import load_figures, stored_run
from paretopack.pipeline.jobs.scoring import score_accuracy
from paretopack.pipeline.jobs.sharing import complete_points
from paretopack.pipeline.seals import Seals
from paretopack.pipeline.startup import with_receipt
from paretopack.plan import search_memo
from paretopack.plan.from_files import strategy_for, undecided
from paretopack.plan.inherited import with_disclosures
from paretopack.plan.make import decide
from paretopack.plan.sharing import group_of
from paretopack.plan.spec import PointSpec
from paretopack.plan.strategy import Strategy, Trial


def search_load(job: Job) -> None:
    plan, trials = job.plan, list[Trial]()
    strategy: Strategy = strategy_for(plan)
    assert plan.search
    with lending(job) as lender:
        complete_points(job, group_of(plan, plan.search.spec.id)[:-1], lender)
        while spec := strategy.next(trials):
            try:
                trials.append(_trial(job, spec, lender))
            except Interrupted:
                raise
            except ParetopackError as error:
                raise ParetopackError(f"{spec.label}: {error.message}", error.more) from None
            write_partial(job, plan.with_trials([trial.point for trial in trials]))
    points = [trial.point for trial in trials]
    search_memo.remember(plan, {point.spec.load.level: stored_run(job, point).sha256 for point in points})
    files.write_bytes(job.paths.search, pickle.dumps(with_disclosures(plan.with_trials(points))))


def _trial(job: Job, spec: PointSpec, lender: Lender) -> Trial:
    plan, paths = job.plan, job.paths
    point = with_receipt(plan, decide(plan, spec, undecided(plan, spec).accuracy))
    write_warmup(job, spec, paths.warmup)
    measure_point(job, point, lender)
    after = replace(decide(plan, spec, point.accuracy), receipt=point.receipt)  # overload may have cost its answers
    seals = Seals(paths.output)
    if not (seals.holds(paths.figures(point.receipt)) and seals.holds(paths.table(point.receipt))):
        analyze_point(job, point)
    if after.is_scored and not seals.holds(paths.scores(point.receipt)):
        score_accuracy(job, replace(after, run=point.run))
    goodput = load_figures(job, point).goodput
    assert goodput, "a search has an SLO, and the built-in engine"
    return Trial(after, goodput.met)
