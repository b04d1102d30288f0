"""Each load generator with one worker: its command, and its own report of TTFT P99 and TPOT P90."""

import json
import math
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from harness import HERE, TOKENIZER, Bench

_MAX_TOKENS = 2048  # above what the metronome sends


@dataclass(frozen=True)
class Load:
    url: str
    concurrency: int
    requests: int


@dataclass(frozen=True)
class Client:
    name: str
    program: str
    one_token_requests: int  # enough to outweigh its start-up, and few enough to end soon
    command: Callable[[Bench, Load, Path], list[Any]]  # the last argument is the run's own folder
    report: Callable[[Path], tuple[float, float]]
    own: Callable[[Path, str], float] = lambda folder, name: math.nan  # what only the built-in engine reports

    @property
    def installed(self) -> bool:
        return shutil.which(self.program) is not None


def builtin_command(
    bench: Bench, concurrency: int, requests: int, workers: str, stamps: str, urls: list[str]
) -> list[Any]:
    return [
        sys.executable,
        HERE / "builtin.py",
        bench.prompts,
        bench.tokenizer,
        concurrency,
        requests,
        workers,
        stamps,
        *urls,
    ]


def _builtin(stamps: str) -> Callable[[Bench, Load, Path], list[Any]]:
    return lambda bench, load, folder: builtin_command(bench, load.concurrency, load.requests, "1", stamps, [load.url])


def _read(path: Path) -> Any:
    return json.loads(path.read_text())


def _builtin_report(folder: Path) -> tuple[float, float]:
    result = _read(folder / "result.json")
    return result["ttft_ms"]["p99"], result["tpot_ms"]["p90"]


def _builtin_own(folder: Path, name: str) -> float:
    return _read(folder / "result.json")[name]


def _reference(bench: Bench, load: Load, folder: Path) -> list[Any]:
    """In the YAML of the client's August 2026 version."""
    model = {"name": "metronome", "tokenizer_name": str(bench.tokenizer), "max_new_tokens": _MAX_TOKENS}
    config = {
        "name": "benchmark",
        "type": "online",
        "model_params": model | {"streaming": "on"},
        "datasets": [{"name": "p", "type": "performance", "path": str(bench.prompts), "parser": {"prompt": "text"}}],
        "settings": {
            "runtime": {"n_samples_to_issue": load.requests},
            "load_pattern": {"type": "concurrency", "target_concurrency": load.concurrency},
            "client": {"num_workers": 1, "warmup_connections": load.concurrency, "max_connections": load.concurrency},
        },
        "endpoint_config": {"endpoints": [load.url]},
        "report_dir": "report",
        "enable_cpu_affinity": False,
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return ["inference-endpoint", "benchmark", "from-config", "--config", "config.yaml", "--mode", "perf"]


def _reference_report(folder: Path) -> tuple[float, float]:
    summary = _read(folder / "report" / "performance" / "result_summary.json")
    return summary["ttft"]["percentiles"]["99.0"] / 1e6, summary["tpot"]["percentiles"]["90.0"] / 1e6


def _aiperf(bench: Bench, load: Load, folder: Path) -> list[Any]:
    return [
        *("aiperf", "profile", "--model", "metronome", "--url", load.url, "--endpoint-type", "chat", "--streaming"),
        *("--tokenizer", TOKENIZER, "--input-file", bench.prompts, "--custom-dataset-type", "single_turn"),
        *("--concurrency", load.concurrency, "--request-count", load.requests, "--artifact-dir", "report"),
        *("--workers-max", 1, "--record-processors", 1, "--ui", "none"),
        *("--no-gpu-telemetry", "--no-server-metrics"),  # by default it would call ports that are not ours
    ]


def _aiperf_report(folder: Path) -> tuple[float, float]:
    summary = _read(folder / "report" / "profile_export_aiperf.json")
    return summary["time_to_first_token"]["p99"], summary["inter_token_latency"]["p90"]


def _guidellm(bench: Bench, load: Load, folder: Path) -> list[Any]:
    return [
        *("env", "GUIDELLM__MAX_WORKER_PROCESSES=1", "guidellm", "run", "--disable-console"),
        *("--backend", f"kind=openai_http,target={load.url},model=metronome"),
        *("--profile", f"kind=concurrent,streams={load.concurrency}"),
        *("--constraint", f"kind=max_requests,count={load.requests}"),
        *("--tokenizer", f"kind=huggingface_auto,model={bench.tokenizer}"),
        *("--data", "kind=synthetic_text,prompt_tokens=12", "--output", "kind=json,path=report.json"),
    ]


def _guidellm_report(folder: Path) -> tuple[float, float]:
    metrics = _read(folder / "report.json")["benchmarks"][0]["metrics"]
    ttft, itl = (
        metrics[name]["successful"]["percentiles"] for name in ("time_to_first_token_ms", "inter_token_latency_ms")
    )
    return ttft["p99"], itl["p90"]


CLIENTS = {
    "builtin": Client("paretopack", sys.executable, 128_000, _builtin("auto"), _builtin_report, _builtin_own),
    "portable": Client(
        "paretopack, no kernel stamps",
        sys.executable,
        128_000,
        _builtin("userspace"),
        _builtin_report,
        _builtin_own,
    ),
    "reference": Client("Reference client", "inference-endpoint", 64_000, _reference, _reference_report),
    "aiperf": Client("aiperf", "aiperf", 3_200, _aiperf, _aiperf_report),
    "guidellm": Client("guidellm", "guidellm", 3_200, _guidellm, _guidellm_report),
}
