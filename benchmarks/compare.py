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
VARY = 64  # tokens either side
OTHER_VARIES = (0, 127)  # the built-in engine's best case and its worst
WAVES = 8  # of requests, in the paced runs
SLOW_CLIENTS, SLOW_WAVES = ("aiperf", "guidellm"), 2  # they fall far behind the server
TIMEOUT_S = 420

Results = dict[str, dict[str, float]]  # each client's figures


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


def measure(bench: harness.Bench, client: Client, waves: int, varies: list[int]) -> dict[str, float]:
    """All figures at the first of `varies`, and the cost of an event at the others."""
    # The lesser of two, since the first start also fills caches.
    start_up_s = min(run(bench, client, {"tokens": 1}, 1, 2).cost.cpu_s for _ in range(2))

    def one_token() -> dict[str, float]:
        done = run(bench, client, {"tokens": 1}, 64, client.one_token_requests)
        return {"request_us": (done.cost.cpu_s - start_up_s) / done.server["requests_completed"] * 1e6}

    def paced() -> dict[str, float]:
        figures = {}
        for vary in varies:
            done = run(bench, client, PACED | {"vary": vary}, 512, 512 * waves)
            figures[f"event_{vary}_us"] = (done.cost.cpu_s - start_up_s) / done.server["events_sent"] * 1e6
            figures[f"held_{vary}"] = done.server["mean_inflight_issuing"] / 512
            figures[f"vacant_{vary}_ms"] = client.own(done.folder, "vacant_ms")
        return figures

    def crowded() -> dict[str, float]:
        done = run(bench, client, PACED | {"vary": varies[0]}, 2048, 2048 * waves)
        ttft_ms, tpot_ms = client.report(done.folder)
        return {
            "ttft_error_ms": ttft_ms - done.server["ttft_ms"]["p99"],
            "tpot_error_ms": tpot_ms - done.server["itl_ms"]["p90"],
            "load_held": done.server["mean_inflight_issuing"] / 2048,
            "vacant_ms": client.own(done.folder, "vacant_ms"),
            "memory_mb": done.cost.memory_mb,
            "worker_mb": client.own(done.folder, "worker_mb"),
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


def cell(results: Results, client: str, name: str, spelling: str) -> str:
    figures = results[client]
    if name not in figures:
        return "did not finish"
    if math.isnan(figures[name]):
        return "-"
    peer = results.get("reference", {}).get(name) if name.endswith("_us") else None
    return format(figures[name], spelling) + (f" ({figures[name] / peer:.2f})" if peer else "")


def table(results: Results, vary: int) -> str:
    columns = {
        "CPU µs per one-token request": ("request_us", ",.0f"),
        "CPU µs per event, 512 streams": (f"event_{vary}_us", ".1f"),
        "TTFT P99 error, ms": ("ttft_error_ms", ",.2f"),
        "TPOT P90 error, ms": ("tpot_error_ms", ".4f"),
        "Load held": ("load_held", ".3f"),
        "Vacancy, ms": ("vacant_ms", ".1f"),
        "Memory, MB": ("memory_mb", ",.0f"),
        "Worker, MB": ("worker_mb", ".0f"),
    }
    rows = [[CLIENTS[key].name, *(cell(results, key, *column) for column in columns.values())] for key in results]
    return harness.markdown(["", *columns], rows)


def table_of_lengths(results: Results, varies: list[int]) -> str:
    rows = [
        [
            f"{PACED['tokens'] - vary} to {PACED['tokens'] + vary}" if vary else str(PACED["tokens"]),
            cell(results, "builtin", f"event_{vary}_us", ".1f"),
            cell(results, "builtin", f"held_{vary}", ".3f"),
            cell(results, "builtin", f"vacant_{vary}_ms", ".1f"),
        ]
        for vary in sorted(varies)
    ]
    return harness.markdown(["Tokens in an answer", "CPU µs per event", "Load held", "Vacancy, ms"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clients", nargs="*", help=f"of {', '.join(CLIENTS)}; absent: all that are installed")
    parser.add_argument(
        "--vary",
        type=int,
        choices=range(PACED["tokens"]),
        metavar="TOKENS",
        help=f"let paced answers be up to this far off 128; absent: {VARY}, and the two extremes in a second table",
    )
    arguments = parser.parse_args()
    names = arguments.clients or [name for name, client in CLIENTS.items() if client.installed]
    if missing := [name for name in names if name not in CLIENTS or not CLIENTS[name].installed]:
        parser.error(f"not known, or not on PATH: {', '.join(missing)}")
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("the server and the client each need a core")
    varies = [VARY if arguments.vary is None else arguments.vary]
    if arguments.vary is None and "builtin" in names:
        varies += OTHER_VARIES
    results: Results = {}
    with tempfile.TemporaryDirectory() as folder:
        bench = harness.prepare(Path(folder))
        for name in names:
            waves = SLOW_WAVES if name in SLOW_CLIENTS else WAVES
            own_varies = varies if name in ("builtin", "reference") else varies[:1]
            results[name] = measure(bench, CLIENTS[name], waves, own_varies)
    print(table(results, varies[0]))
    if varies[1:]:
        print("\n" + table_of_lengths(results, varies))


if __name__ == "__main__":
    main()
