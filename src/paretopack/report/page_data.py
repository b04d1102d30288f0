"""What the report's script is given: numbers to draw, and lists of facts that it shows as text."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import msgspec

from paretopack.analysis.figures import Rates, Score
from paretopack.analysis.tries import number_of
from paretopack.plan.regions import regions_for
from paretopack.plan.spec import Role
from paretopack.report import samples, spend, table, traffic
from paretopack.report.model import Inspected, Result
from paretopack.report.settings import what_differs
from paretopack.submission.checks.records import CONTRADICTION
from paretopack.submission.details import PointDetails, Spread
from paretopack.submission.findings import Finding
from paretopack.submission.remedies import for_an_auditor
from paretopack.submission.summary import PointSummary, Summary

Facts = list[tuple[str, str]]
_LONGEST_FACT = 2000
_DEEPEST = 4
_LENGTH = re.compile(r"(?i)(^|_)(len|num|tokens)(_|$)")  # metrics such as gen_len, which are no scores
_SPREADS = {
    "ttft_ns": ("TTFT (ms)", 1e-6),
    "tpot_ns": ("TPOT (ms)", 1e-6),
    "latency_ns": ("Latency (ms)", 1e-6),
    "output_tokens": ("Output tokens", 1),
}
_AS_THEY_ARE = [*Rates.__struct_fields__, "kind", "concurrency", "rate", "region", "basis", "requests", "output_tokens"]
_AS_THEY_ARE += ["id", "duration_s", "mean_in_flight", "total", "goodput", "power_kw", "power_estimated", "energy"]
_OF_SAMPLES = ("samples", "samples_per_s", "audio_s_per_s")
_OF_A_STEADY_STATE = ("status", "verdict", "window", "drift", "anomaly")


def page_data(results: list[Result]) -> list[dict[str, Any]]:
    labelled = zip(results, labels(results), _datasets(results), strict=True)
    return [_result(result) | {"label": label, "dataset": dataset} for result, label, dataset in labelled]


def labels(results: list[Result]) -> Iterator[str]:
    """Systems of one name are told apart by their organization, their server's settings, or else a number."""
    names = [(result.summary.model, result.summary.name, result.summary.organization) for result in results]
    seen: Counter[tuple[str, str]] = Counter()
    for result, (model, name, organization) in zip(results, names, strict=True):
        namesakes = [other for other, its in zip(results, names, strict=True) if its == (model, name, organization)]
        if any(other[:2] == (model, name) and other[2] != organization for other in names):
            name = f"{name}, {organization}"
        if settings := what_differs(result, namesakes):
            name = f"{name}, {settings}"
        seen[model, name] += 1
        number, origin = f" #{seen[model, name]}" * (seen[model, name] > 1), " (imported)" * bool(result.imported)
        yield name + number + origin + " (simulated)" * result.summary.simulated


def _datasets(results: list[Result]) -> Iterator[str]:
    """One name for each set of prompts. A tree has no digest of its own, and goes by its name alone."""
    known = [(result.details.prompts_sha256, result.summary.dataset) for result in results]
    names = {digest: name for digest, name in reversed(known) if digest}
    for result, (digest, name) in zip(results, known, strict=True):
        name = names.get(digest or "", name)
        several = list(names.values()).count(name) > 1
        yield name + f" ({(digest or 'no digest')[:9]})" * several + _kind(result.summary)


def _kind(summary: Summary) -> str:
    return f", by the {summary.sample}" if summary.sample else ", agentic" if summary.agentic else ""


def _result(result: Result) -> dict[str, Any]:
    summary, details = result.summary, result.details
    points, nodes = summary.every_point, summary.system.node_types
    known = details.points if len(details.points) == len(points) else [PointDetails()] * len(points)
    workload = {name: getattr(summary, name) for name in ("model", "served_model", "dataset", "tokenizer")}
    system = {"name": summary.name, "organization": summary.organization, "division": summary.division}
    return {
        **{name: getattr(summary, name) for name in ("organization", "model", "agentic")},
        **(_of_samples(summary) if summary.sample else {}),
        "simulated": result.simulated,
        "notes": [note[:_LONGEST_FACT] for note in result.notes],
        "status": result.status,
        "max_concurrency": summary.max_concurrency,
        "reasons": summary.reasons,
        "in_view": [finding.message for finding in summary.findings if _is_in_view(finding)],
        "source": PurePath(result.source).name,
        "signature": result.signature
        and {"state": result.signature.state, "detail": _without_path(result.signature.detail, result)},
        "division": summary.division or "unknown",
        "software": summary.system.framework or "unknown",
        "hardware": summary.system.size,
        "accelerators": sorted({_name(entry) for node in nodes for entry in _accelerators(node)}) or ["none known"],
        "cost": msgspec.to_builtins(summary.cost),
        "rate_limits": str(summary.rate_limits or ""),
        "regions": _regions(result),
        "slo": summary.slo and table.slo_in_words(summary.slo),
        "search": summary.search and table.search_in_words(summary.search),
        "traffic": _traffic(summary),
        "system": facts(system | msgspec.structs.asdict(summary.system) | {"node_types": None, "unknown": None}),
        "nodes": [facts(node | {"system_node_ensemble_id": None}) for node in nodes],
        "workload": facts(workload | details.workload | {"prompts' SHA-256": details.prompts_sha256}),
        "findings": [
            msgspec.to_builtins(finding) | {"rule": finding.shown_rule, "paperwork": finding.is_paperwork}
            for finding in (for_an_auditor(summary) if result.signature else summary).findings
        ],
        "points": [_point(point, own, result) for point, own in zip(points, known, strict=True)],
    }


def _of_samples(summary: Summary) -> dict[str, Any]:
    scenarios = [{"name": name, "id": point.id} for name, point in samples.scenario_points(summary).items()]
    return {"sample": summary.sample, "scenarios": scenarios, "remarks": " ".join(samples.remarks(summary))}


def _without_path(message: str, result: Result) -> str:
    """A comparison gets passed on, and its readers have no use for its maker's folders."""
    folder = PurePath(result.source).parent
    return re.sub(rf"(?<![\w/.-]){re.escape(str(folder))}/", "", message) if folder.name else message


def _is_in_view(finding: Finding) -> bool:
    return finding.spoils_figures or finding.rule in ("token-counts", "overbilled", "model-differs")


def _traffic(summary: Summary) -> dict[str, Any] | None:
    if not (uneven := traffic.uneven(summary)):
        return None
    return {
        "words": " ".join(traffic.sentences(summary)),
        "table": [traffic.COLUMNS, traffic.rows(summary)],
        "first": (traffic.first_to_break(summary) or uneven[-1]).id,
        "ids": [point.id for point in uneven],
    }


def _arrivals(summary: Summary, point: PointSummary) -> dict[str, Any] | None:
    if not point.arrivals:
        return None
    bursts = traffic.burst_rows(summary, point)
    return dict(msgspec.to_builtins(point.arrivals)) | {
        "from_s": traffic.offset_s(summary, point),
        "words": traffic.burst_heading(point, len(bursts)) if point.goodput else "",
        "table": [traffic.BURST_COLUMNS, bursts],
    }


def _regions(result: Result) -> list[tuple[str, int, int]]:
    """By the rules' formula where the points agree with that, and else as far as each region's points reach."""
    named = {p.concurrency: p.region for p in result.summary.points if p.concurrency and p.region}
    c_max, lowest = result.summary.max_concurrency or 0, result.details.c_min_override
    regions = regions_for(named, c_max, lowest) if named and (lowest or 0) < c_max else None
    if regions and all(regions.of(level) == region for level, region in named.items()):
        return [(region, *regions.span(region)) for region in regions.ends]
    spans = {region: [level for level in named if named[level] == region] for region in named.values()}
    return [(region, min(levels), max(levels)) for region, levels in spans.items()]


def _point(point: PointSummary, details: PointDetails, result: Result) -> dict[str, Any]:
    steady, warmup_s = point.steady_state, details.warmup.get("duration_s")
    run = {"started_at": point.started_at, "load_generator": point.engine, "warm-up": details.warmup}
    promises = result.summary.tuning.points if result.summary.tuning else []
    run["try"] = str(number_of(point.run or "") or "")
    return {
        **{name: msgspec.to_builtins(getattr(point, name)) for name in _AS_THEY_ARE},
        **{name: value for name in _OF_SAMPLES if (value := getattr(point, name)) is not msgspec.UNSET},
        "trace_speed": point.speed or None,
        "gap_cv": point.gap_cv or None,
        "arrivals": _arrivals(result.summary, point),
        "trial": point.role is Role.TRIAL,
        "problems": _problems(point, result),
        "tps_utilization": point.tps_utilization if isinstance(point, Inspected) else None,
        "interactivity": point.e2e_avg_interactivity if result.summary.agentic else point.tps_per_user,
        "ceiling": point.kind == "offline" or point.offline == "elected",
        "accelerators": _accelerators_in_use(result.summary.system.node_types, details),
        "accuracy": table.scores(point.accuracy),
        "percents": _percents(point.accuracy),
        "misses_target": any(score.passed is False for score in point.accuracy),
        "promised_tps": next((one.promised_system_tps for one in promises if one.point_id == point.id), None),
        "per_million": spend.per_million(point),
        "held_back": any(f.rule == "held-back" and point.id in f.point_ids for f in result.summary.findings),
        "scores": scores_in_full(point.accuracy),
        "ci95": steady.ci95 if steady and point.basis == "steady_state" else None,
        "spreads": [_spread(spread, *_SPREADS[name]) for name, spread in details.spreads.items() if name in _SPREADS],
        "timeline": msgspec.to_builtins(details.timeline),
        "warmup_s": _number(warmup_s) or 0,
        "facts": {
            "accuracy": [
                (score.dataset, table.score(score) + _verdict(score) + _gaps(score)) for score in point.accuracy
            ],
            "failures": [(cause, f"{count:,}") for cause, count in point.failures.items()],
            "steady": [
                (name, value.replace("_", " "))
                for name, value in facts(
                    {name: msgspec.to_builtins(getattr(steady, name, None)) for name in _OF_A_STEADY_STATE}
                )
            ],
            "server": facts(
                details.server | ({"instance": str(point.instance)} if point.instance else {}) | spend.facts(point)
            ),
            "client": facts(run | (point.client or {})),
        },
    }


def _problems(point: PointSummary, result: Result) -> list[str]:
    if isinstance(point, Inspected):
        return point.problems
    return [one.message for one in result.summary.findings if one.rule == CONTRADICTION and point.id in one.point_ids]


def _percents(scores: list[Score]) -> dict[str, float | None]:
    """What a limit on accuracy is held against. A tree does not state its scale, so there up to 1 is a fraction."""
    found: dict[str, float | None] = {}
    for score in scores:
        if score.score is not None or not score.metrics:
            is_fraction = score.score is not None and (score.scorer or score.score <= 1)
            found[score.dataset] = 100 * (score.score or 0) if is_fraction else score.score
            continue
        metrics = {name: value for name, value in score.metrics.items() if not _LENGTH.search(name)}
        scale = 100 if all(value <= 1 for value in metrics.values()) else 1
        found |= {f"{score.dataset}.{name}": scale * value for name, value in metrics.items()}
    return found


def scores_in_full(scores: list[Score]) -> str:
    """For a CSV."""
    return "; ".join(line for score in scores for line in _in_full(score))


def _in_full(score: Score) -> list[str]:
    values = {f"{score.dataset}.{name}": value for name, value in score.metrics.items()}
    values = ({} if score.score is None else {score.dataset: score.score}) | values
    return [f"{name}={value!r}" for name, value in values.items() if value is not None]


def _verdict(score: Score) -> str:
    target = "its target" + (f" of {score.target:.2%}" if score.target is not None else "")
    return {True: f"; meets {target}", False: f"; MISSES {target}", None: "; no target"}[score.passed]


def _gaps(score: Score) -> str:
    return f". Outputs: {score.gaps}" if score.gaps else ""


def _spread(spread: Spread, title: str, scale: float) -> dict[str, Any]:
    def scaled(value: float | None) -> float | None:
        return None if value is None else float(f"{value * scale:.7g}")

    known = {key.removesuffix(".0"): value for key, value in spread.percentiles.items()}
    values = [spread.min, *(known.get(key) for key in ("50", "90", "95", "99", "99.9")), spread.max, spread.avg]
    bars = spread.histogram
    drawn = bars and bars.counts and len(bars.edges) == len(bars.counts) + 1
    return {
        "title": title,
        "values": list(map(scaled, values)),
        "bars": {"edges": list(map(scaled, bars.edges)), "counts": bars.counts} if bars and drawn else None,
    }


def _accelerators(node: dict[str, Any]) -> list[dict[str, Any]]:
    """An older description has them on the node itself."""
    listed = node.get("accelerator_info") or [node]
    entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
    return [entry for entry in entries if entry.get("accelerator_model_name") or entry.get("accelerators_per_node")]


def _name(accelerator: dict[str, Any]) -> str:
    return str(accelerator.get("accelerator_model_name") or "unknown")


def _accelerators_in_use(nodes: list[dict[str, Any]], details: PointDetails) -> float | None:
    """None where any count is not known: too few would flatter the system."""
    total, used = 0.0, details.nodes_used
    for place, node in enumerate(nodes):
        count = used.get(place, 0) if used else _number(node.get("number_of_nodes"))
        for each in (_number(entry.get("accelerators_per_node")) for entry in _accelerators(node)):
            if count is None or each is None:
                return None
            total += count * each
    return min(total, details.accelerators or total) or None


def _number(value: Any) -> float | None:
    try:
        return number if math.isfinite(number := float(value)) and number >= 0 else None
    except (TypeError, ValueError, OverflowError):
        return None


def facts(values: dict[Any, Any], lead: str = "", depth: int = 0) -> Facts:
    """Nested values become one flat list. What is not known is left out."""
    found: Facts = []
    for key, value in values.items():
        name = f"{lead}{key}" if lead.endswith(("vars: ", "env: ", "sampling: ")) else f"{lead}{key}".replace("_", " ")
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            value = value[0] if len(value) == 1 else dict(enumerate(value, 1))
        if isinstance(value, dict) and depth < _DEEPEST:
            found += facts(value, "" if key == "accelerator_info" else f"{name}: ", depth + 1)
        elif value not in (None, "", [], {}):
            found.append((name[:1].upper() + name[1:], _in_words(value)[:_LONGEST_FACT]))
    return found


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "; ".join(map(str, value)) if isinstance(value, list) else str(value)
