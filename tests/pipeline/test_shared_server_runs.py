"""A shared server under Snakemake itself: kills, runs side by side, and a real Slurm."""

import os
import signal
import subprocess

import pytest
from support.bundles import verdict
from support.project import BIN, Project, wait_for
from support.slurm import OPTIONS, ask, cluster, needs_slurm

from paretopack.runs.stored import load_run

pytestmark = pytest.mark.heavy
SIMULATOR = "paretopack simulate --port {port} --step-ms 2"


def serve(project, start, **block):
    project.config["endpoint"]["url"] = "http://127.0.0.1:{port}"
    project.config["server"] = {"start": start, **block}
    return project


def places(project):
    return {point["id"]: point["instance"]["place"] for point in project.summary()["points"]}


def test_a_kill_loses_only_the_running_point(offline_project):
    project = serve(offline_project, f"exec {SIMULATOR}", reuse=True)
    project.config["sweep"]["points"] = [1, {"concurrency": 2, "min_duration_s": 3600}, 3]
    process = project.start()
    wait_for(lambda: list(project.folder.glob("results/runs/c2-*/*/performance.jsonl.zst")) or process.poll())
    os.killpg(process.pid, signal.SIGKILL)
    assert "concurrency 1 (simulated): " in process.communicate()[0]  # its figures were told as they came
    wait_for(lambda: not project.processes())
    project.config["sweep"]["points"][1] = 2
    assert "2 points to measure, 1 kept" in project.snakemake()
    assert places(project) == {"c1": 1, "c2": 1, "c3": 2}
    signed = project.bundle.stat().st_mtime_ns
    project.snakemake()
    assert project.bundle.stat().st_mtime_ns == signed
    assert verdict(project.bundle).failed == []


def test_two_runs_side_by_side_do_not_wait_for_each_other(tmp_path):
    """Neither server comes up until both have been started."""
    start = f"touch up-$$; until test $(ls up-* | wc -l) = 2; do sleep 0.1; done; exec {SIMULATOR}"
    projects = [serve(Project(tmp_path / name, ""), start, workdir=str(tmp_path), side_by_side=True) for name in "ab"]
    for process in [project.start("--until", "measure_point") for project in projects]:
        output = process.communicate(timeout=300)[0]
        assert (process.returncode, "Waiting for it" in output) == (0, False), output


@needs_slurm
@pytest.mark.xdist_group("slurm")
def test_on_slurm_the_points_are_one_job_and_a_killed_runs_jobs_are_cancelled(offline_project):
    project = serve(offline_project, f"echo $SLURM_JOB_ID >> jobs; exec srun -n 1 {SIMULATOR}", reuse=True)
    project.config["sweep"] |= {"points": [1, 2], "time_limit_s": "17m"}

    def submit():
        command = [BIN / "paretopack", "run", "--slurm", project.save(), "--", *OPTIONS]
        return subprocess.Popen(
            command, cwd=project.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    with cluster():
        project.config["deployment"] = {"nodes": 3}  # there are two, so it waits
        with submit() as process:
            queued = wait_for(lambda: ask("squeue", "-h", "-o", "%i %l").split() or process.poll())
            process.kill()
        assert ask("squeue", "-h", "-o", "%i %l").split() == [queued[0], "34:00"]
        del project.config["deployment"]
        output = submit().communicate(timeout=300)[0]
        assert f"Cancelled 1 Slurm job of a killed run: {queued[0]}." in output
        assert ask("squeue", "-h", "-t", "pending") == ""
    assert places(project) == {"c1": 1, "c2": 2}, output
    assert len((project.folder / "jobs").read_text().split()) == 1
    assert all(load_run(folder).run.setup["the number of nodes"] == "1" for folder in project.tries())
