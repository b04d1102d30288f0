"""guidellm's `benchmarks.json`. The definitions are those of guidellm 0.8.1."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from paretopack.analysis.figures import Count, Requests
from paretopack.audit.inspect.imported.run import (
    CUT_STREAMS,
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
from paretopack.base.text import count, one_line
from paretopack.runs.client.documents import convert

_NAME, _READ_IN = "guidellm", "0.8.1"
_DEFINITIONS = {
    "TPOT": "This is its inter-token latency, since its own TPOT includes TTFT. It ends at the last token, and takes "
    "the first fragment for one token. Its percentiles weigh a request by its tokens. Ours weigh requests alike.",
    "Tokens": "The server counts them, or each fragment is one where it gives no count. Ours are the tokenizer's.",
    "Throughput": "It counts the tokens within its own window, also of requests that failed or were cut off. Ours "
    "counts only successes, over the steady window, if any.",
    "Percentiles": "They are by nearest rank, which can be one value higher than ours.",
    "Failures": f"{CUT_STREAMS} Requests that it cuts off at its time limit are in no count and no percentile.",
}


class _Distribution(Struct):
    mean: Figure
    total_sum: Figure
    percentiles: dict[str, Figure | None]


class _ByStatus(Struct):
    successful: _Distribution
    total: _Distribution


class _Totals(Struct):
    successful: Count
    errored: Count
    incomplete: Count


class _Metrics(Struct):
    request_totals: _Totals
    requests_per_second: _ByStatus
    output_tokens_per_second: _ByStatus
    prompt_token_count: _ByStatus
    output_token_count: _ByStatus
    time_to_first_token_ms: _ByStatus
    inter_token_latency_ms: _ByStatus
    request_latency: _ByStatus  # in seconds


class _Strategy(Struct):
    type_: str
    streams: Level | None = None
    rate: Positive | None = None
    max_concurrency: Level | None = None


class _Config(Struct):
    strategy: _Strategy
    backend: dict[str, Any]


class _Warning(Struct):
    message: str
    note: str | None = None


class _Benchmark(Struct):
    config: _Config
    metrics: _Metrics
    start_time: Annotated[float, Meta(ge=0, le=2**35)]
    duration: Figure
    warnings: list[_Warning] = []


class _Spec(Struct):
    data: list[Any] = []


class _Scenario(Struct):
    spec: _Spec


class _Metadata(Struct):
    guidellm_version: str


class _Report(Struct):
    metadata: _Metadata
    benchmarks: list[_Benchmark]
    config: _Scenario | None = None
    args: _Spec | None = None  # where older versions have the data


def _read(document: dict[str, Any], name: str) -> Iterator[TheirRun | str]:
    # Nearly all of a file is the records of its requests.
    for benchmark in listed if isinstance(listed := document.get("benchmarks"), list) else []:
        if isinstance(benchmark, dict):
            benchmark.pop("requests", None)
    report = convert(document, _Report, name)
    if not report.benchmarks:
        yield "It holds no benchmark."
    for benchmark in report.benchmarks:
        strategy = benchmark.config.strategy
        yield _run(report, benchmark, load) if (load := _load(strategy)) else unsteady(f"of the type {strategy.type_}")


def _load(strategy: _Strategy) -> TheirLoad | None:
    if strategy.type_ in ("constant", "poisson") and strategy.rate:
        gap_cv = 0.0 if strategy.type_ == "constant" else None
        return TheirLoad(rate=strategy.rate, gap_cv=gap_cv, cap=strategy.max_concurrency)
    if strategy.type_ == "concurrent" and strategy.streams:
        return TheirLoad(strategy.streams)
    return {"synchronous": TheirLoad(1), "throughput": TheirLoad(strategy.max_concurrency)}.get(strategy.type_)


def _run(report: _Report, benchmark: _Benchmark, load: TheirLoad) -> TheirRun:
    metrics, backend = benchmark.metrics, benchmark.config.backend
    totals, data = metrics.request_totals, (report.config.spec if report.config else report.args or _Spec()).data
    notes = [one_line(f"guidellm warns: {one.message} {one.note or ''}") for one in benchmark.warnings]
    if totals.incomplete:
        notes.append(f"It cut off {count(totals.incomplete, 'request')} at its end.")
    if backend.get("stream") is False:
        notes.append("It did not stream, so it has no TTFT and no TPOT.")
    return TheirRun(
        imported=measured_by(_NAME, report.metadata.guidellm_version, _READ_IN, _DEFINITIONS),
        model=str(backend.get("model") or ""),
        dataset=", ".join(filter(None, map(_dataset, data))),
        setup=(backend, data),
        load=load,
        started_at=datetime.fromtimestamp(benchmark.start_time, UTC).isoformat(timespec="seconds"),
        requests=Requests(totals.successful + totals.errored, totals.successful, totals.errored),
        failures={"unknown": totals.errored} if totals.errored else {},
        duration_s=benchmark.duration,
        input_tokens=round(metrics.prompt_token_count.successful.total_sum),
        output_tokens=round(metrics.output_token_count.successful.total_sum),
        system_tps=metrics.output_tokens_per_second.total.mean,
        qps=metrics.requests_per_second.successful.mean,
        ttft_ms=percentiles(metrics.time_to_first_token_ms.successful.percentiles),
        tpot_ms=percentiles(metrics.inter_token_latency_ms.successful.percentiles),
        latency_ms=percentiles(metrics.request_latency.successful.percentiles, 1000),
        notes=notes,
    )


def _dataset(settings: Any) -> str | None:
    if not isinstance(settings, dict):
        return None
    if settings.get("kind") == "synthetic_text":
        return synthetic_dataset(settings.get("prompt_tokens"), settings.get("output_tokens"))
    return file_dataset(settings.get("path") or settings.get("source"))


TOOL = Tool("guidellm_version", _read)
