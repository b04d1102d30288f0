"""What each server's and exporter's metrics mean. Runs keep the names as they came, so a correction costs no run."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from paretopack.runs.series import FRONTEND, Signal

WATTS = "watts"  # the name of what `monitor.power` prints
RAPL_JOULES = "rapl_joules_total"  # and of this machine's counters
_REPLICA = ("worker_id", "engine", "dp_rank")
_DEVICE = ("gpu",)


class Meter(StrEnum):
    COMMAND = "monitor.power"
    DCGM = "dcgm"
    RAPL = "rapl"


@dataclass(frozen=True)
class Meaning:
    name: str
    signal: Signal
    scale: float = 1.0
    parts: tuple[str, ...] = _REPLICA  # the labels that tell replicas or devices apart
    adds: bool = True  # whether the lines of one part add up. If not, they repeat one another, and the highest counts
    only: dict[str, str] = field(default_factory=dict)  # labels that a line must have
    part: str = ""
    meter: Meter | None = None

    def fits(self, labels: dict[str, str]) -> bool:
        """`intel-rapl-mmio` is a second view of the same counters."""
        return self.only.items() <= labels.items() and "rapl-mmio" not in labels.get("path", "")

    def part_of(self, labels: dict[str, str]) -> str:
        named = (f"{label} {labels[label]}" for label in self.parts if labels.get(label))
        return ", ".join(filter(None, [self.part, *named]))


def _device(name: str, signal: Signal, scale: float = 1.0, meter: Meter | None = None) -> Meaning:
    """dcgm-exporter repeats a GPU's line for each MIG instance and each pod on it."""
    return Meaning(f"DCGM_FI_DEV_{name}", signal, scale, _DEVICE, adds=False, meter=meter)


def _frontend(name: str, signal: Signal) -> Meaning:
    return Meaning(f"dynamo_frontend_{name}", signal, parts=(), part=FRONTEND)


def _rapl(zone: str) -> tuple[Meaning, Meaning]:
    """node_exporter puts the zone in the name or, with `--collector.rapl.enable-zone-label`, in a label."""
    named = Meaning(f"node_rapl_{zone}_joules_total", Signal.ENERGY, parts=("index",), part=zone, meter=Meter.RAPL)
    return named, replace(named, name="node_rapl_joules_total", only={"rapl_zone": zone})


# Where a source has several names for one signal, the first counts.
MEANINGS = (
    Meaning("vllm:num_requests_running", Signal.RUNNING),
    Meaning("vllm:num_requests_waiting", Signal.WAITING),
    Meaning("vllm:kv_cache_usage_perc", Signal.KV_USAGE, adds=False),  # a fraction, despite its name
    Meaning("vllm:gpu_cache_usage_perc", Signal.KV_USAGE, adds=False),
    Meaning("vllm:num_preemptions_total", Signal.PREEMPTIONS),
    Meaning("vllm:prefix_cache_hits_total", Signal.PREFIX_HITS),
    Meaning("vllm:gpu_prefix_cache_hits_total", Signal.PREFIX_HITS),
    Meaning("vllm:prefix_cache_queries_total", Signal.PREFIX_QUERIES),
    Meaning("vllm:gpu_prefix_cache_queries_total", Signal.PREFIX_QUERIES),
    Meaning("vllm:request_success_total", Signal.REQUESTS),
    Meaning("vllm:prompt_tokens_total", Signal.PROMPT_TOKENS),
    Meaning("vllm:generation_tokens_total", Signal.OUTPUT_TOKENS),
    # Each tensor and pipeline rank of SGLang's scheduler may tell of the same requests.
    Meaning("sglang:num_running_reqs", Signal.RUNNING, adds=False),
    Meaning("sglang:num_queue_reqs", Signal.WAITING, adds=False),
    Meaning("sglang:token_usage", Signal.KV_USAGE, adds=False),
    Meaning("sglang:num_retracted_requests_total", Signal.PREEMPTIONS, adds=False),
    Meaning("sglang:cached_tokens_total", Signal.PREFIX_HITS),
    Meaning("sglang:prompt_tokens_total", Signal.PREFIX_QUERIES),
    Meaning("sglang:cache_hit_rate", Signal.PREFIX_HIT_RATE, adds=False),
    Meaning("sglang:num_requests_total", Signal.REQUESTS),
    Meaning("sglang:prompt_tokens_total", Signal.PROMPT_TOKENS),
    Meaning("sglang:generation_tokens_total", Signal.OUTPUT_TOKENS),
    Meaning("trtllm_num_requests_running", Signal.RUNNING),
    Meaning("trtllm_num_requests_waiting", Signal.WAITING),
    Meaning("trtllm_kv_cache_utilization", Signal.KV_USAGE, adds=False),
    Meaning("trtllm_kv_cache_hit_rate", Signal.PREFIX_HIT_RATE, adds=False),
    Meaning("trtllm_request_success_total", Signal.REQUESTS),
    Meaning("trtllm_prompt_tokens_total", Signal.PROMPT_TOKENS),
    Meaning("trtllm_generation_tokens_total", Signal.OUTPUT_TOKENS),
    Meaning("nv_trt_llm_request_metrics", Signal.RUNNING, only={"request_type": "scheduled"}),  # under Triton
    Meaning("nv_trt_llm_request_metrics", Signal.WAITING, only={"request_type": "waiting"}),
    Meaning("nv_trt_llm_kv_cache_block_metrics", Signal.KV_USAGE, adds=False, only={"kv_cache_block_type": "fraction"}),
    Meaning("llamacpp:requests_processing", Signal.RUNNING),
    Meaning("llamacpp:requests_deferred", Signal.WAITING),
    Meaning("llamacpp:prompt_tokens_total", Signal.PROMPT_TOKENS),  # less those that came from its cache
    Meaning("llamacpp:tokens_predicted_total", Signal.OUTPUT_TOKENS),  # it rises only when a request ends
    Meaning("dynamo_component_gpu_cache_usage_percent", Signal.KV_USAGE, adds=False),  # a fraction too
    Meaning("dynamo_component_kvstats_gpu_cache_usage_percent", Signal.KV_USAGE, adds=False),
    _frontend("active_requests", Signal.RUNNING),
    _frontend("inflight_requests", Signal.RUNNING),
    # Not `queued_requests`, which counts every request that has no first token yet, even on an idle system.
    _frontend("router_queue_pending_requests", Signal.WAITING),
    _frontend("requests_total", Signal.REQUESTS),
    _frontend("input_sequence_tokens_sum", Signal.PROMPT_TOKENS),
    _frontend("output_tokens_total", Signal.OUTPUT_TOKENS),
    Meaning("process_start_time_seconds", Signal.STARTED_AT, adds=False),
    _device("POWER_USAGE", Signal.POWER, meter=Meter.DCGM),
    _device("TOTAL_ENERGY_CONSUMPTION", Signal.ENERGY, 0.001, Meter.DCGM),
    _device("SM_CLOCK", Signal.CLOCK),
    _device("GPU_UTIL", Signal.UTILIZATION, 0.01),
    _device("GPU_TEMP", Signal.TEMPERATURE),
    _device("XID_ERRORS", Signal.XID),
    # RAPL's other zones overlap these: the cores lie within a package, and `psys` holds everything.
    *_rapl("package"),
    *_rapl("dram"),
    Meaning(RAPL_JOULES, Signal.ENERGY, parts=("zone",), meter=Meter.RAPL),
    Meaning(WATTS, Signal.POWER, parts=("device",), meter=Meter.COMMAND),
)
_KNOWN = {meaning.name for meaning in MEANINGS}
_METERED = {meaning.name for meaning in MEANINGS if meaning.meter}


def usual_spelling(name: str) -> str:
    """Some versions and proxies write `sglang_` for `sglang:`."""
    engine, _, rest = name.partition("_")
    return f"{engine}:{rest}" if engine in ("vllm", "sglang", "llamacpp") else name


def is_known(name: str) -> bool:
    return usual_spelling(name) in _KNOWN


def is_metered(name: str) -> bool:
    return name in _METERED
