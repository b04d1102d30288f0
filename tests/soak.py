"""Faults at seeded moments, in a whole run each: python tests/soak.py [ROUNDS [SEED]]

After each, the plain command must finish, the bundle must verify, and no finished point may have been measured twice.
In every second round, the points share one server.
The disk that fills is a tmpfs in a mount namespace of the soak's own, which needs `unshare`.
"""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import psutil
from support.bundles import verdict, with_key
from support.project import Project, wait_for

from paretopack.runs.stored import load_run

# Each is part of the command line of the process that is killed.
VICTIMS = {
    "job": ".snakemake/scripts/",
    "fork": "pipeline.forks",
    "worker": "loadgen.worker",
    "server": "paretopack simulate",
}
FAULTS = ("pipeline", "pipeline and jobs", *VICTIMS, "disk")


def new_project(folder, reuse=False):
    project = with_key(Project(folder / "project", "http://127.0.0.1:{port}"))
    project.config["server"] = {"start": "exec paretopack simulate --port {port} --step-ms 2", "reuse": reuse}
    project.config["sweep"] = {"points": [1, 4], "min_duration_s": 0.5}
    return project


def strike(project, process, fault):
    """False where the run ended first. A process that is not there yet is waited for."""
    while process.poll() is None:
        if fault == "disk":
            with contextlib.suppress(OSError), (project.folder / "filler").open("wb", buffering=0) as file:
                os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(project.folder).free - (4 << 20))
                file.seek(0, os.SEEK_END)
                while file.write(bytes(4096)):
                    pass
            return True
        if fault not in VICTIMS:
            (os.kill if fault == "pipeline" else os.killpg)(process.pid, signal.SIGKILL)
            return True
        for victim in project.processes():
            if VICTIMS[fault] in " ".join(victim.info["cmdline"] or []):
                with contextlib.suppress(psutil.NoSuchProcess):
                    victim.kill()
                    return True
        time.sleep(0.05)
    return False


def finished_runs(project):
    """Those that have their figures and, at the point that carries accuracy, their answers."""
    runs = [load_run(folder) for folder in project.tries() if not folder.suffix]
    answered = [s for s in runs if s.name.startswith("c1-") or any(not a.outcome.failed for a in s.run.accuracy)]
    return [
        s.name
        for s in answered
        if s.run.performance
        and not (s.run.performance.outcome.aborted or s.run.performance.outcome.failed)
        and not any(a.outcome.aborted for a in s.run.accuracy)
    ]


def one_round(project, fault, at_s):
    process = project.start()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(at_s)
    struck = strike(project, process, fault)
    process.communicate(timeout=120)
    if not struck:
        return False, 0
    wait_for(lambda: not project.processes(), 60)
    (project.folder / "filler").unlink(missing_ok=True)
    before = finished_runs(project)
    project.snakemake()
    used = [point["run"] for point in project.summary()["points"]]
    assert set(before) <= set(used) == set(finished_runs(project)), (before, used)
    assert verdict(project.bundle, project.folder / "key.pub").failed == []
    return struck, len(before)


def main(rounds=100, seed=0):
    rng, seen, failed = random.Random(seed), Counter(), 0
    with tempfile.TemporaryDirectory() as name:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300m", "soak", disk := Path(name)], check=True)
        began = time.monotonic()
        new_project(disk).snakemake()
        whole_s = time.monotonic() - began
        while seen.total() + failed < rounds:
            shutil.rmtree(disk / "project")
            fault, reuse = FAULTS[(done := seen.total() + failed) % len(FAULTS)], done % 2 == 0
            about = f"{fault}, with reuse," if reuse else fault
            at_s = rng.random() * whole_s * (0.65 if fault in ("worker", "server") else 1)
            began = time.monotonic()
            try:
                struck, kept = one_round(new_project(disk, reuse), fault, at_s)
            except Exception:
                failed += 1
                print(f"FAILED: {about} at {at_s:.2f} s\n{traceback.format_exc()}", flush=True)
                continue
            seen[fault] += struck
            if not struck:  # the machine has become quicker
                whole_s = min(whole_s, time.monotonic() - began)
            print(f"{about} at {at_s:.2f} s: {f'{kept} points kept' if struck else 'too late'}", flush=True)
        subprocess.run(["umount", disk], check=True)
    print(f"Survived: {dict(seen)}. Failed: {failed}.")
    return int(bool(failed))


if __name__ == "__main__":
    if "SOAK_NAMESPACE" not in os.environ:
        inside = os.environ | {"SOAK_NAMESPACE": "1", "SLURM_CONF": os.devnull}
        os.execvpe("unshare", ["unshare", "--map-root-user", "--mount", sys.executable, *sys.argv], inside)
    sys.exit(main(*map(int, sys.argv[1:])))
