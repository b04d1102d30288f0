"""Where an endpoint departed from its API, or lay behind a proxy, in ways that still let it be measured."""

from collections.abc import Iterator

from paretopack.analysis.curve import MeasuredPoint
from paretopack.base.text import count
from paretopack.loadgen.reply import UNSTATED
from paretopack.submission.findings import Audience, Checks, Remark, Stage

OF_REPLIES = Checks[[MeasuredPoint]](Stage.RESULT, Audience.READER)


@OF_REPLIES.add("warning", "no-finish-reason", "It cannot be told which of them reached the token limit.")
def _no_finish_reason(measured: MeasuredPoint) -> Iterator[str]:
    if whole := measured.figures.finish_reasons.get(UNSTATED):
        yield f"{count(whole, 'answer')} ended with the server's usage and no finish reason, and counted as whole."


@OF_REPLIES.add("warning", "model-not-listed", "That is usual for a deployment's name. Otherwise check endpoint.model.")
def _model_not_listed(measured: MeasuredPoint) -> Iterator[str]:
    for endpoint in measured.stored.system.endpoints:
        if others := endpoint.listed_instead:
            names = ", ".join(others[:3]) + (" and more" if others[3:] else "")
            yield f"The endpoint answered for '{endpoint.model}', but does not list it. It lists {names}."


@OF_REPLIES.add("warning", "through-a-proxy")
def _through_a_proxy(measured: MeasuredPoint) -> Iterator[str | Remark]:
    if not measured.stored.run.facts.get("proxy"):
        return
    yield "Requests went through a proxy, whose delay is part of every latency."
    outcome = measured.stored.performance.outcome
    if waited := sum(worker.connects for worker in outcome.workers):
        mean_ms = sum(worker.connects_s for worker in outcome.workers) / waited * 1000
        yield Remark(
            f"{waited:,} of {count(outcome.issued, 'request')} waited for a new connection or tunnel, "
            f"{mean_ms:,.1f} ms on average. That is part of their TTFT and latency.",
            "Plain HTTP takes a connection to the proxy for each request. HTTPS keeps its tunnels, if the server does.",
        )
