"""`summary.json`."""

from typing import Any

import msgspec

from paretopack.measure.health import client_health
from paretopack.submission import documents, system_desc
from paretopack.submission.curve import Curve, Finding, MeasuredPoint

FORMAT = 1
Summary = dict[str, Any]


def make_summary(curve: Curve, findings: list[Finding]) -> Summary:
    plan, config = curve.plan, curve.plan.config
    facts = curve.points[0].stored.system
    ordered = sorted(findings, key=lambda finding: finding.severity != "error")
    reasons = [finding.message for finding in ordered if finding.severity == "error"]
    nodes = system_desc.node_types(config.system, facts)
    return {
        "format": FORMAT,
        "status": "unofficial" if reasons else "official",
        "simulated": curve.simulated,
        "reasons": reasons,
        "name": config.name,
        "organization": config.submission.organization,
        "division": config.submission.division,
        "model": curve.model_name,
        "served_model": curve.points[0].model,
        "dataset": config.benchmark.performance.name,
        "tokenizer": curve.tokenizer,
        "max_concurrency": plan.c_max,
        "system": {
            "size": system_desc.system_size(nodes),
            "framework": system_desc.framework(config.system, facts),
            "network": documents.network(curve),
            "node_types": nodes,
            "unknown": system_desc.unknown_fields(config.system, facts),
        },
        "points": [point_summary(curve, measured) for measured in curve.points],
        "findings": msgspec.to_builtins(ordered),
    }


def point_summary(curve: Curve, measured: MeasuredPoint) -> dict[str, Any]:
    figures, point, stored = measured.figures, measured.point, measured.stored
    outcome = stored.performance.outcome
    return {
        "kind": "concurrency",
        "concurrency": point.concurrency,
        "region": point.region,
        "basis": "total",
        **figures.counts(),
        **figures.metrics(),
        "total": figures.metrics(),
        "accuracy": msgspec.to_builtins(measured.scores),
        "offline": "elected" if curve.is_offline(point) else None,
        "failures": figures.failures,
        "server_usage": msgspec.to_builtins(figures.usage) if figures.usage.requests else None,
        "client": msgspec.to_builtins(client_health(outcome, point.concurrency)),
        "baseline_latency_ms": max(endpoint.connect_ms for endpoint in stored.system.endpoints),
        "started_at": outcome.started_at,
        "run": stored.name,
        "run_sha256": stored.sha256,
    }
