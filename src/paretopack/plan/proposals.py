"""Where a further point would show the most."""

import itertools
import math
from dataclasses import dataclass

from paretopack.plan.model import Plan
from paretopack.plan.spec import Role

_MOST = 3
_WORTHWHILE = 0.01
_STILL_RISING = 1.2  # in throughput, for each doubling of the concurrency


@dataclass(frozen=True)
class Proposal:
    concurrency: int
    why: str


def propose(plan: Plan) -> list[Proposal]:
    """Between two points the step function gives only the worse of each figure. The largest such corners come first.

    Every point runs the same prompts, so its request rate stands for its throughput, and that over its concurrency
    for its interactivity. Both are in `run.json`.
    """
    rates = {}
    for point in plan.having(Role.CURVE):
        if point.run:
            outcome = plan.store.load(point.run).performance.outcome
            rates[point.spec.concurrency] = outcome.succeeded / outcome.duration_s
    if len(rates) < 2:
        return []
    area = max(rates.values()) * max(rate / level for level, rate in rates.items())
    gaps = []
    for low, high in itertools.pairwise(rates):
        corner = max(rates[high] - rates[low], 0) * max(rates[low] / low - rates[high] / high, 0) / area
        if corner >= _WORTHWHILE and high - low > 1 and not any(low < level < high for level in plan.levels):
            middle = min(max(round(math.sqrt(low * high)), low + 1), high - 1)
            why = f"a point between {low:,} and {high:,} could add up to {corner:.0%} to the area under the curve"
            gaps.append((corner, Proposal(middle, why)))
    proposals = [proposal for _, proposal in sorted(gaps, key=lambda gap: -gap[0])[:_MOST]]
    low, high = list(rates)[-2:]
    gain = (rates[high] / rates[low]) ** (1 / math.log2(high / low))
    if [low, high] == plan.levels[-2:] and gain >= _STILL_RISING:
        moves = "" if plan.config.work else "; it moves the regions"
        proposals.append(Proposal(2 * high, f"throughput still rose {gain - 1:.0%} for a doubling{moves}"))
    return proposals
