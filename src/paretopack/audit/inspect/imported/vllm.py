"""What `vllm bench serve --save-result` writes. The definitions are those of vLLM 0.36.0."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct

from paretopack.analysis.figures import Count, Percentiles, Requests
from paretopack.audit.inspect.imported.run import (
    CUT_STREAMS,
    INTERPOLATED,
    LOCAL_TIME,
    TO_THE_LAST_TOKEN,
    Figure,
    Level,
    Positive,
    TheirLoad,
    TheirRun,
    Tool,
    measured_by,
    percentiles,
    unsteady,
)
from paretopack.runs.client.documents import convert

_IMPORTED = measured_by(
    "vllm bench serve",
    None,
    "0.36.0",
    {
        "TTFT": "It can end at a fragment with no text. Ours ends at the first with output.",
        "TPOT": "It takes the first fragment for one token. Ours counts that fragment's tokens. Its ITL is not used.",
        "Latency": TO_THE_LAST_TOKEN,
        "Tokens": "The server counts them, or a tokenizer where it gives no count. Ours are the tokenizer's.",
        "Throughput": "It covers the whole run, with the ramp and the tail. Ours covers the steady window, if any.",
        "Percentiles": INTERPOLATED,
        "Failures": CUT_STREAMS,
        "Dates": LOCAL_TIME,
    },
)
_ASK_FOR_MORE = (
    "The file lacks some percentiles, and tokens/s per user needs TPOT P90. "
    "Run it with --percentile-metrics ttft,tpot,e2el --metric-percentiles 50,90,99."
)


class _Result(Struct):
    duration: Positive
    completed: Count
    num_prompts: Count
    request_throughput: Figure
    request_rate: Positive | None  # None is infinite, here and in `burstiness`
    model_id: str | None = None
    date: str = ""
    backend: str | None = None
    label: str | None = None
    failed: Count | None = None  # older versions lack it
    burstiness: Positive | None = 1.0
    max_concurrency: Level | None = None
    ramp_up_strategy: str | None = None
    total_input_tokens: Count | None = None
    total_output_tokens: Count | None = None
    output_throughput: Figure | None = None
    run_number: int = 0  # of `vllm bench sweep`
    dataset: str | None = None  # these two only from --metadata, or a sweep
    dataset_name: str | None = None


def _read(document: dict[str, Any], name: str) -> Iterator[TheirRun | str]:
    if document.get("request_rate") == "inf":
        document = document | {"request_rate": None}
    result = convert(document, _Result, name)
    if result.ramp_up_strategy:
        yield unsteady("a ramp")
    elif result.run_number < 0:
        yield "It is a sweep's warm-up."
    elif result.total_output_tokens is None:
        yield "It measures no generated text."
    else:
        yield _run(result, *(_times(document, metric, name) for metric in ("ttft", "tpot", "e2el")))


def _run(result: _Result, ttft: Percentiles, tpot: Percentiles, latency: Percentiles) -> TheirRun:
    failed = max(result.num_prompts - result.completed, 0) if result.failed is None else result.failed
    load, notes = _load(result), []
    # With no tokenizer and no count from the server, it takes every answer for one token.
    is_counted = result.total_output_tokens != result.completed or any(tpot.values())
    if result.completed and not is_counted:
        notes.append(
            "Each answer counts as one token, as it does when nothing counts them. Token figures are left out."
        )
    elif result.completed and None in (*ttft.values(), *tpot.values(), *latency.values()):
        notes.append(_ASK_FOR_MORE)
    if load.kind == "offline":
        notes.append("It names no rate and no concurrency: all requests left at once, unless a trace timed them.")
    return TheirRun(
        imported=_IMPORTED,
        model=result.model_id,
        dataset=result.dataset or result.dataset_name,
        setup=(result.backend, result.label),
        load=load,
        started_at=_started_at(result),
        requests=Requests(result.completed + failed, result.completed, failed),
        failures={"unknown": failed} if failed else {},
        duration_s=result.duration,
        input_tokens=result.total_input_tokens,
        output_tokens=result.total_output_tokens if is_counted else None,
        system_tps=result.output_throughput if is_counted else None,
        qps=result.request_throughput,
        ttft_ms=ttft,
        tpot_ms=tpot,
        latency_ms=latency,
        notes=notes,
    )


def _load(result: _Result) -> TheirLoad:
    if result.request_rate is None:
        return TheirLoad(result.max_concurrency)
    return TheirLoad.gamma(result.request_rate, result.burstiness or float("inf"), result.max_concurrency)


def _times(document: dict[str, Any], metric: str, name: str) -> Percentiles:
    keys = {"p50": f"median_{metric}_ms", "p90": f"p90_{metric}_ms", "p99": f"p99_{metric}_ms"}
    kind: Any = Figure | None
    return percentiles({at: convert(document.get(key), kind, f"{key} in {name}") for at, key in keys.items()})


def _started_at(result: _Result) -> str | None:
    """Its date is of the run's end, in a time zone that it does not name."""
    try:
        ended = datetime.strptime(result.date, "%Y%m%d-%H%M%S")
        return (ended - timedelta(seconds=result.duration)).isoformat(timespec="seconds")
    except (ValueError, OverflowError):
        return None


TOOL = Tool("tokenizer_id", _read)
