"""One device's joules within a window, from its watts or from its counter."""

from dataclasses import dataclass

import numpy as np

from paretopack.analysis.distribution import Values

_LONGEST_GAP_S = 3.0
_MOST_ESTIMATED = 0.01  # of the window, across a counter's resets
_FEWEST_REFRESHES = 4
_FROZEN_AFTER = 10  # usual steps between two new values


class Unknown(Exception):
    """The readings do not tell."""


class Stale(Unknown):
    """Nor would the same source's watts."""


@dataclass(frozen=True)
class Span:
    """On the sampler's clock."""

    start_s: float
    end_s: float
    interval_s: float  # at which it was to be sampled

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    def around(self, at_s: Values) -> slice:
        """The readings within it, and one on each side."""
        first = int(np.searchsorted(at_s, self.start_s, "right"))
        return slice(max(first - 1, 0), int(np.searchsorted(at_s, self.end_s)) + 1)

    def overlaps_s(self, at_s: Values) -> Values:
        """Of each step from one reading to the next."""
        return np.diff(np.clip(at_s, self.start_s, self.end_s))

    def refuse_gaps(self, at_s: Values) -> None:
        steps = np.diff(near := at_s[self.around(at_s)])
        usual_s = float(np.median(steps)) if len(steps) else 0.0
        longest_s = max(_LONGEST_GAP_S, 3 * self.interval_s)
        # A short window cannot spare that much, unless the source is always so slow.
        longest_s = min(longest_s, max(self.duration_s / 10, 1.5 * self.interval_s, 3 * usual_s))
        edge_s = min(longest_s, max(1.5 * usual_s, self.duration_s / 100))
        if near[0] - self.start_s > edge_s:
            raise Unknown("has no reading at the window's start")
        if self.end_s - near[-1] > edge_s:
            raise Unknown("has no reading at the window's end")
        if len(steps) and steps.max() > longest_s:
            since_s = max(near[steps.argmax()] - self.start_s, 0)
            raise Unknown(f"has no reading for {steps.max():.1f} s, from {since_s:.0f} s into the window")


def from_watts(at_s: Values, watts: Values, span: Span) -> float:
    """By the trapezoid rule."""
    span.refuse_gaps(at_s)
    times = np.concatenate([[span.start_s], at_s[(at_s > span.start_s) & (at_s < span.end_s)], [span.end_s]])
    return float(np.trapezoid(np.interp(times, at_s, watts), times))


def refresh_s(at_s: Values, values: Values, span: Span) -> float | None:
    """How long a value stands, where most readings only repeat the one before."""
    near = span.around(at_s)
    changed = np.diff(values[near]) != 0
    return span.duration_s / max(int(changed.sum()), 1) if 2 * changed.sum() < len(changed) else None


def frozen_s(at_s: Values, values: Values, span: Span) -> float:
    """The longest that a value stood in the window, if that is far longer than its values usually stand."""
    at_s, values = at_s[near := span.around(at_s)], values[near]
    new_at_s = at_s[1:][np.diff(values) != 0]
    stood_s = np.diff(np.clip([span.start_s, *new_at_s, span.end_s], span.start_s, span.end_s))
    return float(stood_s.max()) if stood_s.max() > _FROZEN_AFTER * max(np.median(stood_s), span.interval_s) else 0.0


def from_counter(at_s: Values, joules: Values, span: Span, wraps_at_j: float | None = None) -> float:
    span.refuse_gaps(at_s)
    if not joules.any():
        raise Unknown("has a counter that stays at 0")
    if (refresh_s(at_s, joules, span) or 0) > span.duration_s / _FEWEST_REFRESHES:
        raise Stale(f"has fewer than {_FEWEST_REFRESHES} new values in the window")
    at_s, joules = _fresh(at_s, joules)
    at_s, joules = at_s[near := span.around(at_s)], joules[near]
    steps, rises = np.diff(at_s), np.diff(joules)
    if not (rises > 0).any():
        raise Stale("has a counter that does not rise")
    watts, fell = rises / steps, rises < 0
    if wraps_at_j:  # a reset, taken for a wrap, would show as a spike
        wrapped = (rises + wraps_at_j) / steps
        watts = np.where(fell & (wrapped <= 3 * watts.max()), wrapped, watts)
    if (reset := watts < 0).any():
        if span.overlaps_s(at_s)[reset].sum() > _MOST_ESTIMATED * span.duration_s:
            raise Unknown("has a counter that was reset")
        watts[reset] = np.interp(at_s[1:][reset], at_s[1:][~reset], watts[~reset])
    # A slow exporter's last value is older than the window's end. The nearest rate then holds for the rest.
    before_s, after_s = max(at_s[0] - span.start_s, 0), max(span.end_s - at_s[-1], 0)
    if max(before_s, after_s, steps.max()) > max(3 * float(np.median(steps)), 3 * span.interval_s, _LONGEST_GAP_S):
        raise Stale("has a counter that stood still for part of the window")
    return float(watts @ span.overlaps_s(at_s) + watts[0] * before_s + watts[-1] * after_s)


def _fresh(at_s: Values, joules: Values) -> tuple[Values, Values]:
    """A device always draws power, so a repeat is stale. A new value came about halfway from the last repeat."""
    new = np.flatnonzero(np.diff(joules)) + 1
    if 2 * len(new) > len(joules) - 1:
        return at_s[kept := np.append(0, new)], joules[kept]
    return (at_s[new - 1] + at_s[new]) / 2, joules[new]
