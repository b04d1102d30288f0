"""One point's life: borrow a server, warm up, measure, and collect the accuracy answers.

Only evidence is recorded here. However the try ends, it is sealed into the store.
"""

import contextlib
import importlib
from typing import cast

from paretopack.base import console
from paretopack.base.errors import BudgetReached, Interrupted, ParetopackError
from paretopack.measure import cache_audit, fingerprint
from paretopack.measure.death import DeathWatch
from paretopack.measure.instance import Instance, Supplies
from paretopack.measure.lender import Lender
from paretopack.measure.monitors import monitors_for
from paretopack.measure.tries import Engine, Try
from paretopack.plan.model import Plan
from paretopack.plan.refusals import REMEDY, refusals_in, stored_limits
from paretopack.plan.serving import history, why_unfit
from paretopack.plan.spec import Decision, Role
from paretopack.runs.run import SERVER_LOG, Run
from paretopack.runs.stored import StoredRun

_ENGINES = {"builtin": "builtin", "reference": "reference.engine"}
_ASIDES = {Role.AUDIT: cache_audit.measure, Role.FINGERPRINT: fingerprint.measure}


def engine_of(plan: Plan) -> Engine:
    return cast(Engine, importlib.import_module(f"{__package__}.{_ENGINES[plan.config.engine]}"))


def measure_point(plan: Plan, point: Decision, supplies: Supplies, lender: Lender) -> StoredRun:
    """Return a run that serves the point, or raise."""
    with lender.turn(point.spec, supplies):
        # Another invocation may have measured it while this one waited.
        stored = history(plan, point.spec).serving(point.accuracy)
        while not stored:  # only one try can fall short, and a used server is replaced by a fresh one
            with lender.instance(point.spec, supplies) as instance:
                stored = _try(plan, point, supplies, instance)
        return stored


def _try(plan: Plan, point: Decision, supplies: Supplies, instance: Instance) -> StoredRun | None:
    """None where the run is sound but too short, or where a used server failed from the start."""
    spec, failure = point.spec, None
    folder, number = plan.store.begin(spec.key)
    run = Run(key=spec.key, try_number=number, facts=spec.facts)
    try:
        try:
            _fill(Try(plan, point, supplies, instance, folder, run))
        except ParetopackError as error:
            failure, run.error = error, error.message
        problem = why_unfit(run, plan, spec, point.accuracy)
        if problem and not supplies.should_stop() and instance.launched and (death := instance.why_dead()):
            failure = ParetopackError(f"{death}.", instance.launched.last_words())
            run.error = failure.message
    finally:
        # Sealed before the server is stopped, which can take minutes and may be interrupted.
        if instance.launched:
            with contextlib.suppress(OSError):
                instance.launched.copy_log(folder / SERVER_LOG)
        stored = plan.store.seal(folder, run)
    if problem is None:
        return stored
    if supplies.should_stop():
        raise Interrupted
    if not failure and history(plan, spec).short_run() == stored:
        console.say(f"{spec.label}: measuring once more, longer, since {problem}.")
        return None
    failure = failure or ParetopackError(f"the run is invalid: {problem}.")
    if _met_a_broken_server(run) and not isinstance(failure, BudgetReached):
        console.say(f"{spec.label}: starting the server again, since {failure}")
        instance.is_kept = False
        return None
    if refusals_in(run):
        failure.more += f"\n  {stored_limits(plan)} {REMEDY}"
    failure.more += f"\n  The evidence is in {stored.folder}"
    raise failure


def _met_a_broken_server(run: Run) -> bool:
    """Then an earlier point may be to blame, and this one deserves a fresh server."""
    used = run.place is not None and run.place.number > 1
    warmed_up = not (run.warmup and run.warmup.outcome.failed)
    return used and not (warmed_up and run.performance and run.performance.outcome.succeeded)


def _fill(current: Try) -> None:
    if current.spec.adopted:
        from paretopack.measure.reference.adopt import adopt  # slow to import

        return adopt(current)
    current.instance.lend(current.spec, current.run, current.folder)
    if current.instance.launched:  # first, since a death explains whatever else the others see
        current.monitors.each.append(DeathWatch(current.instance))
    current.monitors.each += monitors_for(current)
    with contextlib.closing(current.monitors):
        _ASIDES.get(current.spec.role, engine_of(current.plan).measure)(current)
