"""Mooncake's trace, replayed by paretopack and by aiperf: python benchmarks/replay.py TRACE.jsonl [CLIENT...]

Each client's whole command runs on one core, and the metronome on another. Every figure but the cost is taken from
the requests as the metronome received them.
"""

import argparse
import itertools
import json
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import harness
import httpx
import numpy as np
from tokenizers import Tokenizer

BLOCK_TOKENS = 512
TIMEOUT_S = 300
_SHORTEST_BYTES = 400  # a shorter request is a probe


class Received(NamedTuple):
    first_ns: int
    last_ns: int
    limit: int
    text: str


def paretopack(bench: harness.Bench, trace: Path, url: str, folder: Path) -> list[Any]:
    config = {
        "endpoint": {"url": url, "model": "metronome"},
        "benchmark": {"tokenizer": str(bench.tokenizer), "performance": {"source": str(trace), "format": "trace"}},
        "sweep": {"speeds": [1]},
        "warmup": {"requests": 0},
    }
    (folder / "sut.yaml").write_text(json.dumps(config))
    return ["env", f"XDG_CONFIG_HOME={folder}", Path(sys.executable).with_name("paretopack"), "run", "sut.yaml"]


def aiperf(bench: harness.Bench, trace: Path, url: str, folder: Path) -> list[Any]:
    # Offline, it reads a tokenizer only from a folder that is laid out as Hugging Face's cache.
    model = folder / "hub" / "models--local--tokenizer"
    shutil.copytree(
        bench.tokenizer,
        model / "snapshots" / bench.tokenizer.name,
        ignore=shutil.ignore_patterns("*.safetensors", "onnx"),
    )
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text(bench.tokenizer.name)
    return [
        *("env", "HF_HUB_OFFLINE=1", f"HF_HUB_CACHE={folder / 'hub'}", f"AIPERF_DATASET_MMAP_CACHE_DIR={folder}"),
        *("aiperf", "profile", "--model", "metronome", "--url", url),
        *("--endpoint-type", "chat", "--streaming", "--tokenizer", "local/tokenizer", "--artifact-dir", "report"),
        *("--input-file", trace, "--custom-dataset-type", "mooncake_trace", "--fixed-schedule"),
        *("--isl-block-size", BLOCK_TOKENS, "--workers-max", 1, "--record-processors", 1, "--ui", "none"),
        *("--no-gpu-telemetry", "--no-server-metrics"),  # by default it would call ports that are not ours
    ]


CLIENTS = {"paretopack": paretopack, "aiperf": aiperf}


def at_rate(source: Path, requests: int, rate: float) -> list[dict[str, Any]]:
    with source.open() as file:
        rows = [json.loads(line) for line in itertools.islice(file, requests)]
    scale = 1000 * len(rows) / rate / rows[-1]["timestamp"]
    return [row | {"timestamp": round(row["timestamp"] * scale)} for row in rows]


def recorded_reuse(rows: list[dict[str, Any]]) -> float:
    seen, reused = set(), 0
    for row in rows:
        known = len(list(itertools.takewhile(seen.__contains__, row["hash_ids"])))
        reused += min(known * BLOCK_TOKENS, row["input_length"])
        seen.update(row["hash_ids"])
    return reused / sum(row["input_length"] for row in rows)


def sent_reuse(prompts: list[np.ndarray]) -> float:
    """What a cache of any size would find: sorted, each prompt shares the most with its neighbour."""
    reused = 0
    for one, other in itertools.pairwise(sorted(prompts, key=np.ndarray.tobytes)):
        differs = np.flatnonzero(one[: len(other)] != other[: len(one)])
        reused += differs[0] if len(differs) else min(len(one), len(other))
    return reused / sum(map(len, prompts))


def received(url: str) -> list[Received]:
    found = []
    for line in httpx.get(f"{url}/kept", trust_env=False, timeout=60).content.splitlines():
        first_ns, last_ns, raw = line.split(b" ", 2)
        if len(raw) >= _SHORTEST_BYTES:
            body = json.loads(raw)
            content = body["messages"][-1]["content"]
            text = content if isinstance(content, str) else "".join(part["text"] for part in content)
            found.append(
                Received(int(first_ns), int(last_ns), body.get("max_tokens") or body["max_completion_tokens"], text)
            )
    return found


def figures(rows: list[dict[str, Any]], requests: list[Received], tokenizer: Tokenizer) -> dict[str, float]:
    """A request is matched with a row by its limit, and then by order. The most punctual one sets the clock."""
    if sorted(row["output_length"] for row in rows) != sorted(one.limit for one in requests):
        raise RuntimeError(f"the {len(requests)} requests that came do not have the trace's output lengths")
    prompts = [
        np.array(encoded.ids, np.int32)
        for start in range(0, len(requests), 64)
        for encoded in tokenizer.encode_batch(
            [one.text for one in requests[start : start + 64]], add_special_tokens=False
        )
    ]
    by_limit = defaultdict(list)
    for one in sorted(requests, reverse=True):
        by_limit[one.limit].append(one)
    pairs = [(row, by_limit[row["output_length"]].pop()) for row in rows]
    first_ms, last_ms = np.array([[ns / 1e6 - row["timestamp"] for ns in one[:2]] for row, one in pairs]).T
    lengths = [sorted((row["output_length"], row["input_length"]) for row in rows)]
    lengths += [sorted((one.limit, len(prompt)) for one, prompt in zip(requests, prompts, strict=True))]
    return {
        "p50_ms": np.percentile(first_ms - first_ms.min(), 50),
        "p99_ms": np.percentile(first_ms - first_ms.min(), 99),
        "last_p99_ms": np.percentile(last_ms - first_ms.min(), 99),
        "reuse": 100 * sent_reuse(prompts),
        "exact": 100 * np.mean([asked == sent for asked, sent in zip(*lengths, strict=True)]),
    }


COLUMNS = {
    "p50_ms": ("Late, P50 (ms)", ",.2f"),
    "p99_ms": ("Late, P99 (ms)", ",.2f"),
    "last_p99_ms": ("Last byte, P99 (ms)", ",.2f"),
    "reuse": ("Prefix reuse (%)", ".2f"),
    "exact": ("Exact input lengths (%)", ".1f"),
    "cpu_s": ("CPU (s)", ".1f"),
    "memory_mb": ("Memory (MB)", ",.0f"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("clients", nargs="*", metavar="CLIENT", help="paretopack or aiperf. Default: both")
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--rate", type=float, default=100, help="requests a second, on average")
    parser.add_argument("--itl-ms", type=float, default=20)
    given = parser.parse_args()
    names = given.clients or ["paretopack", *(["aiperf"] if shutil.which("aiperf") else [])]
    rows, runs = at_rate(given.trace, given.requests, given.rate), {}
    server_core, client_core = sorted(os.sched_getaffinity(0))[:2]
    at_once = max(len(list(group)) for _, group in itertools.groupby(row["timestamp"] for row in rows))
    print(f"{len(rows):,} requests, up to {at_once} at once. Prefix reuse in the trace: {recorded_reuse(rows):.2%}.")
    with tempfile.TemporaryDirectory() as scratch:
        bench = harness.prepare(Path(scratch))
        (trace := bench.folder / "trace.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        settings = {"ttft_ms": 100, "itl_ms": given.itl_ms, "tokens": max(row["output_length"] for row in rows)}
        settings["keep_mb"] = 10 + 10 * sum(row["input_length"] for row in rows) // 10**6
        for name in names:
            (folder := bench.folder / name).mkdir()
            with harness.metronome(bench, {server_core}, **settings) as server:
                command = CLIENTS[name](bench, trace, server.url, folder)
                cost = harness.run_client(command, {client_core}, folder, TIMEOUT_S)
                runs[name] = cost, received(server.url)
            print(f"{name} has run. The load average is {os.getloadavg()[0]:.1f}.", flush=True)
    tokenizer, table = Tokenizer.from_file(bench.tokenizer / "tokenizer.json").compile(), []
    for name, (cost, requests) in runs.items():
        found = figures(rows, requests, tokenizer) | vars(cost)
        table.append([name, *(format(found[key], form) for key, (_, form) in COLUMNS.items())])
    print(harness.markdown(["Client", *(title for title, _ in COLUMNS.values())], table))


if __name__ == "__main__":
    main()
