"""Points that saw different parts of a system. The nodes and their tools' output are made up."""

import json

import pytest
import yaml
from support import official
from support.bundles import verdict

from paretopack.pipeline.jobs import measuring
from paretopack.plan.model import Plan

POD = """mkdir -p pod/bin pod/proc pod/sys/bus/pci
read -r nodes gpus gib model < seen
echo "for n in $(seq -s ' ' $gpus); do echo 'NVIDIA $model, 81559 MiB, 550.54, 5, 16'; done" > pod/bin/nvidia-smi
chmod +x pod/bin/nvidia-smi
echo "MemTotal: $((gib << 20)) kB" > pod/proc/meminfo
for n in $(seq $nodes); do PATH=$PWD/pod/bin:$PATH SLURMD_NODENAME=n$n sh -s pod < "$1"; done
"""
UNSEEN = ("number_of_nodes", "accelerator_info")


@pytest.fixture
def measure(project):
    """Adds a point, at which capture sees so many nodes, GPUs and GiB."""
    (project.folder / "pod.sh").write_text(POD)
    del project.config["benchmark"]["accuracy"]
    project.config["sweep"]["points"] = []
    declared = {name: value for name, value in official.NODE.items() if name not in UNSEEN}
    project.config["system"] = {"capture_via": 'sh pod.sh "$PARETOPACK_CAPTURE"', "node_types": [declared]}
    project.config["power"] = {"node_types": [{"node": official.SPEC | {"watts": 5000}}]}

    def add(seen, **deployment):
        (project.folder / "seen").write_text(f"{seen}\n")
        points = project.config["sweep"]["points"]
        points.append({"concurrency": len(points) + 1, "deployment": deployment})
        project.run()
        return {finding["rule"]: finding for finding in project.summary()["findings"]}

    return add


@pytest.mark.heavy
def test_smaller_pods_and_fewer_nodes_are_parts_of_one_system(project, measure):
    measure("1 2 64 H100", tensor_parallel=2, fewer_replicas="one stream")
    findings = measure("2 4 256 H100", tensor_parallel=4, data_parallel=2)
    assert not {"points-disagree", "declared-differs", "nodes-used", "system-description-consistency"} & set(findings)
    assert findings["maximal-engagement"]["severity"] == "warning"
    assert findings["part-of-system"]["message"].startswith("Capture saw 64 of 256 GiB of memory in a node.")
    summary = project.summary()
    assert summary["system"]["size"] == "2 node(s) of 4 x NVIDIA H100"
    assert summary["system"]["node_types"][0]["host_memory_capacity"] == "256 GiB"
    assert [point["power_kw"] for point in summary["points"]] == [5, 10]  # whole nodes, as the rules count
    assert [point["accelerators"] for point in json.loads(project.bundled()["details.json"])["points"]] == [2, 8]
    (first,) = (yaml.safe_load(data) for name, data in project.bundled().items() if name.endswith("/r1/point.yaml"))
    assert (first["nodes_used"][0]["nodes"], first["dp_shortfall"]["dp_formula"]) == (1, 4)
    assert verdict(project.bundle).failed == []

    # A larger declared system may have nodes that capture never reached, so each point counts them all.
    gpus = [{"accelerator_model_name": "NVIDIA H100", "accelerators_per_node": 4}]
    project.config["system"]["node_types"][0] |= {"number_of_nodes": 3, "accelerator_info": gpus}
    project.run()
    assert [point["power_kw"] for point in project.summary()["points"]] == [15, 15]
    assert "declared-differs" not in official.warnings(project.summary())


@pytest.mark.heavy
def test_other_hardware_is_still_an_error(project, measure):
    measure("1 4 256 H100", tensor_parallel=4)
    found = measure("1 4 128 H100", tensor_parallel=4)["points-disagree"]
    assert (found["severity"], "128 of 256 GiB of memory" in found["message"]) == ("error", True)
    measure("1 2 256 H200", tensor_parallel=2)  # a smaller pod does not excuse another model
    assert any("H100 at concurrency 1, concurrency 2; NVIDIA H200 at" in said for said in project.summary()["reasons"])


@pytest.mark.heavy
def test_jobs_on_the_clients_machine_share_one_description(project, measure, monkeypatch):
    project.config["system"] = {"capture": "local"}
    here = measuring.capture_host()
    for count in (2, 4):
        gpus = [{"accelerator_model_name": "NVIDIA H100", "accelerators_per_node": count}]
        monkeypatch.setattr(measuring, "capture_host", lambda gpus=gpus: here | {"accelerator_info": gpus})
        findings = measure("", tensor_parallel=count)
    assert not {"points-disagree", "part-of-system", "system-description-consistency"} & set(findings)
    described = [json.loads(data) for name, data in project.bundled().items() if name.endswith("/system_desc.json")]
    assert [one["system_size"] for one in described] == ["1 node(s) of 4 x NVIDIA H100"] * 2


def test_a_bundle_of_the_first_tree_format_still_verifies(project, measure, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setitem(Plan.__init__.__kwdefaults__, "tree_format", 1)
        project.config["system"]["node_types"] = []
        measure("1 2 64 H100", tensor_parallel=2)
        measure("1 4 64 H100", tensor_parallel=4)
    # As the first release described these runs.
    assert project.summary()["system"]["size"] == "1 node(s) of 2 x NVIDIA H100; 1 node(s) of 4 x NVIDIA H100"
    assert verdict(project.bundle).failed == []
