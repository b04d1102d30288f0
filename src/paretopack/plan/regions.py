"""The concurrency regions of a curve, and the rules that hang on them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from paretopack.loadgen.loads import Conversations, Load

Region = Literal["low_latency", "low_concurrency", "med_concurrency", "high_concurrency", "margin"]

ULTRA_LOW_END = 32
FEWEST_POINTS = 7
MOST_POINTS = 32
REQUIRED: tuple[Region, ...] = ("low_latency", "low_concurrency", "med_concurrency", "high_concurrency")


@dataclass(frozen=True)
class Regions:
    ends: dict[Region, int]  # the last concurrency of each region, in rising order
    ultra_low_end: int = ULTRA_LOW_END

    def of(self, concurrency: int) -> Region | None:
        return next((region for region, end in self.ends.items() if concurrency <= end), None)

    def covers(self, concurrency: int, region: Region) -> bool:
        """Ultra Low spans 1 to 32 for coverage, so it can overlap the others. An override of C_min narrows it."""
        return concurrency <= self.ultra_low_end if region == "low_latency" else self.of(concurrency) == region

    def span(self, region: Region) -> tuple[int, int]:
        order = list(self.ends)
        place = order.index(region)
        return self.ends[order[place - 1]] + 1 if place else 1, self.ends[region]


def regions_for(levels: Iterable[int], c_max: int, c_min_override: int | None = None) -> Regions | None:
    """None for a curve that stops at 32 or below, for which the rules define none."""
    if c_max <= ULTRA_LOW_END:
        return None
    c_min = c_min_override or min([*levels, ULTRA_LOW_END])
    interval = math.log2(c_max - c_min) / 3
    return Regions(
        {
            "low_latency": c_min,
            "low_concurrency": round(c_min + 2**interval),
            "med_concurrency": round(c_min + 2 ** (2 * interval)),
            "high_concurrency": c_max,
            "margin": math.ceil(1.10 * c_max),
        },
        c_min_override or ULTRA_LOW_END,
    )


def rules_duration_s(load: Load) -> float:
    return 600.0 if (load.held or 1) <= ULTRA_LOW_END else 2400.0 if isinstance(load, Conversations) else 1200.0


def choose_levels(c_max: int) -> list[int]:
    """Seven points that cover every region, evenly spread on a log scale.

    All but C_max are powers of two, so that a curve with a higher C_max can keep many of them.
    """
    ladder = [1 << power for power in range(c_max.bit_length()) if 1 << power < c_max]
    regions = regions_for([1], c_max)
    if regions is None:
        return [*ladder, c_max]
    chosen = {1, c_max}
    for region in ("low_concurrency", "med_concurrency"):
        chosen.add(max(level for level in ladder if regions.of(level) == region))
    while len(chosen) < FEWEST_POINTS:
        chosen.add(max(ladder, key=lambda level: (min(abs(math.log(level / c)) for c in chosen), level)))
    return sorted(chosen)


def curve_gaps(levels: list[int], c_max: int, c_min_override: int | None = None, *, elects: bool = True) -> list[str]:
    """Why these points are no legal curve."""
    regions = regions_for(levels, c_max, c_min_override)
    gaps = []
    if not FEWEST_POINTS <= len(levels) <= MOST_POINTS:
        gaps.append(f"The rules ask for {FEWEST_POINTS} to {MOST_POINTS} points; this curve has {len(levels)}.")
    if regions is None:
        return [*gaps, f"The rules define regions only where max_concurrency is above {ULTRA_LOW_END}."]
    for region in REQUIRED:
        if not any(regions.covers(level, region) for level in levels):
            gaps.append("No point lies in {} ({} to {}).".format(region, *regions.span(region)))
    if elects and c_max not in levels:
        gaps.append(f"No point lies at max_concurrency, {c_max}, so none can be elected as the Offline result.")
    if beyond := [str(level) for level in levels if regions.of(level) is None]:
        gaps.append(f"Concurrency {', '.join(beyond)} is more than 10% above max_concurrency.")
    return gaps
