"""The built-in engine beside the load generators found on PATH: python benchmarks/compare.py [CLIENT...]"""

import argparse
import math
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
from clients import CLIENTS, Client, Load

PACED = {"ttft_ms": 100, "itl_ms": 20, "tokens": 128}
WAVES = 10  # of requests, in the paced runs
TIMEOUT_S = 420


@dataclass(frozen=True)
class Run:
    cost: harness.Cost
    server: dict[str, Any]
    folder: Path


def run(bench: harness.Bench, client: Client, settings: dict[str, float], concurrency: int, requests: int) -> Run:
    server_core, client_core = sorted(os.sched_getaffinity(0))[:2]
    folder = Path(tempfile.mkdtemp(dir=bench.folder))
    with harness.metronome(bench, {server_core}, **settings) as server:
        command = client.command(bench, Load(server.url, concurrency, requests), folder)
        cost = harness.run_client(command, {client_core}, folder, TIMEOUT_S)
        stats = server.stats()
    if stats["requests_completed"] < requests:
        raise RuntimeError(f"only {stats['requests_completed']} of {requests} requests completed")
    return Run(cost, stats, folder)


def measure(bench: harness.Bench, client: Client, waves: int, vary: int) -> dict[str, float]:
    pace = PACED | {"vary": vary}
    # The lesser of two, since the first start also fills caches.
    start_up_s = min(run(bench, client, {"tokens": 1}, 1, 2).cost.cpu_s for _ in range(2))

    def one_token() -> dict[str, float]:
        done = run(bench, client, {"tokens": 1}, 64, client.one_token_requests)
        return {"request_us": (done.cost.cpu_s - start_up_s) / done.server["requests_completed"] * 1e6}

    def paced() -> dict[str, float]:
        done = run(bench, client, pace, 512, 512 * waves)
        return {"event_us": (done.cost.cpu_s - start_up_s) / done.server["events_sent"] * 1e6}

    def crowded() -> dict[str, float]:
        done = run(bench, client, pace, 2048, 2048 * waves)
        ttft_ms, tpot_ms = client.report(done.folder)
        return {
            "ttft_error_ms": ttft_ms - done.server["ttft_ms"]["p99"],
            "tpot_error_ms": tpot_ms - done.server["itl_ms"]["p90"],
            "load_held": done.server["mean_inflight_issuing"] / 2048,
            "with_drain": done.server["mean_inflight"] / 2048,
            "memory_mb": done.cost.memory_mb,
            "worker_mb": client.worker_mb(done.folder),
        }

    scenarios: list[Callable[[], dict[str, float]]] = [one_token, paced, crowded]
    figures: dict[str, float] = {}
    for scenario in scenarios:
        try:
            figures |= scenario()
        except RuntimeError as error:
            print(f"{client.name}, {scenario.__name__}: {error}", file=sys.stderr)
        print(client.name, figures, file=sys.stderr, flush=True)
    return figures


def table(results: dict[str, dict[str, float]]) -> str:
    def cell(figures: dict[str, float], name: str, spelling: str) -> str:
        if name not in figures:
            return "did not finish"
        if math.isnan(figures[name]):
            return "-"
        peer = results.get("reference", {}).get(name) if name.endswith("_us") else None
        return format(figures[name], spelling) + (f" ({figures[name] / peer:.2f})" if peer else "")

    columns = {
        "CPU µs per one-token request": ("request_us", ",.0f"),
        "CPU µs per event, 512 streams": ("event_us", ".1f"),
        "TTFT P99 error, ms": ("ttft_error_ms", ",.2f"),
        "TPOT P90 error, ms": ("tpot_error_ms", ".4f"),
        "Load held": ("load_held", ".3f"),
        "With the drain": ("with_drain", ".3f"),
        "Memory, MB": ("memory_mb", ",.0f"),
        "Worker, MB": ("worker_mb", ".0f"),
    }
    rows = [[CLIENTS[key].name, *(cell(figures, *c) for c in columns.values())] for key, figures in results.items()]
    return harness.markdown(["", *columns], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clients", nargs="*", help=f"of {', '.join(CLIENTS)}; absent: all that are installed")
    parser.add_argument("--vary", type=int, default=0, help="let paced answers be up to this many tokens off 128")
    arguments = parser.parse_args()
    names = arguments.clients or [name for name, client in CLIENTS.items() if client.installed]
    if missing := [name for name in names if name not in CLIENTS or not CLIENTS[name].installed]:
        parser.error(f"not known, or not on PATH: {', '.join(missing)}")
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("the server and the client each need a core")
    with tempfile.TemporaryDirectory() as folder:
        bench = harness.prepare(Path(folder))
        # aiperf and guidellm fall far behind the server, and would take a quarter of an hour for ten waves.
        waves = {name: 3 if name in ("aiperf", "guidellm") else WAVES for name in names}
        print(table({name: measure(bench, CLIENTS[name], waves[name], arguments.vary) for name in names}))


if __name__ == "__main__":
    main()
