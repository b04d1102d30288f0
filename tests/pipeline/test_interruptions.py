"""Signals at any stage, and runs that meet."""

import os
import signal
import subprocess
import sys
import threading

import pytest
from support.bundles import verdict
from support.project import PERFORMANCE, ROOT, SAMPLES, Project, wait_for

WAYS = {
    "ctrl-c": lambda process: os.killpg(process.pid, signal.SIGINT),
    "sigterm": lambda process: process.terminate(),
    "kill-9": lambda process: process.kill(),
    "kill-9-group": lambda process: os.killpg(process.pid, signal.SIGKILL),
}


def started_until(project, condition):
    process = project.start()
    wait_for(lambda: condition() or process.poll() is not None)
    assert process.poll() is None, process.communicate()[0]
    return process


def stop(project, process, way):
    WAYS[way](process)
    output, _ = process.communicate(timeout=300)
    assert process.returncode != 0
    assert "Traceback" not in output, output
    wait_for(lambda: not project.processes())
    assert not project.latest.exists()


def test_a_stop_in_mid_measurement_costs_that_point_and_leaves_no_process(offline_project):
    """Each run goes on from where the one before it was stopped."""
    project = offline_project
    # The second point's server stalls for as long as the file `slow` exists.
    start = "paretopack simulate --port {port} --step-ms 1 $(test {concurrency} = 2 -a -e slow && echo --fault stall=6)"
    project.config["endpoint"]["url"] = "http://127.0.0.1:{port}"
    project.config |= {"server": {"start": start}, "client": {"workers": 2}}
    project.config["sweep"]["points"] = [1, 2]
    (project.folder / "slow").touch()
    for number, way in enumerate(WAYS, 1):
        evidence = f"results/runs/c2-*/{number}.partial/performance.jsonl.zst"
        process = started_until(project, lambda at=evidence: any(p.stat().st_size for p in project.folder.glob(at)))
        assert any("paretopack.loadgen.worker" in one.info["cmdline"] for one in project.processes())
        if number == 1:
            assert "Another run is using" in project.snakemake(status=1)
        stop(project, process, way)
    (project.folder / "slow").unlink()
    project.run()
    assert [folder.parent.name[:2] for folder in project.tries()] == ["c1", *["c2"] * 5]
    assert verdict(project.bundle).failed == []


@pytest.mark.heavy
def test_a_stop_at_each_other_stage_repeats_no_measurement(offline_project):
    project = offline_project
    project.config["endpoint"]["url"] = "http://127.0.0.1:{port}"
    # The stop command waits until the pipeline has been killed.
    stopping = "echo x >> stops; touch held; while test -e hold; do sleep 0.05; done"
    project.config["server"] = {"start": "paretopack simulate --port {port}", "stop": stopping, "stop_timeout_s": 600}
    hold, held = project.folder / "hold", project.folder / "held"
    for stage, way in (
        ("fetch_dataset", "ctrl-c"),
        ("preflight", "sigterm"),
        ("the server's stop", "kill-9-group"),
        ("analyze_point", "kill-9-group"),
        ("check_compliance", "ctrl-c"),
        ("package_bundle", "sigterm"),
    ):
        held.unlink(missing_ok=True)
        hold.write_text(stage)
        process = started_until(project, held.exists)
        WAYS[way](process)
        process.wait(300)
        hold.unlink()
        assert "Traceback" not in process.communicate()[0]
        wait_for(lambda: not project.processes())
    project.snakemake()
    assert (len(project.tries()), (project.folder / "stops").read_text()) == (1, "x\n")
    assert verdict(project.bundle).failed == []


@pytest.mark.heavy
def test_two_runs_never_load_one_endpoint_together(project, endpoint, tmp_path):
    other = Project(tmp_path / "other", endpoint.url.replace("127.0.0.1", "localhost"))
    other.config["benchmark"]["sampling"]["max_tokens"] = 7
    program = "import sys; from support.stages import *; sys.exit(not run_plan(plan_to_run(Path(sys.argv[1])), 'all'))"
    second, said, in_mid_run = [], [], threading.Event()

    def start_the_other_and_see_it_wait(path, headers, body):
        if PERFORMANCE in str(body) and not in_mid_run.is_set():
            in_mid_run.set()
            command = [sys.executable, "-c", program, other.save()]
            pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
            second.append(subprocess.Popen(command, cwd=ROOT / "tests", **pipes))
            # Without the lock it would probe the endpoint, which this call keeps from answering, and give up.
            said.append(next((line for line in second[0].stderr if "Waiting for it" in line), ""))

    endpoint.on_request = start_the_other_and_see_it_wait
    project.run()
    assert (said[0][:11], second[0].wait(300)) == ("Another run", 0), second[0].stderr.read()
    senders = [body["max_tokens"] for _, _, body in endpoint.log if body]
    assert (senders, len(endpoint.prompts(PERFORMANCE))) == (sorted(senders), 2 * SAMPLES)
