"""Estimates of time, in words."""

from paretopack.base import text
from paretopack.plan.cost import EXAMPLE_TOKENS_PER_S, Estimate, example_latency_s, work_at
from paretopack.plan.model import Plan

_DAY_S = 86400
_SAME = 1.1  # the ends of a range that is shown as one figure


def duration(seconds: float) -> str:
    return f"{seconds / _DAY_S:,.1f} days" if seconds > 2 * _DAY_S else text.duration(seconds)


def span(least_s: float, most_s: float) -> str:
    least, most = duration(least_s), duration(most_s)
    return most if least == most or most_s <= _SAME * least_s else f"{least} to {most}"


def node_hours(node_s: float) -> str:
    return f"{node_s / 3600:,.1f}" if node_s >= 3600 else f"{node_s / 3600:.2g}"


def example_in_words(plan: Plan) -> str:
    if plan.config.work:
        return f"replies that take {example_latency_s(plan):g} s"
    tokens = example_latency_s(plan) * EXAMPLE_TOKENS_PER_S
    return f"replies of {tokens:,.0f} tokens at {EXAMPLE_TOKENS_PER_S} tokens a second"


def total_in_words(plan: Plan, estimates: list[Estimate]) -> str:
    """It ends a sentence. The time is that of one point after another."""
    least_s, most_s = sum(one.least_s for one in estimates), sum(one.work.total_s for one in estimates)
    if all(one.basis for one in estimates):
        simulated = " (simulated)" * any("(simulated)" in (one.basis or "") for one in estimates)
        used = node_hours(sum(one.work.total_s * one.nodes for one in estimates))
        return f"about {span(least_s, most_s)}{simulated}, and {used} node-hours."
    example_s = sum(work_at(plan, one.point, example_latency_s(plan)).total_s for one in estimates)
    floor = f"The minimum durations add up to {duration(least_s)}, but every" if least_s else "Every"
    lowest = min(estimates, key=lambda one: one.point.spec.concurrency)
    return (
        f"an unknown time, since no run of this workload is stored. {floor} point runs whole passes: "
        f"{lowest.point.spec.label} sends {lowest.work.measured:,} requests or more. For example, "
        f"{example_in_words(plan)} would take {duration(example_s)} in all. `run --quick` finds the real pace."
    )
