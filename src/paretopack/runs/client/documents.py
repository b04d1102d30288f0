"""The files of a point or a reference run, in the dialects that are published."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Struct

from paretopack.base.errors import InputError
from paretopack.base.jsonfile import read_json
from paretopack.config.load import read_document
from paretopack.config.types import plain_numbers

CONFIG_FILE = "config.yaml"
SUMMARY_FILE = "performance/result_summary.json"
ACCURACY_FILE = "accuracy/accuracy_results.json"
SAMPLE_MAP_FILE = "sample_idx_map.json"
_SUMMARY_NAMES = ("result_summary.json", "results_summary.json")
_ACCURACY_FILES = ("accuracy_results.json", ACCURACY_FILE, "results.json", "accuracy/results.json")
T = TypeVar("T")
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class Statistics(Struct):
    total: float | None = None
    avg: float | None = None
    min: float | None = None
    max: float | None = None
    median: float | None = None
    std_dev: float | None = None
    percentiles: dict[str, float | None] = {}
    early_stopping_percentiles: dict[str, float | None] | None = None  # upper bounds, at 99% confidence
    histogram: Any = None

    def milliseconds(self) -> dict[str, float | None]:
        known = {key.removesuffix(".0"): value for key, value in self.percentiles.items()}
        return {f"p{p}": None if (ns := known.get(p)) is None else ns / 1e6 for p in ("50", "90", "99")}


class LoadPattern(Struct):
    type: str | None = None
    target_concurrency: int | None = None


class Runtime(Struct):
    n_samples_to_issue: int | None = None
    scheduler_random_seed: int | None = None
    dataloader_random_seed: int | None = None


class Warmup(Struct):
    enabled: bool = False
    n_requests: int | None = None
    salt: bool = False
    warmup_random_seed: int | None = None


class Workers(Struct):
    stream_all_chunks: bool = False


class Settings(Struct):
    load_pattern: LoadPattern | None = None
    runtime: Runtime | None = None
    warmup: Warmup | None = None
    client: Workers | None = None
    timeouts: Any = None  # only the later dialect has it


class Scoring(Struct):
    eval_method: str | None = None
    extractor: str | None = None
    num_repeats: int = 1


class Agentic(Struct):
    enable_salt: bool = False
    inject_tool_delay: bool = False
    num_trajectories_to_issue: int | None = None
    stop_issuing_on_first_user_complete: bool = False


class ClientDataset(Struct):
    name: str = ""
    type: str = "performance"
    accuracy_config: Scoring | None = None
    agentic_inference: Agentic | None = None
    generation_config_override: dict[str, Any] | None = None


class ClientConfig(Struct):
    model_params: dict[str, Any] = {}
    datasets: list[ClientDataset] = []
    settings: Settings = msgspec.field(default_factory=Settings)

    @property
    def performance(self) -> ClientDataset:
        return next((dataset for dataset in self.datasets if dataset.type == "performance"), ClientDataset())

    def accuracy(self, name: str) -> ClientDataset | None:
        return next((dataset for dataset in self.datasets if (dataset.type, dataset.name) == ("accuracy", name)), None)

    def scorer(self, name: str) -> str | None:
        dataset = self.accuracy(name) or (self.performance if name == "performance" else None)
        return dataset.accuracy_config.eval_method if dataset and dataset.accuracy_config else None


class RunConfig(Struct):
    """What the client says that it ran, after any ruleset had its way."""

    load_pattern: LoadPattern | None = None
    scheduler_random_seed: int | None = None
    dataloader_random_seed: int | None = None


class FullRun(Struct):
    output_sequence_lengths: Statistics | None = None


class ResultSummary(Struct):
    n_samples_completed: _Count
    n_samples_issued: _Count | None = None
    n_samples_failed: _Count = 0
    n_samples_succeeded: int | None = None
    duration_ns: float | None = None
    legacy_loadgen_window_duration_ns: float | None = None
    complete: bool | None = None
    simulated: bool = False
    ttft: Statistics | None = None
    tpot: Statistics | None = None
    latency: Statistics | None = None
    output_sequence_lengths: Statistics | None = None
    input_sequence_lengths: Statistics | None = None
    qps: float | None = None
    tps: float | None = None
    system_tps: float | None = None
    tps_per_user: float | None = None
    output_tokens_per_turn_total: float | None = None
    e2e_turn_time_seconds_total: float | None = None
    e2e_avg_interactivity: float | None = None
    finish_reason_counts: dict[str, _Count] | None = None
    run_config: RunConfig | None = None
    output_sequence_lengths_full_run: FullRun | None = None
    version: str | None = None
    git_sha: str | None = None

    @property
    def issued(self) -> int:
        return self.n_samples_issued or self.n_samples_completed

    @property
    def failed(self) -> int:
        """The client's "completed" includes failures. A request without a finish reason failed, whatever it says."""
        finished = self.issued if self.finish_reason_counts is None else sum(self.finish_reason_counts.values())
        return max(self.n_samples_failed, self.issued - self.n_samples_completed, self.issued - finished)

    @property
    def output_tokens(self) -> int | None:
        return int((self.output_sequence_lengths or Statistics()).total or 0) or None

    @property
    def derived_interactivity(self) -> float | None:
        """`e2e_avg_interactivity`, as the official checker works it out. A failure has a latency but no tokens."""
        tokens, seconds = self.output_tokens_per_turn_total, self.e2e_turn_time_seconds_total
        if tokens is None and seconds is None and not self.n_samples_failed:
            tokens, seconds = self.output_tokens, ((self.latency or Statistics()).total or 0) / 1e9
        return tokens / seconds if tokens and seconds and seconds > 0 else None

    @property
    def tokens_per_turn(self) -> float | None:
        """Over the tail of an agentic run too, where the client tells."""
        lengths = (self.output_sequence_lengths_full_run or FullRun()).output_sequence_lengths
        return (lengths or self.output_sequence_lengths or Statistics()).avg


class DisclosedRuntime(Struct):
    load_pattern: str | None = None
    runtime: dict[str, Any] = {}


class DisclosedWarmup(Struct):
    requests_issued: int = 0


class Disclosure(Struct):
    """`point.yaml`."""

    simulated: bool = False
    concurrency: int | None = None
    region: str | None = None
    offline: str | None = None
    model_name: str | None = None
    model_precision: Any = None
    link_to_model: Any = None
    speculative_decoding: Any = None
    runtime_settings: DisclosedRuntime | None = None
    warmup: DisclosedWarmup | None = None
    steady_state: Any = None


def read(path: Path | None, kind: type[T]) -> T | None:
    """None where there is no such file."""
    if path is None or not path.is_file():
        return None
    data = read_json(path) if path.suffix == ".json" else read_document(path).data
    return convert(data, kind, str(path))


def convert(data: Any, kind: type[T], name: str) -> T:
    try:
        return msgspec.convert(plain_numbers(data), kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is not in a form that paretopack knows: {error}.") from None


def summary_path(folder: Path) -> Path | None:
    candidates = (folder / place / name for place in ("", "performance") for name in _SUMMARY_NAMES)
    return next((path for path in candidates if path.is_file()), None)


def read_sample_map(folder: Path) -> dict[str, dict[str, int]]:
    """For each phase but the warm-up, the dataset's row by the request's id."""
    path = folder / SAMPLE_MAP_FILE
    return convert(read_json(path), dict[str, dict[str, int]], str(path)) if path.is_file() else {}


def accuracy_path(folder: Path) -> Path | None:
    for path in (folder / name for name in _ACCURACY_FILES):
        data = read_json(path) if path.is_file() else None
        if isinstance(data, dict) and (path.name != "results.json" or "accuracy_scores" in data):
            return path
    return None
