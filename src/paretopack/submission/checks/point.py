"""What may be wrong with a point's figures, though its run is valid."""

from collections.abc import Iterator

from paretopack.analysis.curve import MeasuredPoint
from paretopack.base.text import count
from paretopack.plan.spec import Role
from paretopack.runs.health import ClientHealth
from paretopack.runs.waiting import was_held_back
from paretopack.submission.findings import Audience, Checks, Remark, Stage

_USAGE_TOLERANCE = 0.03
_LEAST_IN_FLIGHT = 0.9
_MOST_GROWTH = 2.0
_MOST_DEPARTING = 0.02  # of the requests
_WHY_LENGTHS_DEPART = {
    ("answers", "shorter"): "Check the server's context length, its limit on output, and that it obeys ignore_eos.",
    ("answers", "longer"): "Check that the server obeys the limit, and that the tokenizer is this model's.",
    ("prompts", "shorter"): "That is the server's own count. It may cut prompts to its context length.",
    ("prompts", "longer"): "That is the server's own count. Check that the tokenizer is this model's.",
}
OF_FIGURES = Checks[[MeasuredPoint]](Stage.RESULT, Audience.READER)


@OF_FIGURES.add("warning", "failed-requests")
def _failed_requests(measured: MeasuredPoint) -> Iterator[str]:
    if (figures := measured.figures).failed:
        causes = ", ".join(f"{number} {cause}" for cause, number in figures.failures.items())
        yield f"{figures.failed:,} of {figures.issued:,} requests failed ({causes})."
    if tail := measured.stored.performance.outcome.failed - figures.failed:
        yield f"{count(tail, 'request')} failed after the measured window."


@OF_FIGURES.add("warning", "warmup-failed", "The server may have been cold. After you fix the cause, raise `attempt`.")
def _warmup_failed(measured: MeasuredPoint) -> Iterator[str]:
    run = measured.stored.run
    for outcome in (run.warmup and run.warmup.outcome, run.reference and run.reference.warmup):
        if outcome and outcome.failed:
            why = next(iter(outcome.examples.values()), "no cause is known")
            yield f"{outcome.failed:,} of {outcome.issued:,} warm-up requests failed: {why.rstrip('.')}."


@OF_FIGURES.add("warning", "not-graded")
def _not_graded(measured: MeasuredPoint) -> Iterator[str]:
    return (f"{score.dataset} was not graded: {score.not_graded}." for score in measured.scores if score.not_graded)


@OF_FIGURES.add("warning", "ungraded-answers")
def _ungraded(measured: MeasuredPoint) -> Iterator[str]:
    for score in measured.scores:
        if score.judge and score.judge.ungraded and not score.not_graded:
            yield f"Answers to {score.dataset} with no verdict count as 0. There are {score.judge.ungraded:,}."


@OF_FIGURES.add("warning", "simulated-judge")
def _simulated_judge(measured: MeasuredPoint) -> Iterator[str]:
    for score in measured.scores:
        if score.judge and score.judge.simulated:
            yield f"The judge of {score.dataset} is SIMULATED, so that score describes no real model."


@OF_FIGURES.add("warning", "failed-accuracy-requests")
def _failed_questions(measured: MeasuredPoint) -> Iterator[str]:
    for score in (score for score in measured.scores if score.unanswered):
        asked = score.samples * score.repeats
        yield f"{score.unanswered} of the {asked} requests for {score.dataset} failed, and count as wrong."


@OF_FIGURES.add("warning", "queue-grew", "The server does not keep up with this rate, so a longer run would be slower.")
def _queue_grew(measured: MeasuredPoint) -> Iterator[str | Remark]:
    if (growth := measured.figures.latency_growth or 1) > _MOST_GROWTH and measured.spec.role is not Role.TRIAL:
        said = f"Latency grew {growth:.1f}-fold from the first quarter of the requests to the last."
        of_a_trace = "The server fell behind, or the trace's later requests are heavier."
        yield Remark(said, of_a_trace) if measured.spec.load.speed else said


def _client_limits(measured: MeasuredPoint) -> list[str]:
    client = measured.stored.client(measured.spec.load.held)
    if not isinstance(client, ClientHealth) or measured.spec.role is Role.OFFLINE:
        return []
    # The records also show a worker that was late to start, which its own account does not.
    return client.limits or list(filter(None, [measured.figures.consistency.slow_client]))


@OF_FIGURES.add("warning", "load-not-held", "Raise sweep.min_duration_s or sweep.min_passes.")
def _load_not_held(measured: MeasuredPoint) -> Iterator[str | Remark]:
    figures, spec = measured.figures, measured.spec
    if not (level := spec.load.held) or spec.role is Role.OFFLINE:  # which only drains
        return
    if figures.consistency.contradictions:  # the records are at fault, and not the server
        return
    if figures.issued < 2 * level:
        how = "never reached" if figures.issued < level else "barely held"
        if level > 1:
            yield f"With {count(figures.issued, 'request')} the concurrency was {how}, so start and drain dominate."
    elif (held := figures.mean_in_flight or level) < _LEAST_IN_FLIGHT * level and not spec.is_agentic:  # those pause
        slow = "The server is slow to accept connections, or to end a response after its last event."
        remedy = "Give the reference client more cores and client.workers." if measured.own else slow
        if not (_client_limits(measured) or was_held_back(measured.stored.performance.outcome)):
            yield Remark(f"On average {held:.3g} requests were in flight, not {level}.", remedy)


@OF_FIGURES.add(
    "warning", "client-limited", "Give the client more cores and workers, or its own machine. Then raise `attempt`."
)
def _client_limited(measured: MeasuredPoint) -> Iterator[str]:
    if limits := _client_limits(measured):
        yield f"The client, not the server, may have limited this point: {'; '.join(limits)}."
    if late := measured.figures.backwards:
        yield f"The client timed the first fragment of {count(late, 'request')} after the end. TTFT reads too high."


@OF_FIGURES.add("warning", "answers-ended-early", "If the server ignores it, the lengths are not those asked for.")
def _ended_early(measured: MeasuredPoint) -> Iterator[str]:
    if measured.stored.performance.request.get("ignore_eos") and (early := measured.figures.finish_reasons.get("stop")):
        yield f"{count(early, 'answer')} gave `stop` as the finish reason, though ignore_eos was sent."


@OF_FIGURES.add("warning", "lengths-differ")
def _lengths_differ(measured: MeasuredPoint) -> Iterator[Remark]:
    for found in measured.figures.lengths:
        if found.count > _MOST_DEPARTING * (requests := measured.figures.succeeded):
            means = f"{found.tokens / found.count:,.0f} tokens on average, not {found.asked_tokens / found.count:,.0f}"
            said = f"{found.count:,} of {requests:,} {found.what} were far {found.way} than asked for: {means}."
            yield Remark(said, _WHY_LENGTHS_DEPART[found.what, found.way])


@OF_FIGURES.add("warning", "no-tpot", "Allow longer answers, and have the server, and any proxy, stream them.")
def _no_tpot(measured: MeasuredPoint) -> Iterator[str]:
    streamed = measured.stored.performance.request.get("stream") is not False
    if streamed and measured.figures.succeeded and measured.figures.tpot_ns is None:
        yield "No answer had tokens that came after its first fragment, so TPOT and tps_per_user are unknown."


@OF_FIGURES.add("warning", "usage-disagrees", "The tokenizer's count is published. Check that it is this model's.")
def _usage_disagrees(measured: MeasuredPoint) -> Iterator[str]:
    slack = _USAGE_TOLERANCE * (usage := measured.figures.usage).our_tokens
    # The end-of-sequence token is in the server's count, and has no text.
    if not -slack <= usage.server_tokens - usage.our_tokens <= slack + usage.requests:
        some = f" That is over the {count(usage.requests, 'request')} for which the server gave a count."
        said = f"The server counts {usage.server_tokens:,} output tokens, the tokenizer {usage.our_tokens:,}."
        yield said + some if usage.requests < measured.figures.succeeded else said


@OF_FIGURES.add("warning", "counted-plain", "That text was counted plain. The reference client may count it otherwise.")
def _counted_plain(measured: MeasuredPoint) -> Iterator[str]:
    if plain := measured.figures.counted_plain:
        yield f"No chat template renders the reasoning or tool calls of {count(plain, 'response')}."


@OF_FIGURES.add("warning", "level-shift", "The server changed in mid-run. See its log.")
def _level_shift(measured: MeasuredPoint) -> Iterator[str]:
    if (steady := measured.figures.steady_state) and (shift := steady.anomaly):
        yield f"TPOT P50 shifted from {shift.from_ms:,.1f} to {shift.to_ms:,.1f} ms at pass {shift.super_pass}."


@OF_FIGURES.add("warning", "drift")
def _drift(measured: MeasuredPoint) -> Iterator[str]:
    for name, drift in steady.drift.items() if (steady := measured.figures.steady_state) else ():
        if drift.state == "Drifting Up":
            yield f"{name} kept rising, between {drift.min_ms:,.1f} and {drift.max_ms:,.1f} ms."
