"""Holds `plan`'s estimate after `run --quick` against a real sweep on llama.cpp. The aim is 20%.

It needs `make llamacpp` and a quiet machine, and takes about three minutes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

CONFIG = Path(__file__).resolve().parents[1] / "config"
AIM = 0.2


def paretopack(folder, *arguments):
    command = [sys.executable, "-m", "paretopack", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def write_config(folder, levels, duration_s):
    config = yaml.safe_load((CONFIG / "llamacpp.yaml").read_text())
    (folder / "llamacpp").symlink_to(CONFIG / "llamacpp")
    config["output"] = "results"
    config["server"]["vars"]["context"] = max(2048, 256 * max(levels))
    config["sweep"] = {"points": levels, "min_duration_s": duration_s}
    del config["benchmark"]["accuracy"][0]["target"]
    (folder / "sut.yaml").write_text(yaml.safe_dump(config))


def taken(folder, name):
    """A stored run's requests, and the seconds of its start and its phases."""
    run = json.loads((folder / "results" / "runs" / name / "run.json").read_text())
    outcomes = [phase["outcome"] for phase in (run["warmup"], run["performance"], *run["accuracy"])]
    return sum(one["issued"] for one in outcomes), run["place"]["start_s"] + sum(one["duration_s"] for one in outcomes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, nargs="+", default=[1, 4, 16])
    parser.add_argument("--duration", type=float, default=20, help="min_duration_s")
    parser.add_argument("--keep", type=Path, help="a new folder, in which the runs and the estimate are left")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (folder := options.keep or Path(name)).mkdir(exist_ok=True)
        write_config(folder, options.points, options.duration)
        began = time.monotonic()
        paretopack(folder, "run", "--quick", "sut.yaml")
        quick_s = time.monotonic() - began
        before = json.loads(paretopack(folder, "plan", "sut.yaml", "--json"))
        (folder / "before.json").write_text(json.dumps(before, indent=2))
        began = time.monotonic()
        paretopack(folder, "run", "sut.yaml", "--", "unsigned")
        sweep_s = time.monotonic() - began
        after = json.loads(paretopack(folder, "plan", "sut.yaml", "--json"))
        rows = [
            (point["concurrency"], point["estimate"], *taken(folder, stored["run"]))
            for point, stored in zip(before["points"], after["points"], strict=True)
        ]
    rows.append(("In all", before["estimate"], sum(row[2] for row in rows), sum(row[3] for row in rows)))
    print("| Concurrency | Requests, estimated | Sent | Seconds, estimated | Taken | Error |\n" + "|---" * 6 + "|")
    for label, estimate, sent, seconds in rows:
        guess_s = estimate["hours"] * 3600
        error = guess_s / seconds - 1
        print(f"| {label} | {estimate['requests']} | {sent} | {guess_s:.1f} | {seconds:.1f} | {error:+.0%} |")
    print(f"\nThe quick run took {quick_s:.0f} s. The whole `run`, with analysis and packing, took {sweep_s:.0f} s.")
    sys.exit(int(abs(error) > AIM))


if __name__ == "__main__":
    main()
