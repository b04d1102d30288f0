"""One point's folder, or a run folder of the reference client: its figures, and whether the run is valid."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paretopack.analysis.figures import Figures
from paretopack.analysis.metrics import analyze
from paretopack.analysis.reference_events import ReferenceEvents
from paretopack.analysis.tokens import TokenCounter
from paretopack.inspection import documents
from paretopack.inspection.documents import ClientConfig, Disclosure, LoadPattern, ResultSummary, Settings, Statistics

EVENTS_FILE = "events.jsonl"
METRICS = ("system_tps", "tps_per_user", "qps", "ttft_ms", "tpot_ms", "latency_ms")
Point = dict[str, Any]
_KINDS: dict[str | None, str] = {"max_throughput": "offline", "poisson": "rate"}
_TOLERANCE = 0.01


def inspect_point(folder: Path, counter: TokenCounter | None) -> Point:
    summary = documents.read(documents.summary_path(folder), ResultSummary)
    disclosure = documents.read(folder / "point.yaml", Disclosure) or Disclosure()
    settings = (documents.read(folder / "config.yaml", ClientConfig) or ClientConfig()).settings or Settings()
    pattern = (summary and summary.run_config and summary.run_config.load_pattern) or settings.load_pattern
    pattern = pattern or LoadPattern()
    kind = "offline" if disclosure.offline == "dedicated" else _KINDS.get(pattern.type, "concurrency")
    named = re.fullmatch(r"(?:r|point_)(\d+)", folder.name)
    levels = [pattern.target_concurrency, disclosure.concurrency, named and int(named[1])]
    region = disclosure.region and disclosure.region.replace("_throughput", "_concurrency")
    point: Point = {
        "kind": kind,
        "concurrency": next(filter(None, levels), None),
        "region": None if region == "submitters_choice" else region,
        "basis": "total",
        **_reported(summary),
        "simulated": bool(summary and summary.simulated),
        "problems": [],
        "notes": [],
    }
    if summary is None:
        point["problems"].append("There is no result summary: the client did not finish.")
    else:
        point["problems"] += _summary_problems(summary)
    if kind == "concurrency" and all(levels[:2]) and levels[0] != levels[1]:
        point["problems"].append(f"point.yaml says concurrency {levels[1]}, but the client ran {levels[0]}.")
    if (folder / EVENTS_FILE).is_file():
        _recompute(point, folder / EVENTS_FILE, summary, counter)
    else:
        point["notes"].append("With no events.jsonl, the figures are the summary's own.")
    point["problems"] += _count_problems(point, settings.runtime.n_samples_to_issue if settings.runtime else None)
    point["accuracy"] = _scores(folder, point["notes"])
    return point | {"total": {name: point[name] for name in METRICS}, "valid": not point["problems"]}


def _reported(summary: ResultSummary | None) -> Point:
    """The figures as the summary gives them."""
    summary = summary or ResultSummary(0)
    issued = summary.n_samples_issued or summary.n_samples_completed
    # The reference client's "completed" includes failures. One without a finish reason failed, whatever it says.
    finished = issued if summary.finish_reason_counts is None else sum(summary.finish_reason_counts.values())
    failed = max(summary.n_samples_failed, issued - summary.n_samples_completed, issued - finished)
    seconds = summary.duration_ns / 1e9 if summary.duration_ns else None
    tokens = (summary.output_sequence_lengths or Statistics()).total or None
    tpot_ms = (summary.tpot or Statistics()).milliseconds()
    return {
        "requests": {"issued": issued, "succeeded": issued - failed, "failed": failed},
        "output_tokens": tokens and int(tokens),
        "duration_s": seconds,
        "mean_in_flight": None,
        "system_tps": summary.tps or (tokens / seconds if tokens and seconds else None),
        "tps_per_user": 1000 / tpot_ms["p90"] if tpot_ms["p90"] else None,
        "qps": summary.qps if summary.qps and not failed else seconds and (issued - failed) / seconds,
        "ttft_ms": (summary.ttft or Statistics()).milliseconds(),
        "tpot_ms": tpot_ms,
        "latency_ms": (summary.latency or Statistics()).milliseconds(),
        "e2e_avg_interactivity": summary.e2e_avg_interactivity,
    }


def _summary_problems(summary: ResultSummary) -> Iterator[str]:
    if summary.complete is False:
        yield "The client marked the run as incomplete."
    tokens = (summary.output_sequence_lengths or Statistics()).total
    window_ns = summary.legacy_loadgen_window_duration_ns or summary.duration_ns
    if summary.tps and tokens and window_ns and _differ(summary.tps, derived := tokens / window_ns * 1e9):
        yield f"The summary says {summary.tps:,.1f} tokens a second, but its own totals give {derived:,.1f}."


def _recompute(point: Point, path: Path, summary: ResultSummary | None, counter: TokenCounter | None) -> None:
    events = ReferenceEvents(path)
    with tempfile.TemporaryDirectory() as folder:
        figures = analyze(events.batches(), counter, Path(folder, "requests.parquet"), began_ns=0)
    if not events.ended:
        point["problems"].append("The event log breaks off: the client was killed.")
    if figures is None:
        point["problems"].append("The event log holds no performance request.")
        return
    if summary:
        point["problems"] += _disagreements(point, figures)
        if (unseen := figures.issued - figures.succeeded - summary.n_samples_failed) > 0:
            whose = "" if counter else " Their tokens are in its counts, and so in these."
            point["notes"].append(f"The client took {unseen:,} of the failed requests for successes.{whose}")
    theirs = (
        {} if counter else {name: point[name] for name in ("output_tokens", "system_tps", "tps_per_user", "tpot_ms")}
    )
    if not counter:
        point["notes"].append("Token figures are the client's own. --tokenizer counts them again.")
    point |= figures.counts() | figures.metrics() | {"failures": figures.failures} | theirs


def _disagreements(reported: Point, figures: Figures) -> Iterator[str]:
    pairs: dict[str, tuple[float | None, float | None]] = {"requests": (reported["requests"]["issued"], figures.issued)}
    if figures.succeeded == figures.issued:  # else the two leave out different requests
        metrics = figures.metrics()
        pairs["seconds"] = reported["duration_s"], figures.duration_s
        pairs["ms at TTFT P90"] = reported["ttft_ms"]["p90"], metrics["ttft_ms"]["p90"]
        pairs["ms at TPOT P90"] = reported["tpot_ms"]["p90"], metrics["tpot_ms"]["p90"]
        pairs["output tokens"] = reported["output_tokens"], figures.total_tokens
    for name, (theirs, ours) in pairs.items():
        if theirs and ours and _differ(theirs, ours):
            yield f"The summary has {theirs:,.6g} {name}, but the events give {ours:,.6g}."


def _count_problems(point: Point, asked: int | None) -> Iterator[str]:
    requests = point["requests"]
    if requests["failed"]:
        yield f"{requests['failed']:,} of {requests['issued']:,} requests failed."
    if asked and requests["issued"] < asked:
        yield f"Only {requests['issued']:,} of the {asked:,} requests asked for were issued: the run was stopped."
    if requests["succeeded"] and not point["output_tokens"]:
        yield "There are no token counts. --tokenizer makes them from the events."
    if not requests["issued"] and not point["problems"]:
        yield "No request was issued."


def _scores(folder: Path, notes: list[str]) -> list[dict[str, Any]]:
    """The client leaves an earlier run's accuracy file in a folder that is used again."""
    scores = documents.read_scores(folder)
    if not scores or not (folder / EVENTS_FILE).is_file() or not (index := folder / "sample_idx_map.json").is_file():
        return scores
    asked = documents.convert(documents.read_json(index), dict[str, Any], str(index))
    notes += [
        f"The score on {s['dataset']} is left out: this run asked none of it."
        for s in scores
        if s["dataset"] not in asked
    ]
    return [score for score in scores if score["dataset"] in asked]


def _differ(one: float, other: float) -> bool:
    return abs(one - other) > _TOLERANCE * abs(other)
