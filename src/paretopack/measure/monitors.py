"""Which monitors watch a try."""

from paretopack.measure.diagnosing import diagnosing
from paretopack.measure.lost_cause import LostCause
from paretopack.measure.monitor import Monitor
from paretopack.measure.sampling.around import AroundTheWindow
from paretopack.measure.sampling.sampler import Sampler
from paretopack.measure.sampling.sources import orders_for
from paretopack.measure.tries import Try
from paretopack.plan.spec import Role


def monitors_for(current: Try) -> list[Monitor]:
    """The server is up by now."""
    sampler = Sampler(orders_for(current), current.spec.label, current.supplies.should_stop)
    client, monitors = current.plan.config.client, current.supplies.monitors(current.label())
    if client.stop_early and current.spec.role is not Role.TRIAL:  # a trial's failures are its result
        monitors.append(LostCause(current.label(), client.max_error_rate))
    return [*monitors, AroundTheWindow(current), sampler, diagnosing(current, sampler.series)]
