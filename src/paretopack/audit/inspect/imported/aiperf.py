"""aiperf's `profile_export_aiperf.json`. The definitions are those of aiperf 0.13.0."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, field

from paretopack.analysis.figures import Count, Percentiles, Requests
from paretopack.audit.inspect.imported.run import (
    CUT_STREAMS,
    INTERPOLATED,
    LOCAL_TIME,
    TINY,
    TO_THE_LAST_TOKEN,
    Figure,
    Level,
    Positive,
    TheirLoad,
    TheirRun,
    Tool,
    file_dataset,
    measured_by,
    percentiles,
    synthetic_dataset,
    unsteady,
)
from paretopack.runs.client.documents import convert

_NAME, _READ_IN = "aiperf", "0.13.0"
_DEFINITIONS = {
    "TPOT": "This is its inter-token latency. By default it takes the first fragment for one token. Ours counts that "
    "fragment's tokens. Its own tokens/s per user is not used.",
    "Latency": TO_THE_LAST_TOKEN,
    "Tokens": "Its tokenizer counts the plain text, or the server counts if asked. Ours renders reasoning and tool "
    "calls with the chat template.",
    "Throughput": "It covers the whole profiling phase, which starts before the first request. Ours covers the steady "
    "window, if any.",
    "Percentiles": INTERPOLATED,
    "Failures": CUT_STREAMS,
    "Dates": LOCAL_TIME,
}
# The settings that the runs of a curve share. Others change along it, or are written out only by a sweep.
_OF_AN_ENDPOINT = ("urls", "type", "streaming", "use_server_token_count", "per_chunk_usage", "extra")
_OF_A_DATASET = ("type", "path", "dataset", "hf_subset", "prompts", "prefix_prompts", "turns", "images", "isl", "osl")
_OF_LENGTHS = ("sequence_distribution", "mean", "value", "stddev", "median", "length", "pool_size")


class _Times(Struct):
    unit: Literal["ms"]
    p50: Figure | None = None
    p90: Figure | None = None
    p99: Figure | None = None


class _Rate(Struct):
    unit: Literal["tokens/sec", "requests/sec"]
    avg: Figure | None = None


class _Total(Struct):
    avg: Count = 0


class _Phase(Struct):
    type: str
    exclude_from_results: bool = False
    kind: str = "profiling"
    concurrency: Level | None = None
    rate: Positive | None = None
    smoothness: Positive | None = None
    rate_series: Any = None
    adaptive_scale: Any = None
    concurrency_ramp: Any = None
    rate_ramp: Any = None


class _Named(Struct):
    name: str


class _Models(Struct):
    items: list[_Named]


class _Config(Struct):
    models: _Models
    endpoint: dict[str, Any]
    datasets: list[dict[str, Any]]
    phases: list[_Phase]


class _Cause(Struct):
    code: int | None = None


class _Errors(Struct):
    error_details: _Cause
    count: Count


class _Export(Struct):
    aiperf_version: str
    input_config: _Config
    start_time: datetime | None = None
    was_cancelled: bool | None = None
    is_complete: bool | None = None
    error_summary: list[_Errors] | None = None
    request_count: _Total = field(default_factory=_Total)
    error_request_count: _Total = field(default_factory=_Total)
    total_isl: _Total | None = None
    total_osl: _Total | None = None
    request_throughput: _Rate | None = None
    output_token_throughput: _Rate | None = None
    time_to_first_token: _Times | None = None
    inter_token_latency: _Times | None = None
    request_latency: _Times | None = None


def is_of_one_phase(path: Path) -> bool:
    """Such a file may be the warm-up's, and nothing in it says so."""
    above = path.absolute().parent.parent
    return above.name == "phases" and (above.parent / "phase_manifest.json").is_file()


def _read(document: dict[str, Any], name: str) -> Iterator[TheirRun | str]:
    if is_of_one_phase(Path(name)):
        yield "It is of one phase, which may be the warm-up. Give the file above the folder phases."
    elif "input_config" not in document:
        yield "It sums up runs, which are read from their own files."
    elif isinstance(config := document["input_config"], dict) and "phases" not in config:
        yield f"An older aiperf wrote it, with its settings in another form than {_READ_IN} has."
    elif isinstance(load := _load((export := convert(document, _Export, name)).input_config.phases), str):
        yield unsteady(load)
    else:
        yield _run(export, load)


def _load(phases: list[_Phase]) -> TheirLoad | str:
    measured = [phase for phase in phases if phase.kind != "warmup" and not phase.exclude_from_results]
    if len(measured) != 1:
        return f"of {len(measured)} phases"
    (phase,) = measured
    if phase.rate_series or phase.adaptive_scale:
        return "changing"
    if phase.type == "concurrency":
        return TheirLoad(phase.concurrency or 1)
    shapes = {"poisson": 1.0, "gamma": phase.smoothness or 1.0, "constant": float("inf")}
    if phase.rate and phase.type in shapes:
        return TheirLoad.gamma(phase.rate, shapes[phase.type], phase.concurrency)
    return f"of the type {phase.type}"


def _run(export: _Export, load: TheirLoad) -> TheirRun:
    config, succeeded = export.input_config, export.request_count.avg
    failures: Counter[str] = Counter()
    for errors in export.error_summary or []:
        failures[f"http_{code}" if (code := errors.error_details.code) else "unknown"] += errors.count
    failed = max(export.error_request_count.avg, failures.total())
    failures["unknown"] += failed - failures.total()
    qps = export.request_throughput.avg if export.request_throughput else None
    ended = {"It was cancelled.": export.was_cancelled, "It did not finish.": export.is_complete is False}
    noted = {
        "It did not stream, so it has no TTFT and no TPOT.": not config.endpoint.get("streaming"),
        "Its figures include a ramp.": any(one.concurrency_ramp or one.rate_ramp for one in config.phases[-1:]),
    }
    return TheirRun(
        imported=measured_by(_NAME, export.aiperf_version, _READ_IN, _DEFINITIONS),
        model=", ".join(model.name for model in config.models.items),
        dataset=", ".join(map(_dataset, config.datasets)),
        setup=([config.endpoint.get(key) or None for key in _OF_AN_ENDPOINT], list(map(_shared, config.datasets))),
        load=load,
        started_at=export.start_time.isoformat() if export.start_time else None,
        requests=Requests(succeeded + failed, succeeded, failed),
        failures=dict(+failures),
        duration_s=succeeded / qps if qps and qps > TINY else None,  # its rates are not over its `benchmark_duration`
        input_tokens=export.total_isl.avg if export.total_isl else None,
        output_tokens=export.total_osl.avg if export.total_osl else None,
        system_tps=export.output_token_throughput.avg if export.output_token_throughput else None,
        qps=qps,
        ttft_ms=_times(export.time_to_first_token),
        tpot_ms=_times(export.inter_token_latency),
        latency_ms=_times(export.request_latency),
        problems=[problem for problem, is_so in ended.items() if is_so],
        notes=[note for note, is_so in noted.items() if is_so],
    )


def _shared(settings: dict[str, Any]) -> dict[str, Any]:
    kept = ((key, settings.get(key)) for key in (*_OF_A_DATASET, *_OF_LENGTHS))
    return {key: own for key, value in kept if (own := _shared(value) if isinstance(value, dict) else value)}


def _times(times: _Times | None) -> Percentiles:
    return percentiles({"p50": times.p50, "p90": times.p90, "p99": times.p99} if times else {})


def _dataset(settings: dict[str, Any]) -> str:
    if settings.get("type", "synthetic") != "synthetic":
        return file_dataset(settings.get("path")) or str(settings.get("dataset") or "unnamed")
    lengths = prompts if isinstance(prompts := settings.get("prompts"), dict) else {}
    given = (lengths.get(name) for name in ("isl", "osl"))
    return synthetic_dataset(*(one.get("mean", one.get("value")) if isinstance(one, dict) else one for one in given))


TOOL = Tool("aiperf_version", _read)
