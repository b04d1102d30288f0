"""The measuring job. Its output is only a receipt, so Snakemake can never delete a run."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

import msgspec

from paretopack.base import console, files
from paretopack.base.errors import InputError, ParetopackError
from paretopack.measure import point as life
from paretopack.measure.instance import Supplies
from paretopack.measure.lender import Lender
from paretopack.measure.probe_requests import Probed
from paretopack.pipeline.job import Job
from paretopack.pipeline.jobs.partial import write_partial
from paretopack.pipeline.watching.board import Board
from paretopack.plan.bill import refuse_what_the_budget_cannot_cover
from paretopack.plan.refusals import stored_limits
from paretopack.plan.spec import Decision, PointSpec
from paretopack.runs.stored import StoredRun
from paretopack.system.facts import CAPTURE_FORMAT, Client
from paretopack.system.hardware import capture_host


@contextlib.contextmanager
def lending(job: Job, *, reuse: bool = False) -> Iterator[Lender]:
    """Give the lender to each `measure_point` within the block. With `reuse` or `server.reuse`, they share servers."""
    lender = Lender(job.plan, reuse=reuse)
    try:
        yield lender
    finally:
        with job.orderly():
            lender.close()


def measure_point(job: Job, point: Decision | None = None, lender: Lender | None = None) -> None:
    """Every point passes through here, and has its run once the receipt is written."""
    point = point or job.point
    with contextlib.nullcontext(lender) if lender else lending(job) as servers, job.orderly() as should_stop:
        stored = job.plan.store.load(point.run) if point.run else _measure(job, point, servers, should_stop)
        files.write_json(job.paths.receipt(point.receipt), {"run": stored.name, "sha256": stored.sha256})


def supplies_for(job: Job, spec: PointSpec, should_stop: Callable[[], bool]) -> Supplies:
    paths = job.paths
    client = msgspec.json.decode(paths.system.read_bytes(), type=Client)
    probed = msgspec.json.decode(paths.preflight.read_bytes(), type=Probed) if paths.preflight.exists() else Probed()
    warmup, log = paths.warmup_prompts(spec), paths.server_log(spec)
    return Supplies(client, probed, warmup, paths.pilot, paths.datasets, paths.tokenizer, log, should_stop)


def _measure(job: Job, point: Decision, lender: Lender, should_stop: Callable[[], bool]) -> StoredRun:
    if (halt := job.paths.invocation / "halt").exists():
        raise ParetopackError("not started, since the same mistake would stop it too.")
    refuse_what_the_budget_cannot_cover(job.plan, point)
    spec, supplies = point.spec, supplies_for(job, point.spec, should_stop)
    supplies.client.hardware = capture_host()  # on a cluster, this is not the machine that made the plan
    supplies.client.capture_format = CAPTURE_FORMAT
    console.say(f"{spec.label}: " + (f"adopting {spec.adopted}." if spec.adopted else f"measuring, since {point.why}."))
    try:
        with (board := Board(job.plan, job.paths, point)).kept():
            return life.measure_point(job.plan, point, replace(supplies, monitors=board.monitors), lender)
    except InputError:  # a wrong key or model is wrong at every point, and each start costs minutes
        halt.touch()
        raise
    except ParetopackError:
        if job.paths.partial.exists() and not should_stop() and stored_limits(job.plan):
            write_partial(job, job.plan)  # it tells of refusals at the points that it lacks
        raise
