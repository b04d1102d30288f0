"""One point's folder, or a run folder of the reference client: its figures, and whether the run is valid."""

import contextlib
import re
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from paretopack.analysis.figures import Rates, SteadyState, Window
from paretopack.analysis.metrics import analyze
from paretopack.analysis.steady.steady_state import steady_state
from paretopack.analysis.table import Table
from paretopack.analysis.tokens import TokenCounter
from paretopack.audit.inspect.accuracy import accuracy_contradictions
from paretopack.audit.inspect.consistency import OF_SUMMARY, Claim
from paretopack.loadgen.loads import ClosedLoop, Conversations
from paretopack.report.model import Inspected
from paretopack.runs.client import documents, scores
from paretopack.runs.client.account import Account
from paretopack.runs.client.documents import ResultSummary, Statistics
from paretopack.runs.client.events import EVENTS_FILE, ReferenceEvents
from paretopack.submission.checks import evidence
from paretopack.submission.checks.evidence import OF_COUNTS, OF_FOLDER
from paretopack.submission.checks.reference import disagreements

_Fields = dict[str, Any]  # of `Inspected`, before they are held to their types
_KINDS: dict[str | None, str] = {"max_throughput": "offline", "poisson": "rate"}
_AGENTIC = "agentic_inference"


def inspect_point(own: Account, counter: TokenCounter | None) -> Inspected:
    folder, summary, disclosure, pattern = own.folder, own.summary, own.said, own.pattern
    named = re.fullmatch(r"(?:r|point_)(\d+)", folder.name)
    levels = [pattern.target_concurrency, disclosure.concurrency, named and int(named[1])]
    region = disclosure.region and disclosure.region.replace("_throughput", "_concurrency")
    agentic = _AGENTIC in (pattern.type, disclosure.runtime_settings and disclosure.runtime_settings.load_pattern)
    point: _Fields = {
        "agentic": agentic,
        "kind": "offline" if disclosure.offline == "dedicated" else _KINDS.get(pattern.type, "concurrency"),
        "concurrency": next(filter(None, levels), None),
        "region": None if region == "submitters_choice" else region,
        "offline": disclosure.offline,
        **_reported(summary),
        "simulated": bool(summary and summary.simulated) or disclosure.simulated,
        "problems": [] if summary else ["There is no result summary: the client did not finish."],
        "notes": [],
    }
    problems = point["problems"]
    problems += [finding.message for finding in OF_FOLDER.run(None, own)]
    steady = _steady_state(disclosure.steady_state)
    if summary:
        held = point["concurrency"] if point["kind"] == "concurrency" else None
        for finding in OF_SUMMARY.run(None, Claim(summary, held, agentic, _max_tokens(own), steady)):
            point["problems" if finding.severity == "error" else "notes"].append(finding.message)
    if (folder / EVENTS_FILE).is_file():
        _recompute(point, folder / EVENTS_FILE, summary, counter, agentic=agentic)
    else:
        point["notes"].append("With no events.jsonl, the figures are the summary's own.")
    requests = point["requests"]
    problems += [finding.message for finding in OF_COUNTS.run(None, own, requests["issued"], requests["failed"])]
    if requests["succeeded"] and not point["output_tokens"]:
        problems.append("There are no token counts. --tokenizer makes them from the events.")
    if not requests["issued"] and not problems:
        problems.append("No request was issued.")
    problems += accuracy_contradictions(folder)
    _add_scores(point, own)
    point = {"total": {name: point[name] for name in Rates.__struct_fields__}} | point | {"valid": not problems}
    if steady and not point.get("steady_state"):
        point |= _steady_figures(steady)
    (inspected := documents.convert(msgspec.to_builtins(point), Inspected, f"The point {folder}")).identify()
    return inspected


def _max_tokens(own: Account) -> float | None:
    limit = (own.ran.model_params | (own.ran.performance.generation_config_override or {})).get("max_new_tokens")
    return limit if isinstance(limit, int | float) and 0 < limit < 2**53 else None


def _steady_state(block: Any) -> SteadyState | None:
    """A tree of paretopack's has its window's figures. Another's may only say that there was a window."""
    if not isinstance(block, dict) or not isinstance(block.get("status"), str):
        return None
    if block["status"] == "windowable" and isinstance(block.get("metrics"), dict) and "ci95" in block:
        return documents.convert(block, SteadyState, "steady_state in point.yaml")
    steady = SteadyState(block["status"], str(block.get("verdict") or ""))
    with contextlib.suppress(msgspec.ValidationError):
        steady.window = msgspec.convert(block.get("window"), Window)
    return steady


def _steady_figures(steady: SteadyState) -> _Fields:
    if not steady.metrics:
        return {"steady_state": SteadyState(steady.status, steady.verdict)}
    rates = msgspec.structs.asdict(steady.metrics) | {"e2e_avg_interactivity": steady.e2e_avg_interactivity}
    return {"basis": "steady_state", "steady_state": steady, **rates}


def _reported(summary: ResultSummary | None) -> _Fields:
    """The figures as the summary gives them."""
    summary = summary or ResultSummary(0)
    issued, failed, tokens = summary.issued, summary.failed, summary.output_tokens
    seconds = summary.duration_ns / 1e9 if summary.duration_ns and summary.duration_ns > 0 else None
    tpot_ms = (summary.tpot or Statistics()).milliseconds()
    return {
        "failures": {"unknown": failed} if failed else {},
        "requests": {"issued": issued, "succeeded": issued - failed, "failed": failed},
        "output_tokens": tokens,
        "duration_s": seconds,
        "mean_in_flight": None,
        "system_tps": summary.tps or (tokens / seconds if tokens and seconds else None),
        "tps_per_user": 1000 / p90 if (p90 := tpot_ms["p90"] or 0) > 0 else None,
        "qps": summary.qps if summary.qps and not failed else seconds and (issued - failed) / seconds,
        "ttft_ms": (summary.ttft or Statistics()).milliseconds(),
        "tpot_ms": tpot_ms,
        "latency_ms": (summary.latency or Statistics()).milliseconds(),
        "e2e_avg_interactivity": summary.e2e_avg_interactivity or summary.derived_interactivity,
    }


def _recompute(
    point: _Fields, path: Path, summary: ResultSummary | None, counter: TokenCounter | None, *, agentic: bool
) -> None:
    events = ReferenceEvents(path)
    with tempfile.TemporaryDirectory() as folder:
        figures = analyze(events.batches(), counter, table := Path(folder, "requests.parquet"), began_ns=0)
        if figures and counter and events.pass_size and point["kind"] == "concurrency" and point["concurrency"]:
            load = (Conversations if agentic else ClosedLoop)(point["concurrency"])
            figures.steady_state = steady_state(Table(table), events.pass_size, load)
    if not events.ended:
        point["problems"].append("The event log breaks off: the client was killed.")
    if figures is None:
        point["problems"].append("The event log holds no performance request.")
        return
    if summary:
        point["problems"] += disagreements(summary, figures)
        if (unseen := figures.failed - summary.n_samples_failed) > 0:
            whose = "" if counter else " Their tokens are in its counts, and so in these."
            point["notes"].append(f"The client took {unseen:,} of the failed requests for successes.{whose}")
    found = msgspec.to_builtins(figures.published()) | {"failures": figures.failures}
    if not counter:
        point["notes"].append("Token figures are the client's own. --tokenizer counts them again.")
        theirs = ("output_tokens", "system_tps", "tps_per_user", "tpot_ms", "e2e_avg_interactivity", "total")
        found = {name: value for name, value in found.items() if name not in theirs}
    point |= found


def _add_scores(point: _Fields, own: Account) -> None:
    """Each on the scale that it was published on."""
    stale = [score for score in scores.read_scores(own.folder) if score.dataset not in own.scores]
    point["notes"] += [f"The score on {score.dataset} is left out: this run asked none of it." for score in stale]
    judged, gates = evidence.judged_scores(own, (own.folder / EVENTS_FILE).is_file())
    point["problems"] += [f"By the benchmark's targets, {gate}." for gate in gates if not gate.passed]
    for score, reported in zip(judged, own.scores.values(), strict=True):
        named = reported.given.items() if isinstance(reported.given, dict) else ()
        score.metrics = {name: value for name, spelled in named if (value := scores.number(spelled)) is not None}
        score.scorer, score.unanswered, score.score, score.gates = None, None, scores.number(reported.given), []
        if score.passed is None and score.score is not None and reported.target is not None:
            score.passed = score.score >= reported.target
    point["accuracy"] = judged
