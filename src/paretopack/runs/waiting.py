"""How long a phase's requests waited in the client before they were sent. Their TTFT and latency include that."""

from msgspec import Struct

from paretopack.loadgen.spec import Outcome
from paretopack.loadgen.terms.model import Limits

_NOTICEABLE = 0.01  # of the successes' summed latency


class Waiting(Struct):
    requests: int
    for_rate_limit_s: float  # these two are sums over the requests
    for_retry_after_s: float

    @property
    def seconds(self) -> float:
        return self.for_rate_limit_s + self.for_retry_after_s


def waiting_in(outcome: Outcome) -> Waiting | None:
    if not (held := [worker.held for worker in outcome.workers if worker.held]):
        return None
    own_s, told_s = sum(one.for_limits_s for one in held), sum(one.for_retry_after_s for one in held)
    return Waiting(sum(one.requests for one in held), own_s, told_s)


def was_held_back(outcome: Outcome) -> bool:
    """The endpoint then had less than the point's load."""
    waiting = waiting_in(outcome)
    served_s = sum(worker.totals.latency_ns for worker in outcome.workers if worker.totals) / 1e9
    return waiting is not None and waiting.seconds > _NOTICEABLE * served_s


def limits_that_held(outcome: Outcome) -> Limits | None:
    """The user's own, where they shaped the figures."""
    held = (worker.held for worker in outcome.workers if worker.held and worker.held.for_limits_s)
    return next((one.limits for one in held), None)
