"""Servers that paretopack starts."""

import json

import pytest
import yaml
from support.bundles import verdict
from support.project import wait_for

from paretopack.measure import locks

SIMULATE = "paretopack simulate --port {port} --step-ms 1"


@pytest.fixture
def launching(offline_project):
    offline_project.config["endpoint"]["url"] = "http://127.0.0.1:{port}"
    del offline_project.config["benchmark"]["accuracy"]
    return offline_project


def test_each_point_gets_its_own_server_whose_log_and_settings_are_kept(launching):
    (launching.folder / "engine.yaml").write_text("cache: 1\n")
    launching.config["server"] = {
        "start": "echo {note} $BATCH; " + SIMULATE + " --max-batch $BATCH",
        "stop": "echo {concurrency} >> stopped",
        "vars": {"note": "a; touch injected", "batch": 1},
        "env": {"BATCH": "{batch}"},
        "files": ["engine.yaml"],
    }
    launching.config["sweep"]["points"] = [1, {"concurrency": 2, "vars": {"batch": 2}}]
    launching.run()
    contents = launching.bundled()
    for level, point in enumerate(launching.summary()["points"], 1):
        assert contents[f"runs/{point['run']}/server.log"].startswith(b"a; touch injected %d\nSimulating" % level)
        (configs,) = launching.latest.glob(f"submission/*/*/results/*/*/r{level}/server_configs")
        assert yaml.safe_load((configs / "server.yaml").read_text())["env"] == {"BATCH": str(level)}
    assert contents["workflow/inputs/server/engine.yaml"] == b"cache: 1\n"
    assert not (launching.folder / "injected").exists()
    assert not launching.processes()

    launching.config["sweep"]["points"][1]["vars"]["batch"] = 3
    assert launching.plan()[2]["why"] == "`batch` changed from 2 to 3"
    launching.run()
    assert (launching.folder / "stopped").read_text().split() == ["1", "2", "2"]
    assert len(launching.tries()) == 3


@pytest.mark.parametrize(
    ("server", "words"),
    [
        ({"start": "echo out of memory on {port}; exit 3"}, ["exited with status 3", "out of memory"]),
        ({"start": "true {port}"}, ["exited with status 0"]),
        (
            {"start": "trap '' TERM; sleep 300 {port}", "ready_timeout_s": 1, "stop_timeout_s": 0.5},
            ["was not ready within server.ready_timeout_s"],
        ),
        ({"start": "echo 'open {port}"}, ["no valid shell command"]),
    ],
)
def test_a_server_that_does_not_come_up_is_named_and_ended(launching, server, words):
    launching.config["server"] = server
    output = launching.run(status=1)
    assert all(word in output for word in words), output
    assert not launching.processes()


def test_a_server_that_makes_itself_a_daemon_is_measured_and_ended(launching):
    detach = "import os, sys; os.fork() and sys.exit(); os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])"
    launching.config["server"] = {"start": f"python3 -c '{detach}' {SIMULATE}"}
    launching.run()
    wait_for(lambda: not launching.processes(), 10)


def test_a_server_that_is_up_already_is_not_measured_in_place_of_ours(project, endpoint):
    project.config["server"] = {"start": "sleep 300"}
    assert "answers at" in project.run(status=1)
    assert not endpoint.prompts()


def test_a_wrong_model_costs_one_start_and_not_one_for_each_point(launching):
    launching.config["server"] = {"start": "echo x >> starts; " + SIMULATE}
    launching.config["endpoint"]["model"] = "other"
    launching.config["sweep"]["points"] = [1, 2, 3]
    assert "does not serve 'other'" in launching.run(status=1)
    assert (launching.folder / "starts").read_text() == "x\n"


def test_points_that_were_measured_on_different_hardware_are_named(launching, tmp_path, monkeypatch):
    launching.config["server"] = {"start": SIMULATE}
    launching.run()
    (tool := tmp_path / "bin" / "nvidia-smi").parent.mkdir()
    tool.write_text("#!/bin/sh\necho 'NVIDIA H200, 1 MiB, 1, 5, 16'\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tool.parent), prepend=":")
    launching.config["sweep"]["points"] = [2, 3]
    launching.run()
    (reason,) = [reason for reason in launching.summary()["reasons"] if "differ in accelerator_info" in reason]
    assert "at concurrency 2; " in reason
    descriptions = sorted(launching.latest.glob("submission/*/*/results/*/*/r*/system_desc.json"))
    assert ["H200" in json.loads(path.read_text())["system_size"] for path in descriptions] == [False, True]


def test_a_start_command_reports_its_urls_and_the_nodes_are_captured(launching, tmp_path):
    (tool := tmp_path / "bin" / "nvidia-smi").parent.mkdir()
    tool.write_text("#!/bin/sh\necho 'NVIDIA H200, 1 MiB, 1, 5, 16'\n")
    tool.chmod(0o755)
    launching.config["endpoint"]["url"] = "reported"
    launching.config["server"] = {
        "start": "for n in a b; do : > $n; paretopack simulate --port 0 > $n & done\n"
        "until test -s a -a -s b; do sleep 0.1; done; grep -oh 'http.*' a b > $PARETOPACK_URLS; wait"
    }
    with_gpu = f"env PATH={tool.parent}:$PATH SLURMD_NODENAME=$n sh < $PARETOPACK_CAPTURE"
    launching.config["system"] = {"capture_via": ["env", f"for n in g1 g2 g2; do {with_gpu} & done; wait"]}
    launching.run()
    assert len(json.loads((launching.tries()[0] / "run.json").read_text())["system"]["endpoints"]) == 2
    gpu, other = launching.summary()["system"]["node_types"]
    assert (gpu["number_of_nodes"], gpu["accelerator_info"][0]["accelerator_model_name"]) == (2, "NVIDIA H200")
    assert (other["number_of_nodes"], other["host_processor_model_name"]) == (1, gpu["host_processor_model_name"])
    assert verdict(launching.bundle).failed == []
    assert launching.plan()[2]["measured"]


@pytest.mark.parametrize(
    ("start", "words"),
    [
        ("sleep 60", "No URL was written to $PARETOPACK_URLS"),
        ("echo http://127.0.0.1:port > $PARETOPACK_URLS; sleep 60", "reported a bad URL"),
        (
            # The lock on the URLs is taken once they have been read.
            "echo 127.0.0.1:{port} > $PARETOPACK_URLS; until test -e results/read; do sleep 0.05; done\n"
            "echo late.invalid >> $PARETOPACK_URLS; " + SIMULATE,
            "Write all URLs at once",
        ),
    ],
)
def test_urls_that_are_not_reported_properly_stop_the_point(launching, monkeypatch, start, words):
    for_urls = locks.for_urls
    monkeypatch.setattr(
        locks, "for_urls", lambda *given: (launching.folder / "results/read").touch() or for_urls(*given)
    )
    launching.config["endpoint"]["url"] = "reported"
    launching.config["server"] = {"start": start, "ready_timeout_s": 1 if start == "sleep 60" else 60}
    assert words in launching.run(status=1)


@pytest.mark.heavy
def test_a_capture_that_fails_is_found_in_preflight_or_else_costs_no_run(project):
    project.config["system"] = {"capture_via": ["env", "echo no such node >&2; false"]}
    assert "failed: no such node" in project.run(status=1)
    project.config |= {"endpoint": {"url": "http://127.0.0.1:{port}"}, "server": {"start": SIMULATE}}
    project.run()
    assert "server-not-captured" in [finding["rule"] for finding in project.summary()["findings"]]
    assert project.summary()["system"]["size"] == "unknown"


def test_a_point_on_more_nodes_than_the_system_has_is_named(project):
    for nodes, named in ((1, False), (2, True)):
        project.config["deployment"] = {"nodes": nodes}
        project.run()
        assert ("uses 2 node(s) of type 0, but the system has 1" in " ".join(project.summary()["reasons"])) == named
