"""Memory against the length of a trace: python benchmarks/replay_memory.py [ROWS...]

The trace is made up: short prompts in conversations that share blocks, listed out of order, at 2,000 a second.
"""

import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
import psutil

RATE = 2000


def write_trace(path: Path, rows: int) -> None:
    rng = random.Random(0)
    with path.open("w") as file:
        file.write("time_s,input_tokens,output_tokens,block_ids\n")
        for row in range(rows):
            file.write(f"{(row + 50 * rng.random()) / RATE:.6f},{rng.randint(65, 96)},2,0 c{row // 4} r{row}\n")


def peaks_mb(command: list[str], folder: Path) -> dict[str, float]:
    """Of the largest process, by whether the load had yet to start, ran or had ended. Sampled ten times a second."""
    peaks, stage = dict.fromkeys(("before", "worker", "beside", "after"), 0.0), "before"
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with contextlib.suppress(psutil.Error):
                tree = [(top := psutil.Process(run.pid)), *top.children(recursive=True)]
                sizes = [("paretopack.loadgen.worker" in one.cmdline(), one.memory_info().rss / 1e6) for one in tree]
                measuring = any(folder.glob("results/runs/*/*.partial/performance.jsonl.zst"))
                stage = "beside" if measuring else "before" if stage == "before" else "after"
                for is_worker, size in sizes:
                    name = "worker" if is_worker else stage
                    peaks[name] = max(peaks[name], size)
            time.sleep(0.1)
    if run.returncode:
        raise RuntimeError(f"the run failed with status {run.returncode}")
    return peaks


def main() -> None:
    table = []
    with tempfile.TemporaryDirectory() as scratch:
        bench = harness.prepare(Path(scratch))
        for rows in map(int, sys.argv[1:] or [100_000, 1_000_000]):
            (folder := bench.folder / str(rows)).mkdir()
            write_trace(folder / "trace.csv", rows)
            with harness.metronome(bench, os.sched_getaffinity(0), tokens=2) as server:
                trace = {"source": "trace.csv", "format": "trace", "trace": {"block_tokens": 32}}
                config = {
                    "endpoint": {"url": server.url},
                    "benchmark": {"tokenizer": str(bench.tokenizer), "performance": trace},
                    "sweep": {"speeds": [1]},
                    "slo": {"ttft_s": 1},
                    "client": {"workers": 1},
                }
                (folder / "sut.yaml").write_text(json.dumps(config))
                program = str(Path(sys.executable).with_name("paretopack"))
                peaks = peaks_mb(["env", f"XDG_CONFIG_HOME={folder}", program, "run", "sut.yaml"], folder)
            table.append([f"{rows:,}", *(f"{size:,.0f}" for size in peaks.values())])
            print(*table[-1], file=sys.stderr)
    print(harness.markdown(["Rows", "Reading (MB)", "Worker (MB)", "Beside the worker (MB)", "Analysis (MB)"], table))


if __name__ == "__main__":
    main()
