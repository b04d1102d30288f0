"""What the accelerators' exporter shows."""

from itertools import pairwise

from paretopack.runs.diagnosis.evidence import FEWEST_READINGS, Readout, between, some, time_mean, value_at
from paretopack.runs.series import Series, Signal

_BUSY = 0.5
_SLOW = 0.8  # of the full clock
_ASLEEP = 0.25  # an idle device clocks down on purpose, to less than this
_LEAST_TIME_SLOW = 0.2


def falling_clocks(readout: Readout) -> str | None:
    """A busy device's clock, against the highest that it or a neighbour had since the warm-up began."""
    traffic, full_mhz = readout.traffic, dict[str, float]()
    for one in readout.whole(Signal.CLOCK):
        full_mhz[one.source] = max([full_mhz.get(one.source, 0), *between(one, -float("inf"), traffic.end_s).values])
    slowed = []
    for one in readout.loaded(Signal.CLOCK):
        full = full_mhz[one.source]
        slow = [mhz < _SLOW * full and _is_busy(readout, one, at_s, mhz / full) for at_s, mhz in _readings(one)]
        if sum(slow) >= FEWEST_READINGS and (share := time_mean(one.at_s, slow)) >= _LEAST_TIME_SLOW:
            lows = [reading for reading, is_slow in zip(_readings(one), slow, strict=True) if is_slow]
            heat = readout.beside(one, Signal.TEMPERATURE)
            hottest = f", at up to {max(value_at(heat, at_s) for at_s, _ in lows):.0f} °C" if heat else ""
            low_mhz = sum(mhz for _, mhz in lows) / len(lows)
            slowed.append(
                f"{readout.name(one)} ran at {low_mhz:,.0f} of {full:,.0f} MHz for {share:.0%} of the time{hottest}"
            )
    return f"Clocks fell under load: {some(slowed)}." if slowed else None


def _readings(one: Series) -> list[tuple[float, float]]:
    return list(zip(one.at_s, one.values, strict=True))


def _is_busy(readout: Readout, clock: Series, at_s: float, clock_share: float) -> bool:
    used = readout.beside(clock, Signal.UTILIZATION)
    return value_at(used, at_s) >= _BUSY if used else clock_share > _ASLEEP


def xid_errors(readout: Readout) -> str | None:
    """dcgm-exporter keeps the last error's code for good, so only a change is news."""
    traffic, found = readout.traffic, []
    for one in readout.whole(Signal.XID):
        readings, clock = _readings(one), readout.beside(one, Signal.CLOCK)
        if clock and clock.at_s[0] < one.at_s[0]:  # the line may be missing until there is an error
            readings.insert(0, (clock.at_s[0], 0))
        for (before_s, before), (at_s, code) in pairwise(readings):
            if code not in (0, before) and at_s > traffic.start_s and before_s < traffic.end_s:
                found.append(f"XID {code:.0f} on {readout.name(one)}, by second {at_s - traffic.start_s:,.0f}")
                break
    return f"The driver reported an error: {some(found)}." if found else None
