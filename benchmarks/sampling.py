"""The load generator without and with the sampler, on one core: python benchmarks/sampling.py

The sampler shares the client's core. It reads the pages of 8 servers and 8 nodes of 8 GPUs, and runs a power command.
"""

import argparse
import contextlib
import os
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import harness
import psutil
from clients import CLIENTS, Load

from paretopack.config.endpoint import Endpoint
from paretopack.config.monitor import Monitoring
from paretopack.measure.sampling.orders import Orders
from paretopack.measure.sampling.sampler import Sampler
from paretopack.measure.sampling.sources import sources
from paretopack.runs.vocabulary import MEANINGS
from paretopack.system.target import endpoint_target

PACED = {"ttft_ms": 100, "itl_ms": 20, "tokens": 128}
SETUPS = {"no sampler": 0, "1 server, 8 GPUs": 1, "8 servers, 64 GPUs": 8}
SETTLING_S = 10  # the sampler reads faster at first
COLUMNS = ["TTFT P99 error (ms)", "TPOT P90 error (ms)", "Load held", "Sampler (% of a core)"]


class Pages(BaseHTTPRequestHandler):
    """About as long as vLLM's and dcgm-exporter's."""

    def do_GET(self) -> None:
        value = f"{time.monotonic():.3f}"
        if "dcgm" in self.path:
            names = [m.name for m in MEANINGS if m.name.startswith("DCGM")] + [f"DCGM_OTHER_{n}" for n in range(14)]
            lines = [f'{name}{{gpu="{n}",UUID="GPU-{self.path}-{n}"}} {value}' for name in names for n in range(8)]
        else:
            names = [m.name for m in MEANINGS if m.name.startswith("vllm")] + [f"vllm:other_{n}" for n in range(60)]
            lines = [f'{name}{{engine="0",model_name="m"}} {value}' for name in names]
            lines += [f'vllm:seconds_bucket{{engine="0",le="{n}",model_name="m"}} {value}' for n in range(400)]
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + "\n".join(lines).encode())


@contextlib.contextmanager
def sampler_on(core: int, url: str, nodes: int, folder: Path) -> Iterator[psutil.Process | None]:
    if not nodes:
        yield None
        return
    block = Monitoring(
        endpoint=False,
        metrics=[f"{url}/{kind}{n}" for kind in ("vllm", "dcgm") for n in range(nodes)],
        power="echo 250",
    )
    each = sources(block, endpoint_target(Endpoint(url=url)), {"port": ""}, str(folder))
    earlier, own = set(psutil.Process().children()), os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    sampler = Sampler(Orders(each, str(folder), time.monotonic(), block.interval_s, None, []), "benchmark")
    os.sched_setaffinity(0, own)
    with contextlib.closing(sampler):
        (process,) = set(psutil.Process().children()) - earlier
        time.sleep(SETTLING_S)
        yield process


def measure(bench: harness.Bench, url: str, nodes: int, concurrency: int, waves: int) -> list[float]:
    server_core, client_core = sorted(os.sched_getaffinity(0))[:2]
    client, folder = CLIENTS["builtin"], Path(tempfile.mkdtemp(dir=bench.folder))
    with (
        harness.metronome(bench, {server_core}, **PACED) as server,
        sampler_on(client_core, url, nodes, folder) as sampler,
    ):
        began_s, cpu_s = time.monotonic(), sum(sampler.cpu_times()[:4]) if sampler else 0
        command = client.command(bench, Load(server.url, concurrency, concurrency * waves), folder)
        harness.run_client(command, {client_core}, folder, 420)
        share = (sum(sampler.cpu_times()[:4]) - cpu_s) / (time.monotonic() - began_s) if sampler else 0
        truth = server.stats()
    ttft_ms, tpot_ms = client.report(folder)
    held = truth["mean_inflight_issuing"] / concurrency
    return [ttft_ms - truth["ttft_ms"]["p99"], tpot_ms - truth["itl_ms"]["p90"], held, 100 * share]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--concurrency", type=int, default=2048)
    parser.add_argument("--waves", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadingHTTPServer(("127.0.0.1", 0), Pages) as pages:
        threading.Thread(target=pages.serve_forever, daemon=True).start()
        bench, url = harness.prepare(Path(folder)), f"http://127.0.0.1:{pages.server_port}"
        found: dict[str, list[list[float]]] = {name: [] for name in SETUPS}
        for _ in range(options.repeats):
            for name, nodes in SETUPS.items():
                found[name].append(measure(bench, url, nodes, options.concurrency, options.waves))
    rows = [
        [name, *(f"{statistics.median(one):.3f}" for one in zip(*runs, strict=True))] for name, runs in found.items()
    ]
    print(harness.markdown([f"Median of {options.repeats}", *COLUMNS], rows))


if __name__ == "__main__":
    main()
