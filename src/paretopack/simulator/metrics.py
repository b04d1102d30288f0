"""The simulator's Prometheus text: its replicas under vLLM's names, and a device for each under DCGM's."""

from collections.abc import Callable

from paretopack.simulator.batcher import Batcher

_FULL_CLOCK_MHZ = 1980
_IDLE_W, _BUSY_W = 100.0, 500.0

_Families = dict[str, Callable[[Batcher], float]]
_SERVER: _Families = {
    "vllm:num_requests_running": lambda replica: len(replica.running),
    "vllm:num_requests_waiting": lambda replica: replica.deferred,
    "vllm:kv_cache_usage_perc": lambda replica: replica.kv_usage,
    "vllm:num_preemptions_total": lambda replica: replica.counters.preemptions,
    "vllm:prefix_cache_queries_total": lambda replica: replica.counters.prompt_tokens,
    "vllm:prefix_cache_hits_total": lambda replica: replica.counters.cached_tokens,
    "vllm:prompt_tokens_total": lambda replica: replica.counters.prompt_tokens,
    "vllm:generation_tokens_total": lambda replica: replica.counters.output_tokens,
    "vllm:request_success_total": lambda replica: replica.counters.requests,
}
_DEVICE: _Families = {
    "DCGM_FI_DEV_SM_CLOCK": lambda replica: round(_FULL_CLOCK_MHZ * replica.clock_share),
    "DCGM_FI_DEV_GPU_UTIL": lambda replica: 100 if replica.load else 0,
    "DCGM_FI_DEV_GPU_TEMP": lambda replica: 60 if replica.clock_share == 1 else 90,
    "DCGM_FI_DEV_POWER_USAGE": lambda replica: _BUSY_W if replica.load else _IDLE_W,
    "DCGM_FI_DEV_XID_ERRORS": lambda replica: replica.xid,
}


def server_text(model: str, replicas: list[Batcher]) -> str:
    name = model.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
    labels = [f'engine="{number}",model_name="{name}"' for number in range(len(replicas))]
    started_at_s = max(replica.counters.started_at_s for replica in replicas)
    process = f"# TYPE process_start_time_seconds gauge\nprocess_start_time_seconds {started_at_s:.2f}\n"
    return process + _text(_SERVER, labels, replicas)


def device_text(replicas: list[Batcher]) -> str:
    labels = [
        f'gpu="{number}",UUID="GPU-simulated-{number}",modelName="Simulated device",Hostname="simulator"'
        for number in range(len(replicas))
    ]
    return _text(_DEVICE, labels, replicas)


def _text(families: _Families, labels: list[str], replicas: list[Batcher]) -> str:
    lines = []
    for name, read in families.items():
        lines.append(f"# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}")
        lines += [f"{name}{{{own}}} {float(read(replica))}" for own, replica in zip(labels, replicas, strict=True)]
    return "\n".join(lines) + "\n"
