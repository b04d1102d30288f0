"""Silences in the middle of answers, and a client that falls behind."""

from itertools import groupby, zip_longest
from typing import NamedTuple

from paretopack.loadgen.http.silences import SILENCE_S
from paretopack.runs.diagnosis.evidence import Readout, Traffic, value_at
from paretopack.runs.series import Series, Signal

_LEAST_SILENT = 0.05  # of the time
_SHORTEST_RUN_S = 3.0
_FEWEST_ARRIVALS = 100
_MOST_LOST = 0.2  # of the load. A run's start is its hardest part, so this is more than a whole run may lose
_LONGEST_STEP_S = 10.0  # of a server that computes prompts


class _State(NamedTuple):
    """While a long prompt is computed there is no output either, but the cache fills."""

    requests: float
    output_tokens: float
    kv_usage: float
    prompt_tokens: float


def stalls(readout: Readout) -> str | None:
    traffic = readout.traffic
    if (duration_s := traffic.end_s - traffic.start_s) < _SHORTEST_RUN_S:
        return None
    looks, silent = sum(one.looks for one in traffic.workers), sum(one.silent_looks for one in traffic.workers)
    if silent >= max(3, _LEAST_SILENT * looks):
        longest_s = max(one.longest_silence_s for one in traffic.workers)
        return (
            f"Answers stalled between tokens: {silent:,} of {looks:,} looks at a stream found it silent for "
            f"{SILENCE_S:g} s or more. The longest silence was at least {longest_s:,.1f} s."
        )
    if traffic.workers and not silent:  # no stream fell silent, so a halt in the server's count was spent on prompts
        return None
    for counter in readout.measured(Signal.OUTPUT_TOKENS):
        if sum(halts := _halts_s(readout, counter)) >= max(_LEAST_SILENT * duration_s, 2 * SILENCE_S):
            return (
                f"Answers stalled between tokens: {readout.name(counter)} held requests and made no token for "
                f"{sum(halts):,.1f} s in all. The longest silence was at least {max(halts):,.1f} s."
            )
    return None


def _halts_s(readout: Readout, output: Series) -> list[float]:
    """Only vLLM counts tokens at each step. The others count them when a request ends, which shows no stall."""
    running, cache, prompts = (
        readout.beside(output, one) for one in (Signal.RUNNING, Signal.KV_USAGE, Signal.PROMPT_TOKENS)
    )
    is_vllm = readout.beside(output, Signal.PREEMPTIONS) and not readout.whole(Signal.PREFIX_HIT_RATE)
    if not (is_vllm and running and cache and prompts):
        return []

    def state(at_s: float) -> _State:
        return _State(*(value_at(one, at_s) for one in (running, output, cache, prompts)))

    spans = [(same, list(times)) for same, times in groupby(output.at_s, state)]
    begun = (readout.gain_beside(output, Signal.REQUESTS) or readout.traffic.ended) + max(*running.values, 1)
    tokens_each = (readout.gain_beside(output, Signal.PROMPT_TOKENS) or 0) / begun
    halts = []
    for (held, times), after in zip_longest(spans, [later for later, _ in spans[1:]]):
        halt_s = times[-1] - times[0]
        # A prompt is counted with its first token. If all that were held are counted next, no answer had begun.
        if after:
            may_be_prefill = after.prompt_tokens - held.prompt_tokens > (held.requests - 1) * tokens_each
        else:
            may_be_prefill = held.requests == 1 or halt_s < _LONGEST_STEP_S
        if held.requests and held.output_tokens > output.values[0] and not may_be_prefill and halt_s >= SILENCE_S:
            halts.append(halt_s)
    return halts


def client_behind(traffic: Traffic) -> str | None:
    """While the run lasts. Afterwards `runs.health` judges the client, and more strictly."""
    if traffic.queues_by_design or not traffic.ended:
        return None
    if traffic.in_flight:
        lost = sum(one.vacant_s for one in traffic.workers) / (traffic.in_flight * (traffic.end_s - traffic.start_s))
    else:
        lost = sum(one.late_issues for one in traffic.workers) / max(traffic.ended, _FEWEST_ARRIVALS)
    return (
        f"The client, not the server, sets the pace: it holds {max(1 - lost, 0):.0%} of the load."
        if lost > _MOST_LOST
        else None
    )
