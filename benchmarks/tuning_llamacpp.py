"""Holds `paretopack tune` against the exhaustive grid, on llama.cpp. The aim is 95% of the area in a third of the time.

It needs `make llamacpp-tune` and two quiet cores, and takes about 20 minutes. The grid is one `tune` for each setting,
with every concurrency as a point. The chosen curve is scored by the grid's figures, so a lucky trial gains it nothing.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from paretopack.config.load import load_config
from paretopack.plan.tuning_space import ladder

ROOT = Path(__file__).resolve().parents[1]
AREA, TIME = 0.95, 1 / 3


def tune(folder, name, config):
    """A wrong setting alone ends at its screen, with status 1, and its record is still printed."""
    if (kept := folder / f"{name}.json").exists():
        return json.loads(kept.read_text())
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(config | {"output": name}, sort_keys=False))
    command = [sys.executable, "-m", "paretopack", "tune", f"{name}.yaml", "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr)
    (folder / f"{name}.log").write_text(done.stderr)
    kept.write_text(done.stdout)
    return json.loads(done.stdout)


def area(points):
    total = height = 0.0
    for point in sorted(points, key=lambda point: -point["tps_per_user"]):
        total += point["tps_per_user"] * max(point["system_tps"] - height, 0)
        height = max(height, point["system_tps"])
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path, default=ROOT / "config" / "llamacpp-tune.yaml")
    parser.add_argument("--output", type=Path, default=ROOT / "results" / "tuning-benchmark", help="It is emptied.")
    parser.add_argument("--resume", action="store_true", help="Keep the trials that the output holds.")
    options = parser.parse_args()
    folder, config = options.output, yaml.safe_load(options.config.read_text())
    if folder.exists() and not (folder / "llamacpp").is_symlink():
        sys.exit(f"{folder} is not this benchmark's. Choose a new folder.")
    if not (options.resume and folder.exists()):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "llamacpp").symlink_to(options.config.resolve().with_name("llamacpp"))
    sut = load_config(options.config).config
    levels = [point.concurrency for point in sut.sweep.points] or ladder(sut.sweep.max_concurrency)

    tuned, grid = tune(folder, "tuned", config), []
    for number, setting in enumerate(sut.tune.combinations(sut.deployment)):
        alone = config["tune"] | {"vars": setting.listed, "exclude": [], "budget": {"trials": len(levels)}}
        grid.append(tune(folder, f"grid-{number}", config | {"tune": alone, "sweep": {"points": levels}}))
        print(f"{setting.name}: {grid[-1]['hours'] * 3600:.0f} s, load {os.getloadavg()[0]:.1f}", flush=True)
    right = [one for one in grid if one["screens"] and all(s["outcome"] == "ok" for s in one["screens"])]
    rows = {(t["setting"], t["concurrency"]): t for one in right for t in one["trials"] if t["system_tps"]}
    chosen = [rows[key] for p in tuned["points"] if (key := (p["setting"], p["concurrency"])) in rows]
    share, grid_s = area(chosen) / area(rows.values()), 3600 * sum(one["hours"] for one in grid)
    trials, starts = sum(len(one["trials"]) for one in grid), sum(one["starts"] for one in grid)
    print(f"Grid:  area {area(rows.values()):,.0f}, {trials} trials, {starts} starts, {grid_s:.0f} s")
    print(
        f"Tuned: area {area(chosen):,.0f} ({tuned['area']:,.0f} by its own trials), {len(tuned['trials'])} trials, "
        f"{tuned['starts']} starts, {tuned['hours'] * 3600:.0f} s"
    )
    print(
        f"{share:.1%} of the area in {tuned['hours'] * 3600 / grid_s:.1%} of the time.",
        *tuned["gaps"],
        *tuned["warnings"],
    )
    print(*(f"Rejected {name}: {why}" for name, why in tuned["rejected"].items()), sep="\n")
    print(f"The search's files: {folder / 'tuned'}")
    return int(share < AREA or tuned["hours"] * 3600 > TIME * grid_s)


if __name__ == "__main__":
    sys.exit(main())
