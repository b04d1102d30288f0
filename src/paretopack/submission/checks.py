"""What the official checker does not look at."""

from collections.abc import Iterator
from typing import Any

from paretopack.measure.health import client_health
from paretopack.submission import system_desc
from paretopack.submission.curve import SIMULATED, Curve, Finding, MeasuredPoint
from paretopack.text import count

_USAGE_TOLERANCE = 0.03
_LEAST_IN_FLIGHT = 0.9


def own_findings(curve: Curve) -> list[Finding]:
    findings = [*_provenance(curve), *_agreement(curve), *_disclosure(curve)]
    for measured in curve.points:
        findings += [
            Finding("warning", "paretopack", rule, message, remedy, [measured.point.concurrency])
            for rule, message, remedy in point_warnings(measured)
        ]
    return findings


def _provenance(curve: Curve) -> Iterator[Finding]:
    if curve.simulated:
        yield Finding("error", "paretopack", "simulated", SIMULATED)
    yield Finding(
        "error",
        "paretopack",
        "reference-client",
        "The built-in engine measured this curve. MLCommons accepts only runs of its reference client.",
    )


def _agreement(curve: Curve) -> Iterator[Finding]:
    def traits(measured: MeasuredPoint) -> dict[str, Any]:
        facts = measured.stored.system
        return {
            **(facts.server_hardware or {}),
            "the framework": sorted({endpoint.framework or "unknown" for endpoint in facts.endpoints}),
            "the served model": measured.model,
            "the weights": facts.endpoints[0].model_facts,
        }

    described = [traits(measured) for measured in curve.points]
    for trait in dict.fromkeys(name for one in described for name in one):
        groups: dict[str, list[str]] = {}
        for measured, one in zip(curve.points, described, strict=True):
            groups.setdefault(str(one.get(trait, "unknown")), []).append(str(measured.point.concurrency))
        if len(groups) > 1:
            sides = "; ".join(f"{value} at concurrency {', '.join(levels)}" for value, levels in groups.items())
            remedy = "Raise `attempt` at the points that were measured on the old system."
            yield Finding("error", "paretopack", "points-disagree", f"The points differ in {trait}: {sides}.", remedy)


def _disclosure(curve: Curve) -> Iterator[Finding]:
    config, facts = curve.plan.config, curve.points[0].stored.system
    if facts.why_not_captured:
        yield Finding(
            "warning",
            "paretopack",
            "server-not-captured",
            f"The server's hardware was not captured: {facts.why_not_captured}.",
            "Declare it under system.node_types. If this machine does serve, set system.capture to local.",
        )
    unknown = system_desc.unknown_fields(config.system, facts)
    unknown += ["network"] if facts.why_not_captured and not config.system.network else []
    if unknown:
        message = f"Neither declared nor captured: {', '.join(unknown)}."
        yield Finding("warning", "paretopack", "unknown-fields", message, "Declare them under `system`.")
    for dataset in config.benchmark.accuracy:
        if dataset.target is None:
            message = f"The score on {dataset.name} has no target, so nothing is gated."
            yield Finding("warning", "paretopack", "no-accuracy-target", message, "Set its `target`.")


def point_warnings(measured: MeasuredPoint) -> Iterator[tuple[str, str, str | None]]:
    """Each warning's rule, message and remedy."""
    figures, level = measured.figures, measured.point.concurrency
    if failed := figures.issued - figures.succeeded:
        causes = ", ".join(f"{number} {cause}" for cause, number in figures.failures.items())
        yield "failed-requests", f"{failed:,} of {figures.issued:,} requests failed ({causes}).", None
    for score in measured.scores:
        if score.unanswered:
            message = (
                f"{score.unanswered} of the {score.samples} requests for {score.dataset} failed, and count as wrong."
            )
            yield "failed-accuracy-requests", message, None
    if figures.issued < 2 * level and level > 1:
        how = "never reached" if figures.issued < level else "barely held"
        message = f"With {count(figures.issued, 'request')} the concurrency was {how}, so start and drain dominate."
        yield "load-not-held", message, "Raise sweep.min_duration_s or sweep.min_passes."
    limits = client_health(measured.stored.performance.outcome, level).limits
    if (
        figures.issued >= 2 * level
        and not limits
        and (held := figures.mean_in_flight or level) < _LEAST_IN_FLIGHT * level
    ):
        message = f"On average {held:.3g} requests were in flight, not {level}."
        yield "load-not-held", message, "The server is slow to accept connections, or to end a response after [DONE]."
    if limits:
        message = f"The client, not the server, may have limited this point: {'; '.join(limits)}."
        remedy = "Give the client more cores and client.workers, or a machine of its own; then raise `attempt`."
        yield "client-limited", message, remedy
    if figures.tpot_ns is None:
        message = "No answer had tokens that came after its first fragment, so TPOT and tps_per_user are unknown."
        yield "no-tpot", message, "Allow longer answers, and have the server, and any proxy, stream them."
    usage = figures.usage
    # The end-of-sequence token is in the server's count, and has no text.
    slack = _USAGE_TOLERANCE * usage.our_tokens
    if not -slack <= usage.server_tokens - usage.our_tokens <= slack + usage.requests:
        message = f"The server counts {usage.server_tokens:,} output tokens, the tokenizer {usage.our_tokens:,}."
        if usage.requests < figures.succeeded:
            message += f" That is over the {count(usage.requests, 'request')} for which the server gave a count."
        yield "usage-disagrees", message, "The tokenizer's count is published. Check that it is this model's."
    if figures.counted_plain:
        message = (
            f"No chat template renders the reasoning or tool calls of {count(figures.counted_plain, 'response')}, "
            "so that text was counted plain. The reference client may count it otherwise."
        )
        yield "counted-plain", message, None
