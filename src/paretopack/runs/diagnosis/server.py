"""What a server's own metrics show."""

import math
from collections import Counter, defaultdict
from itertools import pairwise

from paretopack.runs.diagnosis.evidence import SERVER_COUNTERS, Readout, between, gain, mean, some, time_mean
from paretopack.runs.series import FRONTEND, Series, Signal

_MUCH_OF_THE_TIME = 1 / 3
_LEAST_WAITING = 0.05  # of the requests in a replica
_FULL = 0.95
_LEAST_PREEMPTED = 0.01  # of the requests
_LEAST_HITS = 0.2  # of the prompt tokens
_TEMPLATE_TOKENS = 256  # a generous bound on what a chat template puts ahead of the first message
_FOREIGN = 1.1


def queue(readout: Readout) -> str | None:
    if readout.traffic.queues_by_design:
        return None
    if not (gauges := readout.loaded(Signal.WAITING)):
        return _queue_without_metrics(readout)
    running = {(one.source, one.part): mean(one) for one in readout.loaded(Signal.RUNNING)}
    queued, shares = [], []
    for one in gauges:
        share = time_mean(one.at_s, [value >= 1 for value in one.values])
        load = mean(one) + running.get((one.source, one.part), 0)
        if share >= _MUCH_OF_THE_TIME and mean(one) >= _LEAST_WAITING * load and _lasts(one):
            queued.append(one)
            shares.append(share)
    if not queued:  # a busy server may answer too few scrapes
        return _queue_without_metrics(readout) if any(max(one.values) >= 1 for one in gauges) else None
    served = sum(running.get((one.source, one.part), 0) for one in queued)
    where = f" That is in {some([readout.name(one) for one in queued])}." if len(gauges) > 1 else ""
    return (
        f"Requests waited in the server's queue for {max(shares):.0%} of the time: "
        f"{sum(map(mean, queued)):,.1f} on average{f', while {served:,.1f} ran' if served else ''}.{where}"
    )


def _lasts(waiting: Series) -> bool:
    """A run's first requests come all at once. A queue that only drains from then on is no limit."""
    steps = [later - earlier for earlier, later in pairwise(waiting.values[1:])]
    only_drains = all(step <= 0 for step in steps) and waiting.values[-1] < 0.9 * max(waiting.values)
    return sum(value >= 1 for value in waiting.values) >= 3 and not only_drains


def _queue_without_metrics(readout: Readout) -> str | None:
    if not (slots := readout.traffic.slots):
        return None
    return (
        f"Requests waited in a queue, in the server or ahead of it: of {readout.traffic.in_flight:,} in flight, "
        f"{slots.count:,} streamed at once for {slots.full_share:.0%} of the time, and hardly ever more."
    )


def full_kv_cache(readout: Readout) -> str | None:
    said, gauges = [], readout.loaded(Signal.KV_USAGE)
    shares = [(time_mean(one.at_s, [value >= _FULL for value in one.values]), readout.name(one)) for one in gauges]
    if shares and (fullest := max(shares))[0] >= _MUCH_OF_THE_TIME:
        where = f" of {fullest[1]}" if len(gauges) > 1 else ""
        said.append(f"The KV cache{where} was at least {_FULL:.0%} full for {fullest[0]:.0%} of the time.")
    preempted, ended = sum(map(gain, readout.measured(Signal.PREEMPTIONS))), readout.traffic.ended
    if preempted >= max(2, _LEAST_PREEMPTED * ended):
        said.append(f"The server preempted a request {preempted:,.0f} times to free KV cache, while {ended:,} ended.")
    return " ".join(said) or None


def prefix_hits(readout: Readout) -> str | None:
    """What lies ahead of the salt may be cached. So may a preempted request, when it is resumed."""
    traffic, salted = readout.traffic, readout.traffic.salted
    if not salted or any(map(gain, readout.measured(Signal.PREEMPTIONS))):
        return None
    ahead = salted.most_ahead + _TEMPLATE_TOKENS
    hits = sum(map(gain, readout.measured(Signal.PREFIX_HITS)))
    if queries := sum(map(gain, readout.measured(Signal.PREFIX_QUERIES))):
        counted = sum(map(gain, readout.measured(Signal.REQUESTS))) or traffic.ended
        # Requests that are still in flight have had their lookups too.
        fewest, most = counted - (traffic.in_flight or 0), counted + (traffic.in_flight or counted)
        too_few_computed = queries - hits < 0.9 * salted.least_behind * fewest
        if counted >= 4 and hits >= _LEAST_HITS * queries and (too_few_computed or hits > ahead * most):
            return (
                f"The prefix cache served {min(hits / queries, 1):.0%} of the prompt tokens "
                f"({hits:,.0f} of {queries:,.0f}), though every prompt was salted."
            )
        return None
    # Some servers give the rate since their start. One that falls tells of earlier requests.
    rates = [mean(one) for one in readout.loaded(Signal.PREFIX_HIT_RATE) if one.values[-1] >= one.values[0]]
    if rates and max(rates) > ahead / (ahead + salted.least_behind) + _LEAST_HITS:
        return f"The prefix cache's hit rate was {max(rates):.0%}, though every prompt was salted."
    return None


def uneven_replicas(readout: Readout) -> str | None:
    """Only those that give the same signals are compared, and none that only computes prompts."""
    alike: defaultdict[tuple[bool, ...], list[Series]] = defaultdict(list)
    for one in readout.loaded(Signal.RUNNING):
        if one.part != FRONTEND and not _only_prefills(readout, one):
            alike[readout.beside(one, Signal.WAITING) is None, readout.beside(one, Signal.KV_USAGE) is None].append(one)
    replicas = max(alike.values(), key=len, default=[])
    loads = sorted((mean(one), readout.name(one)) for one in replicas)
    total = sum(load for load, _ in loads)
    if len(loads) < 2 or total < 2 * len(loads):
        return None
    (least, idlest), (most, busiest) = loads[0], loads[-1]
    # A router that draws lots is uneven by chance, until the requests have turned over several times.
    draws = max(min(len(replicas[0].values), readout.traffic.ended / total / 2), 1)
    by_chance = 5 * math.sqrt(total / len(loads) / draws)
    if least > most / 2 or most - least < max(2, by_chance):
        return None
    if idle := [name for load, name in loads if load < most / 50]:
        stood = f"Of {len(loads)} replicas, {len(idle)} stood idle ({some(idle)})"
        return f"{stood}, while {busiest} ran {most:,.1f} requests on average."
    return f"The replicas were uneven: {busiest} ran {most:,.1f} requests on average, and {idlest} ran {least:,.1f}."


def _only_prefills(readout: Readout, replica: Series) -> bool:
    """Such a worker gives at most one token for a request."""
    prompts, output = (readout.gain_beside(replica, one) for one in (Signal.PROMPT_TOKENS, Signal.OUTPUT_TOKENS))
    requests = readout.gain_beside(replica, Signal.REQUESTS) or 0
    return bool(prompts) and output is not None and output <= 1.5 * requests


def restart(readout: Readout) -> str | None:
    traffic, found = readout.traffic, dict[str, str]()
    for signal in (Signal.STARTED_AT, *SERVER_COUNTERS):
        for one in readout.whole(signal):
            for (before_s, before), (at_s, value) in pairwise(zip(one.at_s, one.values, strict=True)):
                anew = value > before + 1 if signal is Signal.STARTED_AT else value < before / 2
                if anew and at_s > traffic.start_s and before_s < traffic.end_s:
                    sign = (
                        "its start time changed"
                        if signal is Signal.STARTED_AT
                        else f"{signal} fell from {before:,.0f} to {value:,.0f}"
                    )
                    found.setdefault(
                        one.source, f"{readout.name(one)}, by second {at_s - traffic.start_s:,.0f} ({sign})"
                    )
    return f"The server restarted during the run: {some(list(found.values()))}." if found else None


def other_traffic(readout: Readout) -> str | None:
    """Each source is judged alone, since a router and its workers count the same requests."""
    traffic, held, ended = readout.traffic, Counter[str](), Counter[str]()
    for one in readout.loaded(Signal.RUNNING) + readout.loaded(Signal.WAITING):
        if one.part != FRONTEND or one.signal is Signal.RUNNING:  # a router counts those that wait as running too
            held[one.source] += round(100 * mean(one))
    # The server may go on with a request that the client gave up.
    ours = traffic.in_flight and traffic.in_flight + traffic.failed
    if ours and (most := max(held.values(), default=0) / 100) >= max(_FOREIGN * ours, ours + 0.5):
        return (
            f"The server had other traffic: it held {most:,.1f} requests on average, "
            f"and this run never had more than {traffic.in_flight:,} in flight."
        )
    for one in readout.whole(Signal.REQUESTS):
        ended[one.source] += round(gain(between(one, traffic.start_s, traffic.end_s)))
    slack = max(traffic.in_flight or 0, 4)
    if (most := max(ended.values(), default=0)) > _FOREIGN * traffic.ended + slack:
        return f"The server had other traffic: it ended {most:,} requests, and only {traffic.ended:,} were this run's."
    return None
