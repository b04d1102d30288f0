"""What a point that replays a trace will send, which is known before it runs."""

from typing import NamedTuple

from paretopack.plan.model import Plan
from paretopack.plan.spec import PointSpec


class Replayed(NamedTuple):
    requests: int
    input_tokens: int  # without the chat template. Estimated, where recorded prompts have no lengths
    output_tokens: int  # 0 where the trace has none, and the config's limit applies
    seconds: float  # until the last is sent


def replayed(plan: Plan, spec: PointSpec) -> Replayed | None:
    """None for any other point."""
    if not ((trace := plan.performance.trace) and spec.load.speed):
        return None
    return Replayed(trace.requests, trace.input_tokens, trace.output_tokens, trace.span_s / spec.load.speed)
