"""The built-in engine as the pipeline uses it: a salted phase written to disk, then its analysis.

python builtin.py PROMPTS TOKENIZER CONCURRENCY REQUESTS WORKERS TIMESTAMPS URL...
It writes `result.json` into the current folder.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import psutil


def measure(
    prompts: str, tokenizer: str, concurrency: int, requests: int, workers: str, stamps: str, urls: list[str]
) -> None:
    from paretopack.config.urls import split
    from paretopack.loadgen import limits
    from paretopack.loadgen.coordinator import run_phase
    from paretopack.loadgen.loads import ClosedLoop
    from paretopack.loadgen.spec import Address, Phase, Target
    from paretopack.runs.health import client_health

    addresses = [Address(url, split(url).host, split(url).port, False, "/v1", {}) for url in urls]
    target = Target(addresses, "chat", kernel_timestamps=stamps == "auto")
    body = {"model": "metronome", "stream": True, "max_tokens": 2048}
    phase = Phase(prompts, body, ClosedLoop(concurrency), requests, order_seed="order", salt_seed="salt")
    count = limits.automatic_workers(concurrency) if workers == "auto" else int(workers)
    outcome = run_phase(target, phase, Path("evidence.jsonl.zst"), workers=count)
    if outcome.aborted or outcome.failed:
        sys.exit(f"{outcome.aborted or ''} {outcome.failures} {outcome.examples}")
    # A process of its own, as in the pipeline.
    analysis = subprocess.run([sys.executable, __file__, tokenizer], check=True, stdout=subprocess.PIPE)
    result = json.loads(analysis.stdout) | {
        "worker_mb": max(worker.peak_memory_mb for worker in outcome.workers),
        "coordinator_mb": psutil.Process().memory_info().rss / 1e6,
        "evidence_mb": Path("evidence.jsonl.zst").stat().st_size / 1e6,
        "busiest_cpu_s": max(worker.cpu_s for worker in outcome.workers),
        "vacant_ms": sum(worker.vacant_s for worker in outcome.workers) / outcome.issued * 1e3,
        "client": msgspec.to_builtins(client_health(outcome, concurrency)),
    }
    Path("result.json").write_text(json.dumps(result))


def analyse(tokenizer: str) -> None:
    from paretopack.analysis.metrics import analyze
    from paretopack.analysis.tokens import TokenCounter
    from paretopack.loadgen.limits import peak_memory_mb
    from paretopack.loadgen.records import read_batches

    started = time.monotonic()
    figures = analyze(read_batches(Path("evidence.jsonl.zst")), TokenCounter(Path(tokenizer)), Path("requests.parquet"))
    own = {"analysis_s": time.monotonic() - started, "analysis_mb": peak_memory_mb()}
    run = {"duration_s": figures.duration_s, "tokens": figures.total_tokens, "mean_in_flight": figures.mean_in_flight}
    print(json.dumps(msgspec.to_builtins(figures.metrics()) | run | own))


if __name__ == "__main__":
    if len(sys.argv) == 2:
        analyse(sys.argv[1])
    else:
        measure(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), sys.argv[5], sys.argv[6], sys.argv[7:])
