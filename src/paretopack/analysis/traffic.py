"""What is published of uneven traffic: each point's arrivals, and a trace's replays beside the steady points."""

from msgspec import Struct


class Burst(Struct):
    """A stretch in which too few of the requests that were due kept to the SLO."""

    from_s: float
    to_s: float
    requests: int
    missed: int
    qps: float  # as they were sent
    peak: float  # the rate of its busiest step, or of the step that led into it, over the whole run's


class Arrived(Struct):
    """Seconds count from the first request, on the trace's own clock. At speed 2, a minute of them took 30 s."""

    qps: float | None  # as they were sent. None where all came at once
    late_ms: dict[str, float]  # from when a request was due until it left
    step_s: float
    requests: list[int]  # those that were due in each step
    missed: list[int]  # those of them that missed the SLO. Empty without one
    bursts: list[Burst]  # those with the most misses, in the order of time
    other_bursts: int
    cached_share: float | None = None  # of the input, as the server counts both. None: it does not say


class Carried(Struct):
    """A point's goodput."""

    id: str
    met: bool
    qps: float
    system_tps: float
    share_of_steady: float | None = None  # by tokens


class Traffic(Struct):
    requests: int
    from_s: float  # where the first lies in the file
    span_s: float
    input_tokens: int
    output_tokens: int
    prefix_reuse: float | None
    steady: Carried | None  # the steady point of the highest goodput, among those that meet the SLO
    replays: list[Carried]  # by speed. Empty without an SLO
