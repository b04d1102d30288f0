"""Reads back what earlier jobs wrote."""

import json

import msgspec

from paretopack.analysis.curve import Curve, MeasuredPoint
from paretopack.analysis.figures import Figures, Score
from paretopack.base.errors import ParetopackError
from paretopack.datasets.prompts import PROMPTS_FILE
from paretopack.datasets.tokenizer import describe_tokenizer
from paretopack.loadgen.requests import read_prompts
from paretopack.pipeline.job import Job
from paretopack.pipeline.jobs.screening import as_published, mask_runs
from paretopack.plan.model import Plan
from paretopack.plan.spec import Decision
from paretopack.runs.stored import StoredRun


def stored_run(job: Job, point: Decision) -> StoredRun:
    receipt = json.loads(job.paths.receipt(point.receipt).read_bytes())
    stored = job.plan.store.load(receipt["run"])
    if stored.sha256 != receipt["sha256"]:
        raise ParetopackError(f"{stored.folder} changed while the pipeline ran. Run again.")
    return stored


def load_figures(job: Job, point: Decision) -> Figures:
    return msgspec.json.decode(job.paths.figures(point.receipt).read_bytes(), type=Figures)


def load_curve(job: Job) -> Curve:
    plan, paths = job.plan, job.paths
    if not paths.masked.is_dir():  # the job that writes the tree comes first
        mask_runs(job, [stored_run(job, point) for point in plan.decisions])
    points = [
        MeasuredPoint(point, as_published(job, stored_run(job, point)), load_figures(job, point), _scores(job, point))
        for point in plan.results
    ]
    prompts = [read_prompts(folder / PROMPTS_FILE) for folder in paths.datasets]
    asides = {point.spec.role: as_published(job, stored_run(job, point)) for point in plan.asides}
    return Curve(plan, points, describe_tokenizer(paths.tokenizer), prompts, asides)


def _scores(job: Job, point: Decision) -> list[Score]:
    return (
        msgspec.json.decode(job.paths.scores(point.receipt).read_bytes(), type=list[Score]) if point.is_scored else []
    )


def simulated_mark(plan: Plan, stored: StoredRun) -> str:
    return " (simulated)" if plan.config.system.simulated or stored.system.simulated else ""
