"""Plants each fault in the simulator, and counts those that are named early, and the false alarms in healthy runs.

    python benchmarks/diagnosis.py [--healthy 100] [--at-once 8]

The load generator, the scraper and the diagnoses are the real ones, over real sockets. The server is simulated.
"""

import argparse
import asyncio
import contextlib
import io
import json
import math
import queue
import random
import re
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import psutil

from paretopack.analysis import shapes
from paretopack.analysis.limits import add_limits
from paretopack.analysis.metrics import analyze
from paretopack.analysis.table import Table
from paretopack.analysis.tokens import TokenCounter
from paretopack.base import files
from paretopack.config.monitor import Monitoring
from paretopack.loadgen.coordinator import run_phase
from paretopack.loadgen.loads import Arrivals, ClosedLoop, Load
from paretopack.loadgen.spec import Address, Phase, Target
from paretopack.measure.diagnosing import Diagnosing
from paretopack.measure.extent import Extent
from paretopack.measure.monitor import Monitor, Monitors, Pulse, Step
from paretopack.measure.pulses import Pulses
from paretopack.measure.sampling.orders import Orders
from paretopack.measure.sampling.sampler import Sampler
from paretopack.measure.sampling.sources import sources
from paretopack.plan.spec import Role
from paretopack.runs.run import PhaseRun, Run, SealedFile
from paretopack.runs.stored import StoredRun
from paretopack.simulator.answers import TOKENIZER
from paretopack.simulator.batcher import Speed
from paretopack.simulator.server import Simulator

RUN_S = 60  # a tenth of the shortest run that the rules allow. It is cut short once its fault has had its chance
HEALTHY_S = 10
PROMPTS = 8
PLANTED = {
    "queue": "server-queue",
    "kv-full": "server-kv-cache",
    "prefix-hits": "server-prefix-hits",
    "idle-replica": "server-uneven-replicas",
    "uneven-replica": "server-uneven-replicas",
    "slow-clock": "device-clock",
    "xid": "device-xid",
    "restart": "server-restart",
    "other-traffic": "server-other-traffic",
    "pause": "server-stalls",
    "starved-client": "client-limited",
}


@dataclass(frozen=True)
class Shape:
    load: Load
    fault: str | None = None
    step_ms: float = 15
    prompt_token_ms: float = 0.02
    max_tokens: int = 24
    words: int = 40
    system_words: int = 0  # these are shared, so a prefix cache may serve them
    replicas: int = 1
    metrics: bool = True


def healthy_shape(seed: int) -> Shape:
    rng = random.Random(seed)
    rate = rng.choice([2, 5, 12])
    return Shape(
        Arrivals(4 * rate, rate) if rng.random() < 0.2 else ClosedLoop(rng.choice([1, 2, 3, 4, 8, 16, 32, 48])),
        step_ms=rng.choice([15, 25, 50]),
        prompt_token_ms=rng.choice([0.005, 0.02, 0.05]),
        max_tokens=rng.choice([4, 12, 24, 64]),
        words=rng.choice([4, 40, 300]),
        system_words=rng.choice([0, 0, 30, 600]),
        replicas=rng.choice([1, 1, 2, 4]),
        metrics=rng.random() < 0.85,
    )


@contextlib.contextmanager
def simulated(shape: Shape) -> Iterator[int]:
    faults = {shape.fault: shape.load.concurrency + 1} if shape.fault else {}  # as the first requests end
    speed = Speed(step_ms=shape.step_ms, prompt_token_ms=shape.prompt_token_ms, max_batch=128)
    simulator, ports = Simulator(speed=speed, faults=faults, prefix_cache=True, replicas=shape.replicas), queue.Queue()
    loop = asyncio.new_event_loop()
    task = loop.create_task(simulator.serve("127.0.0.1", 0, ports.put))
    (thread := threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([task])])).start()
    try:
        yield ports.get(timeout=30)
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
        loop.close()


class Planter(Monitor):
    """Ends a planted run after its first fifth. Starves the client by holding its worker, half of the time."""

    def __init__(self, fault: str | None) -> None:
        self._fault = fault

    def observe(self, pulse: Pulse) -> str | None:
        over = bool(self._fault) and pulse.elapsed_s > RUN_S / 5
        for child in psutil.Process().children() if self._fault == "starved-client" else ():
            with contextlib.suppress(psutil.NoSuchProcess):
                if "paretopack.loadgen.worker" in child.cmdline():
                    (child.suspend if pulse.elapsed_s % 1.5 > 0.6 and not over else child.resume)()
        return "it has had its chance" if over else None


def one_run(shape: Shape) -> tuple[dict[str, float], list[str]]:
    """When each rule was named during the run, and the rules that were found afterwards."""
    with tempfile.TemporaryDirectory() as name, simulated(shape) as port:
        folder, url, rng = Path(name), f"http://127.0.0.1:{port}", random.Random(0)
        texts = (
            " ".join(f"w{rng.random():.4f}" for _ in range(rng.randint(1, 2 * shape.words))) for _ in range(PROMPTS)
        )
        lines = (json.dumps({"text": text, "system": "rule " * shape.system_words or None}) + "\n" for text in texts)
        (prompts := folder / "prompts.jsonl").write_text("".join(lines))
        (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
        phase = Phase(
            str(prompts),
            {"stream": True, "max_tokens": shape.max_tokens},
            shape.load,
            requests=shape.load.rate and math.ceil(shape.load.rate * HEALTHY_S),
            min_duration_s=RUN_S if shape.fault else HEALTHY_S,
            salt_seed="salt",
        )
        target = Target([Address(url, "127.0.0.1", port, False, "/v1", {})], "chat")
        block = Monitoring(metrics=[f"{url}/dcgm/metrics"]) if shape.metrics else Monitoring(endpoint=False)
        each = sources(block, target, {"port": str(port)}, name)
        spec = mock.Mock(load=shape.load, role=Role.CURVE, is_agentic=False)
        with contextlib.redirect_stderr(said := io.StringIO()):
            sampler = Sampler(Orders(each, name, time.monotonic(), block.interval_s, None, []), "run")
            monitors = Monitors(
                [sampler, Diagnosing(spec, "run", sampler.series, folder, prompts), Planter(shape.fault)]
            )
            pulses = Pulses(monitors, Step.PERFORMANCE, "", Extent.of(phase, PROMPTS), None)
            with contextlib.closing(monitors), monitors.during(Step.PERFORMANCE):
                outcome = run_phase(
                    target, phase, folder / "records", on_progress=pulses.on_progress, on_report=pulses.on_report
                )
        assert outcome.succeeded, outcome
        assert "failed" not in said.getvalue(), said.getvalue()
        named = {rule: float(at_s) for at_s, rule in re.findall(r"after ([\d.]+) s \[(.*?)\]", said.getvalue())}
        return named, afterwards(folder, spec, PhaseRun("records", phase.body, "", PROMPTS, None, "salt", outcome))


def afterwards(folder: Path, spec: mock.Mock, phase: PhaseRun) -> list[str]:
    sealed = {name: SealedFile(files.sha256_file(path), 0) for name, path in files.files_under(folder).items()}
    stored = StoredRun(folder, Run(key="k", try_number=1, facts={}, performance=phase, files=sealed), "")
    figures = analyze(stored.records(phase), TokenCounter(folder), folder / "table")
    figures.timeline = shapes.timeline(table := Table(folder / "table"), figures)
    add_limits(figures, spec, stored, table)
    limits = stored.client(spec.load.held).limits
    return [found.cause.value for found in figures.diagnoses] + ["client-limited"] * bool(limits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--healthy", type=int, default=100, help="how many healthy runs")
    parser.add_argument("--at-once", type=int, default=8)
    options = parser.parse_args()
    planted = [Shape(ClosedLoop(12), fault) for fault in PLANTED]
    healthy = [healthy_shape(seed) for seed in range(options.healthy)]
    early = alarms = of_client = 0
    with ProcessPoolExecutor(options.at_once) as pool:
        print(f"Simulated. The first tenth of a planted run is {RUN_S / 10:g} s.\n\n| Fault | Named after | Findings |")
        print("|---|---|---|")
        for shape, (named, found) in zip(planted, pool.map(one_run, planted), strict=True):
            at_s = named.get(PLANTED[shape.fault])
            early += at_s is not None and at_s <= RUN_S / 10
            print(f"| {shape.fault} | {f'{at_s:g} s' if at_s else 'not named'} | {', '.join(found)} |", flush=True)
        for shape, (named, found) in zip(healthy, pool.map(one_run, healthy), strict=True):
            if rules := {*named, *found}:
                alarms += 1
                of_client += rules == {"client-limited"}
                print(f"Alarm: {named} during, and {found} after, {shape}", file=sys.stderr)
    print(f"\nNamed in the first tenth: {early} of {len(planted)}.")
    print(f"Healthy runs with an alarm: {alarms} of {len(healthy)}. {of_client} of those only blamed the client.")


if __name__ == "__main__":
    main()
