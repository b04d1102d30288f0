"""Kills at seeded moments, in a whole `tune` each: python tests/soak_tuning.py [ROUNDS [SEED]]

After each, the plain command must finish within the budget, and must have kept every trial that had ended.
"""

import contextlib
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from soak import strike
from support.project import wait_for
from support.tuning import record, tunable

FAULTS = ("pipeline", "pipeline and jobs", "job", "fork", "worker")
TRIALS = 8


def new_project(folder):
    return tunable(Path(folder), ["good", "wrong", "large", "fine"], budget={"trials": TRIALS})


def one_round(project, fault, at_s):
    """How many trials were kept."""
    process = project.start("--", "tune")
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(at_s)
    strike(project, process, fault)
    process.communicate(timeout=120)
    wait_for(lambda: not project.processes(), 60)
    sealed = [folder for folder in project.tries() if not folder.suffix]
    ended = [folder for folder in sealed if '"stopped":"its time was up"' in (folder / "trial.json").read_text()]
    project.snakemake("--", "tune")
    found = record(project)
    assert {f"{folder.parent.name}/{folder.name}" for folder in ended} <= {one["run"] for one in found["trials"]}
    assert len(found["trials"]) <= TRIALS
    assert not [one for one in found["trials"] if one["outcome"] == "crashed"], "a kill was blamed on a setting"
    assert [point["vars"]["mode"] in ("good", "fine") for point in found["points"]] == [True, True]
    return len(ended)


def main(rounds=20, seed=0):
    rng, began = random.Random(seed), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        new_project(folder).snakemake("--", "tune")
    whole_s = time.monotonic() - began
    for number in range(rounds):
        fault, at_s = FAULTS[number % len(FAULTS)], rng.random() * whole_s
        with tempfile.TemporaryDirectory() as folder:
            print(f"{fault} at {at_s:.2f} s: {one_round(new_project(folder), fault, at_s)} trials kept", flush=True)


if __name__ == "__main__":
    os.environ["SLURM_CONF"] = os.devnull
    main(*map(int, sys.argv[1:]))
