"""Uneven arrivals over time, and the stretches in which the SLO broke."""

import itertools

import numpy as np
from numpy.typing import NDArray

from paretopack.analysis.distribution import Values, describe
from paretopack.analysis.goodput import kept_to, needed
from paretopack.analysis.table import Table
from paretopack.analysis.traffic import Arrived, Burst
from paretopack.config.slo import Slo

_MOST_STEPS = 240
_LEAST_IN_A_STEP = 4  # on average
_MOST_BURSTS = 10
_ROUND_STEPS_S = (
    *(digit * 10.0**power for power in range(-3, 1) for digit in (1, 2, 5)),
    *(10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200),
)


def arrived(table: Table, speed: float, slo: Slo | None) -> Arrived:
    """A request belongs to the step in which it was due, however late it ended."""
    first_ns = min(due.min() for due in table.values("issued_ns") if len(due))

    def seconds(due_ns: Values) -> Values:
        """Rounded, so that a request on the edge of a step stays there at any speed."""
        return np.asarray(np.round((due_ns - first_ns) * speed / 1e9, 6))

    span_s = float(max(seconds(due).max() for due in table.values("issued_ns") if len(due)))
    least_s = span_s / min(max(len(table) / _LEAST_IN_A_STEP, 1), _MOST_STEPS)
    step_s = float(next((step for step in _ROUND_STEPS_S if step >= least_s), least_s))
    steps = int(span_s / step_s + 1e-9) + 1

    def by_step(due_ns: Values) -> NDArray[np.intp]:
        return np.bincount((seconds(due_ns) / step_s + 1e-9).astype(np.intp), minlength=steps)

    requests = np.sum([by_step(due) for due in table.values("issued_ns")], axis=0)
    late = describe(
        late[~np.isnan(late)] for late in (sent - due for sent, due in table.columns("sent_ns", "issued_ns"))
    )
    late_ms = {"p50": late.percentiles["50.0"], "p99": late.percentiles["99.0"], "max": late.max} if late else {}
    qps = (len(table) - 1) * speed / span_s if span_s else None
    found = Arrived(qps, {name: ns / 1e6 for name, ns in late_ms.items()}, step_s, requests.tolist(), [], [], 0)
    found.cached_share = _cached_share(table)
    if not slo:
        return found
    within = np.zeros((len(slo.limits_s) + 1, steps), np.intp)  # each limit, and then all at once
    for due, kept in kept_to(table, slo, "issued_ns"):
        within += [by_step(due[rows]) for rows in (*kept, np.logical_and.reduce(kept))]
    found.missed = (requests - within[-1]).tolist()
    broken = [least < needed(slo, count) for least, count in zip(within[:-1].min(axis=0), found.requests, strict=True)]
    for place in range(1, steps - 1):  # a step with no request does not show that the server had recovered
        broken[place] |= not found.requests[place] and broken[place - 1] and broken[place + 1]
    bursts = []
    for is_broken, places in itertools.groupby(range(steps), broken.__getitem__):
        if is_broken:
            chosen = list(places)
            sent, missed = (sum(series[place] for place in chosen) for series in (found.requests, found.missed))
            rate = sent * speed / (len(chosen) * step_s)
            peak = max(found.requests[max(chosen[0] - 1, 0) : chosen[-1] + 1]) * speed / step_s
            edges_s = (round(place * step_s, 6) for place in (chosen[0], chosen[-1] + 1))
            bursts.append(Burst(next(edges_s), next(edges_s), sent, missed, rate, peak / qps if qps else 1.0))
    worst = sorted(bursts, key=lambda burst: -burst.missed)[:_MOST_BURSTS]
    found.bursts, found.other_bursts = sorted(worst, key=lambda burst: burst.from_s), len(bursts) - len(worst)
    return found


def _cached_share(table: Table) -> float | None:
    """Some servers leave the count out where it is 0."""
    prompt, cached, is_told = 0.0, 0.0, False
    for whole, part in table.columns("server_prompt_tokens", "server_cached_tokens"):
        prompt, cached = prompt + float(np.nansum(whole)), cached + float(np.nansum(np.minimum(whole, part)))
        is_told |= bool(np.isfinite(part).any())
    return cached / prompt if is_told and prompt else None
