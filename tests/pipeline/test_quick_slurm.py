"""`run --quick` and `run --points` on a real Slurm cluster."""

import pytest
from support.project import paretopack
from support.slurm import OPTIONS, cluster, needs_slurm

pytestmark = [needs_slurm, pytest.mark.heavy, pytest.mark.xdist_group("slurm")]


def test_a_quick_run_is_one_job_and_chosen_points_share_their_server(offline_project):
    project = offline_project
    project.config["endpoint"]["url"] = "http://127.0.0.1:{port}"
    start = "echo $SLURM_JOB_ID >> jobs; exec paretopack simulate --port {port} --step-ms 1"
    project.config["server"] = {"start": start, "reuse": True}
    project.config["sweep"]["points"] = [1, 2, 3]
    with cluster():
        quick = paretopack("run", "--slurm", "--quick", project.save(), "--", *OPTIONS, cwd=project.folder)
        assert (quick.returncode, "5 of 5 right" in quick.stdout, project.tries()) == (0, True, []), quick.stderr
        some = paretopack("run", "--slurm", "--points", "1,3", project.save(), "--", *OPTIONS, cwd=project.folder)
    assert (some.returncode, "Left to measure: concurrency 2." in some.stdout) == (0, True), some.stderr
    assert [folder.parent.name[:2] for folder in project.tries()] == ["c1", "c3"]
    assert [job.isdecimal() for job in (project.folder / "jobs").read_text().split()] == [True, True]
